//! Makes each label one region. It works on the runs of one label along the rows, so an image is one job.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use subband_backend::op::Connect;
use subband_backend::{DType, Element, Plane, Value};

use crate::runtime::kernel::{Kernel, WorkItem, carve, differences};
use crate::simd::dispatch;
use crate::simd::prefetch::fetch;

/// The state of a piece that is in no region yet is its size, and then minus the round in which it joined one.
const KEPT: i32 = 0;
/// How many pieces of the queue a fetch from memory takes.
const AHEAD: usize = 8;

pub(crate) struct ConnectKernel<T> {
    op: Connect,
    work: Plane,
    sample: PhantomData<T>,
}

impl<T> ConnectKernel<T> {
    pub fn new(op: &Connect, work: Value) -> Self {
        Self { op: op.clone(), work: work.plane(0, 1, work.samples), sample: PhantomData }
    }
}

impl<T: Element> Kernel for ConnectKernel<T> {
    fn jobs(&self) -> usize {
        1
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        let Connect { labels, count, ref colours, output, .. } = self.op;
        let (samples, channels) = (labels.samples(), colours.len());
        let colours = colours[0].value.plane(colours[0].offset, channels, samples);
        // SAFETY: the kernel reads the first two, and this is the only job for this image.
        let (labels, colours, work) = unsafe {
            (
                job.input::<i32>(labels),
                job.input::<i32>(colours),
                job.output::<i32>(self.work, 0..self.work.cols),
            )
        };
        let lens = [
            samples,
            samples + 1,
            samples,
            samples,
            samples,
            channels * samples,
            samples,
            samples,
            count,
        ];
        let [run_of, starts, pieces, states, owners, means, queue, next, kept] =
            carve(bytemuck::cast_slice_mut(work), lens);
        let mut runs = Runs {
            cols: output.cols,
            count: 0,
            channels,
            run_of,
            starts,
            pieces,
            states,
            owners,
            means,
        };
        dispatch!(job.level, _ => {
            runs.find(labels);
            runs.measure(colours);
        });
        runs.keep_largest(labels, kept);
        runs.adopt(queue, next);
        // SAFETY: this is the only job for this image.
        unsafe {
            match output.value.dtype {
                DType::I32 => runs.write::<i32>(job.output(output, 0..samples)),
                _ => runs.write::<T>(job.output(output, 0..samples)),
            }
        }
    }
}

/// A piece is known by its first run.
struct Runs<'a> {
    cols: usize,
    count: usize,
    channels: usize,
    /// The number of each pixel's run.
    run_of: &'a mut [i32],
    /// For each run, its first pixel. Then the image's end.
    starts: &'a mut [i32],
    /// For each run: its parent, which ends as its piece.
    pieces: &'a mut [i32],
    /// The state of each piece.
    states: &'a mut [i32],
    /// For each piece: the piece that starts its region, or -1.
    owners: &'a mut [i32],
    /// For each piece and channel.
    means: &'a mut [i32],
}

