//! A level of a volume. A job filters along the depth into its own slices, and then those a row at a time.
#![allow(unsafe_code)]

use subband_backend::Plane;
use subband_schedule::VolumeLevel;

use super::pass::{AxisPass, WORKSPACE};
use crate::runtime::kernel::{Kernel, Runs, WorkItem, carve};
use crate::simd::loops::{ALIGN, Sample};

pub(crate) struct VolumeKernel<T> {
    /// Along the depth, the height and the width. A merge has this order too, so that it keeps no earlier slices.
    passes: [AxisPass<T>; 3],
    image: Plane,
    bands: Vec<Plane>,
    runs: Runs,
}

impl<T: Sample> VolumeKernel<T> {
    pub fn new(level: &VolumeLevel, threads: usize) -> Self {
        let across = AxisPass::new(&level.axes[2], 1);
        let down = AxisPass::new(&level.axes[1], across.phases.lengths[0]);
        let deep = AxisPass::new(&level.axes[0], down.phases.lengths[0] * down.inner);
        let units = deep.phases.units;
        let runs = Runs::of(units, Runs::shared(units, threads).get(0).len().min(16));
        Self { passes: [deep, down, across], image: level.image, bands: level.bands.clone(), runs }
    }

    /// The samples for the slices, the rows and the passes.
    fn rooms(&self) -> [usize; 3] {
        let [deep, down, _] = &self.passes;
        let arrays = if deep.phases.splits {
            [2, 2]
        } else {
            [4, 2].map(|count| count * deep.phases.stride)
        };
        [arrays[0] * deep.inner, arrays[1] * down.inner, WORKSPACE]
            .map(|len| len.next_multiple_of(ALIGN))
    }

    /// # Safety
    /// That of [`Kernel::run`], and `unit` is this job's.
    unsafe fn split(
        &self,
        job: &WorkItem<'_>,
        unit: usize,
        [slices, rows, workspace]: [&mut [T]; 3],
    ) {
        let ([deep, down, across], level) = (&self.passes, job.level);
        // SAFETY: the kernel reads it.
        let image = unsafe { job.input::<T>(self.image) };
        let (slices, rows) = (&mut slices[..2 * deep.inner], &mut rows[..2 * down.inner]);
        deep.run(
            level,
            [image; 2],
            slices.split_at_mut(deep.inner).into(),
            unit..unit + 1,
            workspace,
        );
        for (slice, bands) in slices.chunks_exact(deep.inner).zip(self.bands.chunks_exact(4)) {
            // SAFETY: the kernel writes them, and this slice of each is the job's.
            let mut bands =
                [0, 1, 2, 3].map(|band| unsafe { job.output_row::<T>(bands[band], unit) });
            let cols = across.phases.units;
            for row in 0..down.phases.units {
                down.run(
                    level,
                    [slice; 2],
                    rows.split_at_mut(down.inner).into(),
                    row..row + 1,
                    workspace,
                );
                for (line, pair) in rows.chunks_exact(down.inner).zip(bands.as_chunks_mut::<2>().0)
                {
                    let results = pair.each_mut().map(|band| &mut band[row * cols..][..cols]);
                    across.run(level, [line; 2], results, 0..cols, workspace);
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::split`].
    unsafe fn merge(
        &self,
        job: &WorkItem<'_>,
        unit: usize,
        [slices, rows, workspace]: [&mut [T]; 3],
    ) {
        let ([deep, down, across], level) = (&self.passes, job.level);
        let made = deep.made_by(&(unit..unit + 1));
        for (band, own) in slices.chunks_exact_mut(made.len()).take(4).enumerate() {
            // SAFETY: the kernel reads them.
            let sources = [band, band + 4].map(|band| unsafe { job.input::<T>(self.bands[band]) });
            deep.run(level, sources, [own, &mut []], unit..unit + 1, workspace);
        }
        for phase in 0..made.len() / deep.inner {
            // SAFETY: the kernel writes it, and this slice is the job's.
            let slice = unsafe { job.output_row::<T>(self.image, made.start / deep.inner + phase) };
            let mut lines = slice.chunks_exact_mut(across.phases.lengths[1]);
            let band =
                |band: usize| &slices[band * made.len() + phase * deep.inner..][..deep.inner];
            for row in 0..down.phases.units {
                let len = down.made_by(&(row..row + 1)).len();
                for (channel, own) in rows.chunks_exact_mut(len).take(2).enumerate() {
                    down.run(
                        level,
                        [band(channel), band(channel + 2)],
                        [own, &mut []],
                        row..row + 1,
                        workspace,
                    );
                }
                for (start, line) in (0..len).step_by(down.inner).zip(&mut lines) {
                    let sources = [start, len + start].map(|start| &rows[start..][..down.inner]);
                    across.run(level, sources, [line, &mut []], 0..across.phases.units, workspace);
                }
            }
        }
    }
}

impl<T: Sample> Kernel for VolumeKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count()
    }

    fn workspace_bytes(&self) -> usize {
        self.rooms().iter().sum::<usize>() * size_of::<T>()
    }

    fn holds_slices(&self) -> bool {
        true
    }

    unsafe fn run(&self, mut job: WorkItem<'_>) {
        let [slices, rows, workspace] =
            carve::<T, 3>(std::mem::take(&mut job.workspace), self.rooms());
        let make = if self.passes[0].phases.splits { Self::split } else { Self::merge };
        for unit in self.runs.get(job.number) {
            // SAFETY: the caller's, and each unit belongs to one job.
            unsafe { make(self, &job, unit, [slices, rows, workspace]) };
        }
    }
}
