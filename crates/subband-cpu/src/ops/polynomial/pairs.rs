//! A stencil with any axes, as a list of its taps.

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use subband_backend::op::Branch;
use subband_schedule::{Fold, Power};

use super::{Ring, VECTORS};
use crate::simd::loops::{Sample, load, splat};

/// The taps of one branch. Opposite ones are equal, so each stands for two.
pub(super) struct Pairs<T> {
    taps: Vec<([i64; 2], T)>,
    /// The furthest rows and columns.
    pub reach: [usize; 2],
}

impl<T: Sample> Pairs<T> {
    pub fn new(power: &Power, branch: &Branch) -> Self {
        let (last, sides) =
            (power.quadrant.len() as i64 - 1, [branch.parent.rows, branch.parent.cols]);
        let half =
            (0..=last).flat_map(|a| (if a == 0 { 0 } else { -last }..=last).map(move |b| (a, b)));
        let tap = |(a, b): (i64, i64)| {
            let weight = power.quadrant[a as usize][b.unsigned_abs() as usize]
                * if (a, b) == (0, 0) { 0.5 } else { 1.0 };
            let offset = [0, 1].map(|axis| {
                Fold::new(power.extension, sides[axis])
                    .shorten(a * branch.p[axis] + b * branch.q[axis], sides[axis])
            });
            let downwards = if offset[0] < 0 { offset.map(|by| -by) } else { offset };
            (weight != 0.0)
                .then(|| (downwards, T::from_f64(if branch.negated { -weight } else { weight })))
        };
        let mut taps = Vec::from_iter(half.filter_map(tap));
        taps.sort_by_key(|tap| tap.0);
        let reach = [0, 1].map(|axis| {
            taps.iter().map(|tap| tap.0[axis].unsigned_abs() as usize).max().unwrap_or(0)
        });
        Self { taps, reach }
    }

    /// Filters the ring's middle row into `sums`.
    #[inline(always)]
    pub fn filter<S: Simd>(&self, simd: S, ring: &Ring<'_, T>, sums: &mut [T]) {
        let lanes = T::Vector::<S>::LEN;
        // A quadrant of 16x16 has no more pairs.
        let mut starts = [[0; 2]; 512];
        for (starts, &([down, right], _)) in starts.iter_mut().zip(&self.taps) {
            *starts = [ring.start([down, right]), ring.start([-down, -right])];
        }
        for (n, sums) in sums.chunks_exact_mut(VECTORS * lanes).enumerate() {
            let mut totals = [splat::<S, T>(simd, 0.0); VECTORS];
            for (starts, &(_, tap)) in starts.iter().zip(&self.taps) {
                let one = &ring.samples[starts[0] + n * VECTORS * lanes..][..VECTORS * lanes];
                let other = &ring.samples[starts[1] + n * VECTORS * lanes..][..VECTORS * lanes];
                let tap = T::Vector::<S>::splat(simd, tap);
                for (k, total) in totals.iter_mut().enumerate() {
                    let pair = load(simd, one, k * lanes) + load(simd, other, k * lanes);
                    *total = pair.mul_add(tap, *total);
                }
            }
            for (total, to) in totals.into_iter().zip(sums.chunks_exact_mut(lanes)) {
                total.store_slice(to);
            }
        }
    }
}