impl Runs<'_> {
    #[inline(always)]
    fn pixels(&self, run: usize) -> Range<usize> {
        self.starts[run] as usize..self.starts[run + 1] as usize
    }

    /// The runs that hold some of `pixels`, which are in one row.
    #[inline(always)]
    fn over(&self, pixels: Range<usize>) -> Range<usize> {
        self.run_of[pixels.start] as usize..self.run_of[pixels.end - 1] as usize + 1
    }

    #[inline(always)]
    fn find(&mut self, labels: &[i32]) {
        for (top, row) in (0..).step_by(self.cols).zip(labels.chunks_exact(self.cols)) {
            let first = self.count;
            self.starts[first] = top as i32;
            differences(row, &row[1..], |col| {
                self.count += 1;
                self.starts[self.count] = (top + col + 1) as i32;
            });
            self.count += 1;
            self.starts[self.count] = (top + self.cols) as i32;
            for run in first..self.count {
                let Range { start, end } = self.pixels(run);
                self.run_of[start..end].fill(run as i32);
                self.pieces[run] = run as i32;
                for other in
                    if top > 0 { self.over(start - self.cols..end - self.cols) } else { 0..0 }
                {
                    if labels[self.starts[other] as usize] == labels[start] {
                        let roots = [self.root(other), self.root(run)];
                        self.pieces[roots[0].max(roots[1])] = roots[0].min(roots[1]) as i32;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn root(&mut self, mut run: usize) -> usize {
        while self.pieces[run] as usize != run {
            self.pieces[run] = self.pieces[self.pieces[run] as usize];
            run = self.pieces[run] as usize;
        }
        run
    }

    /// Finds each run's piece, and each piece's size and sums.
    #[inline(always)]
    fn measure(&mut self, colours: &[i32]) {
        for run in 0..self.count {
            // A parent comes first, so it has its piece already.
            self.pieces[run] = self.pieces[self.pieces[run] as usize];
            let (piece, pixels) = (self.pieces[run] as usize, self.pixels(run));
            let sums = &mut self.means[piece * self.channels..][..self.channels];
            if piece == run {
                (self.states[run], self.owners[run]) = (0, -1);
                sums.fill(0);
            }
            self.states[piece] += pixels.len() as i32;
            for (sum, plane) in sums.iter_mut().zip(colours.chunks_exact(self.run_of.len())) {
                *sum = plane[pixels.clone()]
                    .iter()
                    .fold(*sum, |sum, colour| sum.wrapping_add(*colour));
            }
        }
    }

    fn keep_largest(&mut self, labels: &[i32], kept: &mut [i32]) {
        kept.fill(-1);
        for piece in (0..self.count).filter(|&run| self.pieces[run] as usize == run) {
            let size = self.states[piece];
            for mean in &mut self.means[piece * self.channels..][..self.channels] {
                *mean = mean.wrapping_add(size / 2).div_euclid(size);
            }
            let holder = &mut kept
                [(labels[self.starts[piece] as usize].max(0) as usize).min(kept.len() - 1)];
            if *holder < 0 || self.states[*holder as usize] < size {
                *holder = piece as i32;
            }
        }
        for &piece in kept.iter().filter(|piece| **piece >= 0) {
            (self.states[piece as usize], self.owners[piece as usize]) = (KEPT, piece);
        }
    }

    /// A breadth-first search. A round looks only beside the pieces that the last one placed, so the time is linear
    /// however many rounds there are. `next` chains the runs of each piece, and `queue` holds pieces.
    fn adopt(&mut self, queue: &mut [i32], next: &mut [i32]) {
        next[..self.count].fill(-1);
        let mut end = 0;
        for run in 0..self.count {
            let piece = self.pieces[run] as usize;
            if piece != run {
                next[run] = std::mem::replace(&mut next[piece], run as i32);
            }
            if self.joins(run, 1) {
                queue[end] = piece as i32;
                end += 1;
            }
        }
        for n in 0.. {
            let Some(&piece) = queue[..end].get(n) else { break };
            if let Some(&[near, .., far]) = queue[..end].get(n + AHEAD..=n + 2 * AHEAD) {
                self.prefetch(near as usize, far as usize, next);
            }
            let (host, round) = (self.owners[piece as usize], 1 - self.states[piece as usize]);
            let mut run = piece;
            while run >= 0 {
                for other in self.beside(run as usize) {
                    let other = self.pieces[other] as usize;
                    if !self.has_region(other, round) && self.offer(other, host, round) {
                        queue[end] = other as i32;
                        end += 1;
                    }
                }
                run = next[run as usize];
            }
        }
    }

    /// The pieces of a round lie all over the image. This fetches the words of `far`, and the rows around `near`,
    /// whose place has arrived by now.
    #[inline(always)]
    fn prefetch(&self, near: usize, far: usize, next: &[i32]) {
        let word = |words: &[i32], at: usize| fetch(words.as_ptr().wrapping_add(at).addr());
        [&*self.starts, self.pieces, self.states, self.owners, next]
            .into_iter()
            .for_each(|words| word(words, far));
        word(self.means, far * self.channels);
        let start = self.starts[near] as usize;
        [start.wrapping_sub(self.cols), start + self.cols]
            .into_iter()
            .for_each(|at| word(self.run_of, at));
    }

    #[inline(always)]
    fn has_region(&self, piece: usize, round: i32) -> bool {
        (1 - round..=KEPT).contains(&self.states[piece])
    }

    /// The runs that touch this one, and itself.
    #[inline(always)]
    fn beside(&self, run: usize) -> impl Iterator<Item = usize> + use<> {
        let (Range { start, end }, cols) = (self.pixels(run), self.cols);
        let column = start % cols;
        let along =
            run - usize::from(column > 0)..run + 1 + usize::from(column + end - start < cols);
        let above = if start >= cols { self.over(start - cols..end - cols) } else { 0..0 };
        let below = if end + cols <= self.run_of.len() {
            self.over(start + cols..end + cols)
        } else {
            0..0
        };
        along.chain(above).chain(below)
    }

    /// Offers the run's piece to the regions beside it. Returns whether that is what first placed the piece.
    fn joins(&mut self, run: usize, round: i32) -> bool {
        let (piece, mut placed) = (self.pieces[run] as usize, false);
        if !self.has_region(piece, round) {
            for other in self.beside(run) {
                let other = self.pieces[other] as usize;
                if self.has_region(other, round) {
                    placed |= self.offer(piece, self.owners[other], round);
                }
            }
        }
        placed
    }

    /// Gives `piece` to `host`, unless it has a nearer one. Returns whether it had none.
    #[inline(always)]
    fn offer(&mut self, piece: usize, host: i32, round: i32) -> bool {
        let mean = |piece: usize| &self.means[piece * self.channels..][..self.channels];
        let rank = |host: i32| {
            let squares = mean(piece)
                .iter()
                .zip(mean(host as usize))
                .map(|(a, b)| a.abs_diff(*b).wrapping_pow(2));
            (squares.map(u64::from).sum::<u64>(), host)
        };
        let holder = self.owners[piece];
        if holder < 0 || (host != holder && rank(host) < rank(holder)) {
            (self.states[piece], self.owners[piece]) = (-round, host);
        }
        holder < 0
    }

    fn write<E: Element>(&mut self, output: &mut [E]) {
        let kept = (0..self.count)
            .filter(|&run| self.pieces[run] as usize == run && self.owners[run] as usize == run);
        kept.zip(0..).for_each(|(piece, region)| self.states[piece] = region);
        for run in 0..self.count {
            let region = self.states[self.owners[self.pieces[run] as usize] as usize];
            output[self.pixels(run)].fill(E::from_f64(region.into()));
        }
    }
}
