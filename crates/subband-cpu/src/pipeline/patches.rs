//! Cuts pipelines into patches, one for each job.
#![allow(unsafe_code)]

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use subband_schedule::Patch;

use crate::pipeline::chain::Pipeline;
use crate::pipeline::lower::{LINE_COST, Lowered};
use crate::pipeline::slide::LINES;
use crate::pipeline::sweep::Sweep;
use crate::runtime::kernel::{Kernel, WorkItem};
use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample};

/// The most bytes of one line. Longer runs stream better from memory.
const STRIP_BYTES: usize = 8192;
/// The most bytes of a strip's rings, which should stay in L2.
const RING_BYTES: usize = 1 << 20;

pub(crate) struct PipelineKernel<T> {
    sweeps: Vec<Sweep<T>>,
    /// A patch, and its sweep's number.
    jobs: Vec<(usize, Patch)>,
}

impl<T: Sample> PipelineKernel<T> {
    /// Its jobs keep so many `threads` busy, if there is enough work.
    pub fn new(lowered: &[Lowered], threads: usize) -> Self {
        let jobs = cut::<T>(lowered, threads as i64);
        let sweeps = lowered.iter().enumerate().map(|(number, (pipeline, _))| {
            let own = jobs.iter().filter(|job| job.0 == number);
            Sweep::new(pipeline, own.map(|job| job.1.size[1] as usize).max().unwrap_or(0))
        });
        Self { sweeps: sweeps.collect(), jobs }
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

fn div_ceil(a: i64, b: i64) -> i64 {
    (a + b - 1) / b
}

/// The work of a job, with its halo and the start of each line.
fn cost(halo: [i64; 2], [lines, width]: [i64; 2]) -> i64 {
    (lines + 2 * halo[0] + 4) * (width + 2 * halo[1] + LINE_COST)
}

/// The cheapest tiles that are narrow enough for the cache, and no more than `count` unless that takes more.
fn tile<T>(pipeline: &Pipeline, patch: Patch, count: i64) -> [i64; 2] {
    let (halo, lines) =
        (pipeline.halo(), pipeline.ring_spans().map(|span| span + LINES).sum::<usize>());
    let bytes = (RING_BYTES / lines).clamp(STRIP_BYTES / 4, STRIP_BYTES);
    let fewest = div_ceil(patch.size[1], (bytes / size_of::<T>()) as i64);
    let sizes = (fewest..=count.clamp(fewest, 4 * fewest)).map(|strips| {
        let width = div_ceil(patch.size[1], strips * ALIGN as i64) * ALIGN as i64;
        [div_ceil(patch.size[0], (count / strips).max(1)), width]
    });
    sizes.min_by_key(|&size| cost(halo, size)).unwrap_or(patch.size)
}

/// Jobs for all the patches together, each with its pipeline's number, so that the threads end at one time.
fn cut<T>(lowered: &[Lowered], threads: i64) -> Vec<(usize, Patch)> {
    let halos = Vec::from_iter(lowered.iter().map(|each| each.0.halo()));
    let patches = lowered.iter().enumerate();
    let patches =
        patches.flat_map(|(number, each)| each.1.iter().map(move |&patch| (number, patch)));
    let work = |&(number, patch): &(usize, Patch)| cost(halos[number], patch.size);
    let total = patches.clone().map(|patch| work(&patch)).sum::<i64>() as f64;
    let in_rounds = |rounds: i64| {
        let mut jobs = Vec::new();
        for whole @ (number, patch) in patches.clone() {
            let count = ((rounds * threads * work(&whole)) as f64 / total).round() as i64;
            jobs.extend(
                patch.tiles(tile::<T>(&lowered[number].0, patch, count)).map(|job| (number, job)),
            );
        }
        jobs
    };
    if threads == 1 {
        return in_rounds(0);
    }
    // The longest jobs go first, each to the thread that is free first (Graham, 1969).
    let schedules = (1..=4).map(in_rounds).map(|mut jobs| {
        jobs.sort_by_key(|job| Reverse(work(job)));
        let mut ends = BinaryHeap::from(vec![Reverse(0); threads as usize]);
        for job in &jobs {
            ends.peek_mut().expect("there are threads").0 += work(job);
        }
        // Half a job more allows for threads that run unevenly.
        let last = ends.into_iter().map(|end| end.0).max().unwrap_or(0);
        (last + jobs.first().map_or(0, work) / 2, jobs)
    });
    schedules.min_by_key(|schedule| schedule.0).map(|schedule| schedule.1).unwrap_or_default()
}
