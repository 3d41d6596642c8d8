//! Filters along one axis, and along all three of a volume.
#![allow(unsafe_code)]

mod pass;
mod volume;

use subband_backend::Plane;
use subband_backend::op::Axial;
pub(crate) use volume::VolumeKernel;

use self::pass::{AxisPass, WORKSPACE};
use crate::runtime::kernel::{Kernel, Runs, WorkItem, carve};
use crate::simd::loops::Sample;

/// A job makes at most about this many samples, so that a cancellation is soon seen.
const MOST_SAMPLES: usize = 1 << 22;

pub(crate) struct AxialKernel<T> {
    pass: AxisPass<T>,
    arrays: Vec<(Plane, Vec<Plane>)>,
    /// The units of all the lines of an array.
    runs: Runs,
}

impl<T: Sample> AxialKernel<T> {
    pub fn new(op: &Axial, threads: usize) -> Self {
        let [outer, _, inner] = op.axis.shape_of(op.arrays[0].0);
        let pass = AxisPass::new(op, inner);
        let units = outer * pass.phases.units;
        let each = Runs::shared(units, threads).get(0).len().min((MOST_SAMPLES / inner).max(16));
        Self { pass, arrays: op.arrays.clone(), runs: Runs::of(units, each) }
    }
}

impl<T: Sample> Kernel for AxialKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count() * self.arrays.len()
    }

    fn workspace_bytes(&self) -> usize {
        WORKSPACE * size_of::<T>()
    }

    unsafe fn run(&self, mut job: WorkItem<'_>) {
        let [workspace] = carve::<T, 1>(std::mem::take(&mut job.workspace), [WORKSPACE]);
        let (pass, (array, bands)) = (&self.pass, &self.arrays[job.number / self.runs.count()]);
        let array = std::slice::from_ref(array);
        let (sources, results) =
            if pass.phases.splits { (array, &bands[..]) } else { (&bands[..], array) };
        // SAFETY: the kernel reads them.
        let sources =
            [0, sources.len() - 1].map(|number| unsafe { job.input::<T>(sources[number]) });
        let (all, count) = (self.runs.get(job.number % self.runs.count()), pass.phases.units);
        let [source_len, result_len] = pass.phases.lengths.map(|length| length * pass.inner);
        for line in all.start / count..all.end.div_ceil(count) {
            let units = all.start.saturating_sub(line * count)..count.min(all.end - line * count);
            let made = pass.made_by(&units);
            let made = line * result_len + made.start..line * result_len + made.end;
            // SAFETY: the kernel writes them, and each unit belongs to one job.
            let result = |&plane: &Plane| unsafe { job.output::<T>(plane, made.clone()) };
            let results = [0, 1].map(|number| results.get(number).map(result).unwrap_or_default());
            pass.run(
                job.level,
                sources.map(|all| &all[line * source_len..][..source_len]),
                results,
                units,
                workspace,
            );
        }
    }
}
