//! A forward transform through a session, from ordinary host memory to a new result there.

use subband::{Coefficients, Cpu, Device, Layout, Plan, Session};

use super::Figures;
use super::strips::pinned_copy_seconds;
use crate::Result;
use crate::workload::{TOLERANCE, check, noise, rotation, time};

pub fn run(device: &Device, layout: &Layout) -> Result<Figures> {
    let (cpu, picture) =
        (Cpu::new().open()?, noise((layout.shape().rows(), layout.shape().cols())));
    let pictures = vec![picture.clone(); rotation(4 * picture.len())];
    let (mut session, mut turns) = (Session::new().with_device(device), pictures.iter().cycle());
    let mut call = || -> Result<Coefficients<f32>> {
        let mut result = Coefficients::zeros(&cpu, layout)?;
        session.run(layout, turns.next().unwrap_or(&picture), &mut result)?;
        Ok(result)
    };
    let (found, expected) = (call()?, Plan::new(&cpu, layout.clone()).forward(&picture)?);
    layout
        .bands()
        .try_for_each(|band| check(band, &found.band(band)?, &expected.band(band)?, TOLERANCE))?;
    let timing = time(device, || call().map(drop))?;
    let floor = pinned_copy_seconds(device, 4 * (picture.len() + layout.coefficients()))?;
    Ok(Figures::new(timing, floor, session.cached_bytes()))
}
