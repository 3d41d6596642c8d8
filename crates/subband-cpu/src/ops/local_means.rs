//! k-means on a grid. A job takes a row of cells, and keeps its own sums for three rows of centres.
//!
//! The sums last from step to step, so after the first only the few pixels that change their label cost anything.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Simd, i32x16};
use subband_backend::op::LocalMeans;
use subband_backend::{Plane, Value};

use crate::runtime::kernel::{Kernel, WorkItem, carve, differences};
use crate::simd::dispatch;

const LANES: usize = 16;

/// The kernels, in order.
pub(crate) fn kernels(op: &LocalMeans, work: Value) -> Vec<Box<dyn Kernel>> {
    let ([rows, cols], point) = (op.grid(), op.colours.len() + 2);
    let planes = work.planes(&[(rows, cols * point), (rows, 3 * cols * (point + 1))]);
    let places = (0..op.labels.cols + 2 * LANES).map(|col| op.place(col) as i32).collect();
    let spans = (0..cols).map(|cell| span(cell, cols, op.labels.cols)).collect();
    let grid =
        Arc::new(Grid { op: op.clone(), centres: planes[0], sums: planes[1], places, spans });
    let passes =
        (0..op.iterations).flat_map(|step| [false, true].map(|assigns| (step == 0, assigns)));
    passes
        .map(|(first, assigns)| Box::new(Pass { grid: grid.clone(), first, assigns }) as _)
        .collect()
}

struct Grid {
    op: LocalMeans,
    /// Each cell's point.
    centres: Plane,
    /// For each row of cells: the sums of its points and their count, for the centres above, beside and below.
    sums: Plane,
    /// The place of each column.
    places: Vec<i32>,
    /// The columns of each cell.
    spans: Vec<Range<usize>>,
}

struct Pass {
    grid: Arc<Grid>,
    first: bool,
    assigns: bool,
}

impl Kernel for Pass {
    fn jobs(&self) -> usize {
        self.grid.centres.rows
    }

    fn workspace_bytes(&self) -> usize {
        4 * 4 * self.grid.places.len()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        let (grid, first) = (&*self.grid, self.first);
        // SAFETY: the caller's.
        unsafe {
            match (self.assigns, grid.op.colours.len()) {
                (true, 1) => dispatch!(job.level, simd => grid.assign::<_, 1>(simd, job, first)),
                (true, _) => dispatch!(job.level, simd => grid.assign::<_, 3>(simd, job, first)),
                (false, _) if first => grid.seed(&job),
                (false, _) => grid.average(&job),
            }
        }
    }
}

/// The pixels of one of `cells` along an axis of `len`.
fn span(cell: usize, cells: usize, len: usize) -> Range<usize> {
    (cell * len).div_ceil(cells)..((cell + 1) * len).div_ceil(cells)
}

impl Grid {
    /// # Safety
    /// That of [`Kernel::run`].
    unsafe fn seed(&self, job: &WorkItem<'_>) {
        let ([grid_rows, grid_cols], (rows, cols)) = (self.op.grid(), self.op.labels.size());
        let moved = |[row, col]: [usize; 2], [down, across]: [isize; 2]| {
            [
                row.saturating_add_signed(down).min(rows - 1),
                col.saturating_add_signed(across).min(cols - 1),
            ]
        };
        // SAFETY: the kernel reads the colours.
        let colours = || self.op.colours.iter().map(|&plane| unsafe { job.input::<i32>(plane) });
        let gradient = |at: &[usize; 2]| {
            let ends = [[0, 1], [0, -1], [1, 0], [-1, 0]]
                .map(|by| moved(*at, by))
                .map(|[row, col]| row * cols + col);
            let square = |plane: &[i32], n: usize| {
                i128::from(plane[ends[n]].abs_diff(plane[ends[n + 1]])).pow(2)
            };
            colours().map(|plane| square(plane, 0) + square(plane, 2)).sum::<i128>()
        };
        // SAFETY: each job writes its own row of centres.
        let centres = unsafe { job.output_row::<i32>(self.centres, job.number) };
        for (cell, centre) in centres.chunks_exact_mut(self.op.colours.len() + 2).enumerate() {
            let middle = [
                (2 * job.number + 1) * rows / (2 * grid_rows),
                (2 * cell + 1) * cols / (2 * grid_cols),
            ];
            let around = [4, 0, 1, 2, 3, 5, 6, 7, 8].map(|n| moved(middle, [n / 3 - 1, n % 3 - 1]));
            let seed = around.into_iter().min_by_key(gradient).unwrap_or(middle);
            let point = colours()
                .map(|plane| plane[seed[0] * cols + seed[1]])
                .chain(seed.map(|index| self.op.place(index) as i32));
            centre.iter_mut().zip(point).for_each(|(to, from)| *to = from);
        }
    }

