//! A long antisymmetric filter along a straight line of one ring, where each load serves several taps.
//!
//! A plain sum would fetch every line from L2 once for each tap, or straddle a cache line each time.
//! Opposite samples are subtracted first, which halves the products.
#![allow(unsafe_code)]

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use subband_signal::Point;

use crate::pipeline::chain::{Action, Stage, Term};
use crate::simd::loops::{ALIGN, Sample, load_unchecked, store_unchecked};
use crate::simd::prefetch::Prefetcher;

/// The lines that share their loads.
pub(crate) const LINES: usize = 4;
/// The lengths of the ladder filters.
const TAPS: [usize; 3] = [6, 8, 12];
/// The most lines that a filter reads for one group.
pub(crate) const MOST_SOURCES: usize = TAPS[2] + 2 * (LINES - 1);

/// How a stage's terms lie.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Slide {
    /// Whether the first term is the target itself. The taps are the others.
    pub adds: bool,
    /// 2 if the taps lie in two rings in turn, and otherwise 1.
    pub period: usize,
    /// From each tap to the next in its ring. It goes down, or else one sample to the right.
    pub step: Point,
}

impl Slide {
    pub fn of(stage: &Stage) -> Option<Self> {
        let (Action::Sum(ring), first) = (&stage.action, stage.terms.first()?) else { return None };
        let adds = first.1.ring == *ring && (first.0, first.1.at) == (1.0, [0, 0]);
        let taps = stage.terms.get(adds.into()..).filter(|taps| TAPS.contains(&taps.len()))?;
        let period = 1 + usize::from(taps[0].1.ring != taps[1].1.ring);
        let apart = |near: &Term, far: &Term| {
            (near.1.ring == far.1.ring).then(|| [0, 1].map(|axis| far.1.at[axis] - near.1.at[axis]))
        };
        let step = apart(&taps[0], &taps[period])?;
        let straight =
            taps.iter().zip(&taps[period..]).all(|(near, far)| apart(near, far) == Some(step))
                && taps.iter().all(|tap| tap.1.ring != *ring);
        let odd = taps.iter().zip(taps.iter().rev()).all(|(one, other)| one.0 == -other.0);
        let down = (1..=2).contains(&step[0]) && step[1].unsigned_abs() as usize * LINES <= ALIGN;
        (straight && odd && (down || (period, step) == (1, [0, 1]))).then_some(Self {
            adds,
            period,
            step,
        })
    }
}

/// `data[to[k] + x] = Σ weights[t] · data[from[PERIOD·k + t] + x]` for `x < len`, a multiple of [`ALIGN`]. With `ADDS`
/// the sum starts from the old value. It makes `COUNT` lines, and rounds alike for any number.
#[inline(always)]
pub(crate) fn down<
    S: Simd,
    T: Sample,
    const N: usize,
    const ADDS: bool,
    const COUNT: usize,
    const PERIOD: usize,
>(
    simd: S,
    data: &mut [T],
    (to, from): ([usize; COUNT], [usize; MOST_SOURCES]),
    weights: &[T],
    len: usize,
    prefetcher: &mut Prefetcher,
) {
    let lanes = T::Vector::<S>::LEN;
    assert!(len.is_multiple_of(lanes) && to.iter().chain(&from).all(|at| at + len <= data.len()));
    let weights = &weights[..N];
    let mut fetching = prefetcher.begin();
    for x in (0..len).step_by(lanes) {
        let load = |at: usize| {
            // SAFETY: the assertion keeps `len` samples of every line within `data`.
            unsafe { load_unchecked(simd, data, at) }
        };
        let mut sums = [T::Vector::<S>::splat(simd, T::default()); COUNT];
        for k in 0..COUNT * usize::from(ADDS) {
            sums[k] = load(to[k] + x);
        }
        // The compiler would not unroll a loop. It loads each line once.
        macro_rules! taps {
            ($($t:literal)+) => {$(
                if 2 * $t < N {
                    for (k, sum) in sums.iter_mut().enumerate() {
                        let pair = load(from[PERIOD * k + $t] + x) - load(from[PERIOD * k + N - 1 - $t] + x);
                        *sum = pair.mul_add(T::Vector::<S>::splat(simd, weights[$t]), *sum);
                    }
                }
            )+};
        }
        taps!(0 1 2 3 4 5);
        for (at, sum) in to.into_iter().zip(sums) {
            // SAFETY: in bounds as above.
            unsafe { store_unchecked::<S, T>(sum, data, at + x) };
        }
        prefetcher.step(&mut fetching, COUNT * lanes * size_of::<T>());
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
    let mut fetching = prefetcher.begin();
    for x in (0..len).step_by(VECTORS * lanes) {
        let load = |at: usize| {
            // SAFETY: the assertion covers the taps and the next vector.
            unsafe { load_unchecked(simd, data, at) }
        };
        let start = |k: usize| {
            if ADDS { load(to + x + k * lanes) } else { T::Vector::<S>::splat(simd, T::default()) }
        };
        let mut sums: [_; VECTORS] = std::array::from_fn(start);
        // Only the widest vectors shift across their whole length in one instruction. Others shift within 16 bytes.
        macro_rules! samples {
            ($at:expr, $t:literal) => {{
                let block = if lanes == ALIGN { ALIGN } else { 16 / size_of::<T>() };
                let (low, high) =
                    (load($at + $t / block * block), load($at + $t / block * block + block));
                match block {
                    ALIGN => low.slide::<$t>(high),
                    4 => low.slide_within_blocks::<{ $t % 4 }>(high),
                    _ => low.slide_within_blocks::<{ $t % 2 }>(high),
                }
            }};
        }
        for (k, sum) in sums.iter_mut().enumerate() {
            macro_rules! window {
                ($($t:literal)+) => { [$(samples!(from + x + k * lanes, $t)),+] };
            }
            let window = window!(0 1 2 3 4 5 6 7 8 9 10 11);
            for t in 0..N / 2 {
                *sum = (window[t] - window[N - 1 - t]).mul_add(weights[t], *sum);
            }
        }
        for (k, sum) in sums.into_iter().enumerate() {
            // SAFETY: in bounds as above.
            unsafe { store_unchecked::<S, T>(sum, data, to + x + k * lanes) };
        }
        prefetcher.step(&mut fetching, VECTORS * lanes * size_of::<T>());
    }
    prefetcher.end(fetching);
}
