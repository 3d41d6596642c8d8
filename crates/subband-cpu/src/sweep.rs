//! Runs a [`Pipeline`] down one patch, a few lines at a time, with its rings in the cache.
#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::Simd;
use smallvec::SmallVec;
use subband_schedule::Patch;

use crate::memory::Memory;
use crate::pipeline::{Action, Pipeline};
use crate::port::Port;
use crate::prefetch::Prefetcher;
use crate::simd::{self, ALIGN, Sample};
use crate::slide::{self, LINES, Slide};
use crate::transfer::Line;

/// A pipeline laid out in a workspace, for patches up to some width.
pub(crate) struct Sweep<T> {
    stages: Vec<Stage<T>>,
    ring_lines: Vec<usize>,
    pitch: usize,
    /// Lines that a stage does in one go, which spreads the cost of starting it.
    block: usize,
}

struct Stage<T> {
    action: Action,
    slide: Option<Slide>,
    weights: Vec<T>,
    sources: Vec<Place>,
    targets: [Place; 2],
    lag: i64,
    from: [i64; 2],
    to: [i64; 2],
}

/// Where a stage finds its line in a ring.
#[derive(Clone, Copy)]
struct Place {
    ring: usize,
    lines: usize,
    /// The ring's row for the stage's line when the sweep is at row 0.
    row: usize,
    /// Of the stage's first sample, in the ring's row 0.
    start: usize,
}

/// Where each ring is: the row of the sweep's current line.
struct Cursor<'a> {
    heads: &'a [usize],
    pitch: usize,
}

impl Cursor<'_> {
    #[inline(always)]
    fn at(&self, place: &Place, line: usize) -> usize {
        let reduce = |row: usize| row.min(row.wrapping_sub(place.lines));
        place.start + reduce(reduce(self.heads[place.ring] + place.row) + line) * self.pitch
    }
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

/// What a stage of sums works on in one block.
struct Sums<'a, T> {
    rings: &'a mut [T],
    cursor: &'a Cursor<'a>,
    prefetcher: &'a mut Prefetcher,
    lines: Range<usize>,
    len: usize,
}

impl<T: Sample> Stage<T> {
    /// Which lines of the block at `time` it needs to do.
    #[inline(always)]
    fn lines(&self, patch: Patch, time: i64, block: usize) -> Range<usize> {
        let within = |line: i64| (line + self.lag - time).clamp(0, block as i64) as usize;
        within(self.from[0])..within(patch.size[0] + self.to[0])
    }

    #[inline(always)]
    fn len(&self, patch: Patch) -> usize {
        (patch.size[1] + self.to[1] - self.from[1]) as usize
    }

    #[inline(always)]
    fn line<'a>(&self, port: &'a Port, item: usize, patch: Patch, time: i64) -> Line<'a> {
        Line {
            port,
            item,
            at: [patch.origin[0] + time - self.lag, patch.origin[1] + self.from[1]],
            len: self.len(patch),
        }
    }

    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, mut sums: Sums<'_, T>) {
        if let Some(slide) = self.slide {
            match (self.weights.len(), slide.adds) {
                (6, false) => self.slide_of::<S, 6, false>(simd, slide, &mut sums),
                (7, true) => self.slide_of::<S, 6, true>(simd, slide, &mut sums),
                (8, false) => self.slide_of::<S, 8, false>(simd, slide, &mut sums),
                (9, true) => self.slide_of::<S, 8, true>(simd, slide, &mut sums),
                (12, false) => self.slide_of::<S, 12, false>(simd, slide, &mut sums),
                (13, true) => self.slide_of::<S, 12, true>(simd, slide, &mut sums),
                _ => {}
            }
        }
        macro_rules! unrolled {
            ($($terms:literal)+) => {
                match self.weights.len() {
                    $($terms => self.sum_of::<S, $terms>(simd, sums),)+
                    terms => unreachable!("the builder splits a sum of {terms} terms"),
                }
            };
        }
        unrolled!(1 2 3 4 5 6 7 8 9 10 11 12 13)
    }

    /// Does as many whole groups as there are, and leaves the other lines in `sums`.
    #[inline(always)]
    fn slide_of<S: Simd, const N: usize, const ADDS: bool>(
        &self,
        simd: S,
        Slide { step: [down, across], .. }: Slide,
        sums: &mut Sums<'_, T>,
    ) {
        simd.vectorize(
            #[inline(always)]
            move || {
                let (down, taps) = (down as usize, &self.sources[ADDS.into()..]);
                if down == 0 {
                    for line in &mut sums.lines {
                        let lines = (
                            sums.cursor.at(&self.targets[0], line),
                            sums.cursor.at(&taps[0], line),
                        );
                        let len = sums.len.next_multiple_of(2 * ALIGN);
                        slide::along::<S, T, N, ADDS>(
                            simd,
                            sums.rings,
                            lines,
                            &self.weights[ADDS.into()..],
                            len,
                            sums.prefetcher,
                        );
                    }
                    return;
                }
                // The lines of a group are sheared, so together they need one more vector.
                let (back, len) = (
                    if across > 0 { ALIGN } else { 0 },
                    sums.len + ALIGN * usize::from(across != 0),
                );
                while sums.lines.len() >= LINES * down {
                    for first in sums.lines.clone().take(down) {
                        let at = |place: &Place, k: usize| {
                            (sums.cursor.at(place, first + k * down) - back)
                                .wrapping_add_signed(k as isize * across as isize)
                        };
                        let to = std::array::from_fn(|k| at(&self.targets[0], k));
                        let from = std::array::from_fn(|n| {
                            at(&taps[n.min(N - 1)], n.saturating_sub(N - 1).min(LINES - 1))
                        });
                        slide::down::<S, T, N, ADDS>(
                            simd,
                            sums.rings,
                            (to, from),
                            &self.weights[ADDS.into()..],
                            len,
                            sums.prefetcher,
                        );
                    }
                    sums.lines.start += LINES * down;
                }
            },
        );
    }

    /// A function of its own for each length, which keeps the weights and rows in registers.
    #[inline(always)]
    fn sum_of<S: Simd, const N: usize>(
        &self,
        simd: S,
        Sums { rings, cursor, prefetcher, lines, len }: Sums<'_, T>,
    ) {
        simd.vectorize(
            #[inline(always)]
            move || {
                let (weights, sources): ([T; N], _) =
                    (std::array::from_fn(|k| self.weights[k]), &self.sources[..N]);
                for line in lines {
                    let mut from = [0; N];
                    for (from, source) in from.iter_mut().zip(sources) {
                        *from = cursor.at(source, line);
                    }
                    let to = cursor.at(&self.targets[0], line);
                    simd::weighted_sum(simd, rings, to, from, &weights, len, prefetcher);
                }
            },
        );
    }
}
