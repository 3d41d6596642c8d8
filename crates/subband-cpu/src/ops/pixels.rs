//! Between packed pixels and planes.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use subband_backend::op::{Direction, Pixels};

use crate::runtime::kernel::{Kernel, Runs, WorkItem};
use crate::simd::dispatch;
use crate::simd::loops::Sample;

pub(crate) struct PixelsKernel<T> {
    op: Pixels,
    /// The runs of pixels. Each but the last ends on a word.
    runs: Runs,
    sample: PhantomData<T>,
}

impl<T> PixelsKernel<T> {
    pub fn new(op: &Pixels) -> Self {
        Self {
            op: op.clone(),
            runs: Runs::of(op.channels[0].samples(), 1 << 14),
            sample: PhantomData,
        }
    }
}

impl<T: Sample> Kernel for PixelsKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        let pixels = self.runs.get(job.number);
        // SAFETY: the caller's, and the runs do not overlap.
        dispatch!(job.level, _ => unsafe {
            match (self.op.channels.len(), self.op.bytes) {
                (1, 1) => self.convert::<1, 1>(&job, pixels),
                (1, _) => self.convert::<1, 2>(&job, pixels),
                (_, 1) => self.convert::<3, 1>(&job, pixels),
                _ => self.convert::<3, 2>(&job, pixels),
            }
        });
    }
}

impl<T: Sample> PixelsKernel<T> {
    /// # Safety
    /// This is the running kernel, and `pixels` are the job's own.
    #[inline(always)]
    unsafe fn convert<const CHANNELS: usize, const BYTES: usize>(
        &self,
        job: &WorkItem<'_>,
        pixels: Range<usize>,
    ) {
        let (op, last) = (&self.op, job.number + 1 == self.runs.count());
        let word = |pixel: usize| pixel * CHANNELS * BYTES / 4;
        let words = word(pixels.start)..if last { op.words.samples() } else { word(pixels.end) };
        if op.direction == Direction::Split {
            // SAFETY: the kernel reads the words.
            let bytes: &[u8] = cast_slice(&unsafe { job.input::<i32>(op.words) }[words]);
            let packed = bytes.as_chunks::<BYTES>().0.as_chunks::<CHANNELS>().0;
            for channel in 0..CHANNELS {
                // SAFETY: the caller's.
                for (to, pixel) in unsafe { job.output::<T>(op.channels[channel], pixels.clone()) }
                    .iter_mut()
                    .zip(packed)
                {
                    let level = pixel[channel]
                        .iter()
                        .rev()
                        .fold(0, |level, &byte| level << 8 | i32::from(byte));
                    *to = T::from_f64(level.into());
                }
            }
            return;
        }
        // SAFETY: the caller's.
        let bytes: &mut [u8] = cast_slice_mut(unsafe { job.output::<i32>(op.words, words) });
        let (bytes, rest) = bytes.split_at_mut(pixels.len() * CHANNELS * BYTES);
        rest.fill(0);
        let (packed, white) = (
            bytes.as_chunks_mut::<BYTES>().0.as_chunks_mut::<CHANNELS>().0,
            f64::from((1 << (8 * BYTES)) - 1),
        );
        for channel in 0..CHANNELS {
            // SAFETY: the kernel reads the channels.
            for (&from, pixel) in unsafe { job.input::<T>(op.channels[channel]) }[pixels.clone()]
                .iter()
                .zip(&mut *packed)
            {
                let level: f64 = from.into();
                let level = if level > 0.0 { level.min(white) } else { 0.0 };
                // SAFETY: it is within 0 and 65536, and NaN has become 0. A checked cast does not vectorise.
                let level = unsafe { (level + 0.5).to_int_unchecked::<i32>() };
                pixel[channel].copy_from_slice(&level.to_le_bytes()[..BYTES]);
            }
        }
    }
}
