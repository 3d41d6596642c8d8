//! Filters one line of `[length, inner]`, as weighted sums of runs of its samples.
#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd};
use subband_backend::op::Axial;
use subband_schedule::Polyphase;

use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample, deinterleave, interleave};
use crate::simd::prefetch::{CACHE_LINE, fetch};

/// The samples of a run that are worked on at once, so that what neighbouring units share stays in the cache.
const PIECE: usize = 1024;
/// The samples of each half of the workspace: a piece, and the reach of the longest filter along a narrow line.
const HALF: usize = PIECE + 66 * ALIGN;
pub(super) const WORKSPACE: usize = 2 * HALF;

/// A run of samples that starts `offset` from its unit's own, with its weight in each result.
#[derive(Clone, Copy)]
struct Term<T> {
    source: usize,
    offset: isize,
    weights: [T; 2],
}

/// Units that have the same terms.
struct Segment<T> {
    units: Range<usize>,
    terms: Vec<Term<T>>,
}

pub(super) struct AxisPass<T> {
    pub phases: Polyphase,
    pub inner: usize,
    segments: Vec<Segment<T>>,
    /// The terms of a split's interior, once the even and the odd samples are sources of their own.
    paired: Vec<Term<T>>,
}

impl<T: Sample> AxisPass<T> {
    pub fn new(op: &Axial, inner: usize) -> Self {
        let phases = Polyphase::of(op);
        let Polyphase { first, dilation, units, lengths: [length, _], ref weights, .. } = phases;
        let term = |source, offset: i64, weights: [f64; 2]| Term {
            source,
            offset: offset as isize * inner as isize,
            weights: weights.map(|weight| T::from_f64(weight * phases.gain)),
        };
        // `place` gives the source and the offset for those of a tap.
        let regular = |place: &dyn Fn(usize, usize) -> (usize, i64)| {
            let taps = (0..weights[0].len())
                .flat_map(|source| (0..phases.taps()).rev().map(move |tap| (source, tap)));
            let weighted = taps.map(|(source, tap)| {
                (
                    place(source, tap),
                    [0, weights.len() - 1].map(|result| weights[result][source][tap]),
                )
            });
            Vec::from_iter(
                weighted
                    .filter(|own| own.1 != [0.0; 2])
                    .map(|((source, offset), weights)| term(source, offset, weights)),
            )
        };
        let offset = |tap: usize| first + (dilation * tap) as i64;
        let mut segments = Vec::new();
        if phases.wraps {
            let turns =
                (0..phases.taps()).map(|tap| (-offset(tap)).rem_euclid(length as i64) as usize);
            let mut cuts = Vec::from_iter(turns.chain([0, units]));
            cuts.sort_unstable();
            cuts.dedup();
            segments.extend(cuts.windows(2).map(|ends| {
                let wrapped = |tap| (ends[0] as i64 + offset(tap)) % length as i64 - ends[0] as i64;
                Segment {
                    units: ends[0]..ends[1],
                    terms: regular(&|source, tap| (source, wrapped(tap))),
                }
            }));
        } else {
            segments.extend(phases.border_units().zip(&phases.borders).map(|(unit, terms)| {
                let own = (phases.step() * unit) as i64;
                let terms = terms
                    .iter()
                    .rev()
                    .map(|one| term(one.source, one.index as i64 - own, one.weights));
                Segment { units: unit..unit + 1, terms: terms.collect() }
            }));
            let terms = regular(&|source, tap| (source, offset(tap)));
            segments
                .insert(phases.interior.start, Segment { units: phases.interior.clone(), terms });
        }
        let paired = regular(&|_, tap| (tap % 2, tap as i64 / 2));
        Self { phases, inner, segments, paired }
    }

    /// The samples that `units` make, in each band of a split or in the array of a merge.
    pub fn made_by(&self, units: &Range<usize>) -> Range<usize> {
        let each = if self.phases.splits { 1 } else { self.phases.stride };
        each * units.start * self.inner..(each * units.end).min(self.phases.lengths[1]) * self.inner
    }

    /// Writes what `units` make of whole `sources`. The second of `results` is empty unless there are two bands to write.
    pub fn run(
        &self,
        level: Level,
        sources: [&[T]; 2],
        results: [&mut [T]; 2],
        units: Range<usize>,
        workspace: &mut [T],
    ) {
        dispatch!(level, simd => self.run_with(simd, sources, results, units, workspace));
    }

