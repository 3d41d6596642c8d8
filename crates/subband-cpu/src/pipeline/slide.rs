//! A long filter along a straight line of one ring, where each load serves several taps.
//!
//! A plain sum would fetch every line from L2 once for each tap, or straddle a cache line each time.
#![allow(unsafe_code)]

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use subband_signal::Point;

use crate::pipeline::chain::{Action, Stage};
use crate::simd::loops::{ALIGN, Sample};
use crate::simd::prefetch::Prefetcher;

/// The lines that share their loads.
pub(crate) const LINES: usize = 4;
/// The lengths of the ladder filters.
const TAPS: [usize; 3] = [6, 8, 12];
/// The most lines that a filter reads for one group.
pub(crate) const MOST_SOURCES: usize = TAPS[2] + LINES - 1;

/// How a stage's terms lie.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Slide {
    /// Whether the first term is the target itself. The taps are the others.
    pub adds: bool,
    /// From each tap to the next. It goes down, or else one sample to the right.
    pub step: Point,
}

impl Slide {
    pub fn of(stage: &Stage) -> Option<Self> {
        let (Action::Sum(ring), first) = (&stage.action, stage.terms.first()?) else { return None };
        let adds = first.1.ring == *ring && (first.0, first.1.at) == (1.0, [0, 0]);
        let taps = stage.terms.get(adds.into()..).filter(|taps| TAPS.contains(&taps.len()))?;
        let mut steps =
            taps.windows(2).map(|pair| [0, 1].map(|axis| pair[1].1.at[axis] - pair[0].1.at[axis]));
        let step = steps.next()?;
        let straight = steps.all(|other| other == step)
            && taps.iter().all(|tap| tap.1.ring == taps[0].1.ring && tap.1.ring != *ring);
        let down = (1..=2).contains(&step[0]) && step[1].unsigned_abs() as usize * LINES <= ALIGN;
        (straight && (down || step == [0, 1])).then_some(Self { adds, step })
    }
}

/// `data[to[k] + x] = Σ weights[t] · data[from[k + t] + x]` for `x < len`, a multiple of [`ALIGN`]. With `ADDS`
/// the sum starts from the old value. It rounds as [`weighted_sum`](crate::simd::loops::weighted_sum) does.
#[inline(always)]
pub(crate) fn down<S: Simd, T: Sample, const N: usize, const ADDS: bool>(
    simd: S,
    data: &mut [T],
    (to, from): ([usize; LINES], [usize; MOST_SOURCES]),
    weights: &[T],
    len: usize,
    prefetcher: &mut Prefetcher,
) {
    let lanes = T::Vector::<S>::LEN;
    assert!(len.is_multiple_of(lanes) && to.iter().chain(&from).all(|at| at + len <= data.len()));
    let weights: [_; N] = std::array::from_fn(|t| T::Vector::<S>::splat(simd, weights[t]));
    let (data, mut fetching) = (data.as_mut_ptr(), prefetcher.begin());
    let load = |at: usize| {
        // SAFETY: the assertion keeps `len` samples of every line within `data`, and the slice is gone
        // before anything is stored.
        T::Vector::<S>::from_slice(simd, unsafe { std::slice::from_raw_parts(data.add(at), lanes) })
    };
    for x in (0..len).step_by(lanes) {
        let mut sums = [T::Vector::<S>::splat(simd, T::default()); LINES];
        for k in 0..LINES * usize::from(ADDS) {
            sums[k] = load(to[k] + x);
        }
        let mut window: [_; LINES] = std::array::from_fn(|k| load(from[k.saturating_sub(1)] + x));
        // The compiler would not unroll a loop.
        macro_rules! taps {
            ($($t:literal)+) => {$(
                if let Some(&weight) = weights.get($t) {
                    window = [window[1], window[2], window[3], load(from[$t + LINES - 1] + x)];
                    sums = std::array::from_fn(|k| window[k].mul_add(weight, sums[k]));
                }
            )+};
        }
        taps!(0 1 2 3 4 5 6 7 8 9 10 11);
        for (at, sum) in to.into_iter().zip(sums) {
            // SAFETY: in bounds as above, and no other reference to `data` is alive.
            sum.store_slice(unsafe { std::slice::from_raw_parts_mut(data.add(at + x), lanes) });
        }
        prefetcher.step(&mut fetching, LINES * lanes * size_of::<T>());
    }
    prefetcher.end(fetching);
}

/// `data[to + x] = Σ weights[t] · data[from + x + t]`, and otherwise as [`down`].
#[inline(always)]
pub(crate) fn along<S: Simd, T: Sample, const N: usize, const ADDS: bool>(
    simd: S,
    data: &mut [T],
    (to, from): (usize, usize),
    weights: &[T],
    len: usize,
    prefetcher: &mut Prefetcher,
) {
    const VECTORS: usize = 2;
    let lanes = T::Vector::<S>::LEN;
    assert!(len.is_multiple_of(VECTORS * lanes) && to.max(from + ALIGN) + len <= data.len());
    let weights: [_; N] = std::array::from_fn(|t| T::Vector::<S>::splat(simd, weights[t]));
    let (data, mut fetching) = (data.as_mut_ptr(), prefetcher.begin());
    let load = |at: usize| {
        // SAFETY: the assertion covers the taps and the next vector, and the slice is gone before anything is stored.
        T::Vector::<S>::from_slice(simd, unsafe { std::slice::from_raw_parts(data.add(at), lanes) })
    };
    for x in (0..len).step_by(VECTORS * lanes) {
        let start = |k: usize| {
            if ADDS { load(to + x + k * lanes) } else { T::Vector::<S>::splat(simd, T::default()) }
        };
        let mut sums: [_; VECTORS] = std::array::from_fn(start);
        let whole: [_; VECTORS + 1] = std::array::from_fn(|k| load(from + x + k * lanes));
        macro_rules! taps {
            ($($t:literal)+) => {$(
                if let Some(&weight) = weights.get($t) {
                    // Only the widest vectors shift across their whole length in one instruction.
                    let samples = |k: usize| if lanes == ALIGN { whole[k].slide::<$t>(whole[k + 1]) } else { load(from + x + k * lanes + $t) };
                    sums = std::array::from_fn(|k| samples(k).mul_add(weight, sums[k]));
                }
            )+};
        }
        taps!(0 1 2 3 4 5 6 7 8 9 10 11);
        for (k, sum) in sums.into_iter().enumerate() {
            // SAFETY: in bounds as above, and no other reference to `data` is alive.
            sum.store_slice(unsafe {
                std::slice::from_raw_parts_mut(data.add(to + x + k * lanes), lanes)
            });
        }
        prefetcher.step(&mut fetching, VECTORS * lanes * size_of::<T>());
    }
    prefetcher.end(fetching);
}
