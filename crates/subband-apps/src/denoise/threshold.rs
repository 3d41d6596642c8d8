//! Thresholds, and what they take from a band.

use std::f64::consts::SQRT_2;
use std::fmt::{self, Display};
use std::str::FromStr;

use subband_backend::op::{Direction, Expr, Stationary, Statistic, Stencil};
use subband_backend::{DType, Error, Plane, Program, Result, Shrink};
use subband_signal::Extension;

use crate::statistics::valid;
use crate::steps::{Size, map, planes, reduce};
use crate::volumes;

/// The side of a local window in an image, and in a volume.
const WINDOW: usize = 7;
const CUBE: usize = 5;

/// How a band's threshold follows from the standard deviation `s` of its noise.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
pub enum Threshold {
    /// `s·√(2 ln n)` for a band of `n` samples.
    Universal,
    /// BayesShrink: `s² / √(mean(d²) − s²)`. A band with no more energy than its noise is zeroed.
    Bayes,
    /// BayesShrink for each sample, from the 7x7 around it. In a volume it is √2 times that, from the 5x5x5.
    #[default]
    Local,
    /// This many times `s`.
    Sigmas(f64),
    /// The first number times `s` at the finest scale, and the second at all others.
    Stepped(f64, f64),
}

/// Where a band is in its transform.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub scale: usize,
    /// How far apart the samples of a local window are.
    pub spacing: usize,
    pub size: Size,
    /// The depth, rows and columns of a volume's band.
    pub volume: Option<[usize; 3]>,
}

/// The part of `band` that shrinking removes, if its noise has the standard deviation `noise`.
pub(crate) fn removed(
    program: &mut Program,
    band: Plane,
    Place { scale, spacing, size, volume }: Place,
    noise: &Expr,
    threshold: Threshold,
    shrink: Shrink,
) -> Result<Expr> {
    let sample = Expr::from(band);
    let (least, most) = match program.dtype() {
        DType::F64 => (f64::MIN_POSITIVE, 1e300),
        _ => (f32::MIN_POSITIVE.into(), 1e37),
    };
    let variance = (noise * noise).min(most);
    // With no signal the threshold is a million standard deviations, which takes the whole band. So no branch is needed.
    let floor = (&variance * 1e-12).max(least);
    let bayes = |energy: Expr| &variance / (energy - &variance).max(&floor).sqrt();
    let limit = match threshold {
        Threshold::Universal => noise * (2.0 * (size.0 as f64 * size.1 as f64).ln()).sqrt(),
        Threshold::Sigmas(times) => noise * times,
        Threshold::Stepped(finest, rest) => noise * if scale == 0 { finest } else { rest },
        Threshold::Bayes => {
            // A fill is smooth, and so has next to nothing in a band.
            let energy = reduce(program, Statistic::MeanSquare, band)?;
            bayes(valid::per_valid(program, energy, program.validity())?)
        }
        Threshold::Local => {
            let limit = bayes(local_energy(program, band, spacing, volume)?.into());
            // A volume's bands are sparser, and do best with the threshold of a Laplacian prior.
            if volume.is_some() { limit * SQRT_2 } else { limit }
        }
    };
    Ok(shrink.removed(sample, limit))
}

/// The mean square around each sample.
fn local_energy(
    program: &mut Program,
    band: Plane,
    spacing: usize,
    volume: Option<[usize; 3]>,
) -> Result<Plane> {
    if let Some(sides) = volume {
        let squares = map(program, band.size(), Expr::from(band).squared())?;
        return volumes::local_mean(program, (squares, &sides), CUBE, spacing);
    }
    let [energy] = planes(program, band.size());
    let first = -((WINDOW / 2 * spacing) as i64);
    let mean = Stencil::new([1.0 / WINDOW as f64; WINDOW], first, spacing, Extension::Reflect);
    let window = Stationary::new(Direction::Split, band, vec![(energy, [mean.clone(), mean])]);
    program.push(window.of_squares()).map(|()| energy)
}

impl Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Universal => f.write_str("universal"),
            Self::Bayes => f.write_str("bayes"),
            Self::Local => f.write_str("local"),
            Self::Sigmas(times) => write!(f, "{times}"),
            Self::Stepped(finest, rest) => write!(f, "{finest},{rest}"),
        }
    }
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut named = [Self::Universal, Self::Bayes, Self::Local].into_iter();
        let found = named.find(|rule| rule.to_string().eq_ignore_ascii_case(text));
        let stepped = text
            .split_once(',')
            .and_then(|(a, b)| Some(Self::Stepped(a.parse().ok()?, b.parse().ok()?)));
        found.or(stepped).or(text.parse().ok().map(Self::Sigmas)).ok_or_else(|| {
            Error::Invalid(format!(
                "unknown threshold '{text}': choose from local, bayes, universal, or sigmas such as 3 or 4,3"
            ))
        })
    }
}
