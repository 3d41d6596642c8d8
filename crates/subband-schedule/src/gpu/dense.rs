//! A block filters a tile in shared memory, a piece of the taps at a time.

use subband_backend::op::Dense;

use super::parts::{self, THREADS};
use super::{Constant, Field, Launch, Record, Table, Target};
use crate::Fold;

/// The width of a tile.
const COLS: usize = 64;
/// The longest side of a piece. Its whole loop is unrolled, and must stay in the instruction cache.
const LONGEST_SIDE: usize = 12;

pub(super) fn launch(op: &Dense, target: &Target<'_>) -> Launch {
    let [down, across] = [op.height(), op.width].map(|side| side.div_ceil(LONGEST_SIDE));
    let (piece_rows, piece_cols) = (op.height().div_ceil(down), op.width.div_ceil(across));
    let (groups, quads) = (THREADS / COLS, piece_rows.div_ceil(4));
    let tile = |rows: usize| (groups * rows + piece_rows - 1) * (COLS + piece_cols - 1);
    // A thread's rows. With fewer, loads from shared memory would outweigh the arithmetic.
    let rows = if tile(16) * target.dtype.bytes() <= target.hardware.shared_bytes { 16 } else { 8 };

    // In the order of their use, with zeros to fill the last pieces.
    let quad = |n: usize| {
        let (piece, col, quad) = (n / quads / piece_cols, n / quads % piece_cols, n % quads);
        let (top, j) = (piece / across * piece_rows + 4 * quad, piece % across * piece_cols + col);
        let tap = |i: usize| {
            op.taps.get(i * op.width + j).filter(|_| j < op.width).map_or(0.0, |&tap| tap)
        };
        [0, 1, 2, 3].map(|i| tap(top + i))
    };
    let taps = (0..down * across * piece_cols * quads).flat_map(quad);
    let fold = |len: usize, first: i64, step: usize| {
        parts::fold(Fold::new(op.extension, len), first, step as i64)
    };
    let folds = vec![fold(op.input.rows, op.first[0], groups), fold(op.input.cols, op.first[1], 1)];
    let strips = op.output.cols.div_ceil(COLS);
    let mut launch = Launch {
        kernel: "dense",
        constants: vec![
            ("ROWS", Constant::Int(rows)),
            ("COLS", Constant::Int(COLS)),
            ("PIECE_ROWS", Constant::Int(piece_rows)),
            ("PIECE_COLS", Constant::Int(piece_cols)),
            ("SPAN", Constant::Int(rows + piece_rows - 1)),
            ("QUADS", Constant::Int(quads)),
            ("RESIDENT", Constant::Int(16 / target.dtype.bytes())),
        ],
        threads: THREADS,
        blocks: strips * op.output.rows.div_ceil(groups * rows),
        shared_samples: tile(rows),
        args: Record(vec![
            ("strips", Field::int(strips)),
            ("rows", Field::int(op.output.rows)),
            ("cols", Field::int(op.output.cols)),
            ("input_cols", Field::int(op.input.cols)),
            ("pieces", Field::int(down * across)),
            ("across", Field::int(across)),
        ]),
        tables: vec![Table::quads("taps", taps), Table::constant("folds", "Fold", folds)],
        ..Launch::default()
    };
    launch.bind("input", "input_at", op.input, false);
    launch.bind("output", "output_at", op.output, true);
    launch
}
