//! Stopping without the clean image, by Stein's unbiased estimate of the risk (1981).
//!
//! It is the Monte Carlo form of Ramani, Blu and Unser (2008).
//! A twin of the image, with a little more noise, goes through the same steps. How much of that noise is left
//! tells how closely each sample still follows its own.

use subband_backend::op::{Expr, Stencil};
use subband_backend::{Plane, Program, Result};
use subband_signal::Extension;

use crate::steps::{filter, maps};

/// The twin's extra noise, in standard deviations.
const PROBE: f64 = 0.05;
/// How far the window over the risk reaches.
const REACH: i32 = 12;
/// A snapshot's weight falls by `e` for each such rise in its risk.
const TEMPERATURE: f64 = 0.04;
/// The log of the least weight. Less would make no difference, and denormal numbers are slow.
const NEGLIGIBLE: f64 = -40.0;

/// The change from `noisy` to the mean of its snapshots, each weighted by its local risk. None of them is kept.
///
/// `step` makes the image and its twin after the step with that number.
pub(super) fn blend(
    program: &mut Program,
    noisy: Plane,
    sigma: Plane,
    steps: usize,
    mut step: impl FnMut(&mut Program, [Plane; 2], usize) -> Result<[Plane; 2]>,
) -> Result<Expr> {
    let (size, start) = (noisy.size(), Expr::from(noisy));
    let taps =
        (-REACH..=REACH).map(|n| f64::from(REACH + 1 - n.abs()) / f64::from(REACH + 1).powi(2));
    let window = Stencil::new(Vec::from_iter(taps), (-REACH).into(), 1, Extension::Constant);
    let mut pair =
        maps(program, size, [start.clone(), &start + Expr::coin() * (Expr::from(sigma) * PROBE)])?;
    // The least risk so far, the weighted changes, and the weights. The first snapshot's risk is 2 everywhere.
    let [mut least, mut changes, mut weights] = [2.0, 0.0, 1.0].map(Expr::from);
    for number in 0..steps {
        pair = step(program, pair, number)?;
        let (change, scale) = (Expr::from(pair[0]) - &start, Expr::from(1.0) / sigma);
        let (error, echo) = (&change * &scale, (Expr::from(pair[1]) - pair[0]) * Expr::coin());
        let risk = &error * &error + echo * (scale * (2.0 / PROBE));
        // The step before is blended in the same pass.
        let [risk, before @ ..] = maps(program, size, [risk, least, changes, weights])?;
        let risk = Expr::from(filter(program, risk, [window.clone(), window.clone()], size)?);
        let (falls, gap) = (risk.less(before[0]), (&risk - before[0]).abs());
        let lesser = (gap * -TEMPERATURE.recip()).max(NEGLIGIBLE).exp();
        let (old, new) = (falls.choose(&lesser, 1.0), falls.choose(1.0, lesser));
        [least, changes, weights] =
            [risk.min(before[0]), &old * before[1] + &new * change, old * before[2] + new];
    }
    Ok(changes / weights)
}
