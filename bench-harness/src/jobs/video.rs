//! The speed of a denoising stream, from host memory to host memory.

use subband::backend::op::Resize;
use subband::backend::{Plane, Program};
use subband::ndarray::Array2;
use subband::{Cpu, Denoise, Device, Operator, PixelFormat, Stream};

use super::Figures;
use crate::Result;
use crate::cases::Size;
use crate::workload::{Timing, rotation, time};

/// The floor is the time of a frame that is only copied.
pub fn run(device: &Device, size @ (rows, cols): Size) -> Result<Figures> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut pixel = |n: usize| {
        100 * u8::from((n / cols / 50 + n % cols / 70) % 2 == 1) + random.u8(..70) + random.u8(..70)
    };
    let frames: Vec<Vec<u8>> = (0..rotation(4 * rows * cols))
        .map(|_| (0..rows * cols).map(&mut pixel).collect())
        .collect();
    let first = Array2::from_shape_vec(size, frames[0].clone())?.mapv(f64::from);
    let exact = Cpu::new().open()?.prepare(Denoise::atrous(), size)?.run(&first)?.to_ndarray()?;

    let mut stream = Stream::new(device, Denoise::atrous(), PixelFormat::Gray, size)?;
    stream.push(&frames[0])?;
    let found = stream.pop()?.ok_or("the stream lost a frame")?;
    if found
        .iter()
        .zip(&exact)
        .any(|(&found, exact)| (f64::from(found) - exact.clamp(0.0, 255.0)).abs() > 0.55)
    {
        return Err(format!("a frame denoised on {} is wrong", device.info()).into());
    }
    let floor = play(device, Stream::new(device, Unchanged, PixelFormat::Gray, size)?, &frames)?;
    Ok(Figures::new(play(device, stream, &frames)?, floor.median, 0))
}

fn play(device: &Device, mut stream: Stream, frames: &[Vec<u8>]) -> Result<Timing> {
    let (mut turns, mut kept) = ((0..frames.len()).cycle(), frames[0].clone());
    time(device, || {
        if let Some(result) = stream.push(&frames[turns.next().unwrap_or(0)])? {
            std::hint::black_box(&mut kept).copy_from_slice(result);
        }
        Ok(())
    })
}

#[derive(Debug)]
struct Unchanged;

impl Operator for Unchanged {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> subband::Result<()> {
        program.push(Resize::new(input, output))
    }
}
