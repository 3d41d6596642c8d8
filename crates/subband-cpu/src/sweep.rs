//! Runs a [`Pipeline`] down one patch, a few lines at a time, with its rings in the cache.
#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::Simd;
use smallvec::SmallVec;
use subband_schedule::Patch;

use crate::memory::Memory;
use crate::pipeline::{Action, Pipeline};
use crate::port::Port;
use crate::simd::{self, ALIGN, Sample};

fn tuned(name: &str, default: usize) -> usize {
    subband_schedule::gpu::tuned(name, default)
}

/// A pipeline laid out in a workspace, for patches up to some width.
pub(crate) struct Sweep<T> {
    stages: Vec<Stage<T>>,
    ring_lines: Vec<usize>,
    pitch: usize,
    block: usize,
    /// Where the two spare rows start, which hold a line on its way through a paired port.
    staging: usize,
}

struct Stage<T> {
    action: Action,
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
        // Lines that a stage does in one go, so that a tall stencil finds its rows still in L1.
        let block = tuned("BLOCK", 4);
        // Rounding to vectors widens a stage by less than ALIGN, and its terms reach twice the halo.
        let margin = (2 * pipeline.halo()[1] as usize + ALIGN).next_multiple_of(ALIGN);
        // An odd number of cache lines spreads the rows over the sets.
        let pitch = ((width + 2 * margin).div_ceil(ALIGN) | 1) * ALIGN;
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
        Self {
            stages: stages.collect(),
            staging: rows_before(ring_lines.len()) * pitch,
            ring_lines,
            pitch,
            block,
        }
    }

    /// The samples of workspace that it needs.
    pub fn workspace(&self) -> usize {
        self.staging + 2 * self.pitch
    }

    /// # Safety
    /// The pipeline belongs to the running step, and no other job has any of `patch` for this `item`.
    #[inline(always)]
    pub unsafe fn run<S: Simd>(
        &self,
        simd: S,
        memory: &Memory<'_, T>,
        workspace: &mut [T],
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
        let (rings, staging) = workspace.split_at_mut(self.staging);
        let mut heads: SmallVec<[usize; 32]> = SmallVec::from_elem(0, self.ring_lines.len());
        for time in (first..end).step_by(self.block) {
            let cursor = Cursor { heads: &heads, pitch: self.pitch };
            for stage in &self.stages {
                let line = time - stage.lag;
                let lines = [stage.from[0], patch.size[0] + stage.to[0]]
                    .map(|end| (end - line).clamp(0, self.block as i64) as usize);
                let len = (patch.size[1] + stage.to[1] - stage.from[1]) as usize;
                let at =
                    |k: usize| [patch.origin[0] + line + k as i64, patch.origin[1] + stage.from[1]];
                match &stage.action {
                    Action::Sum(_) => stage.sum(
                        simd,
                        rings,
                        &cursor,
                        lines[0]..lines[1],
                        len.next_multiple_of(ALIGN),
                    ),
                    Action::Load(port, _) => {
                        for k in lines[0]..lines[1] {
                            let rows = [0, 1].map(|n| cursor.at(&stage.targets[n], k));
                            let line = Line { port, item, at: at(k), len, rows };
                            // SAFETY: the step reads this port.
                            unsafe { line.load(simd, memory, rings, staging) };
                        }
                    }
                    Action::Store(port) => {
                        let last = stage.sources.len() - 1;
                        for k in lines[0]..lines[1] {
                            let rows = [0, last].map(|n| cursor.at(&stage.sources[n], k));
                            let line = Line { port, item, at: at(k), len, rows };
                            // SAFETY: a store covers just the patch, which is this job's alone.
                            unsafe {
                                line.store(
                                    simd,
                                    memory,
                                    rings,
                                    staging,
                                    [stage.weights[0], stage.weights[last]],
                                )
                            };
                        }
                    }
                }
            }
            for (head, lines) in heads.iter_mut().zip(&self.ring_lines) {
                *head = (*head + self.block).min((*head + self.block).wrapping_sub(*lines));
            }
        }
    }
}

