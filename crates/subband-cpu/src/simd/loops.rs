//! The loops that pipelines go through, written once for every instruction set.
//! They are inlined into a caller that `dispatch!` has compiled for one of them.
#![allow(unsafe_code)]

use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd, SimdFloatElement};
use subband_backend::Real;

use crate::simd::prefetch::Prefetcher;

/// A multiple of every vector's length. Rows of the workspace start and end on it.
pub(crate) const ALIGN: usize = 16;
/// The most terms of one [`weighted_sum`].
pub(crate) const MAX_TERMS: usize = 13;

pub(crate) trait Sample: Real + SimdFloatElement {
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;

    /// The bits from `shift` up in which this sample's key differs from `key`, or `most` if that is less.
    ///
    /// It works in the sample's own width, so that a vector holds as many keys as samples.
    fn key_difference(self, key: u64, shift: usize, most: u32) -> u32;

    /// The magnitude that has `key`: its bits without the sign, from the top of 64 down. Keys sort as magnitudes do.
    fn from_key(key: u64) -> Self;

    /// A whole number within ±2²² for `f32`, or 32 bits for `f64`. Unlike a cast, it vectorises.
    fn whole(self) -> i32;

    /// The exponential, in a form that vectorises for `f32`.
    fn exponential(self) -> Self;

    /// The natural logarithm, likewise.
    fn logarithm(self) -> Self;
}

impl Sample for f32 {
    type Vector<S: Simd> = S::f32s;

    #[inline(always)]
    fn key_difference(self, key: u64, shift: usize, most: u32) -> u32 {
        (((self.to_bits() << 1) ^ (key >> 32) as u32) >> (shift - 32)).min(most)
    }

    fn from_key(key: u64) -> Self {
        Self::from_bits((key >> 33) as u32)
    }

    #[inline(always)]
    fn whole(self) -> i32 {
        const SHIFT: f32 = (3 << 22) as f32;
        (self + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i32
    }

    #[inline(always)]
    fn exponential(self) -> Self {
        // ln 2 in two parts, of which the first has exact multiples.
        const LN_2: [f32; 2] = [355.0 / 512.0, (std::f64::consts::LN_2 - 355.0 / 512.0) as f32];
        let x = self.clamp(-80.0, 89.0);
        let twos = (x * std::f32::consts::LOG2_E).whole();
        let rest = x - twos as f32 * LN_2[0] - twos as f32 * LN_2[1];
        let series = [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0]
            .iter()
            .fold(1.0 / 5040.0, |sum, n| sum * rest + 1.0 / n);
        2.0 * series * Self::from_bits((twos.wrapping_add(126) as u32) << 23)
    }

    #[inline(always)]
    fn logarithm(self) -> Self {
        let twos =
            self.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
        let rest = Self::from_bits(self.to_bits().wrapping_sub((twos as u32) << 23));
        let ratio = (rest - 1.0) / (rest + 1.0);
        let series =
            [7.0, 5.0, 3.0, 1.0].iter().fold(1.0 / 9.0, |sum, n| sum * ratio * ratio + 1.0 / n);
        2.0 * ratio * series + twos as f32 * std::f32::consts::LN_2
    }
}

impl Sample for f64 {
    type Vector<S: Simd> = S::f64s;

    #[inline(always)]
    fn key_difference(self, key: u64, shift: usize, most: u32) -> u32 {
        (((self.to_bits() << 1) ^ key) >> shift).min(most.into()) as u32
    }

    fn from_key(key: u64) -> Self {
        Self::from_bits(key >> 1)
    }

    #[inline(always)]
    fn whole(self) -> i32 {
        (self + (3u64 << 51) as f64).to_bits() as i32
    }

    #[inline(always)]
    fn exponential(self) -> Self {
        self.exp()
    }

    #[inline(always)]
    fn logarithm(self) -> Self {
        self.ln()
    }
}

/// The levels of this machine, the widest first.
pub(crate) fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let known = [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("sse2", best.as_sse2().map(Level::Sse2)),
    ];
    #[cfg(target_arch = "aarch64")]
    let known = [("neon", best.as_neon().map(Level::Neon))];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
    let known: [(&str, Option<Level>); 0] = [];
    let levels: Vec<_> =
        known.into_iter().filter_map(|(name, level)| Some((name, level?))).collect();
    if levels.is_empty() { vec![("portable", best)] } else { levels }
}

/// `data[to + x] = Σ weights[k] · data[from[k] + x]` for `x < len`, a multiple of [`ALIGN`].
/// One of `from` may equal `to`.
#[inline(always)]
pub(crate) fn weighted_sum<S: Simd, T: Sample, const N: usize>(
    simd: S,
    data: &mut [T],
    to: usize,
    from: [usize; N],
    weights: &[T; N],
    len: usize,
    prefetcher: &mut Prefetcher,
) {
    let lanes = T::Vector::<S>::LEN;
    assert!(
        len.is_multiple_of(lanes)
            && from.iter().fold(to, |most, &at| most.max(at)) + len <= data.len()
    );
    let (mut x, mut fetching) = (0, prefetcher.begin());
    // Four independent sums hide the latency of a long chain of multiply-adds.
    while x + 4 * lanes <= len {
        // SAFETY: the assertion keeps `len` samples of every row within `data`.
        unsafe { sum_vectors::<S, T, N, 4>(simd, &mut data[x..], to, &from, weights) };
        prefetcher.step(&mut fetching, 4 * lanes * size_of::<T>());
        x += 4 * lanes;
    }
    prefetcher.end(fetching);
    while x < len {
        // SAFETY: as above.
        unsafe { sum_vectors::<S, T, N, 1>(simd, &mut data[x..], to, &from, weights) };
        x += lanes;
    }
}

