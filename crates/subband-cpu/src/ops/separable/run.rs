#![allow(unsafe_code)]

use fearless_simd::Simd;
use smallvec::SmallVec;
use subband_backend::op::Direction;

use super::{SeparableKernel, Source};
use crate::runtime::kernel::{Kernel, WorkItem};
use crate::simd::dispatch;
use crate::simd::loops::{Sample, deinterleave, interleave};
use crate::simd::prefetch::Prefetcher;
use crate::simd::rows::sum_rows;

/// The lines take turns on this many bytes of their rows, which then stay in L1.
const TURN_BYTES: usize = 2048;

/// Enough for two filters of the most taps, on rows that are each a sum of three.
type Terms<'a, T> = SmallVec<[(T, &'a [T]); 768]>;

impl<T: Sample> Kernel for SeparableKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count()
    }

    fn workspace_bytes(&self) -> usize {
        (3 * self.lines.len() + 2) * self.pitch * size_of::<T>()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        dispatch!(job.level, simd => unsafe { self.make_rows(simd, job) });
    }
}

impl Source {
    /// The position that the tap at `offset` reads for `row` of the result, if it has a part in it.
    #[inline(always)]
    fn position(row: usize, offset: i64, sampling: Option<Direction>) -> Option<i64> {
        let row = row as i64;
        match sampling {
            None => Some(row + offset),
            Some(Direction::Split) => Some(2 * row + offset),
            Some(Direction::Merge) => ((row - offset) % 2 == 0).then_some((row - offset) >> 1),
        }
    }
}

impl<T: Sample> SeparableKernel<T> {
    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn make_rows<S: Simd>(&self, simd: S, mut job: WorkItem<'_>) {
        let workspace: &mut [T] = bytemuck::cast_slice_mut(std::mem::take(&mut job.workspace));
        let (lines, phases) = workspace.split_at_mut(3 * self.lines.len() * self.pitch);
        let (rows, mut prefetcher) = (self.runs.get(job.number), Prefetcher::default());
        for first in rows.clone().take(self.row_step) {
            for row in (first..rows.end).step_by(self.row_step) {
                self.queue(&job, row + self.row_step, &mut prefetcher);
                // SAFETY: the caller's, and each row belongs to one job.
                unsafe {
                    self.filter_down(simd, &job, row, lines, &mut prefetcher);
                    self.filter_across(simd, &job, row, (lines, phases), &mut prefetcher);
                }
            }
        }
    }

    /// Queues the rows that are new to `row` of the result, and its own.
    #[inline(always)]
    fn queue(&self, job: &WorkItem<'_>, row: usize, prefetcher: &mut Prefetcher) {
        prefetcher.clear();
        let mut add = |plane: subband_backend::Plane, row: i64| {
            if (0..plane.rows as i64).contains(&row) {
                let start = plane.start(job.item) + row as usize * plane.cols;
                prefetcher.add(job.memory.range::<T>(plane.value, start, plane.cols));
            }
        };
        let mut planes = SmallVec::<[_; 4]>::new();
        for source in self.lines.iter().flat_map(|line| &line.sources) {
            if planes.contains(&source.plane) {
                continue;
            }
            planes.push(source.plane);
            let newest = if self.sampling == Some(Direction::Merge) {
                source.taps.first()
            } else {
                source.taps.last()
            };
            let Some(at) = newest.and_then(|tap| Source::position(row, tap.0, self.sampling))
            else {
                continue;
            };
            add(source.plane, at);
            if self.sampling == Some(Direction::Split) {
                add(source.plane, at - 1);
            }
        }
        self.sinks.iter().for_each(|sink| add(sink.plane, row as i64));
        let sums = self
            .lines
            .iter()
            .map(|line| line.len)
            .chain(self.sinks.iter().map(|sink| sink.plane.cols));
        prefetcher.spread_over(sums.sum::<usize>() * size_of::<T>());
    }

