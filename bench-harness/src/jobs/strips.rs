//! A forward transform from an ordinary host array to host memory, under a limit.

use subband::{Coefficients, Cpu, Device, Layout, Plan, Strips};

use super::Figures;
use crate::Result;
use crate::workload::{TOLERANCE, check, noise, time};

const LIMIT: usize = 512 << 20;

pub fn run(device: &Device, layout: &Layout) -> Result<Figures> {
    if device.info().backend != "cuda" {
        return Err(
            "the floor of strips is a copy of pinned memory, so it needs --device cuda".into()
        );
    }
    let (host, picture) =
        (Cpu::new().open()?, noise((layout.shape().rows(), layout.shape().cols())));
    let (mut strips, mut found) =
        (Strips::new(device).with_limit(LIMIT), Coefficients::zeros(&host, layout)?);
    strips.forward_into(&picture, &mut found)?;
    let whole = Plan::new(&host, layout.clone()).forward(&picture)?;
    layout
        .bands()
        .try_for_each(|band| check(band, &found.band(band)?, &whole.band(band)?, TOLERANCE))?;
    let timing = time(device, || Ok(strips.forward_into(&picture, &mut found)?))?;

    // CUDA's shuttle moves all of its pinned memory, even when it is sent nothing new.
    let (mut shuttle, bytes) =
        (device.backend().shuttle(LIMIT / 8)?, 4 * (picture.len() + layout.coefficients()));
    let there_and_back = time(device, || {
        Ok(shuttle
            .send(&[])
            .and_then(|()| shuttle.fetch())
            .and_then(|()| shuttle.receive().map(drop))?)
    })?;
    Ok(Figures {
        timing,
        floor_seconds: there_and_back.median * bytes as f64 / (LIMIT / 4) as f64,
        scratch_bytes: strips.device_bytes(),
    })
}
