//! How the noise's variance depends on the brightness: the simplest parabola that the bins lie on or above.

use subband_backend::op::Along::{Columns, Inner, Rows};
use subband_backend::op::{Expr, Table};

use super::bins::{BINS, Bins};
use crate::statistics::tables::{Tables, equal, not};

/// For each family of curves in the level `m`: its price, the number of bins that fix one, and the power of `m` in its
/// first term. They are `a`, `bm`, `cm²`, `a + bm` and `a + bm + cm²`.
const FAMILIES: [(f64, usize, f64); 5] =
    [(0.0, 1, 0.0), (8.0, 1, 1.0), (8.0, 1, 2.0), (12.0, 2, 0.0), (15.0, 3, 0.0)];
/// A curve that falls by more than this factor is that of a texture.
const MOST_FALL: f64 = 1.4;
const LEAST_BINS: f64 = 4.0;

/// The variance over its mean, as `a + bz + cz²` with `z = (level − centre) / radius`, and at least `floor`.
#[derive(Clone)]
pub(crate) struct Curve {
    pub coefficients: [Expr; 3],
    pub floor: Expr,
    pub centre: Expr,
    pub radius: Expr,
}

impl Curve {
    pub const LEN: usize = 6;

    pub fn from_numbers([a, b, c, floor, centre, radius]: [Expr; Self::LEN]) -> Self {
        Self { coefficients: [a, b, c], floor, centre, radius }
    }

    pub fn numbers(&self) -> [Expr; Self::LEN] {
        let [a, b, c] = &self.coefficients;
        [a, b, c, &self.floor, &self.centre, &self.radius].map(Expr::clone)
    }

    /// The parabola at `level`, without its floor, and its slope there. Beyond the last bin it does not fall.
    pub fn parabola(&self, level: Expr) -> [Expr; 2] {
        let ([a, b, c], z) = (&self.coefficients, (level - &self.centre) / &self.radius);
        let (variance, last) = ((c * &z + b) * &z + a, a + b + c);
        let held = Expr::from(1.0).less(&z) * variance.less(&last);
        [held.choose(last, variance), held.choose(0.0, (c * z * 2.0 + b) / &self.radius)]
    }

    /// It is 0 if the variance is the same at every level.
    pub fn varies(&self) -> Expr {
        self.coefficients[1].abs() + self.coefficients[2].abs()
    }

    pub fn at(&self, level: Expr) -> Expr {
        let [variance, _] = self.parabola(level);
        variance.max(&self.floor)
    }
}

/// A curve of a family through some bins.
struct Trial {
    price: Expr,
    order: Expr,
    power: Expr,
    bins: [Expr; 3],
}

/// A column for each trial, with its fields in turn.
fn trials(tables: &mut Tables) -> Table {
    let mut all = Vec::new();
    for (price, order, power) in FAMILIES {
        for bins in (0..BINS.pow(order as u32))
            .map(|n| [0, 1, 2].map(|k| n / BINS.pow((order - 1).saturating_sub(k) as u32) % BINS))
        {
            if bins[..order].is_sorted_by(|a, b| a < b) {
                all.push([
                    price,
                    order as f64,
                    power,
                    bins[0] as f64,
                    bins[1] as f64,
                    bins[2] as f64,
                ]);
            }
        }
    }
    tables.constants(6, all.len(), |field, trial| all[trial][field])
}

/// The bins' levels, from −1 to 1, and what makes levels of those.
struct Axis {
    places: Table,
    centre: Expr,
    radius: Expr,
}

impl Axis {
    /// The coefficients in `z` of a power of the level, which is scaled to at most 1.
    fn power(&self, power: &Expr) -> [Expr; 3] {
        let scale = self.centre.abs() + &self.radius;
        let (a, b) = (&self.centre / &scale, &self.radius / scale);
        let of_power = |[none, one, two]: [Expr; 3]| {
            power.less(0.5).choose(none, power.less(1.5).choose(one, two))
        };
        [
            [1.0.into(), a.clone(), a.squared()],
            [0.0.into(), b.clone(), a * &b * 2.0],
            [0.0.into(), 0.0.into(), b.squared()],
        ]
        .map(of_power)
    }
}

