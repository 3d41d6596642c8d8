//! A stencil with an axis along the rows, with both its symmetries folded.
//!
//! The two lines at each distance from the middle are folded into one, and weighted into a column for each distance
//! along the rows. The result is then the sum of each column at its distance either way.
#![allow(unsafe_code)]

use fearless_simd::Simd;
use fearless_simd::prelude::*;
use subband_schedule::RowStencil;
use subband_signal::Point;

use super::{Ring, VECTORS};
use crate::simd::loops::{ALIGN, Sample, load, load_unchecked, splat, store_unchecked};
use crate::simd::prefetch::Prefetcher;

/// The folded lines that stay in registers together.
const LINES: usize = 4;
/// The vectors of each that share a load of the taps. With their sums, they fill 16 registers.
pub(super) const ABREAST: usize = 3;
/// The samples of a row that are made at a time, so that their columns stay in L1.
const CHUNK: usize = 4 * VECTORS * ALIGN;

pub(super) struct Folded<T> {
    blocks: Vec<Block<T>>,
    /// Each column's distance to the left and to the right. The middle column has 0 for both.
    distances: Vec<[usize; 2]>,
    /// Whether the stencil is antisymmetric.
    odd: bool,
    /// The columns that the stencil spans besides one.
    span: usize,
    /// The furthest rows and columns.
    pub reach: [usize; 2],
}

/// Some of the folded lines, and their taps for each column that has any.
struct Block<T> {
    /// Where the lower and the upper line of each pair start, with the stencil's leftmost tap.
    lines: [[Point; 2]; LINES],
    taps: Vec<[T; LINES]>,
}

impl<T: Sample> Folded<T> {
    pub fn new(stencil: &RowStencil) -> Self {
        let RowStencil { side, ref taps, down, dilation, sign } = *stencil;
        let (half, span) = (taps.len(), (side - 1) * dilation);
        // In half steps, since the taps of an even side lie between whole ones.
        let halves = |distance: usize| 2 * distance + 1 - side % 2;
        let start = |halves: i64| [halves * down[0] / 2, (halves * down[1] - span as i64) / 2];
        // On a checkerboard, the lines of one parity share their columns.
        let mut lines = Vec::from_iter(0..half);
        lines.sort_by_key(|&a| taps[a].iter().position(|&tap| tap != 0.0));
        let (mut blocks, mut distances) = (Vec::new(), Vec::new());
        for lines in lines.chunks(LINES) {
            // The middle line and the middle column are each added to themselves.
            let share = |distance: usize| if halves(distance) == 0 { 0.5 } else { 1.0 };
            let tap = |k: usize, b: usize| {
                lines.get(k).map_or(0.0, |&a| sign * share(a) * share(b) * taps[a][b])
            };
            let columns =
                Vec::from_iter((0..half).filter(|&b| (0..LINES).any(|k| tap(k, b) != 0.0)));
            let sides = |&b: &usize| [span - halves(b) * dilation, span + halves(b) * dilation];
            distances.extend(columns.iter().map(|b| sides(b).map(|twice| twice / 2)));
            let pair = |k: usize| {
                let halves = halves(lines[k.min(lines.len() - 1)]) as i64;
                [start(halves), start(-halves)]
            };
            let column = |&b: &usize| std::array::from_fn(|k| T::from_f64(tap(k, b)));
            blocks.push(Block {
                lines: std::array::from_fn(pair),
                taps: columns.iter().map(column).collect(),
            });
        }
        let rows = (side - 1) * down[0] as usize / 2;
        let cols = ((side - 1) * down[1].unsigned_abs() as usize + span) / 2;
        Self { blocks, distances, odd: side % 2 == 0, span, reach: [rows, cols] }
    }

    /// The samples from one column to the next in the workspace.
    fn pitch(&self) -> usize {
        (((CHUNK + self.span).div_ceil(ALIGN) + ABREAST) | 1) * ALIGN
    }

    /// The samples of workspace that its columns take.
    pub fn workspace(&self) -> usize {
        self.distances.len() * self.pitch()
    }

    /// Filters the ring's middle row into `sums`.
    #[inline(always)]
    pub fn filter<S: Simd>(&self, simd: S, ring: &Ring<'_, T>, work: Work<'_, T>) {
        if self.odd {
            self.filter_with::<S, true>(simd, ring, work);
        } else {
            self.filter_with::<S, false>(simd, ring, work);
        }
    }

