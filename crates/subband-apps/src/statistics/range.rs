//! Black and white, for the methods whose constants assume them.

use subband_backend::op::{Expr, Statistic};
use subband_backend::{Error, Plane, Program, Result};

use crate::Noise;
use crate::statistics::outliers::{Bulk, for_statistics};
use crate::steps::{map, maps, reduce};

/// In widths of the bulk, how far the range reaches towards a small patch that is too far out.
const STRETCH: f64 = 2.0;
/// How far out a patch may be and still set LFAD's gray levels, which should span stars and beads.
const PEAKS: f64 = 64.0;

/// Black and white, unless they are to be each image's minimum and maximum without its outliers.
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

    /// For images whose `noise` has been made white.
    pub fn under(self, noise: Noise) -> Self {
        Self(self.0.filter(|_| noise.is_additive()))
    }

    /// For `count` planes from `first` on. A small patch far outside the bulk is left as white or black.
    pub fn ends(self, program: &mut Program, first: Plane, count: usize) -> Result<[Expr; 2]> {
        self.ends_within(program, first, count, STRETCH)
    }

    fn ends_within(
        self,
        program: &mut Program,
        first: Plane,
        count: usize,
        widths: f64,
    ) -> Result<[Expr; 2]> {
        if let Some(ends) = self.0 {
            return Ok(ends.map(Expr::from));
        }
        let (bulk, mut extremes) = (Bulk::of(program, first, count)?, Vec::new());
        let width = bulk.width();
        for plane in first.and_following(count) {
            // On a flat ground, dots and thin lines may be all that there is.
            let inliers =
                map(program, plane.size(), width.choose(for_statistics(plane, &width), plane))?;
            let ends = [
                reduce(program, Statistic::Least, inliers)?,
                reduce(program, Statistic::Greatest, inliers)?,
            ];
            extremes.push(if count > 1 {
                maps(program, (1, 1), ends)?.map(Expr::from)
            } else {
                ends
            });
        }
        let extremes = extremes.into_iter().reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]);
        let [least, greatest] = extremes.expect("an image has a plane");
        let outlies = |end: &Expr| width.choose((&width * widths).less(bulk.distance(end)), 0.0);
        Ok([
            outlies(&least).choose(&bulk.low - &width * STRETCH, least),
            outlies(&greatest).choose(&bulk.high + &width * STRETCH, greatest),
        ])
    }

    /// Black, and a 255th of the way to white. Of a flat image, that is 1.
    pub fn levels(self, program: &mut Program, first: Plane, count: usize) -> Result<[Expr; 2]> {
        if let Some([black, white]) = self.0 {
            return Ok([black.into(), ((white - black) / 255.0).into()]);
        }
        let [black, white] = self.ends_within(program, first, count, PEAKS)?;
        let level = black.less(&white).choose((white - &black) * 255f64.recip(), 1.0);
        Ok(maps(program, (1, 1), [black, level])?.map(Expr::from))
    }
}
