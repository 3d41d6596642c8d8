//! Runs a [`Pipeline`] down one patch, a few lines at a time, with its rings in the cache.
#![allow(unsafe_code)]

use fearless_simd::Simd;
use smallvec::SmallVec;
use subband_schedule::Patch;

use crate::pipeline::chain::{Action, Pipeline};
use crate::pipeline::slide::{LINES, Slide};
use crate::pipeline::stage::{Cursor, Place, Stage, Sums};
use crate::runtime::memory::Memory;
use crate::simd::loops::{ALIGN, Sample};
use crate::simd::prefetch::Prefetcher;

/// A pipeline laid out in a workspace, for patches up to some width.
pub(crate) struct Sweep<T> {
    stages: Vec<Stage<T>>,
    ring_lines: Vec<usize>,
    pitch: usize,
    /// Lines that a stage does in one go, which spreads the cost of starting it.
    block: usize,
}

impl<T: Sample> Sweep<T> {
    pub fn new(pipeline: &Pipeline, width: usize) -> Self {
        // Rounding to vectors widens a stage by less than ALIGN, a slide by two more, and its terms reach twice the halo.
        let margin = (2 * pipeline.halo()[1] as usize + 3 * ALIGN).next_multiple_of(ALIGN);
        // An odd number of cache lines spreads the rows over the sets.
        let pitch = ((width + 2 * margin).div_ceil(ALIGN) | 1) * ALIGN;
        let block = LINES
            * pipeline
                .stages
                .iter()
                .filter_map(Slide::of)
                .map(|slide| slide.step[0] as usize)
                .fold(1, usize::max);
        let ring_lines: Vec<usize> = pipeline.ring_spans().map(|span| span + block).collect();
        let rows_before = |ring: usize| ring_lines[..ring].iter().sum::<usize>();
        let stages = pipeline.stages.iter().map(|stage| {
            let (mut from, mut rings) = (stage.from, [0; 2]);
            match stage.action {
                Action::Load(port, ring) => rings = [ring, ring + usize::from(port.paired)],
                Action::Sum(ring) => (rings, from[1]) = ([ring; 2], from[1] & !(ALIGN as i64 - 1)),
                Action::Store(_) => {}
            }
            let place = |ring: usize, at: [i64; 2]| Place {
                ring,
                lines: ring_lines[ring],
                row: (at[0] - stage.lag).rem_euclid(ring_lines[ring] as i64) as usize,
                start: ((rows_before(ring) * pitch + margin) as i64 + from[1] + at[1]) as usize,
            };
            Stage {
                action: stage.action.clone(),
                slide: Slide::of(stage),
                weights: stage.terms.iter().map(|term| T::from_f64(term.0)).collect(),
                sources: stage
                    .terms
                    .iter()
                    .map(|(_, signal)| place(signal.ring, signal.at))
                    .collect(),
                targets: rings.map(|ring| place(ring, [0, 0])),
                lag: stage.lag,
                from,
                to: stage.to,
            }
        });
        Self { stages: stages.collect(), ring_lines, pitch, block }
    }

    /// The samples of workspace that it needs.
    pub fn workspace(&self) -> usize {
        self.ring_lines.iter().sum::<usize>() * self.pitch
    }

    /// # Safety
    /// The pipeline belongs to the running step, and no other job has any of `patch` for this `item`.
    #[inline(always)]
    pub unsafe fn run<S: Simd>(
        &self,
        simd: S,
        memory: &Memory<'_>,
        rings: &mut [T],
        item: usize,
        patch: Patch,
    ) {
        let first = self.stages.iter().map(|stage| stage.from[0] + stage.lag).min().unwrap_or(0);
        let end = self
            .stages
            .iter()
            .map(|stage| patch.size[0] + stage.to[0] + stage.lag)
            .max()
            .unwrap_or(0);
        let sums = self.stages.iter().filter(|stage| matches!(stage.action, Action::Sum(_)));
        let bytes_of_sums = sums.map(|stage| stage.len(patch) * self.block * size_of::<T>()).sum();
        let mut heads: SmallVec<[usize; 32]> = SmallVec::from_elem(0, self.ring_lines.len());
        let mut prefetcher = Prefetcher::default();
        for time in (first..end).step_by(self.block) {
            self.queue(&mut prefetcher, memory, item, patch, time + self.block as i64);
            prefetcher.spread_over(bytes_of_sums);
            let cursor = Cursor { heads: &heads, pitch: self.pitch };
            for stage in &self.stages {
                let lines = stage.lines(patch, time, self.block);
                match &stage.action {
                    Action::Sum(_) => {
                        let len = stage.len(patch).next_multiple_of(ALIGN);
                        stage.sum(
                            simd,
                            Sums {
                                rings,
                                cursor: &cursor,
                                prefetcher: &mut prefetcher,
                                lines,
                                len,
                            },
                        );
                    }
                    Action::Load(port, _) => {
                        for k in lines {
                            let rows = [0, 1].map(|n| cursor.at(&stage.targets[n], k));
                            let line = stage.line(port, item, patch, time + k as i64);
                            // SAFETY: the step reads this port.
                            unsafe { line.load(simd, memory, rings, rows) };
                        }
                    }
                    Action::Store(port) => {
                        let terms = [0, stage.sources.len() - 1];
                        for k in lines {
                            let rows = terms.map(|n| {
                                (&rings[cursor.at(&stage.sources[n], k)..], stage.weights[n])
                            });
                            let line = stage.line(port, item, patch, time + k as i64);
                            // SAFETY: a store covers just the patch, which is this job's alone.
                            unsafe { line.store(simd, memory, rows) };
                        }
                    }
                }
            }
            for (head, lines) in heads.iter_mut().zip(&self.ring_lines) {
                *head = (*head + self.block).min((*head + self.block).wrapping_sub(*lines));
            }
        }
    }

    /// Queues all that the block at `time` loads and stores.
    fn queue(
        &self,
        prefetcher: &mut Prefetcher,
        memory: &Memory<'_>,
        item: usize,
        patch: Patch,
        time: i64,
    ) {
        prefetcher.clear();
        for stage in &self.stages {
            let (Action::Load(port, _) | Action::Store(port)) = &stage.action else { continue };
            for k in stage.lines(patch, time, self.block) {
                for (index, _, count) in stage.line(port, item, patch, time + k as i64).runs() {
                    prefetcher.add(memory.range::<T>(port.value, index, port.extent(count)));
                }
            }
        }
    }
}
