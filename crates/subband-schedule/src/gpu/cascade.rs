use subband_backend::op::Direction;

use super::parts::THREADS;
use super::{Binding, Constant, Field, Launch, Record};
use crate::Cascade;

pub(super) fn launch(&Cascade { direction, ref taps, image, details, low }: &Cascade) -> Launch {
    let split = direction == Direction::Split;
    let band_at =
        [["h0_at", "v0_at", "d0_at"], ["h1_at", "v1_at", "d1_at"], ["h2_at", "v2_at", "d2_at"]];
    let mut args = vec![
        ("tiles", Field::offset(low.samples())),
        ("across", Field::int(low.cols)),
        ("image_at", Field::offset(image.offset)),
        ("low_at", Field::offset(low.offset)),
    ];
    args.extend(
        band_at
            .into_iter()
            .flatten()
            .zip(details.as_flattened().iter().map(|band| Field::offset(band.offset))),
    );
    let binding =
        |name, value, writes, width| Binding { width, ..Binding::new(name, value, writes) };
    Launch {
        kernel: "cascade",
        constants: vec![
            ("SPLIT", Constant::Flag(split)),
            ("FILTERS", Constant::Reals(taps.clone())),
        ],
        threads: THREADS,
        blocks: low.samples().div_ceil(THREADS),
        bindings: vec![
            binding("image", image.value, !split, 4),
            binding("level0", details[0][0].value, split, 4),
            binding("level1", details[1][0].value, split, 2),
            binding("level2", details[2][0].value, split, 1),
            binding("low", low.value, split, 1),
        ],
        args: Record(args),
        ..Launch::default()
    }
}
