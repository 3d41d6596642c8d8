//! Sums of separable complex filters, on a ring of mirrored rows that are dealt out into their phases.
#![allow(unsafe_code)]

use std::f64::consts::TAU;
use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use subband_backend::op::{Mirrored, Product, Quadrature};
use subband_signal::Extension;

use crate::runtime::kernel::{Kernel, Runs, WorkItem, carve, extend_row};
use crate::simd::dispatch;
use crate::simd::loops::{ALIGN, Sample, interleave, load, splat};

/// The vectors and the products of a block of sums down the columns, which with their taps fill 16 registers.
const VECTORS: usize = 4;
const PRODUCTS: usize = 3;
/// The most input columns of a job, so that its ring stays in a cache.
const PANEL: usize = 640;

/// One product's filter along the rows.
struct Row<T> {
    /// Which of the filtered lines it reads.
    line: usize,
    parts: [bool; 2],
    /// For each phase, the real and the imaginary part of each tap.
    taps: Vec<Vec<[T; 2]>>,
}

struct Filter<T> {
    /// The even and the odd products.
    rows: [Vec<Row<T>>; 2],
    /// The cosine and the sine of each column's turn.
    turns: [Vec<T>; 2],
}

pub(crate) struct QuadratureKernel<T> {
    op: Quadrature,
    /// For each group of products its parity, and its taps from the centre down.
    columns: Vec<(usize, Vec<[T; PRODUCTS]>)>,
    filters: Vec<Filter<T>>,
    runs: Runs,
    panels: Runs,
    /// The samples of each phase of a line.
    phase_len: usize,
    pitch: usize,
}

impl<T: Sample> QuadratureKernel<T> {
    pub fn new(op: &Quadrature, threads: usize) -> Self {
        let sides = |filter: &'_ Mirrored| [filter.even.clone(), filter.odd.clone()];
        let (mut columns, mut next_line) = (Vec::new(), [0; 2]);
        for (side, first_line) in next_line.iter_mut().enumerate() {
            *first_line = PRODUCTS * columns.len();
            let products =
                Vec::from_iter(op.filters.iter().flat_map(|filter| sides(filter)[side].clone()));
            for group in products.chunks(PRODUCTS) {
                // The centre is added to itself.
                let tap = |n: usize, t: usize| {
                    group.get(n).map_or(0.0, |one| one.down[t] * if t == 0 { 0.5 } else { 1.0 })
                };
                columns.push((
                    side,
                    (0..=op.radius)
                        .map(|t| std::array::from_fn(|n| T::from_f64(tap(n, t))))
                        .collect(),
                ));
            }
        }
        let (rows, cols) = op.size();
        let mut row = |side: usize, product: &Product| {
            let phase = |phase: usize| {
                (phase..=2 * op.radius)
                    .step_by(op.stride)
                    .map(|t| [0, 1].map(|part| T::from_f64(product.across[part][t])))
                    .collect()
            };
            next_line[side] += 1;
            Row {
                line: next_line[side] - 1,
                parts: product.parts(),
                taps: (0..op.stride).map(phase).collect(),
            }
        };
        let filters = op.filters.iter().map(|filter| Filter {
            rows: [0, 1]
                .map(|side| sides(filter)[side].iter().map(|product| row(side, product)).collect()),
            turns: [f64::cos, f64::sin].map(|part| {
                let len = if op.stride > 1 { cols + ALIGN } else { 0 };
                (0..len)
                    .map(|col| T::from_f64(part(TAU * (filter.turns[1] * col as f64).fract())))
                    .collect()
            }),
        });
        let filters = filters.collect();
        let panels = Runs::of(
            cols,
            cols.div_ceil((cols * op.stride).div_ceil(PANEL)).next_multiple_of(ALIGN),
        );
        let phase_len = panels.get(0).len().next_multiple_of(ALIGN)
            + (2 * op.radius / op.stride).next_multiple_of(ALIGN);
        // The odd multiple keeps a ring's rows out of each other's sets of the cache.
        let pitch = (op.stride * phase_len).next_multiple_of(VECTORS * ALIGN) + ALIGN;
        Self {
            op: op.clone(),
            columns,
            filters,
            runs: Runs::shared(rows, threads),
            panels,
            phase_len,
            pitch,
        }
    }

