//! The speed of a denoising stream, from host memory to host memory.

use subband::backend::op::Resize;
use subband::backend::{Plane, Program};
use subband::ndarray::{Array2, ArrayD};
use subband::{Cpu, Denoise, Device, Operator, PixelFormat, Stream};

use crate::Result;
use crate::cases::Size;
use crate::workload::{Timing, rotation, time};

pub const CASE: &str = "stream-denoise-gray";
pub const SIZE: Size = (1080, 1920);

/// Noisy 8-bit frames, and the first as the CPU denoises it in `f64`.
pub struct Video {
    size: Size,
    frames: Vec<Vec<u8>>,
    denoised: ArrayD<f64>,
}

impl Video {
    pub fn new(size @ (rows, cols): Size) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(0);
        let mut pixel = |n: usize| {
            100 * u8::from((n / cols / 50 + n % cols / 70) % 2 == 1)
                + random.u8(..70)
                + random.u8(..70)
        };
        let frame = |_| (0..rows * cols).map(&mut pixel).collect();
        let frames: Vec<Vec<u8>> = (0..rotation(4 * rows * cols)).map(frame).collect();
        let first = Array2::from_shape_vec(size, frames[0].clone())?.mapv(f64::from);
        let denoised =
            Cpu::new().open()?.prepare(Denoise::atrous(), size)?.run(&first)?.to_ndarray()?;
        Ok(Self { size, frames, denoised })
    }

    /// The time of a frame, and that of a frame that is only copied.
    pub fn time(&self, device: &Device) -> Result<[Timing; 2]> {
        let mut stream = Stream::new(device, Denoise::atrous(), PixelFormat::Gray, self.size)?;
        stream.push(&self.frames[0])?;
        let first = stream.pop()?.ok_or("the stream lost a frame")?;
        if first
            .iter()
            .zip(&self.denoised)
            .any(|(&found, exact)| (f64::from(found) - exact.clamp(0.0, 255.0)).abs() > 0.55)
        {
            return Err(format!("a frame denoised on {} is wrong", device.info()).into());
        }
        let copying = Stream::new(device, Unchanged, PixelFormat::Gray, self.size)?;
        Ok([self.play(device, stream)?, self.play(device, copying)?])
    }

    fn play(&self, device: &Device, mut stream: Stream) -> Result<Timing> {
        let (mut turns, mut kept) = ((0..self.frames.len()).cycle(), self.frames[0].clone());
        time(device, || {
            if let Some(result) = stream.push(&self.frames[turns.next().unwrap_or(0)])? {
                std::hint::black_box(&mut kept).copy_from_slice(result);
            }
            Ok(())
        })
    }
}

#[derive(Debug)]
struct Unchanged;

impl Operator for Unchanged {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> subband::Result<()> {
        program.push(Resize::new(input, output))
    }
}
