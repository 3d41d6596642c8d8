#![allow(unsafe_code)]

use std::marker::PhantomData;

use subband_backend::op::Resize;
use subband_signal::mirror;

use crate::runtime::kernel::{Kernel, Runs, WorkItem};
use crate::simd::loops::Sample;

pub(crate) struct ResizeKernel<T>(Resize, Runs, PhantomData<T>);

impl<T> ResizeKernel<T> {
    pub fn new(op: &Resize) -> Self {
        Self(op.clone(), Runs::of(op.output.rows, 32), PhantomData)
    }
}

impl<T: Sample> Kernel for ResizeKernel<T> {
    fn jobs(&self) -> usize {
        self.1.count()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        let Resize { input, output, .. } = self.0;
        for row in self.1.get(job.number) {
            // SAFETY: the kernel reads the one and writes the other, each row in one job.
            let (from, to) = unsafe { (job.input::<T>(input), job.output_row(output, row)) };
            let from = &from[mirror(row, input.rows) * input.cols..][..input.cols];
            let kept = from.len().min(to.len());
            to[..kept].copy_from_slice(&from[..kept]);
            (kept..to.len()).for_each(|col| to[col] = from[mirror(col, from.len())]);
        }
    }
}
