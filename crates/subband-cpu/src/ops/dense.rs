//! A dense filter on a ring of extended rows. Each load serves several rows of the result.
#![allow(unsafe_code)]

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use subband_backend::op::Dense;

use crate::runtime::kernel::{Kernel, Runs, WorkItem, extend_row};
use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample};

/// The rows and the vectors of a block of sums. With a row's samples and a tap, they fill 16 registers.
const ROWS: usize = 4;
const VECTORS: usize = 3;
/// The most columns of a job, so that its ring stays in a cache.
const PANEL: usize = 16 * VECTORS * ALIGN;

pub(crate) struct DenseKernel<T> {
    op: Dense,
    /// For each sample that a block's first column reads, row by row, its tap for each row of the block.
    taps: Vec<[T; ROWS]>,
    runs: Runs,
    panels: Runs,
    /// The distance between the rows of the ring.
    pitch: usize,
}

impl<T: Sample> DenseKernel<T> {
    pub fn new(op: &Dense, threads: usize) -> Self {
        let tap =
            |at: usize, row: usize| at.checked_sub(row * op.width).and_then(|at| op.taps.get(at));
        let taps = (0..op.taps.len() + (ROWS - 1) * op.width).map(|at| {
            std::array::from_fn(|row| tap(at, row).map_or(T::default(), |&tap| T::from_f64(tap)))
        });
        let panels = Runs::of(op.output.cols, PANEL);
        let pitch = (panels.get(0).len().next_multiple_of(VECTORS * ALIGN) + op.width)
            .next_multiple_of(ALIGN);
        Self {
            op: op.clone(),
            taps: taps.collect(),
            runs: Runs::shared(op.output.rows, threads),
            panels,
            pitch,
        }
    }

    fn ring_rows(&self) -> usize {
        self.op.height() + ROWS - 1
    }

    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn make_rows<S: Simd>(&self, simd: S, mut job: WorkItem<'_>) {
        let ring: &mut [T] = bytemuck::cast_slice_mut(std::mem::take(&mut job.workspace));
        let (rows, cols) = (
            self.runs.get(job.number / self.panels.count()),
            self.panels.get(job.number % self.panels.count()),
        );
        // SAFETY: the kernel reads its input.
        let (input, lanes) = (unsafe { job.input::<T>(self.op.input) }, T::Vector::<S>::LEN);
        let mut loaded = rows.start;
        for top in rows.clone().step_by(ROWS) {
            for row in loaded..top + self.ring_rows() {
                let corner = [row as i64 + self.op.first[0], cols.start as i64 + self.op.first[1]];
                extend_row(
                    input,
                    self.op.input,
                    self.op.extension,
                    corner,
                    &mut ring[row % self.ring_rows() * self.pitch..]
                        [..cols.len() + self.op.width - 1],
                );
            }
            loaded = top + self.ring_rows();
            for x in (0..cols.len()).step_by(VECTORS * lanes) {
                let sums = self.block(simd, ring, top, x);
                for (row, sums) in (top..rows.end).zip(sums) {
                    let start = row * self.op.output.cols + cols.start;
                    // SAFETY: the caller's, and each sample belongs to one job.
                    let line =
                        unsafe { job.output::<T>(self.op.output, start + x..start + cols.len()) };
                    // With one loop for both cases, the compiler may call `memcpy` for every vector.
                    if let Some(whole) = line.get_mut(..VECTORS * lanes) {
                        for (to, sum) in whole.chunks_exact_mut(lanes).zip(sums) {
                            sum.store_slice(to);
                        }
                    } else {
                        for (to, sum) in line.chunks_mut(lanes).zip(sums) {
                            to.copy_from_slice(&sum.as_slice()[..to.len()]);
                        }
                    }
                }
            }
        }
    }

    /// The sums from row `top` and column `x` on. Those past the panel are of whatever the ring holds there.
    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        ring: &[T],
        top: usize,
        x: usize,
    ) -> [[T::Vector<S>; VECTORS]; ROWS] {
        let (lanes, mut slot) = (T::Vector::<S>::LEN, top % self.ring_rows());
        let mut sums = [[T::Vector::<S>::splat(simd, T::default()); VECTORS]; ROWS];
        for taps in self.taps.chunks_exact(self.op.width) {
            for (window, taps) in ring[slot * self.pitch + x..].windows(VECTORS * lanes).zip(taps) {
                let samples: [_; VECTORS] = std::array::from_fn(|n| {
                    T::Vector::<S>::from_slice(simd, &window[n * lanes..][..lanes])
                });
                for (sums, &tap) in sums.iter_mut().zip(taps) {
                    let tap = T::Vector::<S>::splat(simd, tap);
                    sums.iter_mut()
                        .zip(samples)
                        .for_each(|(sum, samples)| *sum = samples.mul_add(tap, *sum));
                }
            }
            slot = if slot + 1 == self.ring_rows() { 0 } else { slot + 1 };
        }
        sums
    }
}

impl<T: Sample> Kernel for DenseKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count() * self.panels.count()
    }

    fn workspace_bytes(&self) -> usize {
        self.ring_rows() * self.pitch * size_of::<T>()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        dispatch!(job.level, simd => unsafe { self.make_rows(simd, job) });
    }
}
