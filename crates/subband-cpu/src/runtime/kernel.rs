#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::Level;
use subband_backend::{Element, Error, Plane};
use subband_signal::Extension;

use crate::runtime::memory::Memory;
use crate::simd::loops::Sample;

/// One pass over an image, cut into jobs that write disjoint samples.
pub(crate) trait Kernel: Send + Sync {
    /// The number of work items for each image.
    fn jobs(&self) -> usize;

    /// What a job needs for itself.
    fn workspace_bytes(&self) -> usize {
        0
    }

    /// Whether its workspace is so large that a memory limit must count it.
    fn holds_slices(&self) -> bool {
        false
    }

    /// # Safety
    /// This is the only kernel running on the job's memory, and no other thread runs this job.
    unsafe fn run(&self, job: WorkItem<'_>);
}

pub(crate) struct WorkItem<'a> {
    pub level: Level,
    pub memory: &'a Memory<'a>,
    /// It starts on a cache line, and holds anything.
    pub workspace: &'a mut [u8],
    /// The image of the batch.
    pub item: usize,
    pub number: usize,
}

impl<'a> WorkItem<'a> {
    /// # Safety
    /// The running kernel reads `plane`.
    pub unsafe fn input<T: Element>(&self, plane: Plane) -> &'a [T] {
        // SAFETY: the caller's.
        unsafe { self.memory.read(plane.value, plane.start(self.item), plane.samples()) }
    }

    /// # Safety
    /// The running kernel writes `plane`, and this is the only borrow of `samples` in any job.
    pub unsafe fn output<T: Element>(&self, plane: Plane, samples: Range<usize>) -> &'a mut [T] {
        // SAFETY: the caller's.
        unsafe {
            self.memory.write(plane.value, plane.start(self.item) + samples.start, samples.len())
        }
    }

    /// # Safety
    /// As for [`Self::output`].
    pub unsafe fn output_row<T: Element>(&self, plane: Plane, row: usize) -> &'a mut [T] {
        // SAFETY: the caller's.
        unsafe { self.output(plane, row * plane.cols..(row + 1) * plane.cols) }
    }
}

/// A range cut into runs, one for each job.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Runs {
    total: usize,
    each: usize,
}

impl Runs {
    pub fn of(total: usize, each: usize) -> Self {
        Self { total, each }
    }

    /// Several for each of `threads`, which run unevenly.
    pub fn shared(total: usize, threads: usize) -> Self {
        Self::of(total, total.div_ceil(if threads > 1 { 3 * threads } else { 1 }))
    }

    pub fn count(self) -> usize {
        self.total.div_ceil(self.each)
    }

    pub fn get(self, number: usize) -> Range<usize> {
        number * self.each..self.total.min((number + 1) * self.each)
    }
}

pub(crate) fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::Unsupported(format!("the CPU device has no {what}"))
}

/// Copies the part of `line` that lies inside `row`, if it starts at `col`, and returns that part.
#[inline(always)]
pub(crate) fn copy_inside<T: Copy>(row: &[T], col: i64, line: &mut [T]) -> Range<usize> {
    let cols = row.len() as i64;
    let [start, end] = [0, cols].map(|border| (border - col).clamp(0, line.len() as i64) as usize);
    line[start..end].copy_from_slice(&row[col.clamp(0, cols) as usize..][..end - start]);
    start..end
}

/// Fills `line` from the extended input, starting at `[row, col]`.
#[inline(always)]
pub(crate) fn extend_row<T: Sample>(
    input: &[T],
    plane: Plane,
    extension: Extension,
    [row, col]: [i64; 2],
    line: &mut [T],
) {
    let Some((row, sign)) = extension.terms(row, plane.rows).next() else {
        return line.fill(T::default());
    };
    let samples = &input[row * plane.cols..][..plane.cols];
    let inside = copy_inside(samples, col, line);
    for x in (0..inside.start).chain(inside.end..line.len()) {
        let term = extension.terms(col + x as i64, plane.cols).next();
        line[x] = term.map_or(T::default(), |(at, sign)| T::from_f64(sign) * samples[at]);
    }
    if sign < 0.0 {
        line.iter_mut().for_each(|sample| *sample = T::default() - *sample);
    }
}

/// Cuts parts of the given lengths from a job's workspace.
pub(crate) fn carve<T: bytemuck::Pod, const N: usize>(
    workspace: &mut [u8],
    lens: [usize; N],
) -> [&mut [T]; N] {
    let mut rest =
        bytemuck::cast_slice_mut(&mut workspace[..lens.iter().sum::<usize>() * size_of::<T>()]);
    lens.map(|len| rest.split_off_mut(..len).unwrap_or_default())
}

/// Calls `each` with every place where the two differ, in order, as far as the shorter goes.
#[inline(always)]
pub(crate) fn differences(one: &[i32], other: &[i32], mut each: impl FnMut(usize)) {
    for (n, (one, other)) in one.chunks(64).zip(other.chunks(64)).enumerate() {
        let pairs = one.iter().zip(other).enumerate();
        let mut bits = pairs.fold(0u64, |bits, (at, (a, b))| bits | u64::from(a != b) << at);
        while bits != 0 {
            each(64 * n + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
}
