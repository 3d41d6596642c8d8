//! A pass of collaborative filtering. A job takes a tile of references, works on a copy of their surroundings that
//! stays in L2, and then adds its sums to the picture's.
#![allow(unsafe_code)]

mod filter;
mod finish;
mod matrix;
mod search;

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicI32, Ordering};

use bytemuck::cast_slice_mut;
use fearless_simd::Simd;
use subband_backend::op::{Collaborate, Search, Tuning};
use subband_backend::{Plane, Value};

use self::filter::{Channel, Filter};
use self::finish::{ClearKernel, FinishKernel};
use crate::runtime::kernel::{Kernel, Runs, WorkItem, carve};
use crate::simd::dispatch;
use crate::simd::loops::Sample;

/// The corners of a tile's references span less than this, down and across.
const SPAN: [usize; 2] = [48, 96];
/// The copy has room for the search window and a patch too, and for whole vectors.
const PITCH: usize = SPAN[1] + 48;
const AREA: usize = (SPAN[0] + 40) * PITCH;
/// The patches of all the groups of a tile.
const MEMBERS: usize = SPAN[0] / 4 * (SPAN[1] / 4) * 32;
const COVARIANCES: usize = 13 * 13 * 64;

/// `work` has each channel's sums, and then each channel's weights.
pub(crate) fn kernels<T: Sample>(
    op: &Collaborate,
    work: Value,
    threads: usize,
) -> Vec<Box<dyn Kernel>> {
    let ((rows, cols), search) = (op.noisy[0].size(), op.search);
    let totals = work.plane(0, rows, cols).and_following(2 * op.noisy.len());
    let tiles =
        [0, 1].map(|axis| Runs::of(search.count([rows, cols][axis]), SPAN[axis] / search.step));
    let window = Vec::from_iter(search.window().into_iter().map(|weight| weight as f32));
    vec![
        Box::new(ClearKernel::new(Plane::stacked(&totals), threads)),
        Box::new(TileKernel::<T> {
            op: op.clone(),
            totals: totals.clone(),
            tiles,
            window,
            sample: PhantomData,
        }),
        Box::new(FinishKernel::<T>::new(op, totals, threads)),
    ]
}

/// A channel's share of correlated noise, and its constants.
///
/// # Safety
/// The running kernel is one of `op`'s.
unsafe fn tuning<T: Sample>(op: &Collaborate, job: &WorkItem<'_>, channel: usize) -> (f64, Tuning) {
    // SAFETY: the op reads it.
    let share = unsafe { job.input::<T>(op.noise.shares) }[channel].into();
    (share, op.tuning(channel, share))
}

struct TileKernel<T> {
    op: Collaborate,
    totals: Vec<Plane>,
    tiles: [Runs; 2],
    window: Vec<f32>,
    sample: PhantomData<T>,
}

/// The references of a job, and the part of the picture that their groups can reach.
struct Tile {
    references: [Range<usize>; 2],
    /// The place in the picture of the copy's first sample.
    origin: [isize; 2],
    inside: [Range<usize>; 2],
}

impl Tile {
    fn new(search: Search, size: [usize; 2], references: [Range<usize>; 2]) -> Self {
        let corner = |axis: usize, number| search.corner(number, size[axis]);
        let origin = [0, 1]
            .map(|axis| corner(axis, references[axis].start) as isize - search.reach as isize);
        let inside = [0, 1].map(|axis| {
            let end = corner(axis, references[axis].end - 1) + search.reach + search.patch - 1;
            origin[axis].max(0) as usize..end.min(size[axis])
        });
        Self { references, origin, inside }
    }

    /// Where a sample of the picture is in the copy.
    fn place(&self, row: usize, col: usize) -> usize {
        (row as isize - self.origin[0]) as usize * PITCH + (col as isize - self.origin[1]) as usize
    }

    /// Each row of the part inside a picture of `cols` columns, there and in the copy.
    fn lines(&self, cols: usize) -> impl Iterator<Item = [Range<usize>; 2]> {
        let Range { start, end } = self.inside[1];
        self.inside[0].clone().map(move |row| {
            [row * cols + start, self.place(row, start)].map(|first| first..first + end - start)
        })
    }

    /// Copies `from + share·(to − from)`.
    #[inline(always)]
    fn blend<T: Sample>(&self, [from, to]: [&[T]; 2], cols: usize, share: f64, copy: &mut [f32]) {
        for [theirs, own] in self.lines(cols) {
            let pairs = from[theirs.clone()].iter().zip(&to[theirs]);
            for (sample, (&from, &to)) in copy[own].iter_mut().zip(pairs) {
                let [from, to] = [from.into() as f32, to.into() as f32];
                *sample = from + share as f32 * (to - from);
            }
        }
    }
}