    #[inline(always)]
    fn run_with<S: Simd>(
        &self,
        simd: S,
        sources: [&[T]; 2],
        [mut first, mut second]: [&mut [T]; 2],
        units: Range<usize>,
        workspace: &mut [T],
    ) {
        let (Polyphase { splits, stride, .. }, inner) = (&self.phases, self.inner);
        let skipped = self.segments.partition_point(|segment| segment.units.end <= units.start);
        for Segment { units: all, terms } in
            self.segments[skipped..].iter().take_while(|one| one.units.start < units.end)
        {
            let own = all.start.max(units.start)..all.end.min(units.end);
            let len = self.made_by(&own).len();
            let results = [&mut first, &mut second]
                .map(|rest| rest.split_off_mut(..len.min(rest.len())).unwrap_or_default());
            if inner >= ALIGN || own.len() < 2 {
                self.unit_by_unit(simd, sources, results, own, terms);
            } else if *stride == 1 {
                self.sum(simd, sources, own.start * inner, terms, results);
            } else if *splits {
                self.split_narrow(simd, sources[0], results, own, workspace);
            } else {
                let [result, _] = results;
                self.merge_narrow(simd, sources, result, (own.start, terms), workspace);
            }
        }
    }

    /// A split rounds each product and starts from the last tap, as PyWavelets does. Equal samples then cancel alike.
    #[inline(always)]
    fn sum<S: Simd>(
        &self,
        simd: S,
        sources: [&[T]; 2],
        base: usize,
        terms: &[Term<T>],
        results: [&mut [T]; 2],
    ) {
        if self.phases.splits {
            sum::<S, T, false>(simd, sources, base, terms, results, None);
        } else {
            sum::<S, T, true>(simd, sources, base, terms, results, None);
        }
    }

    #[inline(always)]
    fn unit_by_unit<S: Simd>(
        &self,
        simd: S,
        sources: [&[T]; 2],
        [first, second]: [&mut [T]; 2],
        units: Range<usize>,
        terms: &[Term<T>],
    ) {
        let (inner, pairs) = (self.inner, !self.phases.splits && self.phases.stride == 2);
        for start in (0..inner).step_by(PIECE) {
            let len = PIECE.min(inner - start);
            for (number, unit) in units.clone().enumerate() {
                let at = (number << usize::from(pairs)) * inner + start;
                let (own, rest) = first[at..].split_at_mut(len);
                let other = if pairs {
                    rest.get_mut(inner - len..inner)
                } else {
                    second.get_mut(at..at + len)
                };
                let base = self.phases.step() * unit * inner + start;
                self.sum(simd, sources, base, terms, [own, other.unwrap_or_default()]);
            }
        }
    }

    #[inline(always)]
    fn split_narrow<S: Simd>(
        &self,
        simd: S,
        source: &[T],
        [low, high]: [&mut [T]; 2],
        units: Range<usize>,
        workspace: &mut [T],
    ) {
        let (inner, (even, odd)) = (self.inner, workspace.split_at_mut(HALF));
        for start in units.clone().step_by(PIECE / inner) {
            let count = (PIECE / inner).min(units.end - start);
            let first = (2 * start).wrapping_add_signed(self.phases.first as isize);
            let samples = &source[first * inner..][..(2 * count - 2 + self.phases.taps()) * inner];
            if inner == 1 {
                deinterleave(simd, samples, even, odd);
            } else {
                for (number, group) in samples.chunks_exact(inner).enumerate() {
                    let half = if number % 2 == 0 { &mut *even } else { &mut *odd };
                    half[number / 2 * inner..][..inner].copy_from_slice(group);
                }
            }
            let own = (start - units.start) * inner..(start - units.start + count) * inner;
            let results = [&mut low[own.clone()], high.get_mut(own).unwrap_or_default()];
            sum::<S, T, false>(
                simd,
                [even, odd],
                0,
                &self.paired,
                results,
                Some(samples.as_ptr_range().end),
            );
        }
    }

