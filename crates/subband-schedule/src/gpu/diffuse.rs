use subband_backend::op::Diffuse;

use super::parts::{SECTOR, THREADS};
use super::{Constant, Field, Launch, Record, Target};

/// The columns on either side of a strip.
const HALO: usize = 4;

pub(super) fn launch(op: &Diffuse, target: &Target<'_>) -> Launch {
    let ((rows, cols), threads) = (op.input[0].size(), THREADS / 2);
    let strips = cols.div_ceil(threads - 2 * HALO);
    // A band does five rows more than it stores.
    let blocks = |band: usize| op.input.len() * strips * rows.div_ceil(band);
    let band = [64, 32, 16].into_iter().find(|&band| target.is_busy(blocks(band))).unwrap_or(8);
    let mut launch = Launch {
        kernel: "diffuse",
        constants: vec![("HALO", Constant::Int(HALO))],
        threads,
        blocks: blocks(band),
        shared_samples: 2 * 4 * (threads + 4),
        args: Record(vec![
            ("rows", Field::int(rows)),
            ("cols", Field::int(cols)),
            ("samples", Field::offset(rows * cols)),
            ("strips", Field::int(strips)),
            ("strip", Field::int(cols.div_ceil(strips).next_multiple_of(SECTOR))),
            ("bands", Field::int(rows.div_ceil(band))),
            ("band", Field::int(band)),
            ("factor", Field::Real(op.factor)),
            ("hardness", Field::Real(op.softness.recip())),
            ("hardness_each", Field::Real(op.softness.recip() / 81.0)),
        ]),
        ..Launch::default()
    };
    launch.bind("input", "input_at", op.input[0], false);
    launch.bind("level", "level_at", op.level, false);
    launch.bind("output", "output_at", op.output[0], true);
    launch
}
