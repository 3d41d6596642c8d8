//! Filters a group, and adds its changes to a tile's sums.

use fearless_simd::prelude::*;
use fearless_simd::{Simd, f32x8, i32x8};
use subband_backend::op::{Collaborate, Tuning};
use subband_signal::fourier::dct_basis;

use super::matrix::{Matrix, load, store, transposed};
use super::tile::Room;

/// What the groups of one channel have in common.
pub(super) struct Channel<'a, const N: usize> {
    source: &'a [f32],
    pilot: &'a [f32],
    covariance: &'a [[f32; N]],
    deviations: [f32; N],
    whitening: [f32; N],
    share: f32,
    tuning: Tuning,
}

impl<'a, const N: usize> Channel<'a, N> {
    pub fn new(
        [source, pilot]: [&'a [f32]; 2],
        covariance: &'a [f32],
        share: f64,
        tuning: Tuning,
    ) -> Self {
        let covariance = covariance.as_chunks::<N>().0;
        let deviations = covariance[0].map(f32::sqrt);
        let whitening = deviations.map(f32::recip);
        Self { source, pilot, covariance, deviations, whitening, share: share as f32, tuning }
    }

    /// The variance of each frequency in the group's mean, times the group's size.
    #[inline(always)]
    fn variances<const P: usize, const K: usize>(&self, group: &[u32; K]) -> [f32; N] {
        let mut variances = self.covariance[0];
        if self.share <= 0.0 {
            return variances;
        }
        let [sheet, pitch] = [Room::of(P).sheet as u32, Room::of(P).pitch as u32];
        let slices = group.map(|at| if P == 4 { at / sheet } else { 0 });
        let [rows, cols] = [group.map(|at| at % sheet / pitch), group.map(|at| at % pitch)];
        let (mut sums, far) = ([0.0; N], P as u32 + 4);
        for patch in 1..K {
            let (mut offsets, mut near) = ([0; K], 0u32);
            for other in 0..K {
                let [down, across] =
                    [rows[patch].abs_diff(rows[other]), cols[patch].abs_diff(cols[other])];
                let deep = slices[patch].abs_diff(slices[other]);
                offsets[other] = (deep * (far + 1) + down) * (far + 1) + across;
                near |= u32::from(deep.max(down).max(across) < far) << other;
            }
            near &= (1 << patch) - 1;
            while near != 0 {
                let terms = &self.covariance[offsets[near.trailing_zeros() as usize % K] as usize];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                near &= near - 1;
            }
        }
        for (variance, sum) in variances.iter_mut().zip(sums) {
            *variance +=
                Collaborate::EXACT as f32 * self.share * (2.0 / K as f32 * sum).max(-*variance);
        }
        variances
    }
}

#[inline(always)]
fn gate(energy: f32) -> f32 {
    let bounded = if energy < 1e4 { energy } else { 1e4 };
    let fourth = (bounded * bounded) * (bounded * bounded);
    fourth / (1.0 + fourth)
}

/// The matrices of a group of `K` patches with sides of `P` and `N` samples. The names are those of the op's formulas.
pub(super) struct Filter<const P: usize, const N: usize, const K: usize> {
    first: bool,
    basis: [[f32; P]; P],
    window: [f32; P],
    y: Matrix<N, K>,
    q: Matrix<N, K>,
    u: Matrix<N, K>,
    x: Matrix<N, K>,
    squares: [Matrix<K, K>; 3],
}

impl<const P: usize, const N: usize, const K: usize> Filter<P, N, K> {
    pub fn new(window: &[f32], first: bool) -> Self {
        let basis = dct_basis::<P>().map(|row| row.map(|weight| weight as f32));
        let ([y, q, u, x], window) = ([Matrix::ZERO; 4], std::array::from_fn(|n| window[n]));
        Self { first, basis, window, y, q, u, x, squares: [Matrix::ZERO; 3] }
    }

