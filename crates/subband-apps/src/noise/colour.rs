//! The channels in which a colour image's noise is estimated and removed.

use subband_backend::Plane;
use subband_backend::op::Along::{Columns, Rows};
use subband_backend::op::{Count, Expr, Table, Tabulate};

use super::bands::{self, LEAST_ENERGY};
use super::curve::Curve;
use super::usable::Usable;
use crate::statistics::tables::{Tables, equal, plane_of};

/// Orthogonal mixtures of red, green and blue. They are not scaled, so whole numbers stay exact.
pub(crate) const OPPONENTS: [[f64; 3]; 3] = [[1.0, 1.0, 1.0], [1.0, 0.0, -1.0], [1.0, -2.0, 1.0]];
/// Planes whose noise differs in variance by more than this are not mixed, or the noise of one would get into another.
const UNEQUAL: f64 = 9.0;

fn opponent(channel: usize, plane: usize) -> f64 {
    let weights = OPPONENTS[channel];
    weights[plane] / weights.iter().map(|weight| weight * weight).sum::<f64>().sqrt()
}

/// An orthonormal matrix, with a row for each channel and a column for each plane.
#[derive(Clone)]
pub(crate) struct Mixing(Vec<Vec<Expr>>);

impl Mixing {
    fn from_fn(planes: usize, weight: impl Fn(usize, usize) -> Expr) -> Self {
        Self(
            (0..planes)
                .map(|channel| (0..planes).map(|plane| weight(channel, plane)).collect())
                .collect(),
        )
    }

    /// Gray as it is, or the brightness and two differences.
    pub(super) fn usual(planes: usize) -> Self {
        Self::from_fn(planes, |channel, plane| {
            if planes == 1 { 1.0 } else { opponent(channel, plane) }.into()
        })
    }

    /// What [`publish`] made.
    pub(super) fn within(output: Plane, weights: Table) -> Self {
        Self::from_fn(3, |channel, plane| {
            plane_of(output, weights.row(channel).column(plane)).into()
        })
    }

    /// A channel of these `planes`.
    pub fn channel(&self, channel: usize, planes: &[Expr]) -> Expr {
        sum(self.0[channel].iter().zip(planes).map(|(weight, plane)| weight * plane))
    }

    /// A plane of these `channels`.
    pub fn plane(&self, plane: usize, channels: &[Expr]) -> Expr {
        sum(self.0.iter().zip(channels).map(|(weights, channel)| &weights[plane] * channel))
    }
}

pub(super) fn sum(terms: impl Iterator<Item = Expr>) -> Expr {
    terms.reduce(|a, b| a + b).unwrap_or(0.0.into())
}

/// Publishes the usual mixing of three planes. If their noise is unequal, as in a composite of stains, it is the planes
/// themselves instead, from the noisiest on. Also returns whether they are mixed.
pub(super) fn publish(
    tables: &mut Tables,
    usable: &Usable,
    curve: Option<&Curve>,
) -> (Table, Expr) {
    let (plane, levels) = (tables.numbers(3), tables.of_blocks(Tabulate::MEAN, 0..3));
    let row = plane.along(Columns, Rows);
    let groups = tables.map((3, Count::BLOCKS), Expr::from(usable.good).choose(&row, -1.0));
    let (counts, weights) = (tables.map((3, 2), &usable.count / 4.0), bands::first_weights(tables));
    let [calm, _] = tables.calmest([groups, levels], weights, counts);
    let heard = bands::within(tables, 2.0..).0;
    let energy = Expr::from(tables.sum((3, 1), 64, calm.inner() * heard.inner())).max(LEAST_ENERGY);
    let expected = curve.map_or(1.0.into(), |curve| curve.at(calm.column(0).into()));
    let variances = tables.map((3, 1), energy / expected);
    let [a, b, c] = [0, 1, 2].map(|plane| Expr::from(variances.row(plane)));
    let mixed = a.max(&b).max(&c).less(a.min(&b).min(&c) * UNEQUAL);
    let noisiest = a.max(&b).less(c).choose(2.0, a.less(b));
    let alone = equal(&row + &noisiest, plane) + equal(row + noisiest - 3.0, plane);
    let usual = tables.constants(3, 3, opponent);
    (tables.publish_sum((3, 3), 1, mixed.choose(usual, alone)), mixed)
}
