//! One application of a stencil with skewed axes. A job keeps the extended rows that it reaches in a ring.
#![allow(unsafe_code)]

mod folded;
mod pairs;

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use subband_backend::op::Branch;
use subband_schedule::{Power, RowStencil};
use subband_signal::{Extension, Point};

use self::folded::{ABREAST, Folded, Work};
use self::pairs::Pairs;
use crate::runtime::kernel::{Kernel, Runs, WorkItem, carve, extend_row};
use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample};
use crate::simd::prefetch::Prefetcher;

/// The vectors of sums that stay in registers.
const VECTORS: usize = 8;

pub(crate) struct PolynomialKernel<T> {
    power: Power,
    stencils: Vec<Stencil<T>>,
    runs: Runs,
}

enum Stencil<T> {
    Folded(Folded<T>),
    Pairs(Pairs<T>),
}

impl<T: Sample> Stencil<T> {
    fn new(power: &Power, branch: &Branch) -> Self {
        // Only pairs wrap the taps of a stencil that is larger than the image.
        let (rows, cols) = branch.parent.size();
        let folded = RowStencil::of(&power.quadrant, branch).map(|stencil| Folded::new(&stencil));
        match folded.filter(|folded| folded.reach[0] <= rows && folded.reach[1] <= cols) {
            Some(folded) => Self::Folded(folded),
            None => Self::Pairs(Pairs::new(power, branch)),
        }
    }

    fn reach(&self) -> [usize; 2] {
        match self {
            Self::Folded(folded) => folded.reach,
            Self::Pairs(pairs) => pairs.reach,
        }
    }
}

/// The rows round the one that is being filtered.
struct Ring<'a, T> {
    samples: &'a [T],
    lines: usize,
    pitch: usize,
    middle: usize,
    /// The samples before each row's first.
    margin: usize,
}

impl<T> Ring<'_, T> {
    /// Where the row starts if it is moved by `[down, right]`.
    #[inline(always)]
    fn start(&self, [down, right]: Point) -> usize {
        let line = self.middle.wrapping_add_signed(down as isize);
        let line = line.min(line.wrapping_add(self.lines)).min(line.wrapping_sub(self.lines));
        (line * self.pitch + self.margin).wrapping_add_signed(right as isize)
    }
}

impl<T: Sample> PolynomialKernel<T> {
    pub fn new(power: &Power, threads: usize) -> Self {
        let stencils = power.branches.iter().map(|branch| Stencil::new(power, branch)).collect();
        let runs = Runs::shared(power.inputs[0][0].rows, threads.div_ceil(power.branches.len()));
        Self { power: power.clone(), stencils, runs }
    }

    /// The lengths of the ring, the sums and a folded stencil's columns. An odd number of cache lines spreads the
    /// ring's rows over L1.
    fn lens(&self, stencil: &Stencil<T>) -> [usize; 3] {
        let width = self.power.inputs[0][0].cols.next_multiple_of(VECTORS * ALIGN);
        let [down, across] = stencil.reach();
        let pitch = (((width + 2 * across).div_ceil(ALIGN) + ABREAST) | 1) * ALIGN;
        let columns = if let Stencil::Folded(folded) = stencil { folded.workspace() } else { 0 };
        [(2 * down + 1) * pitch, width, columns]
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
        let [ring, sums, columns] =
            carve::<T, 3>(std::mem::take(&mut job.workspace), self.lens(stencil));
        let [down, across] = stencil.reach();
        let (lines, pitch) = (2 * down + 1, ring.len() / (2 * down + 1));
        let sums = &mut sums[..plane.cols.next_multiple_of(VECTORS * T::Vector::<S>::LEN)];
        // No stale denormal may slow the columns past the end down.
        ring.fill(T::default());
        // SAFETY: the kernel reads its inputs.
        let input = unsafe { job.input::<T>(plane) };
        let mut prefetcher = Prefetcher::default();
        // Turn `t` brings row `t - down` into the ring, and makes row `t - 2·down`.
        for turn in own.start..own.end + 2 * down {
            let line = &mut ring[turn % lines * pitch..][..plane.cols + 2 * across];
            let extension = self.power.extension;
            let row = turn as i64 - down as i64;
            if extension == Extension::Periodic && across <= plane.cols {
                let row =
                    &input[row.rem_euclid(plane.rows as i64) as usize * plane.cols..][..plane.cols];
                line[..across].copy_from_slice(&row[plane.cols - across..]);
                line[across..][..plane.cols].copy_from_slice(row);
                line[across + plane.cols..].copy_from_slice(&row[..across]);
            } else {
                extend_row(input, plane, extension, [row, -(across as i64)], line);
            }
            let Some(row) = turn.checked_sub(2 * down).filter(|row| own.contains(row)) else {
                continue;
            };
            let middle = (turn - down) % lines;
            let ring = Ring { samples: ring, lines, pitch, middle, margin: across };
            match stencil {
                Stencil::Folded(folded) => {
                    prefetcher.clear();
                    let others = self.power.outputs.iter().chain(&self.power.inputs[1..]);
                    let next = (plane, (row + down + 1) % plane.rows);
                    for (plane, row) in others.map(|planes| (planes[number], row)).chain([next]) {
                        let start = plane.start(job.item) + row * plane.cols;
                        prefetcher.add(job.memory.range::<T>(plane.value, start, plane.cols));
                    }
                    folded.filter(simd, &ring, Work { columns, sums, prefetcher: &mut prefetcher });
                }
                Stencil::Pairs(pairs) => pairs.filter(simd, &ring, sums),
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