    #[inline(always)]
    fn merge_narrow<S: Simd>(
        &self,
        simd: S,
        sources: [&[T]; 2],
        result: &mut [T],
        (first, terms): (usize, &[Term<T>]),
        workspace: &mut [T],
    ) {
        let (inner, (even, odd)) = (self.inner, workspace.split_at_mut(HALF));
        let each = PIECE / inner * inner;
        for (number, pairs) in result.chunks_mut(2 * each).enumerate() {
            let len = pairs.len() / 2;
            sum::<S, T, true>(
                simd,
                sources,
                first * inner + number * each,
                terms,
                [&mut even[..len], &mut odd[..len]],
                None,
            );
            if inner == 1 {
                interleave(simd, pairs, [(even, T::from_f64(1.0)), (odd, T::from_f64(1.0))]);
                continue;
            }
            for (number, group) in pairs.chunks_exact_mut(inner).enumerate() {
                let half = if number % 2 == 0 { &*even } else { &*odd };
                group.copy_from_slice(&half[number / 2 * inner..][..inner]);
            }
        }
    }
}

/// Fills the first of `results`, and the second unless it is empty, from the runs of `terms` around `base`.
///
/// Twice as many samples are fetched from `ahead` on, so that the next piece of a split does not wait for memory.
#[inline(always)]
fn sum<S: Simd, T: Sample, const FUSED: bool>(
    simd: S,
    sources: [&[T]; 2],
    base: usize,
    terms: &[Term<T>],
    [first, second]: [&mut [T]; 2],
    ahead: Option<*const T>,
) {
    let (lanes, len) = (T::Vector::<S>::LEN, first.len());
    let run =
        |term: &Term<T>| &sources[term.source & 1][base.wrapping_add_signed(term.offset)..][..len];
    if len < lanes {
        for (x, result) in first.iter_mut().enumerate() {
            let mut sums = [T::default(); 2];
            for term in terms {
                let sample = run(term)[x];
                sums = [sums[0] + term.weights[0] * sample, sums[1] + term.weights[1] * sample];
            }
            *result = sums[0];
            if let Some(other) = second.get_mut(x) {
                *other = sums[1];
            }
        }
        return;
    }
    assert!(terms.iter().all(|term| run(term).len() == len));
    let starts = sources.map(|source| source.as_ptr().wrapping_add(base));
    let mut x = 0;
    while x + 4 * lanes <= len {
        // SAFETY: the assertion covers `len` samples of every run.
        unsafe { sum_vectors::<S, T, FUSED, 4>(simd, starts, x, terms, [first, second]) };
        if let Some(ahead) = ahead {
            let start = ahead.wrapping_add(2 * x).addr();
            (0..8 * lanes * size_of::<T>())
                .step_by(CACHE_LINE)
                .for_each(|byte| fetch(start + byte));
        }
        x += 4 * lanes;
    }
    // The last vector overlaps the one before.
    while x < len {
        // SAFETY: as above.
        unsafe {
            sum_vectors::<S, T, FUSED, 1>(simd, starts, x.min(len - lanes), terms, [first, second])
        };
        x += lanes;
    }
}

/// # Safety
/// Every term's run has `COUNT` vectors from `x` on.
#[inline(always)]
unsafe fn sum_vectors<S: Simd, T: Sample, const FUSED: bool, const COUNT: usize>(
    simd: S,
    starts: [*const T; 2],
    x: usize,
    terms: &[Term<T>],
    results: [&mut [T]; 2],
) {
    let lanes = T::Vector::<S>::LEN;
    let mut sums = [[T::Vector::<S>::splat(simd, T::default()); COUNT]; 2];
    for term in terms {
        let start = starts[term.source & 1].wrapping_offset(term.offset).wrapping_add(x);
        // SAFETY: the caller's.
        let run = unsafe { std::slice::from_raw_parts(start, COUNT * lanes) };
        let weights = [
            T::Vector::<S>::splat(simd, term.weights[0]),
            T::Vector::<S>::splat(simd, term.weights[1]),
        ];
        for (n, samples) in run.chunks_exact(lanes).enumerate() {
            let samples = T::Vector::<S>::from_slice(simd, samples);
            for (sums, weight) in sums.iter_mut().zip(weights) {
                sums[n] = if FUSED {
                    samples.mul_add(weight, sums[n])
                } else {
                    samples * weight + sums[n]
                };
            }
        }
    }
    for (result, sums) in results.into_iter().zip(sums) {
        let Some(result) = result.get_mut(x..x + COUNT * lanes) else { continue };
        for (to, sum) in result.chunks_exact_mut(lanes).zip(sums) {
            sum.store_slice(to);
        }
    }
}