    #[inline(always)]
    pub fn run<S: Simd>(
        &mut self,
        simd: S,
        channel: &Channel<'_, N>,
        group: &[u32; K],
        sums: &mut [i32],
        corners: &mut [i32],
    ) {
        let (tuning, mut means) = (channel.tuning, [[0.0; N]; 2]);
        let patches = [(&mut self.y, channel.source), (&mut self.q, channel.pilot)];
        for ((matrix, samples), means) in
            patches.into_iter().zip(&mut means).take(2 - usize::from(self.first))
        {
            gather::<S, P, N, K>(simd, samples, group, matrix);
            matrix.transform(simd, &self.basis, false);
            *means = matrix.centre(simd, &channel.whitening);
        }
        let (pilot, pilot_means) =
            if self.first { (&self.y, &means[0]) } else { (&self.q, &means[1]) };
        let (energies, variances) = (pilot.energies(simd), channel.variances::<P, K>(group));
        let (mut shifts, mut damping) = ([0.0; N], [0.0; N]);
        for f in 0..N {
            let signal = tuning.mean as f32 * K as f32 * pilot_means[f] * pilot_means[f];
            shifts[f] = (gate(signal / variances[f]) - 1.0) * means[0][f];
            damping[f] = 1.0 / (1.0 + tuning.cap as f32 * energies[f]);
        }
        shifts[0] = 0.0;
        let gain = tuning.gain as f32 / if self.first { N } else { K } as f32;
        for ((to, from), damping) in self.u.0.iter_mut().zip(&pilot.0).zip(damping) {
            for vector in 0..K / S::f32s::LEN {
                store::<S>(load(simd, from, vector) * (gain * damping), to, vector);
            }
        }
        self.squares[0].set_product(simd, |a, f| pilot.0[f][a], &self.u);
        self.squares[0].sweep(simd);

        // The change is a combination of `y` and `x` for each frequency. Only groups of 16 have a first pass.
        let (mut weights, factors) = if K == 16 && self.first {
            self.blend_noisy(simd, &energies, tuning)
        } else {
            ([self.blend_pilot(simd); K], [damping.map(|damping| -damping); 2])
        };
        for f in 0..N {
            let [of_y, of_x] =
                [factors[0][f] * channel.deviations[f], factors[1][f] * channel.deviations[f]];
            for vector in 0..K / S::f32s::LEN {
                let change = load(simd, &self.y.0[f], vector).mul_add(of_y, shifts[f]);
                store::<S>(
                    load(simd, &self.x.0[f], vector).mul_add(of_x, change),
                    &mut self.x.0[f],
                    vector,
                );
            }
        }
        self.x.transform(simd, &self.basis, true);
        for vector in 0..K / S::f32s::LEN {
            let scaled = load(simd, &weights, vector) * Collaborate::UNIT as f32;
            store::<S>(scaled.round_ties_even(), &mut weights, vector);
        }
        self.scatter(simd, group, &weights, sums);
        for (&corner, weight) in group.iter().zip(weights) {
            corners[corner as usize] += weight as i32;
        }
    }

