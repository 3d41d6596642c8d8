//! Statistics of an image's blocks. Strips need them on the host too, so the op has the code. An image is one job.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use subband_backend::op::Tabulate;
use subband_backend::{Plane, Real};

use crate::runtime::kernel::{Kernel, WorkItem, carve};

pub(crate) struct TabulateKernel<T>(Tabulate, PhantomData<T>);

impl<T> TabulateKernel<T> {
    pub fn new(op: &Tabulate) -> Self {
        Self(op.clone(), PhantomData)
    }
}

impl<T: Real> Kernel for TabulateKernel<T> {
    fn jobs(&self) -> usize {
        1
    }

    fn workspace_bytes(&self) -> usize {
        self.0.workspace() * size_of::<f32>()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        let op = &self.0;
        // SAFETY: the kernel reads the first two, and this is the only job for this image.
        let (planes, given, output) = unsafe {
            (
                job.input::<T>(Plane::stacked(&op.input)),
                op.given.map_or(&[][..], |given| job.input::<T>(given)),
                job.output::<T>(op.output, 0..op.output.samples()),
            )
        };
        let [workspace] = carve(job.workspace, [op.workspace()]);
        let table = op.run(planes.into(), op.grid(), given.into(), workspace);
        output.iter_mut().zip(table).for_each(|(to, &from)| *to = T::from_f64(from.into()));
    }
}
