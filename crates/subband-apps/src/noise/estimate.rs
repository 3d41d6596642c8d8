//! The noise of an image from the image alone: how it depends on the brightness, and then its level and correlation.

use std::collections::BTreeMap;

use subband_backend::op::{
    BlockGrid, Count, Expr, Map, PatchNoise, Search, Sections, Store, Table,
};
use subband_backend::{Plane, Program, Result};
use subband_signal::Axis::{Column, Row};

use super::colour::{self, Mixing, sum};
use super::model::PlaneNoise;
use super::stabiliser::{Knots, Stabiliser};
use super::units::Units;
use super::{Noise, bands, bins, correlation, curve, depth, difference, usable};
use crate::statistics::tables::{Tables, plane_of};
use crate::steps::map_each;

/// An image with fewer blocks, which is about 38x38, has only its second differences to go by.
pub(super) const LEAST_BLOCKS: usize = 256;
/// With fewer usable blocks, it is taken for free of noise.
pub(super) const LEAST_USABLE: f64 = 48.0;
/// With less noise than so many of its units, a channel is too. `f32` would resolve no more.
pub(crate) const LEAST_SIGMA: f64 = 1e-5;

/// An image of one or three planes, as channels with even noise.
pub(crate) struct Estimate {
    pub units: Units,
    pub stabiliser: Option<Stabiliser>,
    pub mixing: Mixing,
    /// The stabilised and mixed planes, in those units.
    pub channels: Vec<Plane>,
    /// The standard deviation of each one's noise.
    pub sigmas: Vec<Expr>,
    /// Whether the noise is cut off at the image's extremes, and whether it is that of few photons.
    pub shape: Option<[Expr; 2]>,
    /// A row for each channel, unless the noise is known to be white.
    correlations: Vec<Plane>,
    /// That between neighbouring slices of a volume.
    depth_correlation: Option<Expr>,
    /// If there are correlations, one for each search that was asked for.
    pub patches: Vec<PatchNoise>,
}

/// What the estimate of the bands is given by that of the curve.
struct Handover {
    tables: Plane,
    /// A row with 1 for each block that is to be used.
    good: Table,
    /// What the variances are multiplied by.
    gain: Table,
    /// Whether the channels after the first are colour differences.
    mixed: Table,
}

/// The noise of a volume is estimated in its slices, and only its correlation along the depth elsewhere.
fn sections(program: &Program) -> Sections {
    program.slice().map_or(Sections::Whole, |(_, cols)| Sections::Slices(cols))
}

impl Estimate {
    /// For white, even noise, whose standard deviations the caller sets.
    pub fn white(
        program: &mut Program,
        [original, noisy]: [Plane; 2],
        count: usize,
    ) -> Result<Self> {
        let units = Units::of(program, original, count)?;
        let levels =
            noisy.and_following(count).into_iter().map(|plane| units.level(plane) - &units.base);
        Self::mixed(
            program,
            noisy.size(),
            &Vec::from_iter(levels),
            units.clone(),
            Mixing::usual(count),
        )
    }

    fn mixed(
        program: &mut Program,
        size: (usize, usize),
        levels: &[Expr],
        units: Units,
        mixing: Mixing,
    ) -> Result<Self> {
        let channels = map_each(
            program,
            size,
            (0..levels.len()).map(|channel| mixing.channel(channel, levels)),
        )?;
        let (stabiliser, sigmas, shape, correlations, depth_correlation, patches) =
            Default::default();
        Ok(Self {
            units,
            stabiliser,
            mixing,
            channels,
            sigmas,
            shape,
            correlations,
            depth_correlation,
            patches,
        })
    }

