//! Filters along all three axes of a volume, whose plane has a row for each slice.

use subband_backend::op::AxisBank;
use subband_backend::op::Direction::Split;
use subband_backend::{Error, Plane, Program, Result};
use subband_signal::Extension;
use subband_transforms::axes;

/// `volume`, which has these `sides`, under one filter along each axis. The result has the sides `to`.
fn filter(
    program: &mut Program,
    (volume, sides): (Plane, &[usize]),
    bank: &AxisBank,
    to: &[usize],
) -> Result<Plane> {
    let result = axes::temporary(program, volume, to);
    axes::push_level(program, Split, bank, (volume, sides), (&[result], to)).map(|()| result)
}

/// The mean of a cube of `side` samples around each, which are `spacing` apart.
pub(crate) fn local_mean(
    program: &mut Program,
    volume: (Plane, &[usize]),
    side: usize,
    spacing: usize,
) -> Result<Plane> {
    let (taps, first) = (vec![(side as f64).recip(); side], -((side / 2 * spacing) as i64));
    filter(
        program,
        volume,
        &AxisBank::dilated(vec![taps], first, spacing, Extension::Symmetric),
        volume.1,
    )
}

/// Mirrors or crops the far end of each axis.
pub(crate) fn resized(
    program: &mut Program,
    volume: (Plane, &[usize]),
    to: &[usize],
) -> Result<Plane> {
    filter(program, volume, &AxisBank::dilated(vec![vec![1.0]], 0, 1, Extension::Symmetric), to)
}

/// Refuses what a denoiser cannot work in.
pub(crate) fn check_dims(dims: usize) -> Result<()> {
    match dims {
        2 | 3 => Ok(()),
        _ => Err(Error::Invalid(format!("denoising takes dims of 2 or 3, not {dims}"))),
    }
}
