//! A block filters a tile of each slice as it goes through the depth, whose sums stay in registers.

use super::parts::{self, THREADS};
use super::{Binding, Constant, Field, Launch, Record, Table, Target, axial};
use crate::fuse::cascade::Alignment;
use crate::{Fold, Polyphase, VolumeLevel};

/// The rows and columns of a tile of a band.
const ROWS: usize = 8;
const COLS: usize = THREADS / ROWS;
/// The sums of longer filters would leave the registers.
const MOST_TAP_BYTES: usize = 80;

/// The longest filters that it takes.
pub(super) fn most_taps(target: &Target<'_>) -> usize {
    let fits = |&taps: &usize| target.fits(8 * ROWS * (2 * (COLS - 1) + taps));
    (2..=MOST_TAP_BYTES / target.dtype.bytes()).rfind(fits).unwrap_or(0)
}

pub(super) fn launch(level: &VolumeLevel, target: &Target<'_>) -> Launch {
    let phases = level.axes.each_ref().map(|op| Polyphase::without_borders(op).0);
    let Polyphase { splits, first, .. } = phases[0];
    let (taps, step) = (phases[0].taps(), phases[0].step());
    let [span, width] = [ROWS, COLS].map(|len| step * (len - 1) + taps);
    let [deep, down, across] = phases.each_ref().map(|axis| axis.units);
    let tiles = [down.div_ceil(ROWS), across.div_ceil(COLS)];
    // Each run starts with slices that only fill the sums, so runs are as long as still fills the device.
    let lead = taps / step - 1;
    let runs = (if lead == 0 { 96 } else { 12 } * target.hardware.processors)
        .div_ceil(tiles[0] * tiles[1] * target.batch);
    let run = deep.div_ceil(runs).max(lead);
    let bytes = taps / step * target.dtype.bytes();
    let resident = match bytes {
        ..=8 => 4,
        9..=20 if splits => 3,
        _ => 2,
    };

    let fold = |axis: usize| {
        let extension = level.extension(axis).expect("only such a level is fused");
        Fold::new(extension, phases[axis].lengths[0])
    };
    let folds = [0, 1, 2].map(fold);
    let [[depth, band_depth], [height, band_rows], [image_cols, band_cols]] =
        level.axes.each_ref().map(|op| op.lengths());
    let wide = !splits && target.hardware.tuned && level.image.lies_on(2) && image_cols % 2 == 0;
    let image = Binding::new("image", level.image.value, !splits);
    let mut constants = axial::filters(&phases[0]);
    constants.extend([
        ("ROWS", Constant::Int(ROWS)),
        ("COLS", Constant::Int(COLS)),
        ("SPAN", Constant::Int(span)),
        ("BREADTH", Constant::Int(width)),
        ("LEAD", Constant::Int(lead)),
        ("RESIDENT", Constant::Int(resident)),
        ("WIDE", Constant::Flag(wide)),
        ("WEIGHTED", Constant::Flag(folds.iter().any(|fold| fold.outside != 1.0))),
    ]);
    Launch {
        kernel: if splits { "volume_analysis" } else { "volume_synthesis" },
        constants,
        threads: THREADS,
        blocks: tiles[0] * tiles[1] * deep.div_ceil(run),
        shared_samples: 16 / step * ROWS * width,
        bindings: vec![
            if splits { image } else { Binding { width: 2, aligned: wide, ..image } },
            Binding::new("low", level.bands[0].value, splits),
            Binding::new("details", level.bands[1].value, splits),
        ],
        args: Record(vec![
            ("strips", Field::int(tiles[1])),
            ("tiles", Field::int(tiles[0] * tiles[1])),
            ("run", Field::int(run)),
            ("depth", Field::int(depth)),
            ("height", Field::int(height)),
            ("width", Field::int(image_cols)),
            ("band_depth", Field::int(band_depth)),
            ("band_rows", Field::int(band_rows)),
            ("band_cols", Field::int(band_cols)),
            ("band_samples", Field::offset(level.bands[0].samples())),
            ("image_at", Field::offset(level.image.offset)),
            ("low_at", Field::offset(level.bands[0].offset)),
            ("details_at", Field::offset(level.bands[1].offset)),
        ]),
        tables: vec![Table::constant(
            "folds",
            "Fold",
            folds
                .into_iter()
                .zip([step as i64, 1, 1])
                .map(|(fold, step)| parts::fold(fold, first, step))
                .collect(),
        )],
        ..Launch::default()
    }
}
