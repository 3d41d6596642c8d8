//! A rising function of the level that makes noise of a known [`Curve`] even, and the way back. Both are linear between
//! knots, which are densest at the dark end, where the noise changes fastest.

use subband_backend::Plane;
use subband_backend::op::{Count, Expr, Table, Tabulate};

use super::curve::Curve;
use crate::statistics::tables::{Tables, plane_of};

const STEPS: usize = 255;
/// The knots reach at most so many radii of the curve below and above its centre, since markers lie farther out.
const REACH: [f64; 2] = [3.0, 64.0];

/// Its tables, before the op that makes them is finished.
pub(super) struct Knots {
    numbers: Table,
    intercepts: Table,
    slopes: Table,
    levels: Table,
}

#[derive(Clone)]
pub(crate) struct Stabiliser {
    curve: Curve,
    /// The level of the first knot, the distance to the last, and that distance when it is stabilised.
    low: Expr,
    span: Expr,
    top: Expr,
    /// For each step of the way there, a line in the level above `low`.
    intercepts: Plane,
    slopes: Plane,
    /// For each knot of the way back, the level above `low`.
    levels: Plane,
}

impl Knots {
    /// They span the samples of the `good` blocks.
    pub fn publish(tables: &mut Tables, curve: &Curve, good: Table, channels: usize) -> Self {
        let [low, high] = [(0, 1.0), (1, -1.0)].map(|(end, sign)| {
            let extremes = tables.of_blocks(Tabulate::EXTREMES + end, 0..channels).inner() * sign;
            let each =
                tables.least((channels, 1), Count::BLOCKS, good.inner().choose(extremes, 1e6));
            let bound = &curve.centre * sign - &curve.radius * REACH[end];
            let all = tables.least((1, 1), channels, each.reshaped(1, channels).inner());
            Expr::from(all).clamp(bound, &curve.centre * sign) * sign
        });
        let span = tables.number((high - &low).max(1e-6));
        let low = tables.number(low);
        let knot = |number: usize| (number as f64 / STEPS as f64).powi(4);
        let [starts, widths] =
            [tables.list(STEPS, knot), tables.list(STEPS, |step| knot(step + 1) - knot(step))];
        let deviation = |knot: Expr| curve.at(knot * &span + &low).sqrt();
        let mean = (deviation(starts.into()) + deviation(Expr::from(starts) + widths)) * 0.5;
        let slopes = tables.map((1, STEPS), Expr::from(1.0) / mean);
        let earlier = starts.inner().less(starts);
        let intercepts = tables.sum(
            (1, STEPS),
            STEPS,
            earlier * widths.inner() * &span * (slopes.inner() - slopes),
        );
        let top = Expr::from(tables.sum((1, 1), STEPS, slopes.inner() * widths.inner() * &span));

        let back = tables.list(STEPS + 1, |knot| (knot as f64 / STEPS as f64).powi(2));
        let past = (&top * back - intercepts.inner()) / slopes.inner() - starts.inner() * &span;
        let levels =
            tables.publish_sum((1, STEPS + 1), STEPS, past.clamp(0.0, widths.inner() * &span));
        let numbers = tables.column(&[&curve.numbers()[..], &[low, span, top]].concat());
        let [numbers, intercepts, slopes] =
            [numbers, intercepts, slopes].map(|table| tables.publish(table));
        Self { numbers, intercepts, slopes, levels }
    }

    pub fn within(self, output: Plane) -> Stabiliser {
        let number = |row: usize| Expr::from(plane_of(output, self.numbers.row(row)));
        let [low, span, top] = [0, 1, 2].map(|row| number(Curve::LEN + row));
        let [intercepts, slopes, levels] =
            [self.intercepts, self.slopes, self.levels].map(|table| plane_of(output, table));
        Stabiliser {
            curve: Curve::from_numbers(std::array::from_fn(number)),
            low,
            span,
            top,
            intercepts,
            slopes,
            levels,
        }
    }
}

impl Stabiliser {
    /// Its curve and the ends of its knots, for levels that are `scale` times as great plus `offset`.
    pub fn curve_in(&self, scale: &Expr, offset: &Expr) -> (Curve, [Expr; 2]) {
        let moved = |level: &Expr| level * scale + offset;
        let (centre, radius) = (moved(&self.curve.centre), &self.curve.radius * scale);
        (
            Curve { centre, radius, ..self.curve.clone() },
            [moved(&self.low), moved(&(&self.low + &self.span))],
        )
    }

    pub fn forward(&self, level: Expr) -> Expr {
        let above = level - &self.low;
        let step = (&above / &self.span).clamp(0.0, 1.0).sqrt().sqrt() * STEPS as f64;
        Expr::at(self.intercepts, 0.0, &step) + Expr::at(self.slopes, 0.0, step) * above
    }

    fn back(&self, stable: Expr) -> Expr {
        let square = stable / &self.top * (STEPS * STEPS) as f64;
        let step = square.max(0.0).sqrt().floor().min((STEPS - 1) as f64);
        let next = &step + 1.0;
        let [from, to] = [&step, &next].map(|knot| Expr::at(self.levels, 0.0, knot));
        (to - &from) * (square - step.squared()) / (step + next) + from
    }

    /// What is added to a `level` whose stabilised form a denoiser would `change`, if that form had noise of this `variance`.
    ///
    /// It is a difference of two ways back, so that their knots need not be those of the way there.
    pub fn change(&self, level: Expr, change: Expr, variance: &Expr) -> Expr {
        let stable = self.forward(level.clone());
        let denoised = &stable + change;
        let change = self.back(denoised.clone()) - self.back(stable);
        // The mean of a bent function is not the function of the mean.
        let [parabola, slope] = self.curve.parabola(level + &change);
        // Below a fifth of a photon or so, it is nearly straight.
        let bent = (parabola / &self.curve.floor).min(denoised * 3.2 / variance.sqrt().max(1e-20));
        change + variance * 0.25 * slope * bent.clamp(0.0, 1.0)
    }
}
