//! Checks on settings, which the applications share.

use std::fmt::Display;
use std::ops::RangeInclusive;

use subband_backend::{Device, Error, Program, Result};

use crate::Noise;

/// Checks a setting that is in the image's units, or a multiple of one.
pub(crate) fn check_amount(what: &str, amount: Option<f64>) -> Result<()> {
    match amount {
        Some(amount) if !(amount >= 0.0 && amount.is_finite()) => {
            Err(Error::Invalid(format!("{what} must be finite and not negative, but is {amount}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_range<N: PartialOrd + Display>(
    what: &str,
    number: N,
    range: RangeInclusive<N>,
) -> Result<()> {
    if range.contains(&number) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "{what} must be from {} to {}, not {number}",
        range.start(),
        range.end()
    )))
}

/// Checks that `programs`, which cannot be split, fit in `limit` beside `arrays` bytes. It allocates no scratch.
pub(crate) fn check_limit(
    device: &Device,
    programs: &[&Program],
    arrays: usize,
    limit: Option<usize>,
) -> Result<()> {
    let Some(limit) = limit else { return Ok(()) };
    let mut needed = arrays;
    for program in programs {
        let executable = device.backend().compile(program)?;
        needed += executable.own_bytes() + executable.scratch().iter().sum::<usize>();
    }
    if needed > limit {
        return Err(Error::OutOfMemory(format!(
            "the limit is {} KiB, but on {} this job needs {} MiB, and cannot be split: raise the limit, or cut the image up",
            limit / 1024,
            device.info(),
            needed.div_ceil(1 << 20)
        )));
    }
    Ok(())
}

/// What every denoiser is told of the noise.
pub(crate) fn check_noise(noise: Noise, sigma: Option<f64>, strength: f64) -> Result<()> {
    if noise == Noise::Camera && sigma.is_some() {
        let why = "camera noise is a rule for the estimate, so it takes no sigma: scale it with the strength";
        return Err(Error::Invalid(why.into()));
    }
    if !(0.0..=100.0).contains(&strength) {
        return Err(Error::Invalid(format!("the strength must be from 0 to 100, not {strength}")));
    }
    check_amount("sigma", sigma)
}
