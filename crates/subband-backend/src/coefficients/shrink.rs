//! Thresholds.

use subband_signal::named;

use super::edit::{map, program_on, put_out};
use crate::op::Expr;
use crate::{Band, Coefficients, DType, Error, Layout, Program, Real, Result};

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

/// The program of [`Coefficients::threshold`], from coefficients to new ones.
pub fn threshold_program(
    layout: &Layout,
    dtype: DType,
    shrink: Shrink,
    threshold: impl Fn(Band) -> f64,
) -> Result<Program> {
    if dtype == DType::I32 {
        return Err(Error::Invalid("a threshold takes bands of floats".into()));
    }
    let (mut program, bands) = program_on(layout, dtype);
    for group in Vec::from_iter(bands.iter()).chunk_by(|a, b| a.1.value == b.1.value) {
        let mut shrunk = Vec::new();
        for &(band, &plane) in group {
            let limit = threshold(band);
            if !(limit >= 0.0 && limit.is_finite()) {
                return Err(Error::Invalid(format!(
                    "the threshold of band {band} must be finite and not negative, but is {limit}"
                )));
            }
            let formula = Expr::from(plane) - shrink.removed(plane.into(), limit.into());
            shrunk.push(map(&mut program, plane, formula)?);
        }
        put_out(&mut program, &shrunk)?;
    }
    Ok(program)
}

impl<T: Real> Coefficients<T> {
    /// Shrinks each band by its own `threshold`. With 0, a band stays as it is.
    pub fn threshold(&mut self, shrink: Shrink, threshold: impl Fn(Band) -> f64) -> Result<()> {
        let program = threshold_program(self.layout(), T::DTYPE, shrink, threshold)?;
        self.run(&program).map(|edited| self.buffers = edited)
    }
}
