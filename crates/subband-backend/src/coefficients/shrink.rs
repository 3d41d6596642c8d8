//! Thresholds.

use subband_signal::named;

use crate::op::Expr;
use crate::{Band, Coefficients, Error, Real, Result};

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

impl Shrink {
    /// What it takes from `sample`.
    pub fn removed(self, sample: Expr, threshold: Expr) -> Expr {
        match self {
            Self::Soft => sample.min(&threshold).max(threshold * -1.0),
            Self::Hard => threshold.less(sample.abs()).choose(0.0, sample),
        }
    }
}

impl<T: Real> Coefficients<T> {
    /// Shrinks each band by its own `threshold`. With 0, a band stays as it is.
    pub fn threshold(&mut self, shrink: Shrink, threshold: impl Fn(Band) -> f64) -> Result<()> {
        let (mut program, bands) = self.program();
        Self::edit(&mut program, &bands, |band, plane| match threshold(band) {
            limit if limit >= 0.0 && limit.is_finite() => {
                Ok(Expr::from(plane) - shrink.removed(plane.into(), limit.into()))
            }
            limit => Err(Error::Invalid(format!(
                "the threshold of band {band} must be finite and not negative, but is {limit}"
            ))),
        })?;
        self.run(&program).map(|edited| self.buffers = edited)
    }
}
