//! A dense filter by FFT: tiles are cut out, transformed, multiplied, transformed back and pasted.

use std::f64::consts::TAU;

use subband_backend::Value;
use subband_backend::op::Dense;

use super::parts::{self, THREADS};
use super::{Binding, Constant, Field, Launch, LibraryFft, Record, Table, Target};
use crate::{Fold, Tiling};

/// The samples of a thread that cuts, multiplies or pastes.
const SAMPLES: usize = 4;
/// The most radix-2 stages that a thread does in its registers.
const STAGES: u32 = 4;

/// The launches, which run one after another.
pub(super) fn launches(
    op: &Dense,
    tiling: &Tiling,
    tiles: Value,
    target: &Target<'_>,
) -> Vec<Launch> {
    let pass = |running| tile_pass(op, tiling, tiles, running);
    let spectrum = tiling.spectrum(op);
    let filter = if target.hardware.fft_library {
        let transform = |inverse| Launch {
            library: Some(LibraryFft { sides: tiling.sides, count: tiling.pairs(), inverse }),
            bindings: vec![complex(tiles, true)],
            ..Launch::default()
        };
        let mut multiply = pass("MULTIPLIES");
        multiply.tables.push(Table::quads("spectrum", spectrum.iter().flat_map(|z| [z.re, z.im])));
        vec![transform(false), multiply, transform(true)]
    } else {
        let reversed = |at: usize, side: usize| at.reverse_bits() >> (usize::BITS - side.ilog2());
        let [rows, cols] = tiling.sides;
        let bins = (0..rows * cols)
            .map(|n| spectrum[[reversed(n / cols, rows), reversed(n % cols, cols)]]);
        butterflies(tiling, tiles, Table::quads("spectrum", bins.flat_map(|z| [z.re, z.im])))
    };
    [pass("CUTS")].into_iter().chain(filter).chain([pass("PASTES")]).collect()
}

fn complex(tiles: Value, writes: bool) -> Binding {
    Binding { width: 2, ..Binding::new("tiles", tiles, writes) }
}

fn tile_pass(op: &Dense, tiling: &Tiling, tiles: Value, running: &str) -> Launch {
    let blocks_per_pair = tiling.area().div_ceil(THREADS * SAMPLES);
    let mut launch = Launch {
        kernel: "fft_tiles",
        constants: vec![
            ("SAMPLES", Constant::Int(SAMPLES)),
            ("TILE_COLS", Constant::Int(tiling.sides[1])),
            ("AREA", Constant::Int(tiling.area())),
            ("BLOCKS_PER_PAIR", Constant::Int(blocks_per_pair)),
        ],
        threads: THREADS,
        blocks: tiling.pairs() * blocks_per_pair,
        bindings: vec![complex(tiles, running != "PASTES")],
        args: Record(vec![
            ("across", Field::int(tiling.counts[1])),
            ("row_step", Field::int(tiling.steps[0])),
            ("col_step", Field::int(tiling.steps[1])),
            ("rows", Field::int(op.output.rows)),
            ("cols", Field::int(op.output.cols)),
            ("input_cols", Field::int(op.input.cols)),
        ]),
        ..Launch::default()
    };
    let flags =
        ["CUTS", "MULTIPLIES", "PASTES"].map(|name| (name, Constant::Flag(name == running)));
    launch.constants.extend(flags);
    if running == "CUTS" {
        let fold = |len, first| parts::fold(Fold::new(op.extension, len), first, 1);
        let folds = vec![fold(op.input.rows, op.first[0]), fold(op.input.cols, op.first[1])];
        launch.tables.push(Table::constant("folds", "Fold", folds));
        launch.bind("input", "input_at", op.input, false);
    } else if running == "PASTES" {
        launch.bind("output", "output_at", op.output, true);
    }
    launch
}

/// Decimation in frequency and then back in time, in place. The bins are never put in order.
fn butterflies(tiling: &Tiling, tiles: Value, spectrum: Table) -> Vec<Launch> {
    // Each pass's stages, the length of its first stage's transforms, and the pitch of their axis.
    let mut passes = Vec::new();
    for (side, pitch) in [(tiling.sides[0], tiling.sides[1]), (tiling.sides[1], 1)] {
        let mut left = side.ilog2();
        while left > 0 {
            let stages = left.div_ceil(left.div_ceil(STAGES));
            passes.push((stages, 1usize << left, pitch));
            left -= stages;
        }
    }
    let launch = |&(stages, length, pitch): &(u32, usize, usize), forward: bool, back: bool| {
        let (radix, angle) = (1 << stages, |k: usize| -TAU * k as f64 / length as f64);
        let groups = tiling.pairs() * tiling.area() / radix;
        let turns = (0..length / 2).flat_map(|k| [angle(k).cos(), angle(k).sin(), 0.0, 0.0]);
        let mut tables = vec![Table::quads("turns", turns)];
        tables.extend((forward && back).then(|| spectrum.clone()));
        Launch {
            kernel: "fft_butterflies",
            constants: vec![
                ("STAGES", Constant::Int(stages as usize)),
                ("RADIX", Constant::Int(radix)),
                ("PAIRS", Constant::Int(radix / 2)),
                ("FORWARD", Constant::Flag(forward)),
                ("BACK", Constant::Flag(back)),
            ],
            threads: THREADS,
            blocks: groups.div_ceil(THREADS),
            bindings: vec![complex(tiles, true)],
            args: Record(vec![
                ("groups", Field::offset(groups)),
                ("spacing", Field::int(length / radix)),
                ("pitch_bits", Field::int(pitch.ilog2() as usize)),
                ("area", Field::int(tiling.area())),
            ]),
            tables,
            ..Launch::default()
        }
    };
    let (turning, outer) = passes.split_last().expect("a side has at least two samples");
    let there = outer.iter().map(|pass| launch(pass, true, false));
    let back = outer.iter().rev().map(|pass| launch(pass, false, true));
    there.chain([launch(turning, true, true)]).chain(back).collect()
}
