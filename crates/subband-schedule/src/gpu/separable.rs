//! A thread filters one column in registers, and the block then filters along its rows.

use subband_backend::op::{Direction, Separable};
use subband_signal::Extension;

use super::parts::{self, SECTOR, THREADS};
use super::{Binding, Constant, Field, Launch, Record, Table, Target};
use crate::Fold;
use crate::fuse::cascade::Alignment;

/// Rows of a block's result.
const ROWS: usize = 8;

pub(super) fn launch(op: &Separable, target: &Target<'_>) -> Launch {
    let split = op.direction == Direction::Split;
    let (channels, low) = (op.bank.filters().len(), op.bands[0]);
    // An even start and length give both phases of a merge the same number of taps.
    let lead = if split { 0 } else { op.bank.first().rem_euclid(2) as usize };
    let taps = (lead + op.bank.taps()).next_multiple_of(2);
    let padded = |filter: &Vec<f64>| -> Vec<f64> {
        (0..taps).map(|t| filter.get(t.wrapping_sub(lead)).copied().unwrap_or(0.0)).collect()
    };
    // A split has its filters down the columns, and then those along the rows.
    let filters = if split { op.bank.balanced().concat() } else { op.bank.filters().to_vec() };
    // Where the extension is computed from the samples at both ends, four threads fetch those.
    let spare = if op.extension.copies() { 0 } else { 4 };
    let (source, result, cols, first) = match i64::from(op.bank.first()) - lead as i64 {
        first if split => (op.image, low, (THREADS - spare - taps) / 2 + 1, first),
        first => (low, op.image, 2 * THREADS + 2 - taps, 1 - (first + taps as i64) / 2),
    };
    let cols = cols / SECTOR * SECTOR;
    let strips = result.cols.div_ceil(cols);
    let folds = [source.rows, source.cols].map(|len| Fold::new(op.extension, len));

    let image = Binding::new("image", op.image.value, !split);
    let aligned = target.hardware.tuned && op.image.lies_on(2);
    let image = if split { image } else { Binding { width: 2, aligned, ..image } };
    let mut bindings = vec![image, Binding::new("low", low.value, split)];
    bindings.extend(op.bands.get(1).map(|band| Binding::new("details", band.value, split)));
    bindings.extend(op.base.map(|base| Binding::new("base", base.plane.value, false)));
    let band_at = |k: usize| Field::offset(op.bands.get(k).map_or(0, |band| band.offset));
    Launch {
        kernel: if split { "analysis" } else { "synthesis" },
        constants: vec![
            ("CHANNELS", Constant::Int(channels)),
            ("TAPS", Constant::Int(taps)),
            ("FILTERS", Constant::Reals(filters.iter().flat_map(padded).collect())),
            ("ROWS", Constant::Int(ROWS)),
            (
                "SPAN",
                Constant::Int(if split { 2 * ROWS + taps - 2 } else { (ROWS + taps) / 2 - 1 }),
            ),
            // Otherwise the code for the borders takes registers from every block.
            (
                "RESIDENT",
                Constant::Int(if op.image.value.dtype.bytes() * taps <= 80 { 4 } else { 1 }),
            ),
            ("COLS", Constant::Int(cols)),
            ("HAS_DETAILS", Constant::Flag(channels == 2)),
            ("HAS_BASE", Constant::Flag(op.base.is_some())),
            ("WIDE", Constant::Flag(image.aligned)),
            ("WEIGHTED", Constant::Flag(folds.iter().any(|fold| fold.outside != 1.0))),
            ("EXTRAPOLATES", Constant::Flag(spare > 0)),
            ("SMOOTH", Constant::Flag(op.extension == Extension::Smooth)),
        ],
        threads: THREADS,
        blocks: strips * result.rows.div_ceil(ROWS),
        shared_samples: channels * ROWS * THREADS,
        bindings,
        args: Record(vec![
            ("strips", Field::int(strips)),
            ("band_rows", Field::int(low.rows)),
            ("band_cols", Field::int(low.cols)),
            ("height", Field::int(op.image.rows)),
            ("width", Field::int(op.image.cols)),
            ("image_at", Field::offset(op.image.offset)),
            ("band0_at", band_at(0)),
            ("band1_at", band_at(1)),
            ("band2_at", band_at(2)),
            ("band3_at", band_at(3)),
            ("base_at", Field::offset(op.base.map_or(0, |base| base.plane.offset))),
            ("factor", Field::Real(op.base.map_or(1.0, |base| base.factor))),
        ]),
        tables: vec![Table::constant(
            "folds",
            "Fold",
            folds.map(|fold| parts::fold(fold, first, 1)).into(),
        )],
        ..Launch::default()
    }
}
