//! A block takes several small images through a [`Spectral`] tree. A thread has a column and a row of one of them.

mod stages;

use subband_backend::Plane;
use subband_backend::op::Direction;
use subband_signal::Extension;

use super::{Constant, Field, Launch, Record, Table, Target};
use crate::Spectral;
use crate::sparse::LEAST_BATCH;
use crate::step::values;

/// A thread keeps two lines in its registers.
const LONGEST_SIDE: usize = 64;
/// The registers that a thread needs besides its two lines.
const SPARE_REGISTERS: usize = 16;

/// Rows have an odd pitch, so that they start in different banks.
fn pitch(plane: Plane) -> usize {
    plane.cols | 1
}

/// Whether a tree on planes of this size takes the kernel.
pub(super) fn fits(plane: Plane, target: &Target<'_>) -> bool {
    target.hardware.tuned
        && target.batch >= LEAST_BATCH
        && plane.rows.max(plane.cols) <= LONGEST_SIDE
        && target.fits(plane.rows * pitch(plane))
}

pub(super) fn launch(tree: &Spectral, target: &Target<'_>) -> Launch {
    let ((rows, cols), pitch) = (tree.root.size(), pitch(tree.root));
    let (lines, quads) = (rows.max(cols), cols.div_ceil(4));
    let room = target.hardware.shared_bytes / target.dtype.bytes();
    // The smallest block whose lanes are mostly used is the fastest, on wgpu by a factor of up to four.
    let is_full = |&threads: &usize| 3 * (threads / lines * lines) >= 2 * threads;
    let least = [32, 64].into_iter().find(is_full).unwrap_or(96);
    let pictures = (least / lines).min(room / (rows * pitch));
    let threads = (pictures * lines).next_multiple_of(32);
    let registers = (lines + cols) * target.dtype.bytes() / 4 + SPARE_REGISTERS;
    let resident = ((1 << 16) / (threads * registers)).clamp(1, 8);

    let [inputs, outputs] = tree.planes();
    let [sources, sinks] = [&inputs, &outputs].map(|planes| values(planes.iter().copied()));
    let places = [(&inputs, &sources), (&outputs, &sinks)].map(|(planes, values)| {
        Vec::from_iter(planes.iter().map(|plane| {
            let buffer = values.partition_point(|value| value.index < plane.value.index);
            Record(vec![
                ("at", Field::offset(plane.offset)),
                ("stride", Field::offset(plane.value.samples)),
                ("buffer", Field::int(buffer)),
            ])
        }))
    });
    // Neighbouring threads read neighbouring quads. The gains also undo the scale of the two transforms.
    let mut gains = vec![0.0; tree.leaves.len() * quads * rows * 4];
    for (number, leaf) in tree.leaves.iter().enumerate() {
        for (at, gain) in leaf.gains.iter().enumerate() {
            let (row, col) = (at / cols, at % cols);
            gains[((number * quads + col / 4) * rows + row) * 4 + col % 4] =
                gain / (rows * cols) as f64;
        }
    }
    let mut launch = Launch {
        kernel: "spectral",
        constants: vec![
            ("ROWS", Constant::Int(rows)),
            ("COLS", Constant::Int(cols)),
            ("LINES", Constant::Int(lines)),
            ("PITCH", Constant::Int(pitch)),
            ("QUADS", Constant::Int(quads)),
            ("PICTURES", Constant::Int(pictures)),
            ("RESIDENT", Constant::Int(resident)),
            ("MERGE", Constant::Flag(tree.direction == Direction::Merge)),
        ],
        formula: stages::source(rows, cols, tree.extension == Extension::Symmetric),
        threads,
        blocks: 1,
        pictures: Some(pictures),
        shared_samples: pictures * rows * pitch,
        args: Record(vec![("leaves", Field::int(tree.leaves.len()))]),
        tables: vec![
            Table::constant("places", "Place", places.concat()),
            Table::quads("gains", gains),
        ],
        ..Launch::default()
    };
    launch.bind_sources(&sources);
    launch.bind_sinks(&sinks);
    launch
}