    #[inline(always)]
    fn filter_with<S: Simd, const ODD: bool>(
        &self,
        simd: S,
        ring: &Ring<'_, T>,
        Work { columns, sums, prefetcher }: Work<'_, T>,
    ) {
        let (lanes, pitch) = (T::Vector::<S>::LEN, self.pitch());
        prefetcher.spread_over(self.blocks.len() * size_of_val(sums));
        for (n, sums) in sums.chunks_mut(CHUNK).enumerate() {
            let (samples, mut first) = (&ring.samples[n * CHUNK..], 0);
            for block in &self.blocks {
                let mut starts = [[0; 2]; LINES];
                for (starts, [lower, upper]) in starts.iter_mut().zip(block.lines) {
                    *starts = [ring.start(lower), ring.start(upper)];
                }
                let (len, columns) = (sums.len() + self.span, &mut columns[first * pitch..]);
                weigh::<S, T, ODD>(
                    simd,
                    (samples, starts),
                    &block.taps,
                    (columns, pitch),
                    len,
                    prefetcher,
                );
                first += block.taps.len();
            }
            for (m, sums) in sums.chunks_exact_mut(VECTORS * lanes).enumerate() {
                let mut totals = [splat::<S, T>(simd, 0.0); VECTORS];
                for (column, distances) in columns.chunks_exact(pitch).zip(&self.distances) {
                    let left = &column[m * VECTORS * lanes + distances[0]..][..VECTORS * lanes];
                    let right = &column[m * VECTORS * lanes + distances[1]..][..VECTORS * lanes];
                    for (k, total) in totals.iter_mut().enumerate() {
                        let (left, right) =
                            (load(simd, left, k * lanes), load(simd, right, k * lanes));
                        *total += if ODD { right - left } else { right + left };
                    }
                }
                for (total, to) in totals.into_iter().zip(sums.chunks_exact_mut(lanes)) {
                    total.store_slice(to);
                }
            }
        }
    }
}

/// What filtering a row writes.
pub(super) struct Work<'a, T> {
    pub columns: &'a mut [T],
    pub sums: &'a mut [T],
    pub prefetcher: &'a mut Prefetcher,
}

/// Folds the pairs of lines at `starts`, and writes at least `len` samples of a column for each row of `taps`.
#[inline(always)]
fn weigh<S: Simd, T: Sample, const ODD: bool>(
    simd: S,
    (samples, starts): (&[T], [[usize; 2]; LINES]),
    taps: &[[T; LINES]],
    (columns, pitch): (&mut [T], usize),
    len: usize,
    prefetcher: &mut Prefetcher,
) {
    let lanes = T::Vector::<S>::LEN;
    let len = len.next_multiple_of(ABREAST * lanes);
    assert!(starts.as_flattened().iter().all(|start| start + len <= samples.len()));
    assert!(len <= pitch && taps.len() * pitch <= columns.len());
    let read = |at: usize| {
        // SAFETY: the first assertion keeps `len` samples of every line within `samples`.
        unsafe { load_unchecked(simd, samples, at) }
    };
    let mut fetching = prefetcher.begin();
    for x in (0..len).step_by(ABREAST * lanes) {
        let mut folded = [[splat::<S, T>(simd, 0.0); ABREAST]; LINES];
        for (folded, [lower, upper]) in folded.iter_mut().zip(starts) {
            for (n, folded) in folded.iter_mut().enumerate() {
                let (lower, upper) = (read(lower + x + n * lanes), read(upper + x + n * lanes));
                *folded = if ODD { lower - upper } else { lower + upper };
            }
        }
        for (k, taps) in taps.iter().enumerate() {
            let mut sums = folded[0];
            for (line, &tap) in taps.iter().enumerate() {
                let tap = T::Vector::<S>::splat(simd, tap);
                for (sum, folded) in sums.iter_mut().zip(folded[line]) {
                    *sum = if line == 0 { folded * tap } else { folded.mul_add(tap, *sum) };
                }
            }
            for (n, sum) in sums.into_iter().enumerate() {
                let at = k * pitch + x + n * lanes;
                // SAFETY: the second assertion keeps `len` samples of every column within `columns`.
                unsafe { store_unchecked::<S, T>(sum, columns, at) };
            }
        }
        prefetcher.step(&mut fetching, ABREAST * lanes * size_of::<T>());
    }
    prefetcher.end(fetching);
}
