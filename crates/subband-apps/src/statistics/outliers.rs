//! Hot pixels and stray markers. A method works on the image without them, and its result keeps their values.

use subband_backend::op::{Expr, Reduce, Statistic};
use subband_backend::{DType, Plane, Program, Result};
use subband_signal::robust;

use crate::Noise;
use crate::statistics::valid;
use crate::steps::{map, map_each, maps, reduce};

/// A spike stands out from its neighbours by this many widths of the image's bulk, or by this many given standard deviations.
pub(crate) const WIDTHS: f64 = 2.0;
const DEVIATIONS: f64 = 32.0;
/// Speckle and photons reach this many widths by themselves.
const LONG_TAIL: f64 = 4.0;
/// Beside those noises, a thin line must stand out this many times as far as a lone sample.
const FAR_OUT: f64 = 256.0;
/// For statistics: how many widths a lone sample, and a thin line, may stand out.
const LONE: f64 = 0.25;
const DEAD_LINE: f64 = 16.0;
/// Where most samples are holes, the bulk reaches this many mean deviations from the mean.
const MEAN_DEVIATIONS: f64 = 4.0;

/// The range of an image without its tails.
pub(crate) struct Bulk {
    pub low: Expr,
    pub high: Expr,
}

impl Bulk {
    /// Finds the bulk of `count` planes from `first` on.
    pub fn of(program: &mut Program, first: Plane, count: usize) -> Result<Self> {
        let all = first.value.plane(first.offset, count * first.rows, first.cols);
        let (ends, rank) =
            (program.temporary_plane(1, 2), robust::rank(all.samples(), robust::TAIL));
        program.push(Reduce::new(Statistic::Bulk(rank), all, ends))?;
        let [low, high] = [0, 1].map(|end| ends.value.plane(end, 1, 1).into());
        let Some(valid) = program.validity() else { return Ok(Self { low, high }) };
        // Among few samples, the probes would find little but the smooth fill.
        let mut ends = Self::around_mean(program, first)?;
        for plane in first.and_following(count).into_iter().skip(1) {
            let ([a, b], [c, d]) = (ends, Self::around_mean(program, plane)?);
            ends = maps(program, (1, 1), [a.min(c), b.max(d)])?.map(Expr::from);
        }
        let few = reduce(program, Statistic::Mean, valid)?.less(0.5);
        let ends = [few.choose(&ends[0], low), few.choose(&ends[1], high)];
        let [low, high] = maps(program, (1, 1), ends)?.map(Expr::from);
        Ok(Self { low, high })
    }

    /// A fill lies between the samples that are there, so it moves neither extreme.
    fn around_mean(program: &mut Program, plane: Plane) -> Result<[Expr; 2]> {
        let mean = valid::mean(program, plane)?;
        let distances = map(program, plane.size(), (Expr::from(plane) - &mean).abs())?;
        let reach = valid::mean(program, distances)? * MEAN_DEVIATIONS;
        let ends = [
            reduce(program, Statistic::Least, plane)?.max(&mean - &reach),
            reduce(program, Statistic::Greatest, plane)?.min(mean + reach),
        ];
        Ok(maps(program, (1, 1), ends)?.map(Expr::from))
    }

    pub fn width(&self) -> Expr {
        &self.high - &self.low
    }

    /// How far `level` is outside it, or less than 0.
    pub fn distance(&self, level: &Expr) -> Expr {
        (level - &self.high).max(&self.low - level)
    }
}

/// Where an image's rows are in its plane. A slice is one row of its volume's.
#[derive(Clone, Copy)]
pub(crate) struct Neighbours(Option<usize>);

impl Neighbours {
    pub const IN_A_PICTURE: Self = Self(None);

    fn of(self, plane: Plane, [down, across]: [i32; 2]) -> Expr {
        Expr::near(plane, self.0.map_or([down, across], |cols| [0, down * cols as i32 + across]))
    }
}

/// The middle two of each sample's four diagonal neighbours, in either order.
///
/// No one neighbour can move them far. A pair of outliers, a block of 2x2 and a dead row or column each hold at
/// most one diagonal neighbour, and at a corner the sample itself stands for one.
pub(crate) fn surroundings(plane: Plane, near: Neighbours) -> [Expr; 2] {
    let [a, b, c, d] = [[-1, -1], [1, 1], [-1, 1], [1, -1]].map(|offset| near.of(plane, offset));
    [a.min(&b).max(c.min(&d)), a.max(b).min(c.max(d))]
}

