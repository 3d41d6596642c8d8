//! A weighted sum of any number of rows, wherever they lie.
#![allow(unsafe_code)]

use fearless_simd::Simd;
use fearless_simd::prelude::*;

use crate::simd::loops::Sample;
use crate::simd::prefetch::Prefetcher;

/// `sums[x] = Σ weight · row[start + x]`, or the same with the samples squared. All are rounded alike.
#[inline(always)]
pub(crate) fn sum_rows<S: Simd, T: Sample, const SQUARED: bool>(
    simd: S,
    sums: &mut [T],
    terms: &[(T, &[T])],
    start: usize,
    prefetcher: &mut Prefetcher,
) {
    let (lanes, len) = (T::Vector::<S>::LEN, sums.len());
    assert!(terms.iter().all(|(_, row)| start + len <= row.len()));
    if len < lanes {
        for (x, sum) in (start..).zip(sums) {
            *sum = terms.iter().fold(T::default(), |sum, (weight, row)| {
                sum + *weight * if SQUARED { row[x] * row[x] } else { row[x] }
            });
        }
        return;
    }
    let (mut x, mut fetching) = (0, prefetcher.begin());
    // Eight independent sums hide the latency of a long chain of multiply-adds.
    while x + 8 * lanes <= len {
        // SAFETY: the assertion covers `len` samples of every row.
        unsafe { sum_vectors::<S, T, SQUARED, 8>(simd, &mut sums[x..], terms, start + x) };
        prefetcher.step(&mut fetching, 8 * lanes * size_of::<T>());
        x += 8 * lanes;
    }
    prefetcher.end(fetching);
    // The last vector overlaps the one before.
    for x in (x..len).step_by(lanes).map(|x| x.min(len - lanes)) {
        // SAFETY: as above.
        unsafe { sum_vectors::<S, T, SQUARED, 1>(simd, &mut sums[x..], terms, start + x) };
    }
}

/// # Safety
/// Every row has `COUNT` vectors from `start` on.
#[inline(always)]
unsafe fn sum_vectors<S: Simd, T: Sample, const SQUARED: bool, const COUNT: usize>(
    simd: S,
    to: &mut [T],
    terms: &[(T, &[T])],
    start: usize,
) {
    let lanes = T::Vector::<S>::LEN;
    let mut sums = [T::Vector::<S>::splat(simd, T::default()); COUNT];
    for (weight, row) in terms {
        let weight = T::Vector::<S>::splat(simd, *weight);
        // SAFETY: the caller's.
        let row = unsafe { row.get_unchecked(start..start + COUNT * lanes) };
        for (n, sum) in sums.iter_mut().enumerate() {
            let samples = T::Vector::<S>::from_slice(simd, &row[n * lanes..][..lanes]);
            *sum = if SQUARED { samples * samples } else { samples }.mul_add(weight, *sum);
        }
    }
    let to = &mut to[..COUNT * lanes];
    for (n, sum) in sums.iter().enumerate() {
        sum.store_slice(&mut to[n * lanes..][..lanes]);
    }
}
