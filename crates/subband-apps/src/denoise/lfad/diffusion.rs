//! The diffusion of *CUDA LFAD*, which the inverse difference moment of the noisy image slows down.

use subband_backend::op::{Expr, Statistic, Stencil};
use subband_backend::{Plane, Program, Result};
use subband_signal::Extension;

use crate::checks::check_range;
use crate::steps::{filter, maps, reduce};

const TIME_STEP: f64 = 0.2;
/// The gray levels that count as one.
const BIN: u32 = 32;
/// Right, down, left and up.
pub(super) const NEIGHBOURS: [[i32; 2]; 4] = [[0, 1], [1, 0], [0, -1], [-1, 0]];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Settings {
    pub lambda: f64,
    pub steps: usize,
}

impl Settings {
    pub const PUBLISHED: Self = Self { lambda: 0.6, steps: 64 };

    pub fn check(self) -> Result<()> {
        check_range("lambda", self.lambda, 1e-3..=1e3)?;
        check_range("the number of steps", self.steps, 1..=256)
    }
}

/// The inverse difference moment, and what stretches it over the whole image.
pub(super) struct Feature {
    moment: Plane,
    most: Expr,
    span: Expr,
}

impl Feature {
    pub fn new(program: &mut Program, noisy: Plane, level: &Expr) -> Result<Self> {
        // Comparisons are the same on every device, where a quotient is not. Bins count down from white.
        let above = (BIN..256)
            .step_by(BIN as usize)
            .map(|start| Expr::from(noisy).less(level * f64::from(start)));
        let size = noisy.size();
        let [bins] = maps(program, size, [above.fold(0.0.into(), |sum: Expr, term| sum + term)])?;
        let [a, b, c, d] = NEIGHBOURS.map(|offset| {
            let difference = Expr::near(bins, offset) - bins;
            Expr::from(0.25) / (&difference * &difference + 1.0)
        });
        let [likeness] = maps(program, size, [a + b + c + d])?;
        let mean = Stencil::new([1.0 / 3.0; 3], -1, 1, Extension::Constant);
        let moment = filter(program, likeness, [mean.clone(), mean], size)?;
        let most = reduce(program, Statistic::Greatest, moment)?;
        let span = (&most - reduce(program, Statistic::Least, moment)?).max(1e-6);
        Ok(Self { moment, most, span })
    }

    /// From 0 where it is smoothest to 1.
    pub fn roughness(&self) -> Expr {
        (&self.most - self.moment) / &self.span
    }
}

/// What flows from each sample to the right and down in one step, for a difference of 1.
#[derive(Clone, Copy)]
pub(super) struct Links(pub [Plane; 2]);

impl Links {
    /// `noisy` is 0 at black, and `level` is a 255th of white.
    pub fn new(program: &mut Program, noisy: Plane, level: &Expr, lambda: f64) -> Result<Self> {
        let formulas = Self::formulas(program, noisy, level, lambda)?;
        maps(program, noisy.size(), formulas).map(Self)
    }

    pub fn formulas(
        program: &mut Program,
        noisy: Plane,
        level: &Expr,
        lambda: f64,
    ) -> Result<[Expr; 2]> {
        let feature = Feature::new(program, noisy, level)?;
        let Feature { moment, most, span } =
            Feature { span: feature.span * (2.0 * lambda), ..feature };
        Ok([0, 1].map(|n| {
            let rough = (&most - moment + (&most - Expr::near(moment, NEIGHBOURS[n]))) / &span;
            (&rough * &rough * -1.0).max(-40.0).exp() * TIME_STEP
        }))
    }

    /// `picture` after a step. The border repeats, so nothing flows across it.
    pub fn step(self, picture: Plane) -> Expr {
        let flow = |(n, offset): (usize, [i32; 2])| {
            Expr::near(self.0[n % 2], if n < 2 { [0, 0] } else { offset })
                * (Expr::near(picture, offset) - picture)
        };
        let flux = NEIGHBOURS.into_iter().enumerate().map(flow).reduce(|a, b| a + b);
        flux.unwrap_or(0.0.into()) + picture
    }
}