impl Trial {
    fn new(field: impl Fn(usize) -> Expr) -> Self {
        Self { price: field(0), order: field(1), power: field(2), bins: [3, 4, 5].map(field) }
    }

    /// Its coefficients in `z`, by Newton's divided differences.
    fn coefficients(&self, bins: &Bins, axis: &Axis) -> [Expr; 3] {
        let [z, v] = [axis.places, bins.variances]
            .map(|row| self.bins.each_ref().map(|bin| row.lookup(bin)));
        let slope = |a: usize, b: usize| (&v[b] - &v[a]) / (&z[b] - &z[a]).max(1e-4);
        let line = slope(0, 1);
        let bend =
            self.order.less(3.0).choose(0.0, (slope(1, 2) - &line) / (&z[2] - &z[0]).max(1e-4));
        let [a, b, c] = axis.power(&self.power);
        let first = (&c * &z[0] + &b) * &z[0] + &a;
        let gain = first.abs().less(1e-6).choose(0.0, &v[0] / first);
        [
            &gain * a - (&line - &bend * &z[1]) * &z[0],
            &gain * b + line - &bend * (&z[0] + &z[1]),
            gain * c + bend,
        ]
    }
}

/// How many standard errors a variance lies above the curve with these coefficients at `z`.
fn excess([a, b, c]: &[Expr; 3], z: Expr, variance: Expr, error: &Expr) -> Expr {
    (((c * &z + b) * &z + a) / variance).max(1e-9).ln() / error * -1.0
}

/// The curve of a trial's family with the least relative error in the `chosen` bins, by Gram and Schmidt's method.
fn refit(
    tables: &mut Tables,
    trial: &Trial,
    (bins, axis): (&Bins, &Axis),
    chosen: Table,
) -> [Expr; 3] {
    // Three terms and the target each have a row with their coefficients, and one with their values in the bins.
    let (zero, first) = (Expr::from(0.0), axis.power(&trial.power));
    let degree = tables.numbers(3);
    let own = equal(degree, 0.0) * &first[0]
        + equal(degree, 1.0) * &first[1]
        + equal(degree, 2.0) * &first[2];
    let higher = |power: f64| equal(degree, power) * Expr::from(power).less(&trial.order);
    let terms = tables.by_row(&[own, higher(1.0), higher(2.0), zero.clone()]);
    let mut terms = tables.map((4, 3), terms);
    let ([a, b, c], z) = ([0, 1, 2].map(|degree| Expr::from(terms.column(degree))), axis.places);
    let row = tables.numbers(4).along(Columns, Rows);
    let values = row.less(3.0).choose(((c * z + b) * z + a) / bins.variances, 1.0) * chosen;
    let mut values = tables.map((4, BINS), values);
    for pivot in 0..3 {
        let products = tables.sum((4, 1), BINS, values.inner() * values.row(pivot).inner());
        let share = Expr::from(products) / Expr::from(products.row(pivot)).max(1e-30);
        terms = tables.map((4, 3), Expr::from(terms) - &share * terms.row(pivot));
        values = tables.map((4, BINS), Expr::from(values) - share * values.row(pivot));
    }
    [0, 1, 2].map(|degree| &zero - terms.row(3).column(degree))
}

