//! One application of a stencil with skewed axes. A job keeps the extended rows that it reaches in a ring.
#![allow(unsafe_code)]

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use subband_backend::op::Branch;
use subband_schedule::{Fold, Power};

use crate::runtime::kernel::{Kernel, Runs, WorkItem, carve, extend_row};
use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample, load, splat};

/// The vectors of sums that stay in registers.
const VECTORS: usize = 8;

pub(crate) struct PolynomialKernel<T> {
    power: Power,
    stencils: Vec<Pairs<T>>,
    runs: Runs,
}

/// The taps of one branch. Opposite ones are equal, so each stands for two.
struct Pairs<T> {
    taps: Vec<([i64; 2], T)>,
    /// The furthest rows and columns.
    reach: [usize; 2],
}

impl<T: Sample> Pairs<T> {
    fn new(power: &Power, branch: &Branch) -> Self {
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
}

impl<T: Sample> PolynomialKernel<T> {
    pub fn new(power: &Power, threads: usize) -> Self {
        let stencils = power.branches.iter().map(|branch| Pairs::new(power, branch)).collect();
        let runs = Runs::shared(power.inputs[0][0].rows, threads.div_ceil(power.branches.len()));
        Self { power: power.clone(), stencils, runs }
    }

    /// The lengths of the ring and of the sums. An odd number of cache lines spreads the rows over L1.
    fn lens(&self, stencil: &Pairs<T>) -> [usize; 2] {
        let width = self.power.inputs[0][0].cols.next_multiple_of(VECTORS * ALIGN);
        [
            (2 * stencil.reach[0] + 1)
                * ((width + 2 * stencil.reach[1]).div_ceil(ALIGN) | 1)
                * ALIGN,
            width,
        ]
    }
}

impl<T: Sample> Kernel for PolynomialKernel<T> {
    fn jobs(&self) -> usize {
        self.stencils.len() * self.runs.count()
    }

    fn workspace_bytes(&self) -> usize {
        size_of::<T>()
            * self.stencils.iter().map(|stencil| self.lens(stencil).iter().sum()).max().unwrap_or(0)
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        dispatch!(job.level, simd => unsafe { self.make_rows(simd, job) });
    }
}

impl<T: Sample> PolynomialKernel<T> {
    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn make_rows<S: Simd>(&self, simd: S, mut job: WorkItem<'_>) {
        let (number, own) =
            (job.number / self.runs.count(), self.runs.get(job.number % self.runs.count()));
        let (stencil, plane) = (&self.stencils[number], self.power.inputs[0][number]);
        let [ring, sums] = carve::<T, 2>(std::mem::take(&mut job.workspace), self.lens(stencil));
        let ([down, across], lanes) = (stencil.reach, T::Vector::<S>::LEN);
        let (lines, pitch) = (2 * down + 1, ring.len() / (2 * down + 1));
        // No stale denormal may slow the columns past the end down.
        ring.fill(T::default());
        // SAFETY: the kernel reads its inputs.
        let input = unsafe { job.input::<T>(plane) };
        // A quadrant of 16x16 has no more pairs.
        let mut starts = [[0; 2]; 512];
        // Turn `t` brings row `t - down` into the ring, and makes row `t - 2·down`.
        for turn in own.start..own.end + 2 * down {
            let line = &mut ring[turn % lines * pitch..][..plane.cols + 2 * across];
            extend_row(
                input,
                plane,
                self.power.extension,
                [turn as i64 - down as i64, -(across as i64)],
                line,
            );
            let Some(row) = turn.checked_sub(2 * down).filter(|row| own.contains(row)) else {
                continue;
            };
            let middle = (turn - down) % lines;
            for (starts, ([by, right], _)) in starts.iter_mut().zip(&stencil.taps) {
                let (below, above) = (middle + *by as usize, middle + lines - *by as usize);
                let [below, above] =
                    [below.min(below.wrapping_sub(lines)), above.min(above.wrapping_sub(lines))];
                *starts = [
                    below * pitch + (across as i64 + right) as usize,
                    above * pitch + (across as i64 - right) as usize,
                ];
            }
            for col in (0..plane.cols).step_by(VECTORS * lanes) {
                let mut totals = [splat::<S, T>(simd, 0.0); VECTORS];
                for (&[one, other], &(_, tap)) in starts.iter().zip(&stencil.taps) {
                    let (one, other) = (
                        &ring[one + col..][..VECTORS * lanes],
                        &ring[other + col..][..VECTORS * lanes],
                    );
                    let tap = T::Vector::<S>::splat(simd, tap);
                    for (n, total) in totals.iter_mut().enumerate() {
                        *total = (load(simd, one, n * lanes) + load(simd, other, n * lanes))
                            .mul_add(tap, *total);
                    }
                }
                for (total, to) in totals.into_iter().zip(sums[col..].chunks_exact_mut(lanes)) {
                    total.store_slice(to);
                }
            }
            for (planes, weights) in self.power.outputs.iter().zip(&self.power.weights) {
                // SAFETY: each row belongs to one job.
                let (output, weight) =
                    (unsafe { job.output_row::<T>(planes[number], row) }, T::from_f64(weights[0]));
                output.iter_mut().zip(&*sums).for_each(|(to, sum)| *to = weight * *sum);
                for (planes, &weight) in self.power.inputs.iter().zip(weights).skip(1) {
                    // SAFETY: the kernel reads its inputs.
                    let (addend, weight) =
                        (unsafe { job.input::<T>(planes[number]) }, T::from_f64(weight));
                    output
                        .iter_mut()
                        .zip(&addend[row * plane.cols..])
                        .for_each(|(to, from)| *to += weight * *from);
                }
            }
        }
    }
}
