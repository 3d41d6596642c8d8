//! The integer 5/3 transform, two rows at a time. Its loops are plain enough to vectorise.
#![allow(unsafe_code)]

use subband_backend::op::{Direction, Reversible};

use crate::runtime::kernel::{Kernel, Runs, WorkItem};
use crate::simd::dispatch;

pub(crate) struct ReversibleKernel {
    op: Reversible,
    /// The runs count pairs of rows.
    runs: Runs,
}

impl ReversibleKernel {
    pub fn new(op: &Reversible, threads: usize) -> Self {
        Self { op: op.clone(), runs: Runs::shared(op.bands[0].rows, threads) }
    }

    /// A line of the workspace. A side of 1 counts as 2.
    fn width(&self) -> usize {
        self.op.image.cols.max(2)
    }
}

impl Kernel for ReversibleKernel {
    fn jobs(&self) -> usize {
        self.runs.count()
    }

    fn workspace_bytes(&self) -> usize {
        5 * self.width() * size_of::<i32>()
    }

    unsafe fn run(&self, mut job: WorkItem<'_>) {
        let mut lines = bytemuck::cast_slice_mut(std::mem::take(&mut job.workspace))
            .chunks_exact_mut(self.width());
        let lines = std::array::from_fn(|_| lines.next().unwrap_or_default());
        // SAFETY: the caller's.
        dispatch!(job.level, _ => unsafe {
            if self.op.direction == Direction::Split { self.split(&job, lines) } else { self.merge(&job, lines) }
        });
    }
}

#[inline(always)]
fn predict(a: i32, b: i32) -> i32 {
    a.wrapping_add(b) >> 1
}

#[inline(always)]
fn update(a: i32, b: i32) -> i32 {
    a.wrapping_add(b).wrapping_add(2) >> 2
}

/// `to[n] = step(own[n], a[n], b[n])`, as far as all of them go.
#[inline(always)]
fn combine(to: &mut [i32], [own, a, b]: [&[i32]; 3], step: impl Fn(i32, i32, i32) -> i32) {
    for ((to, own), (a, b)) in to.iter_mut().zip(own).zip(a.iter().zip(b)) {
        *to = step(*own, *a, *b);
    }
}

/// `own[n] = step(own[n], other[n - lead], other[n - lead + 1])`. Reflection repeats each end of `other`.
#[inline(always)]
fn lift_line(own: &mut [i32], other: &[i32], lead: usize, step: impl Fn(i32, i32, i32) -> i32) {
    let (first, last) = (other[0], other[other.len() - 1]);
    own[..lead].iter_mut().for_each(|own| *own = step(*own, first, first));
    for (own, (a, b)) in own[lead..].iter_mut().zip(other.iter().zip(&other[1..])) {
        *own = step(*own, *a, *b);
    }
    own.iter_mut().skip(lead + other.len() - 1).for_each(|own| *own = step(*own, last, last));
}

impl ReversibleKernel {
    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn split(&self, job: &WorkItem<'_>, [mut before, mut odd, even, ..]: [&mut [i32]; 5]) {
        let Reversible { image, bands, .. } = self.op;
        // SAFETY: the kernel reads the image.
        let (samples, pairs) = (unsafe { job.input::<i32>(image) }, self.runs.get(job.number));
        let row = |r: usize| &samples[r.min(image.rows - 1) * image.cols..][..image.cols];
        let [last_even, last_odd] = [bands[0].rows - 1, bands[1].rows - 1];
        let around = |i: usize| [row(2 * i + 1), row(2 * i), row(2 * (i + 1).min(last_even))];
        combine(before, around(pairs.start.saturating_sub(1)), |own, a, b| {
            own.wrapping_sub(predict(a, b))
        });
        for i in pairs {
            combine(odd, around(i.min(last_odd)), |own, a, b| own.wrapping_sub(predict(a, b)));
            combine(even, [row(2 * i), before, odd], |own, a, b| own.wrapping_add(update(a, b)));
            for (k, line) in
                [&*even, &*odd].into_iter().enumerate().take(1 + usize::from(i <= last_odd))
            {
                // SAFETY: each row belongs to one job.
                let (low, high) =
                    unsafe { (job.output_row(bands[k], i), job.output_row(bands[k + 2], i)) };
                let line = &line[..image.cols];
                (low[low.len() - 1], high[0]) = (line[image.cols - 1], line[0]);
                for ((low, high), pair) in
                    low.iter_mut().zip(&mut *high).zip(line.as_chunks::<2>().0)
                {
                    [*low, *high] = *pair;
                }
                lift_line(high, low, 0, |own, a, b| own.wrapping_sub(predict(a, b)));
                lift_line(low, high, 1, |own, a, b| own.wrapping_add(update(a, b)));
            }
            std::mem::swap(&mut before, &mut odd);
        }
    }

