//! A step of directional diffusion. A job goes down its rows, and keeps a few of each stage in a ring.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use subband_backend::op::Diffuse;

use crate::runtime::kernel::{Kernel, Runs, WorkItem};
use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample, load, splat};

/// The offsets of the links, as `[down, across]`.
const LINKS: [[isize; 2]; 4] = [[0, 1], [1, 0], [1, 1], [1, -1]];

/// The first line of each ring, and how many it has.
const PICTURE: [usize; 2] = [0, 8];
const GUIDE: [usize; 2] = [8, 2];
const SPARE: usize = 10;
const fn likenesses(link: usize) -> [usize; 2] {
    [11 + 5 * link, 5]
}
const fn strengths(link: usize) -> [usize; 2] {
    [31 + 2 * link, 2]
}
const LINES: usize = 39;

pub(crate) struct DiffuseKernel<T> {
    op: Diffuse,
    runs: Runs,
    sample: PhantomData<T>,
}

impl<T> DiffuseKernel<T> {
    pub fn new(op: &Diffuse, threads: usize) -> Self {
        let runs = Runs::shared(op.input[0].rows, threads.div_ceil(op.input.len()));
        Self { op: op.clone(), runs, sample: PhantomData }
    }

    /// A line has a margin on both sides. An odd number of cache lines spreads the rings over L1.
    fn pitch(&self) -> usize {
        ((self.op.input[0].cols.div_ceil(ALIGN) + 2) | 1) * ALIGN
    }
}

impl<T: Sample> Kernel for DiffuseKernel<T> {
    fn jobs(&self) -> usize {
        self.op.input.len() * self.runs.count()
    }

    fn workspace_bytes(&self) -> usize {
        LINES * self.pitch() * size_of::<T>()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        dispatch!(job.level, simd => unsafe { self.make_rows(simd, job) });
    }
}

struct Lines<'a, S, T> {
    simd: S,
    data: &'a mut [T],
    pitch: usize,
    cols: usize,
}

impl<S: Simd, T: Sample> Lines<'_, S, T> {
    /// Where column `col` of `row` is in a ring.
    #[inline(always)]
    fn at(&self, [first, count]: [usize; 2], row: usize, col: isize) -> usize {
        ((first + row % count) * self.pitch + ALIGN).wrapping_add_signed(col)
    }

    /// Writes `formula` of the lines at `from` to the line at `to`.
    #[inline(always)]
    fn make<const N: usize>(
        &mut self,
        to: usize,
        from: [usize; N],
        formula: impl Fn([T::Vector<S>; N]) -> T::Vector<S>,
    ) {
        let (lanes, len) = (T::Vector::<S>::LEN, self.cols.next_multiple_of(T::Vector::<S>::LEN));
        assert!(from.iter().fold(to, |most, &at| most.max(at)) + len <= self.data.len());
        for x in (0..len).step_by(lanes) {
            let mut operands = [splat::<S, T>(self.simd, 0.0); N];
            for (operand, at) in operands.iter_mut().zip(from) {
                // SAFETY: the assertion keeps every line within the data.
                *operand =
                    load(self.simd, unsafe { self.data.get_unchecked(at + x..at + x + lanes) }, 0);
            }
            // SAFETY: as above.
            formula(operands)
                .store_slice(unsafe { self.data.get_unchecked_mut(to + x..to + x + lanes) });
        }
    }

    /// Repeats a line's ends into its margins.
    #[inline(always)]
    fn extend(&mut self, line: usize) {
        let ends = [self.data[line], self.data[line + self.cols - 1]];
        self.data[line - 2..line].fill(ends[0]);
        self.data[line + self.cols..][..2].fill(ends[1]);
    }
}

