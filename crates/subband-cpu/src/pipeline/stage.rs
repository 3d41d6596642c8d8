//! One stage of a sweep: where its lines are, and the loop that sums them.

use std::ops::Range;

use fearless_simd::Simd;
use subband_schedule::Patch;

use crate::pipeline::chain::Action;
use crate::pipeline::port::Port;
use crate::pipeline::slide::{self, LINES, MOST_SOURCES, Slide};
use crate::pipeline::transfer::Line;
use crate::simd::loops::{self, ALIGN, Sample};
use crate::simd::prefetch::Prefetcher;

pub(crate) struct Stage<T> {
    pub action: Action,
    pub slide: Option<Slide>,
    pub weights: Vec<T>,
    pub sources: Vec<Place>,
    pub targets: [Place; 2],
    pub lag: i64,
    pub from: [i64; 2],
    pub to: [i64; 2],
}

/// Where a stage finds its line in a ring.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub ring: usize,
    pub lines: usize,
    /// The ring's row for the stage's line when the sweep is at row 0.
    pub row: usize,
    /// The place of the stage's first sample, in the ring's row 0.
    pub start: usize,
}

/// Where each ring is: the row of the sweep's current line.
pub(crate) struct Cursor<'a> {
    pub heads: &'a [usize],
    pub pitch: usize,
}

impl Cursor<'_> {
    #[inline(always)]
    pub fn at(&self, place: &Place, line: usize) -> usize {
        let reduce = |row: usize| row.min(row.wrapping_sub(place.lines));
        place.start + reduce(reduce(self.heads[place.ring] + place.row) + line) * self.pitch
    }
}

/// What a stage of sums works on in one block.
pub(crate) struct Sums<'a, T> {
    pub rings: &'a mut [T],
    pub cursor: &'a Cursor<'a>,
    pub prefetcher: &'a mut Prefetcher,
    pub lines: Range<usize>,
    pub len: usize,
}

impl<T: Sample> Stage<T> {
    /// Which lines of the block at `time` it needs to do.
    #[inline(always)]
    pub fn lines(&self, patch: Patch, time: i64, block: usize) -> Range<usize> {
        let within = |line: i64| (line + self.lag - time).clamp(0, block as i64) as usize;
        within(self.from[0])..within(patch.size[0] + self.to[0])
    }

    #[inline(always)]
    pub fn len(&self, patch: Patch) -> usize {
        (patch.size[1] + self.to[1] - self.from[1]) as usize
    }

    #[inline(always)]
    pub fn line<'a>(&self, port: &'a Port, item: usize, patch: Patch, time: i64) -> Line<'a> {
        Line {
            port,
            item,
            at: [patch.origin[0] + time - self.lag, patch.origin[1] + self.from[1]],
            len: self.len(patch),
        }
    }

    #[inline(always)]
    pub fn sum<S: Simd>(&self, simd: S, mut sums: Sums<'_, T>) {
        if let Some(slide) = self.slide {
            return match (self.weights.len(), slide.adds) {
                (6, false) => self.slide_of::<S, 6, false>(simd, slide, &mut sums),
                (7, true) => self.slide_of::<S, 6, true>(simd, slide, &mut sums),
                (8, false) => self.slide_of::<S, 8, false>(simd, slide, &mut sums),
                (9, true) => self.slide_of::<S, 8, true>(simd, slide, &mut sums),
                (12, false) => self.slide_of::<S, 12, false>(simd, slide, &mut sums),
                (13, true) => self.slide_of::<S, 12, true>(simd, slide, &mut sums),
                _ => unreachable!("no slide has {} terms", self.weights.len()),
            };
        }
        macro_rules! unrolled {
            ($($terms:literal)+) => {
                match self.weights.len() {
                    $($terms => self.sum_of::<S, $terms>(simd, sums),)+
                    terms => unreachable!("the builder splits a sum of {terms} terms"),
                }
            };
        }
        unrolled!(1 2 3 4 5 6 7 8 9 10 11 12 13)
    }

    #[inline(always)]
    fn slide_of<S: Simd, const N: usize, const ADDS: bool>(
        &self,
        simd: S,
        Slide { step: [down, across], period, .. }: Slide,
        sums: &mut Sums<'_, T>,
    ) {
        simd.vectorize(
            #[inline(always)]
            move || {
                let (down, taps) = (down as usize, &self.sources[ADDS.into()..]);
                if down == 0 {
                    for line in &mut sums.lines {
                        let lines = (
                            sums.cursor.at(&self.targets[0], line),
                            sums.cursor.at(&taps[0], line),
                        );
                        let len = sums.len.next_multiple_of(2 * ALIGN);
                        slide::along::<S, T, N, ADDS>(
                            simd,
                            sums.rings,
                            lines,
                            &self.weights[ADDS.into()..],
                            len,
                            sums.prefetcher,
                        );
                    }
                    return;
                }
                // The lines of a group are sheared, so together they need one more vector.
                let (back, len) = (
                    if across > 0 { ALIGN } else { 0 },
                    sums.len + ALIGN * usize::from(across != 0),
                );
                while sums.lines.len() >= LINES * down {
                    for first in sums.lines.clone().take(down) {
                        let at = |place: &Place, k: usize| {
                            (sums.cursor.at(place, first + k * down) - back)
                                .wrapping_add_signed(k as isize * across as isize)
                        };
                        let to = std::array::from_fn(|k| at(&self.targets[0], k));
                        let mut from = [0; MOST_SOURCES];
                        for (n, from) in from.iter_mut().enumerate().take(N + period * (LINES - 1))
                        {
                            let k = (n + period).saturating_sub(N) >> (period - 1);
                            *from = at(&taps[n - period * k], k);
                        }
                        let (weights, prefetcher) =
                            (&self.weights[ADDS.into()..], &mut *sums.prefetcher);
                        if period == 1 {
                            slide::down::<S, T, N, ADDS, LINES, 1>(
                                simd,
                                sums.rings,
                                (to, from),
                                weights,
                                len,
                                prefetcher,
                            );
                        } else {
                            slide::down::<S, T, N, ADDS, LINES, 2>(
                                simd,
                                sums.rings,
                                (to, from),
                                weights,
                                len,
                                prefetcher,
                            );
                        }
                    }
                    sums.lines.start += LINES * down;
                }
                for line in &mut sums.lines {
                    let to = [sums.cursor.at(&self.targets[0], line)];
                    let from = std::array::from_fn(|n| sums.cursor.at(&taps[n.min(N - 1)], line));
                    slide::down::<S, T, N, ADDS, 1, 1>(
                        simd,
                        sums.rings,
                        (to, from),
                        &self.weights[ADDS.into()..],
                        sums.len,
                        sums.prefetcher,
                    );
                }
            },
        );
    }

    /// A function of its own for each length, which keeps the weights and rows in registers.
    #[inline(always)]
    fn sum_of<S: Simd, const N: usize>(
        &self,
        simd: S,
        Sums { rings, cursor, prefetcher, lines, len }: Sums<'_, T>,
    ) {
        simd.vectorize(
            #[inline(always)]
            move || {
                let (weights, sources): ([T; N], _) =
                    (std::array::from_fn(|k| self.weights[k]), &self.sources[..N]);
                for line in lines {
                    let mut from = [0; N];
                    for (from, source) in from.iter_mut().zip(sources) {
                        *from = cursor.at(source, line);
                    }
                    let to = cursor.at(&self.targets[0], line);
                    loops::weighted_sum(simd, rings, to, from, &weights, len, prefetcher);
                }
            },
        );
    }
}
