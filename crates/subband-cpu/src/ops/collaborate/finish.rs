//! Before a pass its sums are cleared, and after it they are divided by their weights.
#![allow(unsafe_code)]

use subband_backend::Plane;
use subband_backend::op::Collaborate;

use crate::runtime::kernel::{Kernel, Runs, WorkItem, carve};
use crate::simd::dispatch;
use crate::simd::loops::Sample;

pub(super) struct ClearKernel(Plane, Runs);

impl ClearKernel {
    pub fn new(plane: Plane, threads: usize) -> Self {
        Self(plane, Runs::shared(plane.samples(), threads))
    }
}

impl Kernel for ClearKernel {
    fn jobs(&self) -> usize {
        self.1.count()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's, and each sample belongs to one job.
        unsafe { job.output::<i32>(self.0, self.1.get(job.number)) }.fill(0);
    }
}

pub(super) struct FinishKernel<T> {
    op: Collaborate,
    totals: Vec<Plane>,
    window: Vec<T>,
    runs: Runs,
}

impl<T: Sample> FinishKernel<T> {
    pub fn new(op: &Collaborate, totals: Vec<Plane>, threads: usize) -> Self {
        let window = op.search.window().into_iter().map(T::from_f64).collect();
        Self {
            op: op.clone(),
            totals,
            window,
            runs: Runs::shared(op.sides()[0] * op.sides()[1], threads),
        }
    }

    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn make_rows(&self, mut job: WorkItem<'_>) {
        let (op, [_, rows, cols], lead) = (&self.op, self.op.sides(), self.window.len() - 1);
        let deep = if op.slice.is_some() { &self.window[..] } else { &[T::from_f64(1.0)] };
        let [down, weights] =
            carve::<T, 2>(std::mem::take(&mut job.workspace), [lead + cols, cols]);
        for (channel, &noisy) in op.noisy.iter().enumerate() {
            // SAFETY: the op reads the first three, and the kernel before this one wrote the others.
            let (calm, noisy, last, sums, corners) = unsafe {
                (
                    T::from_f64(super::tuning::<T>(op, &job, channel).1.calm),
                    job.input::<T>(noisy),
                    job.input::<T>(*op.last.get(channel).unwrap_or(&noisy)),
                    job.input::<i32>(self.totals[channel]),
                    job.input::<i32>(self.totals[op.noisy.len() + channel]),
                )
            };
            for row in self.runs.get(job.number) {
                down.fill(T::default());
                weights.fill(T::default());
                for (slice, &outer) in (0..=row / rows).rev().zip(deep) {
                    for (above, &tap) in (0..=row % rows).rev().zip(&self.window) {
                        let (line, tap) = (&corners[(slice * rows + above) * cols..], outer * tap);
                        for (sum, &corner) in down[lead..].iter_mut().zip(line) {
                            *sum += tap * T::from_f64(corner.into());
                        }
                    }
                }
                for (first, &tap) in self.window.iter().enumerate() {
                    weights
                        .iter_mut()
                        .zip(&down[first..])
                        .for_each(|(sum, &term)| *sum += tap * term);
                }
                // SAFETY: the caller's, and each row belongs to one job.
                let results =
                    unsafe { job.output::<T>(op.output[channel], row * cols..(row + 1) * cols) };
                let (noisy, last) = (&noisy[row * cols..][..cols], &last[row * cols..][..cols]);
                let (sums, results) = (&sums[row * cols..][..cols], &mut results[..cols]);
                for col in 0..cols {
                    let change = T::from_f64(sums[col].into()) / weights[col];
                    results[col] = noisy[col] + calm * (last[col] - noisy[col]) + change;
                }
            }
        }
    }
}

impl<T: Sample> Kernel for FinishKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count()
    }

    fn workspace_bytes(&self) -> usize {
        (2 * self.op.sides()[2] + self.window.len()) * size_of::<T>()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        dispatch!(job.level, _ => unsafe { self.make_rows(job) });
    }
}
