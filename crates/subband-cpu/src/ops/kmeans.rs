//! The two halves of a step of k-means, written so that the compiler vectorises them across points.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use subband_backend::Plane;
use subband_backend::op::{Centroids, Nearest};

use crate::runtime::kernel::{Kernel, Runs, WorkItem, carve};
use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample};

/// The points whose coordinates are copied together, and whose distances stay in registers.
const BLOCK: usize = 4 * ALIGN;

/// Fills `block` with one coordinate of the points from `start` on, and with zeros past the last.
///
/// # Safety
/// The running kernel reads `points`.
#[inline(always)]
unsafe fn coordinates<T: Sample>(
    job: &WorkItem<'_>,
    points: &[Plane],
    axis: usize,
    start: usize,
    block: &mut [T; BLOCK],
) {
    let Some(&plane) = points.get(axis) else {
        let (cols, mut place) = (points[0].cols, [start / points[0].cols, start % points[0].cols]);
        for to in block {
            *to = T::from_f64(place[axis - points.len()] as f64);
            place = if place[1] + 1 == cols { [place[0] + 1, 0] } else { [place[0], place[1] + 1] };
        }
        return;
    };
    // SAFETY: the caller's.
    let rest = &unsafe { job.input::<T>(plane) }[start..];
    *block = rest
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|n| rest.get(n).copied().unwrap_or_default()));
}

pub(crate) struct NearestKernel<T> {
    op: Nearest,
    runs: Runs,
    sample: PhantomData<T>,
}

impl<T: Sample> NearestKernel<T> {
    pub fn new(op: &Nearest) -> Self {
        Self {
            op: op.clone(),
            runs: Runs::of(op.labels.samples(), 32 * BLOCK),
            sample: PhantomData,
        }
    }

    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn assign(&self, mut job: WorkItem<'_>) {
        let (op, run) = (&self.op, self.runs.get(job.number));
        let [points] = carve::<T, 1>(std::mem::take(&mut job.workspace), [op.centres.cols * BLOCK]);
        let points = points.as_chunks_mut::<BLOCK>().0;
        // SAFETY: the kernel reads the first two, and each point belongs to one job.
        let (centres, scales, labels, distances) = unsafe {
            (
                job.input::<T>(op.centres),
                job.input::<T>(op.scales),
                job.output::<i32>(op.labels, run.clone()),
                job.output::<T>(op.distances, run.clone()),
            )
        };
        for (start, (labels, distances)) in
            run.step_by(BLOCK).zip(labels.chunks_mut(BLOCK).zip(distances.chunks_mut(BLOCK)))
        {
            for (axis, block) in points.iter_mut().enumerate() {
                // SAFETY: the kernel reads its points.
                unsafe { coordinates(&job, &op.points, axis, start, block) };
            }
            for (number, centre) in (0..).zip(centres.chunks_exact(op.centres.cols)) {
                let mut sums = [T::default(); BLOCK];
                for ((block, &centre), &scale) in points.iter().zip(centre).zip(scales) {
                    for (sum, &coordinate) in sums.iter_mut().zip(block) {
                        let difference = scale * (coordinate - centre);
                        *sum += difference * difference;
                    }
                }
                for ((label, least), sum) in labels.iter_mut().zip(&mut *distances).zip(sums) {
                    (*label, *least) =
                        if number == 0 || sum < *least { (number, sum) } else { (*label, *least) };
                }
            }
        }
    }
}

impl<T: Sample> Kernel for NearestKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count()
    }

    fn workspace_bytes(&self) -> usize {
        self.op.centres.cols * BLOCK * size_of::<T>()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        dispatch!(job.level, _ => unsafe { self.assign(job) });
    }
}

/// A job takes one coordinate.
pub(crate) struct CentroidsKernel<T> {
    op: Centroids,
    sample: PhantomData<T>,
}

impl<T: Sample> CentroidsKernel<T> {
    pub fn new(op: &Centroids) -> Self {
        Self { op: op.clone(), sample: PhantomData }
    }

    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn average(&self, mut job: WorkItem<'_>) {
        let (op, axis, mut block) = (&self.op, job.number, [T::default(); BLOCK]);
        let [totals] =
            carve::<f64, 1>(std::mem::take(&mut job.workspace), [op.centres.rows * (ALIGN + 1)]);
        totals.fill(0.0);
        let (sums, counts) = totals.split_at_mut(op.centres.rows * ALIGN);
        let sums = sums.as_chunks_mut::<ALIGN>().0;
        // SAFETY: the kernel reads them.
        let (labels, previous) =
            unsafe { (job.input::<i32>(op.labels), job.input::<T>(op.previous)) };
        for (start, labels) in (0..).step_by(BLOCK).zip(labels.chunks(BLOCK)) {
            // SAFETY: the kernel reads its points.
            unsafe { coordinates(&job, &op.points, axis, start, &mut block) };
            for (labels, block) in labels.chunks(ALIGN).zip(block.as_chunks::<ALIGN>().0) {
                // Neighbours mostly agree, and are then added as one vector.
                let agreed = labels
                    .first_chunk::<ALIGN>()
                    .filter(|all| all.iter().fold(true, |same, label| same & (*label == all[0])));
                if let Some(own) =
                    agreed.map(|all| all[0] as usize).filter(|&own| own < counts.len())
                {
                    sums[own]
                        .iter_mut()
                        .zip(block)
                        .for_each(|(sum, &coordinate)| *sum += coordinate.into());
                    counts[own] += ALIGN as f64;
                    continue;
                }
                for (lane, (&label, &coordinate)) in labels.iter().zip(block).enumerate() {
                    if let Some(count) = counts.get_mut(label as usize) {
                        sums[label as usize][lane] += coordinate.into();
                        *count += 1.0;
                    }
                }
            }
        }
        for (at, (sums, count)) in (axis..).step_by(op.centres.cols).zip(sums.iter().zip(counts)) {
            let mean = if *count > 0.0 {
                T::from_f64(sums.iter().sum::<f64>() / *count)
            } else {
                previous[at]
            };
            // SAFETY: the caller's, and each coordinate belongs to one job.
            unsafe { job.output(op.centres, at..at + 1) }.fill(mean);
        }
    }
}

impl<T: Sample> Kernel for CentroidsKernel<T> {
    fn jobs(&self) -> usize {
        self.op.centres.cols
    }

    fn workspace_bytes(&self) -> usize {
        self.op.centres.rows * (ALIGN + 1) * size_of::<f64>()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        dispatch!(job.level, _ => unsafe { self.average(job) });
    }
}
