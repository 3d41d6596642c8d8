//! Cuts pipelines into patches, one for each job.
#![allow(unsafe_code)]

use subband_schedule::Patch;

use crate::pipeline::lower::{LINE_COST, Lowered};
use crate::pipeline::sweep::Sweep;
use crate::runtime::kernel::{Kernel, WorkItem};
use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample};

/// The most bytes of one line. Longer runs stream better from memory, and the rings still fit in L2.
const STRIP_BYTES: usize = 8192;

pub(crate) struct PipelineKernel<T> {
    sweeps: Vec<Sweep<T>>,
    /// A patch, and its sweep's number.
    jobs: Vec<(usize, Patch)>,
}

impl<T: Sample> PipelineKernel<T> {
    /// With at least `pieces` jobs, if there is enough work.
    pub fn new(lowered: &[Lowered], pieces: usize) -> Self {
        let (mut sweeps, mut jobs) = (Vec::new(), Vec::new());
        for each in lowered {
            let patches = cut::<T>(each, pieces.div_ceil(lowered.len()) as i64);
            let width = patches.iter().map(|patch| patch.size[1] as usize).max().unwrap_or(0);
            jobs.extend(patches.into_iter().map(|patch| (sweeps.len(), patch)));
            sweeps.push(Sweep::new(&each.0, width));
        }
        Self { sweeps, jobs }
    }
}

impl<T: Sample> Kernel for PipelineKernel<T> {
    fn jobs(&self) -> usize {
        self.jobs.len()
    }

    fn workspace_bytes(&self) -> usize {
        self.sweeps.iter().map(Sweep::workspace).max().unwrap_or(0) * size_of::<T>()
    }

    unsafe fn run(&self, WorkItem { level, memory, workspace, item, number }: WorkItem<'_>) {
        let ((sweep, patch), rings) = (self.jobs[number], bytemuck::cast_slice_mut(workspace));
        // SAFETY: the patches do not overlap.
        dispatch!(level, simd => unsafe { self.sweeps[sweep].run(simd, memory, rings, item, patch) });
    }
}

/// Strips narrow enough for the cache, and at least `pieces` jobs if the patches are large enough.
fn cut<T>((pipeline, patches): &Lowered, pieces: i64) -> Vec<Patch> {
    let div_ceil = |a: i64, b: i64| (a + b - 1) / b;
    let (widest, halo) = ((STRIP_BYTES / size_of::<T>()) as i64, pipeline.halo());
    let tiles = |patch: &Patch| {
        let fewest = div_ceil(patch.size[1], widest);
        let sizes = (fewest..=4 * fewest).flat_map(|strips| {
            let width = div_ceil(patch.size[1], strips * ALIGN as i64) * ALIGN as i64;
            (1..=2 * pieces).map(move |runs| [div_ceil(patch.size[0], runs), width])
        });
        // The busiest thread's work, and half a job more for threads that run unevenly.
        let cost = |&[lines, width]: &[i64; 2]| {
            let jobs = div_ceil(patch.size[0], lines) * div_ceil(patch.size[1], width);
            (2 * div_ceil(jobs, pieces) + i64::from(pieces > 1))
                * (lines + 2 * halo[0] + 4)
                * (width + 2 * halo[1] + LINE_COST)
        };
        patch.tiles(sizes.min_by_key(cost).unwrap_or(patch.size))
    };
    patches.iter().flat_map(tiles).collect()
}
