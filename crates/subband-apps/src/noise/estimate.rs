//! The noise of a picture from the picture alone: how it depends on the brightness, and then its level and correlation.

use subband_backend::op::{
    BlockGrid, Count, Expr, Map, PatchNoise, Search, Statistic, Store, Table,
};
use subband_backend::{Plane, Program, Result};

use super::model::PlaneNoise;
use super::stabiliser::{Knots, Stabiliser};
use super::{Noise, bands, bins, correlation, curve, difference, usable};
use crate::statistics::outliers::Bulk;
use crate::statistics::tables::{Tables, plane_of};
use crate::steps::{map_each, maps, reduce};

/// Orthogonal mixtures of red, green and blue. They are not scaled, so whole numbers stay exact.
pub(crate) const OPPONENTS: [[f64; 3]; 3] = [[1.0, 1.0, 1.0], [1.0, 0.0, -1.0], [1.0, -2.0, 1.0]];
/// A picture with fewer blocks, which is about 38x38, has only its second differences to go by.
const LEAST_BLOCKS: usize = 256;
/// With fewer usable blocks, it is taken for free of noise.
const LEAST_USABLE: f64 = 48.0;
/// With less noise than this share of its range, a channel is too. `f32` would resolve no more.
pub(crate) const LEAST_SIGMA: f64 = 1e-5;

/// The weight of each of so many planes in the channel with this number.
pub(crate) fn mixture(planes: usize, channel: usize) -> Vec<f64> {
    let weights = if planes == 1 { &[1.0][..] } else { &OPPONENTS[channel] };
    let length = weights.iter().map(|weight| weight * weight).sum::<f64>().sqrt();
    weights.iter().map(|weight| weight / length).collect()
}

/// Units in which a picture's bulk is 1 wide. Its zero stays, for the curve's sake, unless that is far away.
#[derive(Clone)]
pub(crate) struct Units {
    pub offset: Expr,
    pub scale: Expr,
    /// The low end of the bulk, in these units.
    low: Expr,
    /// The picture's least and greatest sample, in its own.
    pub extremes: [Expr; 2],
}

impl Units {
    /// So many widths away, zero tells nothing more of the curve.
    const FAR_ZERO: f64 = 16.0;
    /// Samples are cut off so many widths away, so that their squares have room.
    const MOST: f64 = 1e4;

    pub fn of(program: &mut Program, first: Plane, count: usize) -> Result<Self> {
        let (bulk, all) =
            (Bulk::of(program, first, count)?, Plane::stacked(&first.and_following(count)));
        let least = reduce(program, Statistic::Least, all)?;
        let greatest = reduce(program, Statistic::Greatest, all)?;
        let scale = bulk
            .width()
            .choose(bulk.width(), least.less(&greatest).choose(&greatest - &least, 1.0));
        let kept = bulk.low.clamp(&scale * -Self::FAR_ZERO, &scale * Self::FAR_ZERO);
        let numbers = [&bulk.low - &kept, scale.clone(), kept / scale, least, greatest];
        let [offset, scale, low, least, greatest] = maps(program, (1, 1), numbers)?.map(Expr::from);
        Ok(Self { offset, scale, low, extremes: [least, greatest] })
    }

    pub fn level(&self, plane: Plane) -> Expr {
        ((Expr::from(plane) - &self.offset) / &self.scale).clamp(-Self::MOST, Self::MOST)
    }
}

/// A picture of one or three planes, as channels with even noise.
pub(crate) struct Estimate {
    pub units: Units,
    pub stabiliser: Option<Stabiliser>,
    /// The stabilised gray, or the brightness and two differences, in those units.
    pub channels: Vec<Plane>,
    /// The deviation of each one's noise.
    pub sigmas: Vec<Expr>,
    /// Whether the noise is cut off at the picture's extremes.
    pub clipped: Option<Expr>,
    /// A row for each channel, unless the noise is known to be white.
    correlation: Option<Plane>,
    /// If there is a correlation, one for each search that was asked for.
    pub patches: Vec<PatchNoise>,
}

/// The planes of `levels` as channels.
fn mixed(program: &mut Program, size: (usize, usize), levels: &[Expr]) -> Result<Vec<Plane>> {
    let channel = |channel| {
        let terms = levels.iter().zip(mixture(levels.len(), channel)).filter(|term| term.1 != 0.0);
        terms.map(|(level, weight)| level * weight).reduce(|a, b| a + b).unwrap_or(0.0.into())
    };
    map_each(program, size, (0..levels.len()).map(channel))
}

impl Estimate {
    /// For white, even noise, whose deviations the caller sets.
    pub fn white(program: &mut Program, units: Units, planes: &[Plane]) -> Result<Self> {
        let levels = Vec::from_iter(planes.iter().map(|&plane| units.level(plane) - &units.low));
        let (channels, (sigmas, patches)) =
            (mixed(program, planes[0].size(), &levels)?, Default::default());
        Ok(Self {
            units,
            stabiliser: None,
            channels,
            sigmas,
            clipped: None,
            correlation: None,
            patches,
        })
    }