impl<T: Sample> DiffuseKernel<T> {
    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn make_rows<S: Simd>(&self, simd: S, mut job: WorkItem<'_>) {
        let (plane, own) =
            (job.number / self.runs.count(), self.runs.get(job.number % self.runs.count()));
        let ((rows, cols), pitch) = (self.op.input[0].size(), self.pitch());
        let data = &mut bytemuck::cast_slice_mut(
            std::mem::take(&mut job.workspace).split_at_mut(self.workspace_bytes()).0,
        )[..];
        // Links that leave the image stay 0, and no stale denormal slows the margins down.
        data.fill(T::default());
        let mut lines = Lines { simd, data, pitch, cols };
        // SAFETY: the kernel reads both.
        let (input, level) = unsafe {
            (job.input::<T>(self.op.input[plane]), job.input::<T>(self.op.level)[0].into())
        };
        let number = |value: f64| splat::<S, T>(simd, value);
        let [one, two, three, four] = [number(1.0), number(2.0), number(3.0), number(4.0)];
        let scale = number((36.0 * self.op.factor * level).recip());
        let (hardness, each) =
            (number(self.op.softness.recip()), number(-self.op.softness.recip() / 81.0));
        let (spare, near) = (lines.at([SPARE, 1], 0, 0), |row: usize, by: isize| {
            row.saturating_add_signed(by).min(rows - 1)
        });

        // Each stage trails the one before by the rows that it looks ahead.
        for turn in own.start.saturating_sub(4)..own.end + 4 {
            let stage = |lag: usize, lead: usize| {
                turn.checked_sub(lag).filter(|&row| row < rows && row + lead >= own.start)
            };
            if let Some(row) = stage(0, 4) {
                let to = lines.at(PICTURE, row, 0);
                lines.data[to..][..cols].copy_from_slice(&input[row * cols..][..cols]);
                lines.extend(to);
            }
            if let Some(row) = stage(1, 3) {
                let from = [-1, 0, 1].map(|by| lines.at(PICTURE, near(row, by), 0));
                lines.make(
                    spare,
                    from,
                    #[inline(always)]
                    |[a, b, c]| b.mul_add(four, a + c),
                );
                lines.extend(spare);
                let to = lines.at(GUIDE, row, 0);
                lines.make(
                    to,
                    [spare - 1, spare, spare + 1],
                    #[inline(always)]
                    |[a, b, c]| b.mul_add(four, a + c),
                );
                lines.extend(to);
            }
            for (link, [down, across]) in LINKS.into_iter().enumerate() {
                if let Some(row) = stage(2, 3) {
                    let from = [lines.at(GUIDE, row, 0), lines.at(GUIDE, near(row, down), across)];
                    lines.make(
                        spare,
                        from,
                        #[inline(always)]
                        |[own, other]| {
                            let difference = (other - own) * scale;
                            one / difference.mul_add(difference, one)
                        },
                    );
                    lines.extend(spare);
                    let (to, from) = (
                        lines.at(likenesses(link), row, 0),
                        [0, 1, 2, 3, 4].map(|n| spare + n - 2),
                    );
                    lines.make(
                        to,
                        from,
                        #[inline(always)]
                        |[a, b, c, d, e]| c.mul_add(three, (b + d).mul_add(two, a + e)),
                    );
                }
                if let Some(row) = stage(4, 1) {
                    let (to, from) = (
                        lines.at(strengths(link), row, 0),
                        [-2, -1, 0, 1, 2].map(|by| lines.at(likenesses(link), near(row, by), 0)),
                    );
                    let weight = number(if down > 0 && row + 1 == rows {
                        0.0
                    } else {
                        (down as f64).hypot(across as f64).recip()
                    });
                    lines.make(
                        to,
                        from,
                        #[inline(always)]
                        |[a, b, c, d, e]| {
                            let rough = c
                                .mul_add(three, (b + d).mul_add(two, a + e))
                                .mul_add(each, hardness);
                            let damping = rough.mul_add(rough, one);
                            weight / (damping * damping)
                        },
                    );
                    lines.data[to + cols] = T::default();
                    if across != 0 {
                        lines.data[if across < 0 { to } else { to + cols - 1 }] = T::default();
                    }
                }
            }
            if let Some(row) = stage(4, 0) {
                let mut from = [lines.at(PICTURE, row, 0); 17];
                for (link, [down, across]) in LINKS.into_iter().enumerate() {
                    from[4 * link..][..4].copy_from_slice(&[
                        lines.at(strengths(link), row, 0),
                        lines.at(PICTURE, near(row, down), across),
                        // In a ring of two, the row below stands for the row above.
                        lines.at(strengths(link), row + down as usize, -across),
                        lines.at(PICTURE, near(row, -down), -across),
                    ]);
                }
                lines.make(
                    spare,
                    from,
                    #[inline(always)]
                    |terms| {
                        let (mut flux, mut total) = (number(0.0), number(0.5));
                        for n in 0..8 {
                            flux = terms[2 * n].mul_add(terms[2 * n + 1] - terms[16], flux);
                            total += terms[2 * n];
                        }
                        terms[16] + flux / total
                    },
                );
                // SAFETY: each row belongs to one job.
                unsafe { job.output_row(self.op.output[plane], row) }
                    .copy_from_slice(&lines.data[spare..][..cols]);
            }
        }
    }
}
