//! A forward transform from host memory to host memory, under a limit.

use subband::backend::Span;
use subband::{Coefficients, Cpu, Device, Layout, Plan, Strips};

use super::{Figures, peak};
use crate::Result;
use crate::workload::{TOLERANCE, check, noise, time};

const LIMIT: usize = 512 << 20;

pub fn run(device: &Device, layout: &Layout, pinned: bool) -> Result<Figures> {
    let (cpu, ordinary) =
        (Cpu::new().open()?, noise((layout.shape().rows(), layout.shape().cols())));
    let locked = pinned.then(|| device.pinned().upload(&ordinary)).transpose()?;
    let picture = locked.as_ref().map_or(Ok(ordinary.view().into_dyn()), |locked| locked.view())?;
    let mut found =
        Coefficients::zeros(&if pinned { device.pinned() } else { cpu.clone() }, layout)?;
    let mut strips = Strips::new(device).with_limit(LIMIT);
    let ((), peak) = peak::watch(device, || Ok(strips.forward_into(&picture, &mut found)?))?;
    let whole = Plan::new(&cpu, layout.clone()).forward(&ordinary)?;
    layout
        .bands()
        .try_for_each(|band| check(band, &found.band(band)?, &whole.band(band)?, TOLERANCE))?;
    let timing = time(device, || Ok(strips.forward_into(&picture, &mut found)?))?;
    let floor = pinned_copy_seconds(device, 4 * (ordinary.len() + layout.coefficients()))?;
    Ok(Figures { peak_bytes: Some(peak), ..Figures::new(timing, floor, strips.device_bytes()) })
}

/// The time to copy half of `bytes` from pinned memory, and then the other half to it.
pub fn pinned_copy_seconds(device: &Device, bytes: usize) -> Result<f64> {
    let piece = (bytes / 2).min(256 << 20);
    let (mut there, mut here) =
        (device.backend().allocate(piece)?, device.backend().allocate_pinned(piece)?);
    let here = here.on_host_mut().ok_or("pinned memory is on the host")?;
    let both_ways = time(device, || {
        there.write(Span::whole(piece), here)?;
        Ok(there.read(Span::whole(piece), here)?)
    })?;
    Ok(both_ways.median * bytes as f64 / (2 * piece) as f64)
}
