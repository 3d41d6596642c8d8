//! A whole linear program on small images, with an image in each lane of a vector.
#![allow(unsafe_code)]

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use subband_backend::Program;
use subband_schedule::sparse::{Array, Sparse, Stage};

use crate::runtime::kernel::{Kernel, WorkItem, carve};
use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample};

/// The images of one job.
const LANES: usize = ALIGN;

pub(crate) struct SparseKernel<T> {
    sparse: Sparse,
    /// The rows of each matrix.
    matrices: Vec<Vec<Vec<(usize, T)>>>,
    batch: usize,
}

impl<T: Sample> SparseKernel<T> {
    pub fn new(program: &Program) -> Option<Self> {
        let sparse = Sparse::of(program)?;
        let row = |row: &Vec<(usize, f64)>| {
            row.iter().map(|&(column, weight)| (column, T::from_f64(weight))).collect()
        };
        let matrices = sparse.matrices.iter().map(|matrix| matrix.rows.iter().map(row).collect());
        Some(Self { matrices: matrices.collect(), sparse, batch: program.batch() })
    }

    /// It has one job for each of these, which takes the place of an image.
    pub fn groups(&self) -> usize {
        self.batch.div_ceil(LANES)
    }

    pub fn products(&self) -> usize {
        self.sparse.products() * self.batch
    }
}

/// Calls `each` with the slot and the index of every sample of an image.
#[inline(always)]
fn each_slot(array: Array, mut each: impl FnMut(usize, usize)) {
    for first in (0..array.value.samples).step_by(array.run) {
        let indices = first..array.value.samples.min(first + array.run);
        (array.slot(first)..).zip(indices).for_each(|(slot, index)| each(slot, index));
    }
}

#[inline(always)]
fn multiply<S: Simd, T: Sample>(
    simd: S,
    rows: &[Vec<(usize, T)>],
    task: &[u16],
    slots: &mut [[T; LANES]],
) {
    let (columns, results) = task.split_at(task.len() - rows.len());
    let lanes = T::Vector::<S>::LEN;
    for (row, &result) in rows.iter().zip(results) {
        // The narrowest vectors have two samples.
        let mut sums = [T::Vector::<S>::splat(simd, T::default()); LANES / 2];
        for &(column, weight) in row {
            let samples = &slots[usize::from(columns[column])];
            let weight = T::Vector::<S>::splat(simd, weight);
            for n in 0..LANES / lanes {
                let samples = T::Vector::<S>::from_slice(simd, &samples[n * lanes..][..lanes]);
                sums[n] = samples.mul_add(weight, sums[n]);
            }
        }
        for n in 0..LANES / lanes {
            sums[n].store_slice(&mut slots[usize::from(result)][n * lanes..][..lanes]);
        }
    }
}

impl<T: Sample> Kernel for SparseKernel<T> {
    fn jobs(&self) -> usize {
        1
    }

    fn workspace_bytes(&self) -> usize {
        self.sparse.slots * size_of::<[T; LANES]>()
    }

    fn holds_slices(&self) -> bool {
        true
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        let first = job.item * LANES;
        let count = LANES.min(self.batch - first);
        let [slots] = carve::<[T; LANES], 1>(job.workspace, [self.sparse.slots]);
        dispatch!(job.level, simd => for stage in &self.sparse.stages {
            match stage {
                Stage::Load(arrays) => for &array in arrays {
                    let (value, len) = (array.value, array.value.samples);
                    // SAFETY: it is an input of the program.
                    let all = unsafe { job.memory.read::<T>(value, first * len, count * len) };
                    // Spare lanes repeat the last image, since what the workspace held might be slow to multiply.
                    let pictures: [&[T]; LANES] = std::array::from_fn(|n| &all[n.min(count - 1) * len..][..len]);
                    each_slot(array, #[inline(always)] |slot, index| {
                        slots[slot] = std::array::from_fn(|lane| pictures[lane][index]);
                    });
                },
                Stage::Store(arrays) => for &array in arrays {
                    let (value, len) = (array.value, array.value.samples);
                    // SAFETY: it is an output of the program, and these images are this job's alone.
                    let all = unsafe { job.memory.write::<T>(value, first * len, count * len) };
                    for (lane, picture) in all.chunks_exact_mut(len).enumerate().take(LANES) {
                        each_slot(array, #[inline(always)] |slot, index| picture[index] = slots[slot][lane]);
                    }
                },
                Stage::Multiply(passes) => for pass in passes {
                    for task in pass.slots.chunks_exact(self.sparse.matrices[pass.matrix].width()) {
                        multiply(simd, &self.matrices[pass.matrix], task, slots);
                    }
                },
            }
        });
    }
}
