//! Which job of a batch comes next, and how many may run beside it.

use std::collections::BTreeSet;

use crate::Error;

/// A job is first taken to need this many times its input's size in all.
const FIRST_GUESS: f64 = 8.0;
/// A lane's threads and buffers take about this much, whatever its job.
const LANE_BYTES: usize = 8 << 20;
/// Each lane has a few files open, and a process may often have only 1024.
const MOST_LANES: usize = 64;

/// The jobs that have not started, and what is known of their needs.
pub(super) struct Queue {
    waiting: BTreeSet<usize>,
    sizes: Vec<usize>,
    /// The bytes that a job needs for each of its input's.
    factor: f64,
    threads: usize,
    /// What ends the batch.
    pub failure: Option<Error>,
}

/// Consecutive jobs that run on one set of lanes.
#[derive(Clone, Copy)]
pub(super) struct Wave {
    pub lanes: usize,
    pub budget: usize,
    /// The sizes of all the jobs that were waiting when it began.
    total: f64,
}

impl Queue {
    pub fn new(sizes: Vec<usize>, threads: usize) -> Self {
        Self {
            waiting: (0..sizes.len()).collect(),
            sizes,
            factor: FIRST_GUESS,
            threads,
            failure: None,
        }
    }

    /// A job that is a large part of all the work gets as large a part of the threads.
    fn lanes_for(&self, number: usize, Wave { budget, total, .. }: Wave) -> usize {
        let size = self.sizes[number] as f64;
        let room = budget as f64 / (size * self.factor + LANE_BYTES as f64);
        (room.min((total / size).round()) as usize).clamp(1, self.threads.min(MOST_LANES))
    }

    pub fn next_wave(&self, budget: usize) -> Option<Wave> {
        let first = *self.waiting.first().filter(|_| self.failure.is_none())?;
        let total = self.waiting.iter().map(|&number| self.sizes[number] as f64).sum();
        let wave = Wave { lanes: 0, budget, total };
        Some(Wave { lanes: self.lanes_for(first, wave).min(self.waiting.len()), ..wave })
    }

    /// The next job, unless it needs fewer lanes than the wave has, or memory would allow it far more.
    pub fn take(&mut self, wave: Wave) -> Option<usize> {
        let first = *self.waiting.first().filter(|_| self.failure.is_none())?;
        let lanes = self.lanes_for(first, wave);
        let suits = wave.lanes <= lanes && lanes.min(self.waiting.len()) < 2 * wave.lanes;
        suits.then(|| self.waiting.pop_first())?
    }

    /// Puts back a job that did not fit `share`. It then gets at least twice that.
    pub fn put_back(&mut self, number: usize, share: usize) {
        self.factor = self.factor.max(2.0 * share as f64 / self.sizes[number] as f64);
        self.waiting.insert(number);
    }
}