    /// # Safety
    /// That of [`Kernel::run`].
    #[inline(always)]
    unsafe fn merge(
        &self,
        job: &WorkItem<'_>,
        [mut even, mut odd, mut next_even, mut next_odd, halves]: [&mut [i32]; 5],
    ) {
        let (Reversible { image, bands, .. }, pairs) = (self.op.clone(), self.runs.get(job.number));
        // SAFETY: the kernel reads the bands.
        let samples = bands.map(|band| unsafe { job.input::<i32>(band) });
        let rows = Bands { samples, op: &self.op };
        rows.restore(1, pairs.start.saturating_sub(1), halves, next_odd);
        rows.restore_pair(pairs.start, next_odd, halves, [even, odd]);
        for i in pairs {
            let below = if i + 1 < bands[0].rows {
                rows.restore_pair(i + 1, odd, halves, [next_even, next_odd]);
                &*next_even
            } else {
                &*even
            };
            // SAFETY: each row belongs to one job.
            unsafe { job.output_row(image, 2 * i) }.copy_from_slice(&even[..image.cols]);
            if 2 * i + 1 < image.rows {
                // SAFETY: as above.
                let to = unsafe { job.output_row(image, 2 * i + 1) };
                combine(to, [odd, even, below], |own, a, b| own.wrapping_add(predict(a, b)));
            }
            std::mem::swap(&mut even, &mut next_even);
            std::mem::swap(&mut odd, &mut next_odd);
        }
    }
}

struct Bands<'a> {
    samples: [&'a [i32]; 4],
    op: &'a Reversible,
}

impl Bands<'_> {
    /// Undoes the lifting along row `i` of the rows of one parity. Past the last, it repeats that.
    #[inline(always)]
    fn restore(&self, parity: usize, i: usize, halves: &mut [i32], line: &mut [i32]) {
        let [low_band, high_band] = [parity, parity + 2].map(|k| {
            let band = self.op.bands[k];
            &self.samples[k][i.min(band.rows - 1) * band.cols..][..band.cols]
        });
        let (low, high) = halves.split_at_mut(low_band.len());
        low.copy_from_slice(low_band);
        high.copy_from_slice(high_band);
        lift_line(low, high, 1, |own, a, b| own.wrapping_sub(update(a, b)));
        lift_line(high, low, 0, |own, a, b| own.wrapping_add(predict(a, b)));
        line[line.len() - 1] = low[low.len() - 1];
        for ((low, high), pair) in low.iter().zip(&*high).zip(line.as_chunks_mut::<2>().0) {
            *pair = [*low, *high];
        }
    }

    /// Row `2i` of the image, and the row after it while it is still a detail.
    #[inline(always)]
    fn restore_pair(
        &self,
        i: usize,
        odd_before: &[i32],
        halves: &mut [i32],
        [even, odd]: [&mut [i32]; 2],
    ) {
        self.restore(0, i, halves, even);
        self.restore(1, i, halves, odd);
        for (own, (a, b)) in even.iter_mut().zip(odd_before.iter().zip(&*odd)) {
            *own = own.wrapping_sub(update(*a, *b));
        }
    }
}