    /// The ring, the filtered lines, the folded block, one extended row, and four sums for each column.
    fn parts(&self) -> [usize; 5] {
        let (taps, pitch) = (2 * self.op.radius + 1, self.pitch);
        [
            taps * pitch,
            PRODUCTS * self.columns.len() * pitch,
            (taps + 1) * VECTORS * ALIGN,
            pitch,
            4 * self.phase_len,
        ]
    }

    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn make_rows<S: Simd>(&self, simd: S, mut job: WorkItem<'_>) {
        let Quadrature { input: plane, radius, stride, first, .. } = self.op;
        let [ring, lines, folded, extended, sums] =
            carve::<T, 5>(std::mem::take(&mut job.workspace), self.parts());
        let (rows, cols) = (
            self.runs.get(job.number / self.panels.count()),
            self.panels.get(job.number % self.panels.count()),
        );
        // SAFETY: the kernel reads its input.
        let (input, corner) = (unsafe { job.input::<T>(plane) }, first - radius as i64);
        let mut loaded = rows.start * stride;
        for row in rows {
            for next in loaded.max(row * stride)..=row * stride + 2 * radius {
                let slot =
                    &mut ring[next % (2 * radius + 1) * self.pitch..][..stride * self.phase_len];
                let line = if stride == 1 { &mut *slot } else { &mut extended[..slot.len()] };
                extend_row(
                    input,
                    plane,
                    Extension::Symmetric,
                    [corner + next as i64, corner + (cols.start * stride) as i64],
                    line,
                );
                for (phase, samples) in
                    slot.chunks_exact_mut(self.phase_len).enumerate().filter(|_| stride > 1)
                {
                    samples
                        .iter_mut()
                        .zip(extended[phase..].iter().step_by(stride))
                        .for_each(|(to, from)| *to = *from);
                }
            }
            loaded = row * stride + 2 * radius + 1;
            self.filter_columns(simd, ring, row * stride + radius, folded, lines);
            let mut outputs = self.op.outputs.iter();
            for (filter, own) in self.filters.iter().zip(&self.op.filters) {
                for (products, sums) in
                    filter.rows.iter().zip(sums.chunks_exact_mut(2 * self.phase_len))
                {
                    self.filter_row(simd, products, lines, cols.len(), sums);
                }
                for (sign, &plane) in
                    [1.0, -1.0][..1 + usize::from(own.twin)].iter().zip(outputs.by_ref())
                {
                    let (start, each) = (row * plane.cols, stride.min(2));
                    // SAFETY: the caller's, and each sample belongs to one job.
                    let line = unsafe {
                        job.output(plane, start + each * cols.start..start + each * cols.end)
                    };
                    let turn = sign * TAU * (own.turns[0] * row as f64).fract();
                    self.finish(
                        simd,
                        filter,
                        (*sign, turn),
                        &cols,
                        [&mut *sums, &mut *extended, line],
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn filter_columns<S: Simd>(
        &self,
        simd: S,
        ring: &[T],
        centre: usize,
        folded: &mut [T],
        lines: &mut [T],
    ) {
        let (lanes, radius) = (T::Vector::<S>::LEN, self.op.radius);
        let (block, len) = (VECTORS * lanes, 2 * radius + 1);
        let (even, odd) = folded.split_at_mut((radius + 1) * block);
        for x in (0..self.op.stride * self.phase_len).step_by(block) {
            let (mut below, mut above) = (centre % len, centre % len);
            for (even, odd) in even.chunks_exact_mut(block).zip(odd.chunks_exact_mut(block)) {
                let (a, b) = (
                    &ring[below * self.pitch + x..][..block],
                    &ring[above * self.pitch + x..][..block],
                );
                for at in (0..VECTORS).map(|n| n * lanes) {
                    let (a, b) = (load(simd, a, at), load(simd, b, at));
                    (a + b).store_slice(&mut even[at..at + lanes]);
                    (a - b).store_slice(&mut odd[at..at + lanes]);
                }
                below = if below + 1 == len { 0 } else { below + 1 };
                above = if above == 0 { len - 1 } else { above - 1 };
            }
            for ((side, taps), lines) in
                self.columns.iter().zip(lines.chunks_exact_mut(PRODUCTS * self.pitch))
            {
                let mut sums = [[splat::<S, T>(simd, 0.0); VECTORS]; PRODUCTS];
                for (taps, samples) in taps.iter().zip([&*even, &*odd][*side].chunks_exact(block)) {
                    for n in 0..VECTORS {
                        let samples = load(simd, samples, n * lanes);
                        for (sums, &tap) in sums.iter_mut().zip(taps) {
                            sums[n] = samples.mul_add(T::Vector::<S>::splat(simd, tap), sums[n]);
                        }
                    }
                }
                for (number, sums) in sums.iter().enumerate() {
                    let line = &mut lines[number * self.pitch + x..][..block];
                    (0..VECTORS).for_each(|n| sums[n].store_slice(&mut line[n * lanes..][..lanes]));
                }
            }
        }
    }

    /// Writes the real parts of `len` sums, and then the imaginary ones.
    #[inline(always)]
    fn filter_row<S: Simd>(
        &self,
        simd: S,
        products: &[Row<T>],
        lines: &[T],
        len: usize,
        sums: &mut [T],
    ) {
        let lanes = T::Vector::<S>::LEN;
        let whole = len / (VECTORS * lanes) * VECTORS * lanes;
        for x in (0..whole).step_by(VECTORS * lanes) {
            self.filter_block::<S, VECTORS>(simd, products, &lines[x..], &mut sums[x..]);
        }
        for x in (whole..len).step_by(lanes) {
            self.filter_block::<S, 1>(simd, products, &lines[x..], &mut sums[x..]);
        }
    }

    #[inline(always)]
    fn filter_block<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        products: &[Row<T>],
        lines: &[T],
        to: &mut [T],
    ) {
        let (lanes, mut sums) = (T::Vector::<S>::LEN, [[splat::<S, T>(simd, 0.0); COUNT]; 2]);
        macro_rules! slide {
            ($line:ident, $taps:ident, $($part:literal),+) => {
                for (window, taps) in $line.windows(COUNT * lanes).zip($taps) {
                    for n in 0..COUNT {
                        let samples = load(simd, window, n * lanes);
                        $(sums[$part][n] = samples.mul_add(T::Vector::<S>::splat(simd, taps[$part]), sums[$part][n]);)+
                    }
                }
            };
        }
        for product in products {
            for (phase, taps) in product.taps.iter().enumerate() {
                let line = &lines[product.line * self.pitch + phase * self.phase_len..];
                match product.parts {
                    [true, true] => slide!(line, taps, 0, 1),
                    [true, false] => slide!(line, taps, 0),
                    [false, _] => slide!(line, taps, 1),
                }
            }
        }
        for (part, sums) in sums.iter().enumerate() {
            (0..COUNT).for_each(|n| {
                sums[n].store_slice(&mut to[part * self.phase_len + n * lanes..][..lanes])
            });
        }
    }

    /// Writes one response's `line`, from the sums of the even and the odd products.
    #[inline(always)]
    fn finish<S: Simd>(
        &self,
        simd: S,
        filter: &Filter<T>,
        (sign, turn): (f64, f64),
        cols: &Range<usize>,
        [sums, spare, line]: [&mut [T]; 3],
    ) {
        let (lanes, len, complex) = (T::Vector::<S>::LEN, self.phase_len, self.op.stride > 1);
        let (sine, cosine) = if complex { turn.sin_cos() } else { (0.0, 1.0) };
        let [sign, a, b] =
            [splat::<S, T>(simd, sign), splat::<S, T>(simd, cosine), splat::<S, T>(simd, sine)];
        for at in (0..cols.len()).step_by(lanes) {
            let x = load(simd, sums, 2 * len + at).mul_add(sign, load(simd, sums, at));
            let y = load(simd, sums, 3 * len + at).mul_add(sign, load(simd, sums, len + at));
            if complex {
                let (c, d) = (
                    load(simd, &filter.turns[0], cols.start + at),
                    load(simd, &filter.turns[1], cols.start + at),
                );
                let (cosine, sine) = (a * c - b * d, a * d + b * c);
                (x * cosine - y * sine).store_slice(&mut spare[at..at + lanes]);
                (x * sine + y * cosine).store_slice(&mut spare[len + at..][..lanes]);
            } else {
                x.mul_add(x, y * y).sqrt().store_slice(&mut spare[at..at + lanes]);
            }
        }
        if complex {
            interleave(simd, line, [(spare, T::from_f64(1.0)), (&spare[len..], T::from_f64(1.0))]);
        } else {
            line.copy_from_slice(&spare[..line.len()]);
        }
    }
}

impl<T: Sample> Kernel for QuadratureKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count() * self.panels.count()
    }

    fn workspace_bytes(&self) -> usize {
        self.parts().iter().sum::<usize>() * size_of::<T>()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        dispatch!(job.level, simd => unsafe { self.make_rows(simd, job) });
    }
}
