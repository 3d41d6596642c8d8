//! A pass of collaborative filtering. A job takes a tile of references, works on a copy of their surroundings that
//! stays in L2, and then adds its sums to the image's.
#![allow(unsafe_code)]

mod filter;
mod finish;
mod matrix;
mod search;
mod tile;

use std::marker::PhantomData;
use std::sync::atomic::{AtomicI32, Ordering};

use bytemuck::cast_slice_mut;
use fearless_simd::Simd;
use subband_backend::op::{Collaborate, Tuning};
use subband_backend::{Plane, Value};

use self::filter::{Channel, Filter};
use self::finish::{ClearKernel, FinishKernel};
use self::tile::{Room, Tile};
use crate::runtime::kernel::{Kernel, Runs, WorkItem, carve};
use crate::simd::dispatch;
use crate::simd::loops::Sample;

/// The patches of all the groups of a tile.
const MEMBERS: usize = 288 * 32;

/// `work` has each channel's sums, and then each channel's weights.
pub(crate) fn kernels<T: Sample>(
    op: &Collaborate,
    work: Value,
    threads: usize,
) -> Vec<Box<dyn Kernel>> {
    let ((rows, cols), search) = (op.noisy[0].size(), op.search);
    let totals = work.plane(0, rows, cols).and_following(2 * op.noisy.len());
    let tiles = [0, 1, 2].map(|axis| {
        Runs::of(op.references()[axis], Room::of(search.patch).span[axis] / search.step)
    });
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
    tiles: [Runs; 3],
    window: Vec<f32>,
    sample: PhantomData<T>,
}

impl<T: Sample> Kernel for TileKernel<T> {
    fn jobs(&self) -> usize {
        self.tiles.iter().map(|runs| runs.count()).product()
    }

    fn workspace_bytes(&self) -> usize {
        self.rooms().iter().sum::<usize>() * size_of::<f32>()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the caller's.
        unsafe {
            match (self.op.search.patch, self.op.search.group) {
                (4, 16) => dispatch!(job.level, simd => self.run_tile::<_, 4, 64, 16>(simd, job)),
                (4, _) => dispatch!(job.level, simd => self.run_tile::<_, 4, 64, 32>(simd, job)),
                (8, 16) => dispatch!(job.level, simd => self.run_tile::<_, 8, 64, 16>(simd, job)),
                (8, _) => dispatch!(job.level, simd => self.run_tile::<_, 8, 64, 32>(simd, job)),
                _ => dispatch!(job.level, simd => self.run_tile::<_, 6, 36, 32>(simd, job)),
            }
        }
    }
}

impl<T: Sample> TileKernel<T> {
    /// The numbers for the source, the pilot, the sums with their weights, the members and the covariances.
    fn rooms(&self) -> [usize; 5] {
        let (search, area) = (self.op.search, Room::of(self.op.search.patch).samples);
        [area, area, 2 * area, MEMBERS, search.offsets().pow(search.dims()) * search.samples()]
    }

    /// Patches have sides of `P` and `N` samples, and a group has `K` of them.
    ///
    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn run_tile<S: Simd, const P: usize, const N: usize, const K: usize>(
        &self,
        simd: S,
        mut job: WorkItem<'_>,
    ) {
        let (op, [deep, down, across]) = (&self.op, self.tiles);
        let (line, first) = (job.number / across.count(), op.last.is_empty());
        let references = [
            deep.get(line / down.count()),
            down.get(line % down.count()),
            across.get(job.number % across.count()),
        ];
        let tile = Tile::new(op, references);
        let [source, pilot, totals, members, covariance] =
            carve::<f32, 5>(std::mem::take(&mut job.workspace), self.rooms());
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
        tile.blend([last, noisy], Collaborate::GUIDE, pilot);
        let penalties = search::penalties(op, correlation);
        let groups = cast_slice_mut::<f32, u32>(members).as_chunks_mut::<K>().0;
        let (references, sides) = (tile.references(), op.sides());
        let groups = &mut groups[..references.len()];
        for (corner, group) in references.into_iter().zip(groups.iter_mut()) {
            let room =
                [0, 1, 2].map(|axis| [corner[axis], sides[axis].saturating_sub(P + corner[axis])]);
            let guide = (&*pilot, tile.place(corner));
            if P == 4 {
                search::find_cubes(simd, guide, room, penalties.as_flattened(), group);
            } else {
                search::find::<S, P, K>(
                    simd,
                    guide,
                    op.search.reach,
                    [room[1], room[2]],
                    &penalties,
                    group,
                );
            }
        }

        let mut filter = Filter::<P, N, K>::new(&self.window, first);
        for (channel, table) in covariances.chunks_exact(covariance.len()).enumerate() {
            // SAFETY: this kernel is the op's.
            let (share, tuning) = unsafe { tuning::<T>(op, &job, channel) };
            let [noisy, last] = pictures(channel);
            tile.blend([noisy, last], tuning.calm, source);
            tile.blend([last, noisy], -tuning.sharpen, pilot);
            let needed = if share > 0.0 { table.len() } else { N };
            covariance
                .iter_mut()
                .zip(&table[..needed])
                .for_each(|(to, &from)| *to = from.into() as f32);
            let totals: &mut [i32] = cast_slice_mut(totals);
            totals.fill(0);
            let (sums, weights) = totals.split_at_mut(source.len());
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
                for [theirs, line] in tile.lines() {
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