    /// From `−M`, makes `x` the part `Y − BY` that a first pass removes. Returns the weights, and the factors of `y` and `x`.
    #[inline(always)]
    fn blend_noisy<S: Simd>(
        &mut self,
        simd: S,
        energies: &[f32; N],
        tuning: Tuning,
    ) -> ([f32; K], [[f32; N]; 2]) {
        let [mut power, mut next, _] = self.squares.each_mut();
        for _ in 0..3 {
            next.set_product(simd, |a, b| power.0[a][b], power);
            std::mem::swap(&mut power, &mut next);
        }
        // I − B is 2M⁴ − M⁸, which keeps its digits where it is small.
        let (removal, mut weights) = (next, [0.0; K]);
        for vector in 0..K / S::f32s::LEN {
            let col = S::f32s::from_fn(simd, |lane| (vector * S::f32s::LEN + lane) as f32);
            let mut sum = S::f32s::splat(simd, 0.0);
            for (a, (row, eighth)) in removal.0.iter_mut().zip(&power.0).enumerate() {
                let entries = load(simd, row, vector).mul_sub(2.0, load(simd, eighth, vector));
                store::<S>(entries, row, vector);
                let blend = col.simd_eq(a as f32).select(entries - 1.0, entries);
                sum = blend.mul_add(blend, sum);
            }
            let spread = sum.mul_add(K as f32, 1.0);
            store::<S>((spread * spread.sqrt()).recip(), &mut weights, vector);
        }
        self.x.set_product(simd, |f, a| self.y.0[f][a], removal);
        let removed = if tuning.back > 0.0 { self.x.energies(simd) } else { [0.0; N] };
        let mut factors = [[0.0; N]; 2];
        for f in 0..N {
            let live = gate(tuning.live as f32 * energies[f]);
            factors[0][f] = live - 1.0;
            factors[1][f] = live * (gate(tuning.back as f32 * removed[f]) - 1.0);
        }
        (weights, factors)
    }

    /// From `−M`, makes `x` the opposite of `YUᵀMQ`. Returns the weight.
    #[inline(always)]
    fn blend_pilot<S: Simd>(&mut self, simd: S) -> f32 {
        let [inverse, products, blend] = &mut self.squares;
        products.set_product(simd, |a, f| self.u.0[f][a], &self.y);
        blend.set_product(simd, |a, b| inverse.0[a][b], products);
        self.x.set_product(simd, |f, a| self.q.0[f][a], blend);
        1.0 / (1.0 + K as f32 + (0..K).map(|a| inverse.0[a][a]).sum::<f32>())
    }

    #[inline(always)]
    fn scatter<S: Simd>(&self, simd: S, group: &[u32; K], weights: &[f32; K], sums: &mut [i32]) {
        let most = Collaborate::MOST_CHANGE as f32;
        for (eighth, corners) in group.as_chunks::<8>().0.iter().enumerate() {
            let weights = f32x8::from_slice(simd, &weights[8 * eighth..][..8]);
            for row in 0..N / P {
                let deep = if P == 4 { self.window[row / P] } else { 1.0 };
                let (mut terms, weights) =
                    ([f32x8::splat(simd, 0.0); 8], weights * (deep * self.window[row % P]));
                for (col, term) in terms[..P].iter_mut().enumerate() {
                    let change =
                        f32x8::from_slice(simd, &self.x.0[row * P + col][8 * eighth..][..8]);
                    *term = (change.max(-most).min(most) * (weights * self.window[col]))
                        .round_ties_even();
                }
                for (&corner, terms) in corners.iter().zip(transposed(terms)) {
                    let line = &mut sums[corner as usize + Room::line(P, row)..][..8];
                    (i32x8::from_slice(simd, line) + terms.to_int::<i32x8<S>>()).store_slice(line);
                }
            }
        }
    }
}

#[inline(always)]
fn gather<S: Simd, const P: usize, const N: usize, const K: usize>(
    simd: S,
    samples: &[f32],
    group: &[u32; K],
    matrix: &mut Matrix<N, K>,
) {
    for (eighth, corners) in group.as_chunks::<8>().0.iter().enumerate() {
        let patches =
            corners.map(|corner| &samples[corner as usize..][..Room::line(P, N / P - 1) + 8]);
        for row in 0..N / P {
            let mut lines = [f32x8::splat(simd, 0.0); 8];
            for (line, patch) in lines.iter_mut().zip(patches) {
                *line = f32x8::from_slice(simd, &patch[Room::line(P, row)..][..8]);
            }
            for (col, patches) in transposed(lines)[..P].iter().enumerate() {
                patches.store_slice(&mut matrix.0[row * P + col][8 * eighth..][..8]);
            }
        }
    }
}
