//! Black and white, for the methods whose constants assume them.

use subband_backend::op::{Expr, Map, Statistic};
use subband_backend::{Error, Plane, Program, Result};

use crate::Noise;
use crate::outliers::{Bulk, despiked};
use crate::steps::{maps, reduce};

/// In widths of the bulk: how far a lone sample may stand out and still be an end.
const SPIKE: f64 = 0.25;
/// Likewise, how far a small patch may stretch the range.
const STRETCH: f64 = 2.0;

/// Black and white, unless they are to be each picture's least and greatest sample without its outliers.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(crate) struct Range(pub Option<[f64; 2]>);

impl Range {
    pub fn check(self) -> Result<()> {
        match self.0 {
            Some([black, white]) if !(black < white && (white - black).is_finite()) => {
                Err(Error::Invalid(format!(
                    "the range must be finite and rise from black to white, not from {black} to {white}"
                )))
            }
            _ => Ok(()),
        }
    }

    /// For pictures whose `noise` has been made white.
    pub fn under(self, noise: Noise) -> Self {
        Self(self.0.filter(|_| noise == Noise::Gaussian))
    }

    /// For `count` planes from `first` on.
    pub fn ends(self, program: &mut Program, first: Plane, count: usize) -> Result<[Expr; 2]> {
        if let Some(ends) = self.0 {
            return Ok(ends.map(Expr::from));
        }
        let bulk = Bulk::of(program, first, count)?;
        let (width, planes) = (bulk.width(), program.temporary_planes(&vec![first.size(); count]));
        // On a flat ground, thin lines may be all that there is.
        let formula = |plane| width.choose(despiked(plane, &(&width * SPIKE)), plane);
        let formulas = first.and_following(count).into_iter().map(formula);
        program.push(Map::new(planes.iter().copied().zip(formulas)))?;
        let all = planes[0].value.plane(0, count * first.rows, first.cols);
        let least = reduce(program, Statistic::Least, all)?;
        let greatest = reduce(program, Statistic::Greatest, all)?;
        Ok([
            width.choose(least.max(bulk.low - &width * STRETCH), least),
            width.choose(greatest.min(bulk.high + &width * STRETCH), greatest),
        ])
    }

    /// Black, and a 255th of the way to white. Of a flat picture, that is 1.
    pub fn levels(self, program: &mut Program, first: Plane, count: usize) -> Result<[Expr; 2]> {
        if let Some([black, white]) = self.0 {
            return Ok([black.into(), ((white - black) / 255.0).into()]);
        }
        let [black, white] = self.ends(program, first, count)?;
        let level = black.less(&white).choose((white - &black) * 255f64.recip(), 1.0);
        Ok(maps(program, (1, 1), [black, level])?.map(Expr::from))
    }
}
