//! Thresholds, and what they take from a band.

use std::fmt::{self, Display};
use std::str::FromStr;

use subband_backend::op::{Direction, Expr, Stationary, Statistic, Stencil};
use subband_backend::{Error, Plane, Program, Result};
use subband_signal::{Extension, named};

use crate::steps::{planes, reduce};

const WINDOW: usize = 7;

/// How a band's threshold follows from the deviation `s` of its noise.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
pub enum Threshold {
    /// `s·√(2 ln n)` for a band of `n` samples.
    Universal,
    /// BayesShrink: `s² / √(mean(d²) − s²)`. A band with no more energy than its noise is zeroed.
    Bayes,
    /// BayesShrink for each sample, from the 7x7 around it.
    #[default]
    Local,
    /// This many times `s`.
    Sigmas(f64),
}

/// What happens to coefficients above the threshold. Those below it become 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Shrink {
    /// They move towards 0 by the threshold.
    #[default]
    Soft,
    /// They stay.
    Hard,
}

named!(Shrink, "shrinking rule", {
    Soft => "soft",
    Hard => "hard",
});

/// The part of `band` that shrinking removes, if its noise has the deviation `noise`.
pub(crate) fn removed(
    program: &mut Program,
    band: Plane,
    noise: &Expr,
    threshold: Threshold,
    shrink: Shrink,
) -> Result<Expr> {
    let sample = Expr::from(band);
    let bayes = |energy: Expr| {
        let (signal, all) = (energy - noise * noise, Expr::from(0.0).less(noise) * sample.abs());
        Expr::from(0.0).less(&signal).choose(noise * noise / signal.sqrt(), all)
    };
    let limit = match threshold {
        Threshold::Universal => noise * (2.0 * (band.samples() as f64).ln()).sqrt(),
        Threshold::Sigmas(times) => noise * times,
        Threshold::Bayes => bayes(reduce(program, Statistic::MeanSquare, band)?),
        Threshold::Local => {
            let [energy] = planes(program, band.size());
            let mean = Stencil::new(
                [1.0 / WINDOW as f64; WINDOW],
                -(WINDOW as i64 / 2),
                1,
                Extension::Reflect,
            );
            let window =
                Stationary::new(Direction::Split, band, vec![(energy, [mean.clone(), mean])]);
            program.push(window.of_squares())?;
            bayes(energy.into())
        }
    };
    Ok(match shrink {
        Shrink::Soft => sample.min(&limit).max(limit * -1.0),
        Shrink::Hard => limit.less(sample.abs()).choose(0.0, sample),
    })
}

impl Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Universal => f.write_str("universal"),
            Self::Bayes => f.write_str("bayes"),
            Self::Local => f.write_str("local"),
            Self::Sigmas(times) => write!(f, "{times}"),
        }
    }
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut named = [Self::Universal, Self::Bayes, Self::Local].into_iter();
        let found = named.find(|rule| rule.to_string().eq_ignore_ascii_case(text));
        found.or(text.parse().ok().map(Self::Sigmas)).ok_or_else(|| {
            Error::Invalid(format!(
                "unknown threshold '{text}': choose from local, bayes, universal, or a number of sigmas"
            ))
        })
    }
}
