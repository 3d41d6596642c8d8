use subband_backend::op::{Direction, Reversible};
use subband_signal::Extension;

use super::{Constant, Field, Launch, Table, parts};
use crate::Fold;

pub(super) fn launch(&Reversible { direction, image, bands, .. }: &Reversible) -> Launch {
    let split = direction == Direction::Split;
    let mut launch = parts::columns("reversible", bands[0].size(), 4);
    launch.bind("image", "image_at", image, !split);
    launch.bind("low", "band0_at", bands[0], split);
    launch.bind("details", "band1_at", bands[1], split);
    launch.constants.push(("SPLIT", Constant::Flag(split)));
    launch.args.0.extend([
        ("band2_at", Field::offset(bands[2].offset)),
        ("band3_at", Field::offset(bands[3].offset)),
        ("height", Field::int(image.rows)),
        ("width", Field::int(image.cols)),
        ("odd_rows", Field::int(bands[3].rows)),
        ("odd_cols", Field::int(bands[3].cols)),
    ]);
    let axis = |len: usize| {
        parts::fold(Fold::new(Extension::Reflect, len.max(2)), if split { -2 } else { -1 }, 1)
    };
    launch.tables.push(Table::constant("folds", "Fold", vec![axis(image.rows), axis(image.cols)]));
    launch
}
