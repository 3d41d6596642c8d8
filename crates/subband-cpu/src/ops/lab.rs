//! CIELAB colours in integers, a row at a time.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use subband_backend::op::Lab;

use crate::runtime::kernel::{Kernel, Runs, WorkItem, carve};
use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample, load, splat};

pub(crate) struct LabKernel<T> {
    op: Lab,
    linear: [i32; 256],
    root: Box<[i16; 16384]>,
    runs: Runs,
    sample: PhantomData<T>,
}

impl<T> LabKernel<T> {
    pub fn new(op: &Lab, threads: usize) -> Self {
        let tables = Lab::tables();
        Self {
            op: op.clone(),
            linear: std::array::from_fn(|level| tables[level]),
            root: Box::new(std::array::from_fn(|share| tables[256 + share] as i16)),
            runs: Runs::shared(op.input[0].rows, threads),
            sample: PhantomData,
        }
    }

    fn pitch(&self) -> usize {
        self.op.input[0].cols.next_multiple_of(ALIGN)
    }
}

impl<T: Sample> Kernel for LabKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count()
    }

    /// A row of samples, and three rows of colours.
    fn workspace_bytes(&self) -> usize {
        self.pitch() * (size_of::<T>() + 9 * 4)
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        dispatch!(job.level, simd => unsafe { self.make_rows(simd, job) });
    }
}

impl<T: Sample> LabKernel<T> {
    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn make_rows<S: Simd>(&self, simd: S, mut job: WorkItem<'_>) {
        let ((rows, cols), pitch) = (self.op.input[0].size(), self.pitch());
        let (samples, rest) =
            std::mem::take(&mut job.workspace).split_at_mut(pitch * size_of::<T>());
        let (samples, mut lines) =
            (bytemuck::cast_slice_mut(samples), carve::<i32, 3>(rest, [3 * pitch; 3]));
        let (own, margin) = (self.runs.get(job.number), usize::from(self.op.smooth));
        // SAFETY: the kernel reads the ends.
        let ends = unsafe { job.input::<T>(self.op.ends) };
        for turn in own.start..own.end + 2 * margin {
            let row = turn.saturating_sub(margin).min(rows - 1);
            lines.rotate_left(1);
            for (&plane, line) in self.op.input.iter().zip(lines[2].chunks_exact_mut(pitch)) {
                // SAFETY: the kernel reads its input.
                samples[..cols].copy_from_slice(&unsafe { job.input(plane) }[row * cols..][..cols]);
                levels(simd, samples, ends);
                line.iter_mut()
                    .zip(&*samples)
                    .for_each(|(level, sample)| *level = sample.whole() & 255);
            }
            self.colour(lines[2]);
            let Some(row) = turn.checked_sub(2 * margin).filter(|row| own.contains(row)) else {
                continue;
            };
            for (channel, &plane) in self.op.output.iter().enumerate() {
                // SAFETY: each row belongs to one job.
                let output = unsafe { job.output_row::<i32>(plane, row) };
                let [above, middle, below] =
                    lines.each_mut().map(|line| &mut line[channel * pitch..][..cols]);
                if self.op.smooth {
                    smooth(above, middle, below, output);
                } else {
                    output.copy_from_slice(below);
                }
            }
        }
    }

    /// Turns three lines of levels, or the first alone, into colours.
    #[inline(always)]
    fn colour(&self, lines: &mut [i32]) {
        if self.op.input.len() == 1 {
            return lines[..self.pitch()]
                .iter_mut()
                .for_each(|level| *level = (1600 * *level + 127) / 255);
        }
        lines.iter_mut().for_each(|level| *level = self.linear[*level as usize % 256]);
        self.each_pixel(lines, |[r, g, b]| {
            Lab::TO_XYZ.map(|[x, y, z]| (x * r + y * g + z * b + 2048) >> 12)
        });
        lines.iter_mut().for_each(|share| *share = self.root[*share as usize % 16384].into());
        self.each_pixel(lines, |[x, y, z]| {
            [116 * y - (256 << 10), 500 * (x - y), 200 * (y - z)].map(|sum| (sum + 512) >> 10)
        });
    }

    #[inline(always)]
    fn each_pixel(&self, lines: &mut [i32], change: impl Fn([i32; 3]) -> [i32; 3]) {
        let (first, rest) = lines.split_at_mut(self.pitch());
        let (second, third) = rest.split_at_mut(self.pitch());
        for ((a, b), c) in first.iter_mut().zip(second).zip(third) {
            [*a, *b, *c] = change([*a, *b, *c]);
        }
    }
}

/// The same steps as on a GPU: the quotient finds two levels, and products choose between them.
#[inline(always)]
fn levels<S: Simd, T: Sample>(simd: S, samples: &mut [T], ends: &[T]) {
    let number = |value| splat::<S, T>(simd, value);
    let (black, width) = (number(ends[0].into()), number((ends[1] - ends[0]).into()));
    let (inverse, top) = (number(1.0) / width, number(if ends[1] > ends[0] { 255.0 } else { 0.0 }));
    for chunk in samples.chunks_exact_mut(T::Vector::<S>::LEN) {
        let scaled = (load(simd, chunk, 0) - black) * number(255.0);
        let below = (scaled * inverse).floor().max_precise(number(0.0)).min(number(254.0));
        let (middle, half) = ((below + number(0.5)) * width, below * number(0.5));
        let rises = scaled.simd_gt(middle) | (scaled.simd_eq(middle) & half.floor().simd_lt(half));
        rises.select(below + number(1.0), below).min(top).store_slice(chunk);
    }
}

/// It overwrites `above`, which no later row needs.
#[inline(always)]
fn smooth(above: &mut [i32], middle: &[i32], below: &[i32], output: &mut [i32]) {
    above
        .iter_mut()
        .zip(middle.iter().zip(below))
        .for_each(|(sum, (middle, below))| *sum += 2 * middle + below);
    let (last, mean) =
        (output.len() - 1, |left: i32, own: i32, right: i32| (left + 2 * own + right + 8) >> 4);
    for (to, sums) in output.iter_mut().skip(1).zip(above.windows(3)) {
        *to = mean(sums[0], sums[1], sums[2]);
    }
    for col in [0, last] {
        output[col] = mean(above[col.saturating_sub(1)], above[col], above[last.min(col + 1)]);
    }
}
