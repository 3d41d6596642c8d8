//! Small matrices with a column for each of a group's `K` patches, so that the patches lie along the vectors.

use fearless_simd::prelude::*;
use fearless_simd::{Simd, f32x8};

/// So many sums hide the latency of a multiplication, and fit the registers of every instruction set.
const SUMS: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Matrix<const ROWS: usize, const K: usize>(pub [[f32; K]; ROWS]);

/// The vector of `row` with this number.
#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, row: &[f32], number: usize) -> S::f32s {
    S::f32s::from_slice(simd, &row[number * S::f32s::LEN..][..S::f32s::LEN])
}

#[inline(always)]
pub(super) fn store<S: Simd>(vector: S::f32s, row: &mut [f32], number: usize) {
    vector.store_slice(&mut row[number * S::f32s::LEN..][..S::f32s::LEN]);
}

#[inline(always)]
pub(super) fn transposed<S: Simd>(mut rows: [f32x8<S>; 8]) -> [f32x8<S>; 8] {
    for _ in 0..3 {
        let before = rows;
        for n in 0..4 {
            (rows[2 * n], rows[2 * n + 1]) = before[n].interleave(before[n + 4]);
        }
    }
    rows
}

impl<const ROWS: usize, const K: usize> Matrix<ROWS, K> {
    pub const ZERO: Self = Self([[0.0; K]; ROWS]);

    /// Becomes the product of the matrix whose entries `left` gives and `right`.
    #[inline(always)]
    pub fn set_product<S: Simd, const INNER: usize>(
        &mut self,
        simd: S,
        left: impl Fn(usize, usize) -> f32,
        right: &Matrix<INNER, K>,
    ) {
        let vectors = K / S::f32s::LEN;
        let wide = vectors.min(2);
        let tall = SUMS / wide;
        for top in (0..ROWS / tall).map(|n| n * tall) {
            for first in (0..vectors / wide).map(|n| n * wide) {
                let mut sums = [S::f32s::splat(simd, 0.0); SUMS];
                for (inner, row) in right.0.iter().enumerate() {
                    for (n, sum) in sums.iter_mut().enumerate() {
                        *sum = load(simd, row, first + n % wide)
                            .mul_add(left(top + n / wide, inner), *sum);
                    }
                }
                for (n, sum) in sums.into_iter().enumerate() {
                    store::<S>(sum, &mut self.0[top + n / wide], first + n % wide);
                }
            }
        }
    }

    /// The DCT of the patch in each column, or its inverse. Even and odd frequencies each take half of the samples.
    #[inline(always)]
    pub fn transform<S: Simd, const P: usize>(
        &mut self,
        simd: S,
        basis: &[[f32; P]; P],
        inverse: bool,
    ) {
        let zero = S::f32s::splat(simd, 0.0);
        let lines = ROWS / P;
        for along in [1, P, P * P] {
            for turn in 0..if along < ROWS { lines * K / S::f32s::LEN } else { 0 } {
                let first = match along {
                    1 => turn % lines * P,
                    _ if along == lines => turn % lines,
                    _ => turn % lines / P * lines + turn % P,
                };
                let (rows, vector) = (&mut self.0[first..][..(P - 1) * along + 1], turn / lines);
                let (mut line, mut results) = ([zero; P], [zero; P]);
                for (n, sample) in line.iter_mut().enumerate() {
                    *sample = load(simd, &rows[n * along], vector);
                }
                for n in 0..P / 2 {
                    if inverse {
                        let mut halves = [zero; 2];
                        for (frequency, sample) in line.iter().enumerate() {
                            halves[frequency % 2] =
                                sample.mul_add(basis[frequency][n], halves[frequency % 2]);
                        }
                        results[n] = halves[0] + halves[1];
                        results[P - 1 - n] = halves[0] - halves[1];
                    } else {
                        let halves = [line[n] + line[P - 1 - n], line[n] - line[P - 1 - n]];
                        for (frequency, result) in results.iter_mut().enumerate() {
                            *result = halves[frequency % 2].mul_add(basis[frequency][n], *result);
                        }
                    }
                }
                for (n, result) in results.into_iter().enumerate() {
                    store::<S>(result, &mut rows[n * along], vector);
                }
            }
        }
    }

    /// Takes each row's mean from it, and multiplies it by its scale. Returns the means.
    #[inline(always)]
    pub fn centre<S: Simd>(&mut self, simd: S, scales: &[f32; ROWS]) -> [f32; ROWS] {
        let mut means = [0.0; ROWS];
        for ((row, mean), &scale) in self.0.iter_mut().zip(&mut means).zip(scales) {
            let mut sum = load(simd, row, 0);
            for vector in 1..K / S::f32s::LEN {
                sum += load(simd, row, vector);
            }
            *mean = sum.reduce_sum() / K as f32;
            for vector in 0..K / S::f32s::LEN {
                store::<S>((load(simd, row, vector) - *mean) * scale, row, vector);
            }
        }
        means
    }

    /// The mean square of each row.
    #[inline(always)]
    pub fn energies<S: Simd>(&self, simd: S) -> [f32; ROWS] {
        let mut energies = [0.0; ROWS];
        for (row, energy) in self.0.iter().zip(&mut energies) {
            let mut sum = S::f32s::splat(simd, 0.0);
            for vector in 0..K / S::f32s::LEN {
                let entries = load(simd, row, vector);
                sum = entries.mul_add(entries, sum);
            }
            *energy = sum.reduce_sum() / K as f32;
        }
        energies
    }
}

impl<const K: usize> Matrix<K, K> {
    /// A symmetric `G` becomes `−(I + G)⁻¹`, by Goodnight's sweep operator. `G` is bounded, so no pivot is sought.
    #[inline(always)]
    pub fn sweep<S: Simd>(&mut self, simd: S) {
        for pivot in 0..K {
            let column = self.0[pivot];
            let reciprocal = 1.0 / (1.0 + column[pivot]);
            for vector in 0..K / S::f32s::LEN {
                let col = S::f32s::from_fn(simd, |lane| (vector * S::f32s::LEN + lane) as f32);
                let is_pivot = col.simd_eq(pivot as f32);
                let zero = S::f32s::splat(simd, 0.0);
                let row = is_pivot.select(zero - 1.0, load(simd, &column, vector)) * reciprocal;
                let opposite = -row;
                for (entries, &factor) in self.0.iter_mut().zip(&column) {
                    let kept = is_pivot.select(zero, load(simd, entries, vector));
                    store::<S>(opposite.mul_add(factor, kept), entries, vector);
                }
                store::<S>(row, &mut self.0[pivot], vector);
            }
        }
    }
}
