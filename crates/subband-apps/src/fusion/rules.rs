//! Which image each coefficient comes from.
//!
//! The activity rule is that of Li, Manjunath and Mitra, "Multisensor image fusion using the wavelet transform" (1995).

use subband_backend::op::{Direction, Expr, Stationary, Stencil};
use subband_backend::{Plane, Program, Result};
use subband_signal::{Extension, named};

use crate::steps::{filter, map, maps};

/// The side of the window over the energy, and of the one whose majority decides.
const WINDOWS: [usize; 2] = [5, 7];

/// How several images' coefficients become one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FusionRule {
    /// `activity`: from the image with the most energy nearby, if most of its neighbours agree.
    Activity,
    /// `max`: the one of the largest magnitude.
    Max,
    /// `mean`: their mean.
    Mean,
}

named!(FusionRule, "rule", {
    Activity => "activity",
    Max => "max",
    Mean => "mean",
});

fn window(side: usize) -> [Stencil; 2] {
    [(); 2].map(|()| {
        Stencil::new(vec![1.0 / side as f64; side], -(side as i64 / 2), 1, Extension::Symmetric)
    })
}

fn energy(program: &mut Program, band: Plane) -> Result<Plane> {
    let energy = program.temporary_plane(band.rows, band.cols);
    program
        .push(
            Stationary::new(Direction::Split, band, vec![(energy, window(WINDOWS[0]))])
                .of_squares(),
        )
        .map(|()| energy)
}

impl FusionRule {
    /// Each of `bands` in turn meets what was chosen from those before.
    pub(super) fn fuse(self, program: &mut Program, bands: &[Plane]) -> Result<Plane> {
        let (size, mut fused) = (bands[0].size(), bands[0]);
        let mut most = (self == Self::Activity).then(|| energy(program, fused)).transpose()?;
        for (&band, count) in bands.iter().zip(1..).skip(1) {
            let (own, other) = (Expr::from(fused), Expr::from(band));
            fused = match &mut most {
                None if self == Self::Mean => {
                    map(program, size, (other - &own) / f64::from(count) + own)?
                }
                None => map(program, size, own.abs().less(other.abs()).choose(other, own))?,
                Some(most) => {
                    let rival = energy(program, band)?;
                    let votes = map(program, size, Expr::from(*most).less(rival))?;
                    let wins =
                        Expr::from(0.5).less(filter(program, votes, window(WINDOWS[1]), size)?);
                    let [chosen, energy] =
                        maps(program, size, [wins.choose(other, own), wins.choose(rival, *most)])?;
                    *most = energy;
                    chosen
                }
            };
        }
        Ok(fused)
    }
}