    /// Fills and extends each line.
    ///
    /// # Safety
    /// This is the running kernel.
    #[inline(always)]
    unsafe fn filter_down<S: Simd>(
        &self,
        simd: S,
        job: &WorkItem<'_>,
        row: usize,
        lines: &mut [T],
        prefetcher: &mut Prefetcher,
    ) {
        let (mut terms, mut ends) = (Terms::<T>::new(), [0; 5]);
        for (n, line) in self.lines.iter().enumerate() {
            for source in &line.sources {
                // SAFETY: the kernel reads its sources.
                let samples = unsafe { job.input::<T>(source.plane) };
                for &(offset, tap) in &source.taps {
                    let Some(position) = Source::position(row, offset, self.sampling) else {
                        continue;
                    };
                    if (0..source.rows as i64).contains(&position) {
                        terms.push((
                            T::from_f64(tap),
                            &samples[position as usize * source.plane.cols..],
                        ));
                        continue;
                    }
                    let rows = source.extension.terms(position, source.rows);
                    terms.extend(rows.map(|(at, weight)| {
                        (T::from_f64(tap * weight), &samples[at * source.plane.cols..])
                    }));
                }
            }
            ends[n + 1] = terms.len();
        }

        let turn = TURN_BYTES / size_of::<T>();
        for start in (0..self.pitch).step_by(turn) {
            for (n, line) in self
                .lines
                .iter()
                .enumerate()
                .filter(|(_, line)| start == 0 || start + turn <= line.len)
            {
                // The last turn takes the rest, which would be rounded differently if it were short.
                let end = if start + 2 * turn <= line.len { start + turn } else { line.len };
                let (sums, terms) = (
                    &mut lines[3 * n * self.pitch + self.margin..][start..end],
                    &terms[ends[n]..ends[n + 1]],
                );
                if self.squared {
                    sum_rows::<S, T, true>(simd, sums, terms, start, prefetcher);
                } else {
                    sum_rows::<S, T, false>(simd, sums, terms, start, prefetcher);
                }
            }
        }

        for (line, samples) in self.lines.iter().zip(lines.chunks_exact_mut(3 * self.pitch)) {
            let (samples, phases) = samples.split_at_mut(self.pitch);
            for (place, terms) in &line.borders {
                samples[*place] = terms
                    .iter()
                    .fold(T::default(), |sum, &(at, weight)| sum + weight * samples[at]);
            }
            if self.sampling == Some(Direction::Split) {
                let (even, odd) = phases.split_at_mut(self.pitch);
                deinterleave(simd, samples, even, odd);
            }
        }
    }

    /// Writes `row` of each sink.
    ///
    /// # Safety
    /// This is the running kernel, and the row is this job's.
    #[inline(always)]
    unsafe fn filter_across<S: Simd>(
        &self,
        simd: S,
        job: &WorkItem<'_>,
        row: usize,
        (lines, phases): (&[T], &mut [T]),
        prefetcher: &mut Prefetcher,
    ) {
        let mut terms = Terms::<T>::new();
        for sink in &self.sinks {
            // SAFETY: the caller's.
            let samples = unsafe { job.output_row::<T>(sink.plane, row) };
            for (phase, taps) in sink.phases.iter().enumerate() {
                terms.clear();
                terms.extend(taps.iter().map(|&(weight, at)| (weight, &lines[at..])));
                let sums = match sink.phases.len() {
                    1 => &mut *samples,
                    _ => &mut phases[phase * self.pitch..][..samples.len().div_ceil(2)],
                };
                sum_rows::<S, T, false>(simd, sums, &terms, 0, prefetcher);
            }
            if sink.phases.len() == 2 {
                let one = T::from_f64(1.0);
                interleave(
                    simd,
                    samples,
                    [(&phases[..self.pitch], one), (&phases[self.pitch..], one)],
                );
            }
            if let Some(base) = self.base {
                // SAFETY: the kernel reads its base.
                let base = &unsafe { job.input::<T>(base) }[row * base.cols..];
                samples.iter_mut().zip(base).for_each(|(sample, base)| *sample += *base);
            }
        }
    }
}