    /// Estimates `noise` in `count` planes. The two `pictures` are their first with its outliers, and without.
    pub fn new(
        program: &mut Program,
        pictures: [Plane; 2],
        count: usize,
        noise: Noise,
        searches: &[Search],
    ) -> Result<Self> {
        if BlockGrid::of(pictures[0].size(), sections(program)).count() < LEAST_BLOCKS {
            let white = Self::white(program, pictures, count)?;
            let sigmas =
                white.channels.iter().map(|&channel| difference::estimate(program, channel));
            let sigmas = sigmas.collect::<Result<Vec<_>>>()?;
            let sigmas = map_each(program, (1, 1), sigmas)?.into_iter().map(Expr::from).collect();
            return Ok(Self { sigmas, ..white });
        }
        let (even, handover) = Self::stabilised(program, pictures, count, noise)?;
        even.with_bands(program, &handover, noise, searches)
    }

    /// Finds the usable blocks, the curve and the mixing, and makes the channels.
    fn stabilised(
        program: &mut Program,
        [original, noisy]: [Plane; 2],
        count: usize,
        noise: Noise,
    ) -> Result<(Self, Handover)> {
        let (units, validity) = (Units::of(program, original, count)?, program.validity());
        let levels = noisy.and_following(count).into_iter().map(|plane| units.level(plane));
        let levels = map_each(program, noisy.size(), levels.chain(validity.map(Expr::from)))?;
        let mut tables = Tables::new(levels.clone(), sections(program), None);
        let usable = usable::find(&mut tables, count, validity.is_some());
        let (mut good, mut clipped, mut curve) =
            (Expr::from(usable.good), usable.clipped.clone(), None);
        let pooled = tables.map((count, Count::BLOCKS), &good - 1.0);
        let found = bands::pooled(&mut tables, &usable, pooled);
        if noise != Noise::Gaussian {
            let bins = bins::measure(&mut tables, &usable, pooled, &found);
            let (fitted, dropped) = curve::fit(&mut tables, &bins);
            good = bins.without(&mut tables, &usable, dropped);
            clipped = curve.insert(fitted).varies().choose(0.0, clipped);
        }
        let knots =
            curve.as_ref().map(|curve| Knots::publish(&mut tables, curve, usable.good, count));
        let (weights, mixed) =
            (count > 1).then(|| colour::publish(&mut tables, &usable, curve.as_ref())).unzip();
        // Noise that is only clipped has more levels than counts have.
        let counted = usable.at_black * found.lone.less(10.0);
        let facts = tables.column(&[
            clipped,
            found.randomness / usable.density,
            mixed.unwrap_or(0.0.into()),
            counted,
        ]);
        let facts = tables.publish(facts);
        let good = tables.publish_sum((1, Count::BLOCKS), 1, good);
        let output = tables.finish(program)?;

        let stabiliser = knots.map(|knots| knots.within(output));
        let stable = |&level: &Plane| match &stabiliser {
            Some(stabiliser) => stabiliser.forward(level.into()),
            None => Expr::from(level) - &units.base,
        };
        let mixing = weights.map_or(Mixing::usual(1), |weights| Mixing::within(output, weights));
        let even = Self::mixed(
            program,
            noisy.size(),
            &Vec::from_iter(levels[..count].iter().map(stable)),
            units,
            mixing,
        )?;
        let [good, gain, mixed] =
            [good, facts.row(1), facts.row(2)].map(|table| Table { store: Store::Given, ..table });
        let shape = Some([0, 3].map(|row| plane_of(output, facts.row(row)).into()));
        Ok((Self { stabiliser, shape, ..even }, Handover { tables: output, good, gain, mixed }))
    }

