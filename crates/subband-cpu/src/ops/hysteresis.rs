//! Floods from each strong sample. An image is one job: few of its samples are ever visited.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use subband_backend::op::Hysteresis;
use subband_backend::{Plane, Value};

use crate::runtime::kernel::{Kernel, WorkItem};
use crate::simd::dispatch;
use crate::simd::loops::Sample;

pub(crate) struct HysteresisKernel<T> {
    op: Hysteresis,
    stack: Plane,
    sample: PhantomData<T>,
}

impl<T> HysteresisKernel<T> {
    pub fn new(op: &Hysteresis, stack: Value) -> Self {
        Self {
            op: op.clone(),
            stack: stack.plane(0, op.input.rows, op.input.cols),
            sample: PhantomData,
        }
    }
}

impl<T: Sample> Kernel for HysteresisKernel<T> {
    fn jobs(&self) -> usize {
        1
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        let Hysteresis { input, output, .. } = self.op;
        let all = 0..input.samples();
        // SAFETY: the kernel reads the first, and this is the only job for this image.
        let (grades, marks, stack) = unsafe {
            (job.input::<T>(input), job.output(output, all.clone()), job.output(self.stack, all))
        };
        dispatch!(job.level, _ => flood(grades, input.size(), marks, stack));
    }
}

#[inline(always)]
fn flood<T: Sample>(
    grades: &[T],
    (rows, cols): (usize, usize),
    marks: &mut [T],
    stack: &mut [i32],
) {
    const CHUNK: usize = 32;
    let (zero, one) = (T::default(), T::from_f64(1.0));
    marks.fill(zero);
    for (start, chunk) in (0..).step_by(CHUNK).zip(grades.chunks(CHUNK)) {
        // With no early exit, this vectorises.
        if !chunk.iter().fold(false, |any, grade| any | (*grade > one)) {
            continue;
        }
        for seed in start..start + chunk.len() {
            // A sample is marked as it is pushed, so the stack never holds more than the image.
            let mut depth = usize::from(grades[seed] > one && marks[seed] == zero);
            if depth > 0 {
                (marks[seed], stack[0]) = (one, seed as i32);
            }
            while depth > 0 {
                depth -= 1;
                let (row, col) = (stack[depth] as usize / cols, stack[depth] as usize % cols);
                for r in row.saturating_sub(1)..rows.min(row + 2) {
                    for at in r * cols + col.saturating_sub(1)..r * cols + cols.min(col + 2) {
                        if grades[at] > zero && marks[at] == zero {
                            (marks[at], stack[depth]) = (one, at as i32);
                            depth += 1;
                        }
                    }
                }
            }
        }
    }
}
