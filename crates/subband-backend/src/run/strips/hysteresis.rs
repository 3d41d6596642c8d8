//! [`Hysteresis`](crate::op::Hysteresis) on the host, with two bits for each sample.

use crate::device::host;
use crate::picture::samples::widen;
use crate::{Plane, Result, Samples, with_samples};

const WEAK: u8 = 1;
const STRONG: u8 = 2;
const MARKED: u8 = 3;
/// The samples that may wait for their neighbours to be visited. Past that, they wait as strong ones for another sweep.
const WAITING: usize = 1 << 18;

pub(super) struct Marks {
    /// Four samples are in each byte.
    states: Vec<u8>,
    rows: usize,
    cols: usize,
}

impl Marks {
    pub fn bytes(plane: Plane) -> usize {
        plane.samples().div_ceil(4)
    }

    pub fn new(plane: Plane) -> Result<Self> {
        Ok(Self { states: host::zeros(Self::bytes(plane))?, rows: plane.rows, cols: plane.cols })
    }

    fn get(&self, at: usize) -> u8 {
        self.states[at / 4] >> (2 * (at % 4)) & 3
    }

    fn put(&mut self, at: usize, state: u8) {
        self.states[at / 4] ^= (self.get(at) ^ state) << (2 * (at % 4));
    }

    pub fn set(&mut self, first: usize, samples: Samples<'_>) {
        with_samples!(samples, |samples| {
            for (at, &sample) in (first..).zip(samples) {
                let sample = widen(sample);
                if sample > 0.0 {
                    self.put(at, if sample > 1.0 { STRONG } else { WEAK });
                }
            }
        });
    }

    pub fn flood(&mut self) {
        let mut waiting = Vec::new();
        let mut again = true;
        while std::mem::take(&mut again) {
            for seed in 0..self.rows * self.cols {
                if self.get(seed) != STRONG {
                    continue;
                }
                self.put(seed, MARKED);
                waiting.push(seed);
                while let Some(at) = waiting.pop() {
                    let (row, col) = (at / self.cols, at % self.cols);
                    for row in row.saturating_sub(1)..self.rows.min(row + 2) {
                        for col in col.saturating_sub(1)..self.cols.min(col + 2) {
                            let next = row * self.cols + col;
                            if self.get(next) != WEAK {
                                continue;
                            }
                            if waiting.len() < WAITING {
                                self.put(next, MARKED);
                                waiting.push(next);
                            } else {
                                self.put(next, STRONG);
                                again |= next < seed;
                            }
                        }
                    }
                }
            }
        }
    }

    pub fn is_marked(&self, at: usize) -> bool {
        self.get(at) == MARKED
    }
}
