//! From the variance in each band to the noise's correlation, and from that to the covariances of patches.

use std::f64::consts::PI;

use subband_backend::op::Along::{Columns, Inner, Rows};
use subband_backend::op::{Expr, Search, Table};
use subband_signal::fourier::dct_weight;

use super::bands::Bands;
use crate::statistics::tables::{Tables, equal, towards};

const ROUNDS: usize = 12;
/// So much white noise is mixed in, so that no band is taken for free of noise.
const WHITE_SHARE: f64 = 0.003;

/// The phase at `offset` of the frequency with this number, of the 8 along an axis at which the spectrum is fitted.
fn phase(offset: usize, frequency: usize) -> f64 {
    offset as f64 * PI * (frequency as f64 + 0.5) / 8.0
}

/// The product of `along` for both axes of two indices into 8x8 tables.
fn both_axes(along: impl Fn(usize, usize) -> f64, a: usize, b: usize) -> f64 {
    along(a / 8, b / 8) * along(a % 8, b % 8)
}

/// Each channel's variance, and a row with its correlation at the offsets below 8x8.
pub(super) fn fit(tables: &mut Tables, Bands { variances, shaped }: &Bands) -> (Expr, Table) {
    let (shape, numbers) = ((variances.rows, 64), tables.numbers(64));
    // Slopes of the image itself fill the lowest band of each axis.
    let [second, third] = [2.0, 3.0].map(|times| variances.lookup(Expr::from(numbers) * times));
    let ceiling = ((&second / third).max(1.0).ln() * 0.6).exp() * second;
    let is_lowest = equal(numbers, 1.0) + equal(numbers, 8.0);
    let bands =
        tables.map(shape, is_lowest.choose(ceiling.min(*variances), *variances)).columns(1, 63);
    let mean = tables.total(bands) / 63.0;
    let bands = tables.map((shape.0, 63), (Expr::from(bands) / &mean).max(1e-9));

    // The spectrum with the largest likelihood, by multiplicative updates.
    let response = |band: usize, frequency: usize| {
        let part = |wave: fn(f64) -> f64| {
            (0..8).map(|n| dct_weight(8, band, n) * wave(phase(n, frequency))).sum::<f64>()
        };
        part(f64::cos).powi(2) + part(f64::sin).powi(2)
    };
    let axis = Vec::from_iter((0..64).map(|at| response(at / 8, at % 8)));
    let responses = tables.constants(63, 64, |band, frequency| {
        both_axes(|a, b| axis[8 * a + b], band + 1, frequency)
    });
    // It is kept as a quotient, which saves a step in each round.
    let (mut over, mut under) = (tables.list(64, |_| 1.0), tables.list(64, |_| 64.0));
    let quotient = |over: Expr, under: Expr| (over / under).max(1e-15);
    for _ in 0..ROUNDS {
        let response = responses.along(Columns, Inner);
        let fitted =
            tables.sum((shape.0, 63), 64, response * quotient(over.inner(), under.inner()));
        let weight = responses.along(Inner, Columns) / fitted.inner();
        over = tables.sum(
            shape,
            63,
            quotient(over.into(), under.into()) * &weight * bands.inner() / fitted.inner(),
        );
        under = tables.sum(shape, 63, weight);
    }
    let spectrum = tables.map(shape, quotient(over.into(), under.into()));
    let power = tables.total(spectrum);
    let cosines = tables.constants(64, 64, |offset, frequency| {
        both_axes(|a, b| phase(a, b).cos(), offset, frequency)
    });
    let covariance = tables.sum(shape, 64, cosines.along(Columns, Inner) * spectrum.inner());
    let white = equal(numbers, 0.0);
    let correlation = towards(Expr::from(covariance) / &power, &white, WHITE_SHARE);
    (
        shaped.choose(power * mean, variances.column(63)),
        tables.map(shape, shaped.choose(correlation, white)),
    )
}

/// How far each channel's noise is from white: the sum of its squared correlations, up to 1.
pub(super) fn shares(tables: &mut Tables, correlation: Table) -> Table {
    let copies = tables.list(64, |offset| {
        f64::from(offset > 0) * both_axes(|a, _| a.min(1) as f64 + 1.0, offset, 0)
    });
    let sum = tables.sum((correlation.rows, 1), 64, correlation.inner().squared() * copies.inner());
    tables.map((correlation.rows, 1), Expr::from(sum).min(1.0))
}

/// Publishes the covariances of a [`PatchNoise`](subband_backend::op::PatchNoise).
pub(super) fn publish_covariance(tables: &mut Tables, correlation: Table, search: Search) -> Table {
    let (side, offsets, channels) = (search.patch, search.offsets(), correlation.rows);
    let (len, basis) = (
        offsets * side,
        Vec::from_iter((0..side * side).map(|at| dct_weight(side, at / side, at % side))),
    );
    // Along one axis, what the correlation at a lag adds for each offset and frequency.
    let shares = tables.constants(len, 8, |row, lag| {
        let (offset, weights) = (row / side, &basis[row % side * side..][..side]);
        let pairs = (0..side * side).map(|at| (at / side, at % side));
        let apart = pairs.filter(|&(a, b)| offset + 1 < offsets && (offset + a).abs_diff(b) == lag);
        apart.map(|(a, b)| weights[a] * weights[b]).sum()
    });
    let lines = correlation.reshaped(8 * channels, 8);
    let across = tables.sum((8 * channels, len), 8, lines.inner() * shares.along(Columns, Inner));

    let (rows, cols) = (channels * offsets * offsets, side * side);
    let mut index = |of_row: &dyn Fn(usize) -> usize, of_col: &dyn Fn(usize) -> usize| {
        tables.list(rows, |row| of_row(row) as f64).along(Columns, Rows)
            + tables.list(cols, |col| of_col(col) as f64)
    };
    let down = index(&|row| row / offsets % offsets * side * 8, &|col| col / side * 8);
    let along =
        index(&|row| row / (offsets * offsets) * 8 * len + row % offsets * side, &|col| col % side);
    let down = Expr::lookup(shares.row(0).view(Rows, Inner), (8 * len - 7).into(), down);
    let along = Expr::lookup(
        across.part(0..8).column(0).view(Inner, Columns),
        ((8 * channels - 7) * len).into(),
        along,
    );
    tables.publish_sum((rows, cols), 8, down * along)
}