    /// Finds each channel's level and correlation.
    fn with_bands(
        self,
        program: &mut Program,
        given: &Handover,
        noise: Noise,
        searches: &[Search],
    ) -> Result<Self> {
        let (mut tables, count) = (
            Tables::new(self.channels.clone(), sections(program), Some(given.tables)),
            self.channels.len(),
        );
        let good = usable::without_quiet(&mut tables, given.good);
        let size = tables.total(good);
        let bands = bands::estimate(
            &mut tables,
            count,
            [&good.into(), &size, &given.mixed.into()],
            noise == Noise::Camera,
        );
        let (variance, correlation) = correlation::fit(&mut tables, &bands);
        let sigma = (variance * given.gain).sqrt();
        let sigma = size.less(LEAST_USABLE).max(sigma.less(LEAST_SIGMA)).choose(0.0, sigma);
        let sigmas = tables.publish_sum((count, 1), 1, sigma);
        let shares = correlation::shares(&mut tables, correlation);
        let [shares, published] =
            [shares.reshaped(1, count), correlation].map(|table| tables.publish(table));
        let mut covariances = BTreeMap::new();
        for &search in searches {
            let make = || correlation::publish_covariance(&mut tables, correlation, search);
            covariances.entry(search.patch).or_insert_with(make);
        }
        let output = tables.finish(program)?;

        let plane = |table| plane_of(output, table);
        let patches = searches.iter().map(|search| PatchNoise {
            correlation: plane(published.reshaped(8, 8)),
            shares: plane(shares),
            covariance: plane(covariances[&search.patch]),
        });
        let (mut patches, mut depth_correlation) = (Vec::from_iter(patches), None);
        if let (Some(&search), Some((_, cols))) = (searches.first(), program.slice()) {
            let along = depth::estimate(
                program,
                &self.channels,
                cols,
                (given.tables, given.mixed),
                search,
            )?;
            depth_correlation = Some(Expr::at(along.correlation, 1.0, 0.0));
            let cubes = depth::joined(program, search, [along, patches[0]])?;
            patches.fill(cubes);
        }
        Ok(Self {
            sigmas: (0..count).map(|channel| plane(sigmas.row(channel)).into()).collect(),
            correlations: (0..count).map(|channel| plane(published.row(channel))).collect(),
            depth_correlation,
            patches,
            ..self
        })
    }

    /// The noise in the sum of the planes under `weights`, in the image's own units.
    pub fn noise_in(&self, weights: &[f64]) -> PlaneNoise {
        let Units { offset, scale, .. } = &self.units;
        let weights = Vec::from_iter(weights.iter().copied().map(Expr::from));
        let own = |(channel, sigma): (usize, &Expr)| {
            (self.mixing.channel(channel, &weights) * sigma).squared()
        };
        let variances = Vec::from_iter(self.sigmas.iter().enumerate().map(own));
        let total = sum(variances.iter().cloned());
        let shares = variances.iter().map(|variance| variance / total.max(1e-30));
        PlaneNoise {
            sigma: total.sqrt() * scale,
            correlations: shares.zip(self.correlations.iter().copied()).collect(),
            depth_correlation: self.depth_correlation.clone(),
            curve: self.stabiliser.as_ref().map(|stabiliser| stabiliser.curve_in(scale, offset)),
        }
    }

    /// The noise of each plane.
    pub fn noise(&self) -> Vec<PlaneNoise> {
        let planes = 0..self.channels.len();
        let alone = |own| {
            self.noise_in(&Vec::from_iter(planes.clone().map(|plane| f64::from(plane == own))))
        };
        planes.clone().map(alone).collect()
    }
}

/// The tables of white noise in so many `channels`, for patches with the side of `search` and so many axes.
pub(crate) fn white_patches(
    program: &mut Program,
    search: Search,
    dims: u32,
    channels: usize,
) -> Result<PatchNoise> {
    let (rows, cols) = (search.offsets().pow(dims), search.patch.pow(dims));
    let mut table = |(rows, cols), count: usize, formula: Expr| {
        let all = program.temporary_table(count * rows, cols);
        let planes = all.value.plane(0, rows, cols).and_following(count);
        program
            .push(Map::new(planes.into_iter().map(|plane| (plane, formula.clone()))))
            .map(|()| all)
    };
    // With a share of 0, only the first row of the covariances counts.
    Ok(PatchNoise {
        correlation: table(
            (8usize.pow(dims - 1), 8),
            1,
            (Expr::index(Row) + Expr::index(Column)).less(1.0),
        )?,
        shares: table((1, channels), 1, 0.0.into())?,
        covariance: table((rows, cols), channels, Expr::index(Row).less(1.0))?,
    })
}