/// The curve, which is 1 if the variance is even, and a row with 1 for each dark bin that lies far below it.
pub(super) fn fit(tables: &mut Tables, bins: &Bins) -> (Curve, Table) {
    let (low, high) = (
        bins.least(tables, 1, bins.levels.inner()),
        bins.least(tables, 1, bins.levels.inner() * -1.0) * -1.0,
    );
    let possible = not(tables.total(bins.full).less(LEAST_BINS)) * (&low + 1e-6).less(&high);
    let centre = tables.number(possible.choose((&high + &low) * 0.5, 0.0));
    let radius = tables.number(possible.choose((high - low) * 0.5, 1.0));
    let places =
        tables.map((1, BINS), ((Expr::from(bins.levels) - &centre) / &radius).clamp(-1.0, 1.0));
    let axis = Axis { places, centre, radius };

    let all = trials(tables);
    let (each, trial) = ((1, all.cols), Trial::new(|field| all.row(field).into()));
    let curves = trial.coefficients(bins, &axis).map(|coefficient| tables.map(each, coefficient));
    let [a, b, c] = &curves.map(Expr::from);
    let above =
        excess(&[a, b, c].map(Expr::clone), places.inner(), bins.variances.inner(), &bins.error);
    // Texture only raises a bin, so one above the curve costs little unless its spectrum is the noise's.
    let most = above.less(0.0).choose(25.0, bins.purities.inner().squared() * 12.0 + 0.5);
    let misfit = tables.sum(each, BINS, above.squared().min(most) * bins.full.along(Rows, Inner));
    let height = (c * places.inner() + b) * places.inner() + a;
    let [least, greatest] =
        [1.0, -1.0].map(|sign| bins.least(tables, all.cols.fixed, &height * sign) * sign);
    let falls = ((a + b + c) * MOST_FALL).less(greatest).max((&least * MOST_FALL).less(a - b + c));
    let sound = not(falls) * Expr::from(0.0).less(least) * &possible;
    let exists = trial.bins.iter().fold(sound, |all, bin| all * bins.full.lookup(bin));
    let costs = tables.map(each, exists.choose(trial.price + misfit, 1e6));
    let (cheapest, numbers) =
        (tables.least((1, 1), all.cols, costs.inner()), tables.numbers(all.cols.fixed));
    let best = tables.least(
        (1, 1),
        all.cols,
        Expr::from(cheapest).less(costs.inner()).choose(1e6, numbers.inner()),
    );

    let trial = Trial::new(|field| all.row(field).lookup(best));
    let above = excess(
        &curves.map(|row| row.lookup(best)),
        places.into(),
        bins.variances.into(),
        &bins.error,
    );
    // A calm, dark bin may be of a black bar, but a calm, bright one shows that there is little noise.
    let bin = tables.numbers(BINS);
    let is_darker = Expr::from(bin).less(&trial.bins[0]);
    let dropped = tables.map((1, BINS), above.less(-2.0) * bins.full * is_darker * possible);
    let near = above.abs().less(Expr::from(bins.purities) + 1.0) * bins.full;
    let chosen =
        tables.map((1, BINS), trial.bins.iter().fold(near, |any, own| any.max(equal(bin, own))));
    let coefficients = refit(tables, &trial, (bins, &axis), chosen);
    let floor = bins.least(tables, 1, bins.variances.inner()) / 8.0;
    let Axis { centre, radius, .. } = axis;
    let mut curve = Curve { coefficients, floor, centre, radius };

    // With a mean of 1, the stabilised noise has the standard deviation of the image's.
    let weight = bins.sizes.inner() * bins.full.inner();
    let [sum, count] = [curve.at(bins.levels.inner()) * &weight, weight]
        .map(|term| tables.sum((1, 1), BINS, term));
    let (gain, varies) =
        (Expr::from(count) / Expr::from(sum).max(1e-12), Expr::from(0.0).less(trial.price));
    let scaled = |number: &Expr, even: f64| varies.choose(number * &gain, even);
    let [a, b, c] = &curve.coefficients;
    curve.coefficients = [scaled(a, 1.0), scaled(b, 0.0), scaled(c, 0.0)];
    curve.floor = scaled(&curve.floor, 1.0);
    let numbers = tables.column(&curve.numbers());
    (Curve::from_numbers(std::array::from_fn(|row| numbers.row(row).into())), dropped)
}
