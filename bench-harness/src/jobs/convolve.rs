//! Convolution of resident data with a random kernel.

use subband::{Convolution, ConvolutionMethod, Cpu, Device};

use super::Figures;
use crate::Result;
use crate::cases::Size;
use crate::workload::{TOLERANCE, check, noise, rotation, time};

pub fn run(device: &Device, size: Size, side: usize, method: ConvolutionMethod) -> Result<Figures> {
    let (picture, convolution) =
        (noise(size), Convolution::new(&(noise((side, side)).mapv(f64::from) / side as f64)));
    let exact = Cpu::new()
        .open()?
        .prepare(convolution.clone().with_method(ConvolutionMethod::Direct), size)?
        .run(&picture.mapv(f64::from))?
        .to_ndarray()?;
    let (mut prepared, mut sets) =
        (device.prepare(convolution.with_method(method), size)?, Vec::new());
    for _ in 0..rotation(4 * picture.len()) {
        sets.push((device.upload(&picture)?, prepared.run(&picture)?));
    }
    check("the convolution", &sets[0].1.to_ndarray()?, &exact, TOLERANCE)?;
    let mut turns = (0..sets.len()).cycle();
    let timing = time(device, || {
        let (input, output) = &mut sets[turns.next().unwrap_or(0)];
        Ok(prepared.run_into(input, output)?)
    })?;
    Ok(Figures::resident(timing, prepared.scratch_bytes()))
}