/// # Safety
/// `COUNT` vectors at `to` and at each of `from` lie within `data`.
#[inline(always)]
unsafe fn sum_vectors<S: Simd, T: Sample, const N: usize, const COUNT: usize>(
    simd: S,
    data: &mut [T],
    to: usize,
    from: &[usize; N],
    weights: &[T; N],
) {
    let lanes = T::Vector::<S>::LEN;
    let mut sums = [T::Vector::<S>::splat(simd, T::default()); COUNT];
    for k in 0..N {
        let weight = T::Vector::<S>::splat(simd, weights[k]);
        for (n, sum) in sums.iter_mut().enumerate() {
            // SAFETY: in bounds by the contract.
            let samples = unsafe { load_unchecked(simd, data, from[k] + n * lanes) };
            *sum = if k == 0 { samples * weight } else { samples.mul_add(weight, *sum) };
        }
    }
    for (n, sum) in sums.iter().enumerate() {
        // SAFETY: in bounds by the contract.
        unsafe { store_unchecked::<S, T>(*sum, data, to + n * lanes) };
    }
}

/// Deals `pairs` out to `even` and `odd`, which have room for them.
#[inline(always)]
pub(crate) fn deinterleave<S: Simd, T: Sample>(
    simd: S,
    pairs: &[T],
    even: &mut [T],
    odd: &mut [T],
) {
    let lanes = T::Vector::<S>::LEN;
    let whole = pairs.len() / (2 * lanes) * lanes;
    let vectors = even.chunks_exact_mut(lanes).zip(odd.chunks_exact_mut(lanes));
    for (pair, (even, odd)) in pairs.chunks_exact(2 * lanes).zip(vectors) {
        let (low, high) = pair.split_at(lanes);
        let (a, b) = T::Vector::<S>::from_slice(simd, low)
            .deinterleave(T::Vector::<S>::from_slice(simd, high));
        a.store_slice(even);
        b.store_slice(odd);
    }
    for (at, sample) in pairs.iter().enumerate().skip(2 * whole) {
        if at % 2 == 0 { even[at / 2] = *sample } else { odd[at / 2] = *sample }
    }
}

/// The inverse of [`deinterleave`], with a gain for each side.
#[inline(always)]
pub(crate) fn interleave<S: Simd, T: Sample>(simd: S, pairs: &mut [T], rows: [(&[T], T); 2]) {
    let lanes = T::Vector::<S>::LEN;
    let whole = pairs.len() / (2 * lanes) * lanes;
    let vectors = rows[0].0.chunks_exact(lanes).zip(rows[1].0.chunks_exact(lanes));
    for (pair, (even, odd)) in pairs.chunks_exact_mut(2 * lanes).zip(vectors) {
        let even = T::Vector::<S>::from_slice(simd, even) * rows[0].1;
        let (low, high) = even.interleave(T::Vector::<S>::from_slice(simd, odd) * rows[1].1);
        low.store_slice(&mut pair[..lanes]);
        high.store_slice(&mut pair[lanes..]);
    }
    for (at, sample) in pairs.iter_mut().enumerate().skip(2 * whole) {
        *sample = rows[at % 2].0[at / 2] * rows[at % 2].1;
    }
}

/// The vector that starts at `samples[at]`.
#[inline(always)]
pub(crate) fn load<S: Simd, T: Sample>(simd: S, samples: &[T], at: usize) -> T::Vector<S> {
    T::Vector::<S>::from_slice(simd, &samples[at..at + T::Vector::<S>::LEN])
}

#[inline(always)]
pub(crate) fn splat<S: Simd, T: Sample>(simd: S, value: f64) -> T::Vector<S> {
    T::Vector::<S>::splat(simd, T::from_f64(value))
}

/// [`load`] with no check. Through a slice, the compiler would still test each address for null.
///
/// # Safety
/// The vector lies within `samples`.
#[inline(always)]
pub(crate) unsafe fn load_unchecked<S: Simd, T: Sample>(
    simd: S,
    samples: &[T],
    at: usize,
) -> T::Vector<S> {
    debug_assert!(at + T::Vector::<S>::LEN <= samples.len());
    // SAFETY: in bounds by the contract, and a vector's array is just its samples.
    T::Vector::<S>::load_array(simd, unsafe { std::ptr::read(samples.as_ptr().add(at).cast()) })
}

/// The reverse of [`load_unchecked`].
///
/// # Safety
/// The vector lies within `samples`.
#[inline(always)]
pub(crate) unsafe fn store_unchecked<S: Simd, T: Sample>(
    vector: T::Vector<S>,
    samples: &mut [T],
    at: usize,
) {
    debug_assert!(at + T::Vector::<S>::LEN <= samples.len());
    // SAFETY: as in `load_unchecked`.
    unsafe { std::ptr::write(samples.as_mut_ptr().add(at).cast(), vector.to_array()) };
}