    /// Estimates `noise` in `planes`, which have no outliers.
    pub fn new(
        program: &mut Program,
        units: Units,
        planes: &[Plane],
        noise: Noise,
        searches: &[Search],
    ) -> Result<Self> {
        let (size, count) = (planes[0].size(), planes.len());
        if BlockGrid::of(size).count() < LEAST_BLOCKS {
            let mut white = Self::white(program, units, planes)?;
            for &channel in &white.channels {
                white.sigmas.push(difference::estimate(program, channel)?);
            }
            white.sigmas =
                map_each(program, (1, 1), white.sigmas)?.into_iter().map(Expr::from).collect();
            return Ok(white);
        }

        let validity = program.validity();
        let levels = planes.iter().map(|&plane| units.level(plane));
        let levels = map_each(program, size, levels.chain(validity.map(Expr::from)))?;
        let mut tables = Tables::new(levels.clone(), None);
        let usable = usable::find(&mut tables, count, validity.is_some());
        let ([mut good, mut kept], mut knots) = ([usable.good.into(), usable.count.clone()], None);
        let mut clipped = usable.clipped.clone();
        let pooled = tables.map((count, Count::BLOCKS), &good - 1.0);
        let (spectrum, randomness) = bands::pooled(&mut tables, &usable, pooled);
        if noise != Noise::Gaussian {
            let bins = bins::measure(&mut tables, &usable, pooled, spectrum);
            let (curve, dropped) = curve::fit(&mut tables, &bins);
            knots = Some(Knots::publish(&mut tables, &curve, usable.good, count));
            [good, kept] = bins.without(&mut tables, &usable, dropped);
            clipped = curve.varies().choose(0.0, clipped);
        }
        let facts = tables.column(&[clipped, kept, randomness / usable.density]);
        let facts = tables.publish(facts);
        let good = tables.publish_sum((1, Count::BLOCKS), 1, good);
        let first = tables.finish(program)?;

        let stabiliser = knots.map(|knots| knots.within(first));
        let stable = |&level: &Plane| match &stabiliser {
            Some(stabiliser) => stabiliser.forward(level.into()),
            None => Expr::from(level) - &units.low,
        };
        let channels = mixed(program, size, &Vec::from_iter(levels[..count].iter().map(stable)))?;
        let mut tables = Tables::new(channels.clone(), Some(first));
        let [good, kept, gain] = [good, facts.row(1), facts.row(2)]
            .map(|table| Expr::from(Table { store: Store::Given, ..table }));
        let bands = bands::estimate(&mut tables, count, [&good, &kept], noise == Noise::Camera);
        let (variance, correlation) = correlation::fit(&mut tables, &bands);
        let sigma = (variance * gain).sqrt();
        let sigma = kept.less(LEAST_USABLE).max(sigma.less(LEAST_SIGMA)).choose(0.0, sigma);
        let sigmas = tables.publish_sum((count, 1), 1, sigma);
        let shares = correlation::shares(&mut tables, correlation);
        let [shares, published] =
            [shares.reshaped(1, count), correlation].map(|table| tables.publish(table));
        let mut covariances = std::collections::BTreeMap::new();
        for &search in searches {
            let make = || correlation::publish_covariance(&mut tables, correlation, search);
            covariances.entry(search.patch).or_insert_with(make);
        }
        let second = tables.finish(program)?;

        let plane = |table| plane_of(second, table);
        let patches = searches.iter().map(|search| PatchNoise {
            correlation: plane(published.reshaped(8, 8)),
            shares: plane(shares),
            covariance: plane(covariances[&search.patch]),
        });
        Ok(Self {
            units,
            stabiliser,
            channels,
            sigmas: (0..count).map(|channel| plane(sigmas.row(channel)).into()).collect(),
            clipped: Some(plane_of(first, facts.row(0)).into()),
            correlation: Some(plane(published)),
            patches: patches.collect(),
        })
    }

    /// The noise of each channel, in the picture's own units.
    pub fn noise(&self, program: &mut Program) -> Result<Vec<PlaneNoise>> {
        let Units { offset, scale, .. } = &self.units;
        let sigmas = map_each(program, (1, 1), self.sigmas.iter().map(|sigma| sigma * scale))?;
        let curve = self.stabiliser.as_ref().map(|stabiliser| stabiliser.curve_in(scale, offset));
        let of_channel = |(channel, sigma): (usize, Plane)| PlaneNoise {
            sigma: sigma.into(),
            correlation: self
                .correlation
                .map(|all| all.value.plane(all.offset + 64 * channel, 1, 64)),
            curve: curve.clone(),
        };
        Ok(sigmas.into_iter().enumerate().map(of_channel).collect())
    }
}

/// The noise of each channel of `count` planes from `noisy` on, which are those from `original` on without their outliers.
pub(crate) fn of_planes(
    program: &mut Program,
    [original, noisy]: [Plane; 2],
    count: usize,
    noise: Noise,
) -> Result<Vec<PlaneNoise>> {
    let units = Units::of(program, original, count)?;
    Estimate::new(program, units, &noisy.and_following(count), noise, &[])?.noise(program)
}

/// The tables of white noise in so many `channels`.
pub(crate) fn white_patches(
    program: &mut Program,
    search: Search,
    channels: usize,
) -> Result<PatchNoise> {
    use subband_signal::Axis::{Column, Row};
    let (rows, cols) = (search.offsets().pow(2), search.patch.pow(2));
    let mut table = |(rows, cols), count: usize, formula: Expr| {
        let all = program.temporary_table(count * rows, cols);
        let planes = all.value.plane(0, rows, cols).and_following(count);
        program
            .push(Map::new(planes.into_iter().map(|plane| (plane, formula.clone()))))
            .map(|()| all)
    };
    // With a share of 0, only the first row of the covariances counts.
    Ok(PatchNoise {
        correlation: table((8, 8), 1, (Expr::index(Row) + Expr::index(Column)).less(1.0))?,
        shares: table((1, channels), 1, 0.0.into())?,
        covariance: table((rows, cols), channels, Expr::index(Row).less(1.0))?,
    })
}