impl<T: Sample> Stage<T> {
    #[inline(always)]
    fn sum<S: Simd>(
        &self,
        simd: S,
        rings: &mut [T],
        cursor: &Cursor<'_>,
        lines: Range<usize>,
        len: usize,
    ) {
        macro_rules! unrolled {
            ($($terms:literal)+) => {
                match self.weights.len() {
                    $($terms => self.sum_of::<S, $terms>(simd, rings, cursor, lines, len),)+
                    terms => unreachable!("the builder splits a sum of {terms} terms"),
                }
            };
        }
        unrolled!(1 2 3 4 5 6 7 8 9 10 11 12 13)
    }

    /// A function of its own for each length, which keeps the weights and rows in registers.
    #[inline(never)]
    fn sum_of<S: Simd, const N: usize>(
        &self,
        simd: S,
        rings: &mut [T],
        cursor: &Cursor<'_>,
        lines: Range<usize>,
        len: usize,
    ) {
        let (weights, sources): ([T; N], _) =
            (std::array::from_fn(|k| self.weights[k]), &self.sources[..N]);
        simd.vectorize(
            #[inline(always)]
            || {
                for line in lines {
                    let mut from = [0; N];
                    for (from, source) in from.iter_mut().zip(sources) {
                        *from = cursor.at(source, line);
                    }
                    simd::weighted_sum(
                        simd,
                        rings,
                        cursor.at(&self.targets[0], line),
                        from,
                        &weights,
                        len,
                    );
                }
            },
        );
    }
}

/// One line on its way between a port and one or two rows of the rings.
struct Line<'a> {
    port: &'a Port,
    item: usize,
    at: [i64; 2],
    len: usize,
    rows: [usize; 2],
}

impl Line<'_> {
    /// # Safety
    /// The running step reads the port's value.
    #[inline(always)]
    unsafe fn load<S: Simd, T: Sample>(
        &self,
        simd: S,
        memory: &Memory<'_, T>,
        rings: &mut [T],
        staging: &mut [T],
    ) {
        let Self { port, len, rows, .. } = *self;
        let line = if port.paired { &mut staging[..2 * len] } else { &mut rings[rows[0]..][..len] };
        for (index, x, count) in port.runs(self.item, self.at, line.len()) {
            // SAFETY: the caller's.
            let run = unsafe { memory.read(port.value, index, (count - 1) * port.stride() + 1) };
            match port.stride() {
                1 => line[x..][..count].copy_from_slice(run),
                _ => line[x..]
                    .iter_mut()
                    .zip(run.iter().step_by(2))
                    .for_each(|(to, from)| *to = *from),
            }
        }
        if port.paired {
            let (even, odd) = rings.split_at_mut(rows[1]);
            simd::deinterleave(simd, &staging[..2 * len], &mut even[rows[0]..], odd);
        }
    }

    /// # Safety
    /// The running step writes the port's value, and no other job writes this line's samples.
    #[inline(always)]
    unsafe fn store<S: Simd, T: Sample>(
        &self,
        simd: S,
        memory: &Memory<'_, T>,
        rings: &[T],
        staging: &mut [T],
        gains: [T; 2],
    ) {
        let Self { port, len, rows, .. } = *self;
        let (line, gain) = if port.paired {
            simd::interleave(
                simd,
                &mut staging[..2 * len],
                &rings[rows[0]..],
                &rings[rows[1]..],
                gains,
            );
            (&staging[..2 * len], T::from_f64(1.0))
        } else {
            (&rings[rows[0]..][..len], gains[0])
        };
        for (index, x, count) in port.runs(self.item, self.at, line.len()) {
            let samples = &line[x..][..count];
            if port.stride() == 1 {
                // SAFETY: the caller's.
                let run = unsafe { memory.write(port.value, index, count) };
                for (to, from) in run.iter_mut().zip(samples) {
                    *to = *from * gain;
                }
            } else {
                for (k, sample) in samples.iter().enumerate() {
                    // SAFETY: the caller's. One at a time, as the samples between are another line's.
                    let to = unsafe { memory.write(port.value, index + 2 * k, 1) };
                    to[0] = *sample * gain;
                }
            }
        }
    }
}