    /// # Safety
    /// That of [`Kernel::run`].
    unsafe fn average(&self, job: &WorkItem<'_>) {
        let ([grid_rows, grid_cols], point, row) =
            (self.op.grid(), self.op.colours.len() + 2, job.number);
        // SAFETY: this kernel only reads the sums, and each job writes its own row of centres.
        let (sums, centres) =
            unsafe { (job.input::<i32>(self.sums), job.output_row::<i32>(self.centres, row)) };
        for (cell, centre) in centres.chunks_exact_mut(point).enumerate() {
            let mut totals = [0i32; 6];
            for from in row.saturating_sub(1)..grid_rows.min(row + 2) {
                let part = &sums[((3 * from + row + 1 - from) * grid_cols + cell) * (point + 1)..]
                    [..=point];
                totals
                    .iter_mut()
                    .zip(part)
                    .for_each(|(total, sum)| *total = total.wrapping_add(*sum));
            }
            // A sum may have wrapped, but its difference from the old centre's multiple is small.
            let count = totals[point];
            for (old, sum) in centre.iter_mut().zip(totals) {
                let rest = sum.wrapping_sub(count.wrapping_mul(*old)).wrapping_add(count / 2);
                *old = old.wrapping_add(rest.div_euclid(count.max(1)));
            }
        }
    }

    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn assign<S: Simd, const C: usize>(&self, simd: S, mut job: WorkItem<'_>, first: bool) {
        let ([grid_rows, grid_cols], (rows, cols)) = (self.op.grid(), self.op.labels.size());
        let [a, b, c, fresh] =
            carve::<i32, 4>(std::mem::take(&mut job.workspace), [self.places.len(); 4]);
        let (mut lines, cell_row) = ([a, b, c], job.number);
        // SAFETY: this kernel only reads the centres, and each job writes its own row of sums.
        let (centres, sums) =
            unsafe { (job.input::<i32>(self.centres), job.output_row::<i32>(self.sums, cell_row)) };
        if first {
            sums.fill(0);
        }
        for row in span(cell_row, grid_rows, rows) {
            let (mut colours, y) = ([&[][..]; C], self.op.place(row) as i32);
            for ((colour, line), &plane) in colours.iter_mut().zip(&mut lines).zip(&self.op.colours)
            {
                // SAFETY: the kernel reads the colours.
                *colour = &unsafe { job.input(plane) }[row * cols..];
                // Vectors reach past the end of a row, which the plane's last rows have no room for.
                if colour.len() < line.len() {
                    line[..cols].copy_from_slice(&colour[..cols]);
                    *colour = line;
                }
            }
            for (cell, span) in self.spans.iter().enumerate() {
                // What passes the cell's end is overwritten by the next.
                for col in span.clone().step_by(2 * LANES) {
                    let (cell, pixel, to) = ([cell_row, cell], (y, col), &mut fresh[col..]);
                    if span.end - col > LANES {
                        self.nearest::<S, C, 2>(simd, centres, cell, colours, pixel, to);
                    } else {
                        self.nearest::<S, C, 1>(simd, centres, cell, colours, pixel, to);
                    }
                }
            }

            let mut shift = |col: usize, label: i32, sign: i32| {
                let sums = &mut sums
                    [(label as usize + grid_cols - cell_row * grid_cols) * (C + 3)..][..C + 3];
                for (n, sum) in sums.iter_mut().enumerate() {
                    let term =
                        if n < C { colours[n][col] } else { [y, self.places[col], 1][n - C] };
                    *sum = sum.wrapping_add(term.wrapping_mul(sign));
                }
            };
            // SAFETY: each row belongs to one job, which wrote it in the step before.
            let labels = unsafe { job.output_row::<i32>(self.op.labels, row) };
            if first {
                (0..cols).for_each(|col| shift(col, fresh[col], 1));
            } else {
                differences(labels, fresh, |col| {
                    shift(col, labels[col], -1);
                    shift(col, fresh[col], 1);
                });
            }
            labels.copy_from_slice(&fresh[..cols]);
        }
    }

    /// The labels of `N` vectors of pixels from `col` on, as if they were all in `cell`.
    ///
    /// A key is 16 times a distance, less what all centres share, plus 4 bits that name the centre.
    #[inline(always)]
    fn nearest<S: Simd, const C: usize, const N: usize>(
        &self,
        simd: S,
        centres: &[i32],
        cell: [usize; 2],
        colours: [&[i32]; C],
        (y, col): (i32, usize),
        labels: &mut [i32],
    ) {
        let (grid_cols, reach) = (self.spans.len(), self.op.weight as i32);
        let (places, mut best) =
            (&self.places[col..][..N * LANES], [i32x16::splat(simd, 0x7fff_fff0 + 5); N]);
        for j in cell[0].saturating_sub(1)..self.centres.rows.min(cell[0] + 2) {
            for i in cell[1].saturating_sub(1)..grid_cols.min(cell[1] + 2) {
                let centre = &centres[(j * grid_cols + i) * (C + 2)..][..C + 2];
                let (down, x) = (centre[C] - y, centre[C + 1]);
                if down.abs() > reach {
                    continue;
                }
                let square = centre[..C]
                    .iter()
                    .fold(down * down, |sum, c| sum.wrapping_add(c.wrapping_mul(*c)));
                let base =
                    square.wrapping_mul(16) | (4 * (j + 1 - cell[0]) + i + 1 - cell[1]) as i32;
                for (best, first) in best.iter_mut().zip((0..).step_by(LANES)) {
                    if x + reach < places[first] || x - reach > places[first + LANES - 1] {
                        continue;
                    }
                    let across = i32x16::from_slice(simd, &places[first..][..LANES]) - x;
                    let mut sum = across * across;
                    for (line, own) in colours.iter().zip(centre) {
                        sum += i32x16::from_slice(simd, &line[col + first..][..LANES])
                            * own.wrapping_mul(-2);
                    }
                    let near = across.abs().simd_le(i32x16::splat(simd, reach));
                    *best = near.select(best.min((sum << 4) + base), *best);
                }
            }
        }
        let corner = (cell[0] as i32 - 1) * grid_cols as i32 + cell[1] as i32 - 1;
        for (to, key) in labels.chunks_exact_mut(LANES).zip(best) {
            (((key >> 2) & 3) * grid_cols as i32 + (key & 3) + corner).store_slice(to);
        }
    }
}