/// `plane`, with a neighbour in place of each sample that stands out by more than `height`.
///
/// Slopes and edges part the neighbours too, which raises the height that a spike needs there.
pub(crate) fn despiked(plane: Plane, near: Neighbours, height: &Expr) -> Expr {
    let [one, other] = surroundings(plane, near);
    let excess = (Expr::from(plane) - &one).abs() - (other - &one).abs() * 2.0;
    height.less(excess).choose(one, plane)
}

/// What statistics are taken from: `plane` without the samples that stand out alone, for a bulk of `width`.
///
/// It goes into no result, so the height can be low. Thin lines stay unless they are far out, as a dead column is.
pub(crate) fn for_statistics(plane: Plane, width: &Expr) -> Expr {
    without_lone(plane, Neighbours::IN_A_PICTURE, &(width * LONE), &(width * DEAD_LINE))
}

/// A stricter and costlier [`despiked`]. A sample must stand out by `height` in every direction, or by `of_lines` otherwise.
fn without_lone(plane: Plane, near: Neighbours, height: &Expr, of_lines: &Expr) -> Expr {
    let pairs = [[0, 1], [1, 0], [1, 1], [1, -1]]
        .map(|[down, across]| [near.of(plane, [-down, -across]), near.of(plane, [down, across])]);
    // A line in any direction through the sample reaches between these.
    let high = pairs.iter().map(|[a, b]| a.min(b)).reduce(|a, b| a.max(b));
    let low = pairs.iter().map(|[a, b]| a.max(b)).reduce(|a, b| a.min(b));
    let (low, high) = low.zip(high).expect("there are four directions");
    let reached = Expr::from(plane).min(&high).max(&low);
    let excess = (&reached - plane).abs() - (high - low).abs() * 2.0;
    height.less(excess).choose(reached, despiked(plane, near, of_lines))
}

/// Cuts patches of absurd values, which are too large for [`despiked`], down to where their squares are finite.
pub(crate) fn bounded(program: &Program, level: Expr, scale: &Expr) -> Expr {
    let (least, most) = if program.dtype() == DType::F64 { (1e140, 1e300) } else { (1e15, 1e38) };
    // An image that is huge throughout must overflow and be refused, and not come back flat.
    let bound = (scale * 1e6).max(least).min(most);
    level.min(&bound).max(bound * -1.0)
}

/// What a denoiser sees of the `count` planes from `first` on, given the noise and its sigma if that is known.
pub(crate) fn set_aside(
    program: &mut Program,
    first: Plane,
    count: usize,
    (noise, sigma): (Noise, Option<f64>),
) -> Result<Plane> {
    let height = match (noise, sigma) {
        // This needs no statistic, which saves a pass over an image in strips.
        (_, Some(sigma)) if noise.is_additive() => Expr::from(sigma) * DEVIATIONS,
        (_, None) if noise.is_additive() => Bulk::of(program, first, count)?.width() * WIDTHS,
        _ => {
            let one_count =
                sigma.filter(|_| noise == Noise::Poisson).map_or(0.0, |sigma| sigma * sigma);
            (Bulk::of(program, first, count)?.width() * LONG_TAIL)
                .max(Expr::from(one_count) * DEVIATIONS)
        }
    };
    let near = Neighbours(program.slice().map(|(_, cols)| cols));
    // These noises are estimated in the bright parts, so the steep flanks of stars must stay as they are.
    let cleaned = |plane| {
        if noise.is_additive() {
            despiked(plane, near, &height)
        } else {
            without_lone(plane, near, &height, &(&height * FAR_OUT))
        }
    };
    let inliers = |plane| bounded(program, cleaned(plane), &height);
    let mut formulas = Vec::from_iter(first.and_following(count).into_iter().map(inliers));
    // One formula can read only so many samples.
    if count > 1 && !noise.is_additive() {
        for formula in &mut formulas {
            *formula = map(program, first.size(), formula.clone())?.into();
        }
    }
    Ok(map_each(program, first.size(), formulas)?[0])
}