impl<T: Sample> Kernel for TileKernel<T> {
    fn jobs(&self) -> usize {
        self.tiles[0].count() * self.tiles[1].count()
    }

    fn workspace_bytes(&self) -> usize {
        (4 * AREA + MEMBERS + COVARIANCES) * size_of::<f32>()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        unsafe {
            match (self.op.search.patch, self.op.search.group) {
                (8, 16) => dispatch!(job.level, simd => self.run_tile::<_, 8, 64, 16>(simd, job)),
                (8, _) => dispatch!(job.level, simd => self.run_tile::<_, 8, 64, 32>(simd, job)),
                _ => dispatch!(job.level, simd => self.run_tile::<_, 6, 36, 32>(simd, job)),
            }
        }
    }
}

impl<T: Sample> TileKernel<T> {
    /// Patches have `P` by `P`, or `N`, samples, and a group has `K` of them.
    ///
    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn run_tile<S: Simd, const P: usize, const N: usize, const K: usize>(
        &self,
        simd: S,
        mut job: WorkItem<'_>,
    ) {
        let (op, across) = (&self.op, self.tiles[1].count());
        let ((rows, cols), first) = (op.noisy[0].size(), op.last.is_empty());
        let references =
            [self.tiles[0].get(job.number / across), self.tiles[1].get(job.number % across)];
        let tile = Tile::new(op.search, [rows, cols], references);
        let lens = [AREA, AREA, 2 * AREA, MEMBERS, COVARIANCES];
        let [source, pilot, totals, members, covariance] =
            carve::<f32, 5>(std::mem::take(&mut job.workspace), lens);
        // Vectors reach past what is copied, and stray bits there could be slow subnormal numbers.
        source.fill(0.0);
        pilot.fill(0.0);
        let pictures = |channel: usize| {
            let planes = [op.noisy[channel], *op.last.get(channel).unwrap_or(&op.noisy[channel])];
            // SAFETY: the kernel reads them.
            planes.map(|plane| unsafe { job.input::<T>(plane) })
        };
        let [correlation, covariances] =
            // SAFETY: the kernel reads them.
            [op.noise.correlation, op.noise.covariance].map(|table| unsafe { job.input::<T>(table) });

        let [noisy, last] = pictures(0);
        tile.blend([last, noisy], cols, Collaborate::GUIDE, pilot);
        let penalties = search::penalties(op, correlation);
        let groups = cast_slice_mut::<f32, u32>(members).as_chunks_mut::<K>().0;
        let groups = &mut groups[..tile.references[0].len() * tile.references[1].len()];
        for (number, group) in groups.iter_mut().enumerate() {
            let [down, across] =
                [number / tile.references[1].len(), number % tile.references[1].len()];
            let row = op.search.corner(tile.references[0].start + down, rows);
            let col = op.search.corner(tile.references[1].start + across, cols);
            let room = [[row, rows - P - row], [col, cols - P - col]];
            search::find::<S, P, K>(
                simd,
                (pilot, tile.place(row, col)),
                op.search.reach,
                room,
                &penalties,
                group,
            );
        }

        let mut filter = Filter::<P, N, K>::new(&self.window, first);
        for (channel, table) in covariances.chunks_exact(N * op.search.offsets().pow(2)).enumerate()
        {
            // SAFETY: this kernel is the op's.
            let (share, tuning) = unsafe { tuning::<T>(op, &job, channel) };
            let [noisy, last] = pictures(channel);
            tile.blend([noisy, last], cols, tuning.calm, source);
            tile.blend([last, noisy], cols, -tuning.sharpen, pilot);
            let needed = if share > 0.0 { table.len() } else { N };
            covariance
                .iter_mut()
                .zip(&table[..needed])
                .for_each(|(to, &from)| *to = from.into() as f32);
            let totals: &mut [i32] = cast_slice_mut(totals);
            totals.fill(0);
            let (sums, weights) = totals.split_at_mut(AREA);
            let own = Channel::new([source, pilot], covariance, share, tuning);
            for group in &*groups {
                filter.run(simd, &own, group, sums, weights);
            }
            for (plane, own) in [(channel, sums), (op.noisy.len() + channel, weights)] {
                let plane = self.totals[plane];
                let all =
                    job.memory.range::<i32>(plane.value, plane.start(job.item), plane.samples());
                // SAFETY: atomics have the layout of integers, and every job of this kernel uses only atomics here.
                let all = unsafe { &*(all as *const [AtomicI32]) };
                for [theirs, line] in tile.lines(cols) {
                    for (total, &term) in
                        all[theirs].iter().zip(&own[line]).filter(|pair| *pair.1 != 0)
                    {
                        total.fetch_add(term, Ordering::Relaxed);
                    }
                }
            }
        }
    }
}
