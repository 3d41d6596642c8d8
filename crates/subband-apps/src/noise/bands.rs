//! The noise's variance in each DCT band.
//!
//! Noise is a floor that many blocks share, and texture rises with a block's rank. So a spectrum is believed only where there
//! is such a floor. Otherwise the noise is taken for white, and for the less the steeper the rise.

use subband_backend::op::{Expr, Table};

use crate::statistics::tables::{Tables, ramp, towards};

/// No energy counts as less, so that ratios stay finite.
pub(super) const LEAST_ENERGY: f64 = 1e-16;
/// A spectrum needs so many calm blocks.
const CALM_BLOCKS: f64 = 256.0;

/// The length of a frequency's index. Along one axis, 8 is the Nyquist limit.
pub(super) fn radius(frequency: usize) -> f64 {
    ((frequency / 8) as f64).hypot((frequency % 8) as f64)
}

/// A row with 1 for the frequencies of at least this radius, and their number.
pub(super) fn from_radius(tables: &mut Tables, least: f64) -> (Table, f64) {
    let count = (0..64).filter(|&frequency| radius(frequency) >= least).count();
    (tables.list(64, |frequency| f64::from(radius(frequency) >= least)), count as f64)
}

/// The weights that rank blocks before anything is known of the noise.
pub(super) fn first_weights(tables: &mut Tables) -> Expr {
    tables.list(64, |frequency| (4.0 + radius(frequency)).recip()).into()
}

pub(super) struct Bands {
    /// A row of 64 for each group.
    pub variances: Table,
    /// For each group, 1 unless its noise is white.
    pub shaped: Expr,
}

/// `groups` labels `size` blocks for each of so many `rows`. The `camera` rule trusts uneven noise too.
pub(super) fn estimate(
    tables: &mut Tables,
    (groups, rows): (Table, usize),
    size: &Expr,
    camera: bool,
) -> Bands {
    let (shape, high) = ((rows, 64), from_radius(tables, 6.0));
    let count = (size / 20.0).floor().max(CALM_BLOCKS).min((size / 3.0).floor());
    let times = tables.list(2, |cut| [1.0, 3.0][cut]);
    let counts = tables.map((rows, 2), &count * times);
    let calmest = |tables: &mut Tables, weights| {
        tables.calmest(groups, weights, counts).map(|means| Expr::from(means).max(LEAST_ENERGY))
    };

    let weights = first_weights(tables);
    let [calm, next] = calmest(tables, weights);
    let both = (&calm + &next * 2.0) / 3.0;
    let rises = tables.map(shape, next / &calm);
    let rise = tables.median(rises, high.0, high.1);
    let floors = tables.map(shape, towards(calm, &both, ramp(&rise, 1.1, 1.0)));
    let white =
        tables.median(floors, high.0, high.1) * (Expr::from(1.05) / rise).min(1.0).squared();

    let [mut calm, next] = calmest(tables, Expr::from(1.0) / both);
    let (loud, floors) = (from_radius(tables, 2.0), tables.map(shape, calm.clone()));
    let ranks = tables.ranks(floors, loud.0);
    let spread = tables.ranked(floors, ranks, loud.1 - 10.0) / tables.ranked(floors, ranks, 9.0);
    let loudest = tables.map(shape, Expr::from(loud.1 - 24.5).less(ranks));
    let rises = tables.map(shape, &next / &calm);
    let rise = tables.median(rises, loudest, 24.0);
    let mut trust = ramp(&rise, 1.45, 1.2) * ramp(&spread, 2.2, 3.2);
    if camera {
        // A camera's noise is uneven, and its calmest blocks understate it.
        let uneven = ramp(spread, 4.0, 7.0);
        trust = trust.max(&uneven * ramp(&rise, 2.3, 1.9));
        calm = towards(calm, next, uneven * ramp(rise, 1.05, 1.15));
    }
    let trust = tables.map((rows, 1), count.less(CALM_BLOCKS).choose(0.0, trust));
    let variances = tables.map(shape, towards(white, calm, trust).max(LEAST_ENERGY));
    Bands { variances, shaped: Expr::from(0.0).less(trust) }
}
