//! Hands out the jobs of several kernels in order, so that threads go from one kernel to the next without sleeping.
//!
//! Waking a pool takes hundreds of microseconds, which is as long as a coarse scale's kernel takes on 16 threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A thread that has waited this long for the end of a kernel goes to sleep.
const PATIENCE: Duration = Duration::from_millis(1);

/// Jobs are numbered through all the kernels.
#[derive(Default)]
pub(crate) struct JobQueue {
    taken: AtomicUsize,
    finished: AtomicUsize,
    stopped: AtomicBool,
    sleepers: Mutex<usize>,
    wake: Condvar,
}

/// Stops the queue if it is dropped before its job is finished, as after an error or a panic.
pub(crate) struct Ticket<'a> {
    queue: &'a JobQueue,
    finished: bool,
}

impl JobQueue {
    pub fn take(&self) -> usize {
        self.taken.fetch_add(1, Ordering::Relaxed)
    }

    /// Waits until the jobs before `first` are finished, unless one has failed. Running threads have taken them all.
    pub fn start_after(&self, first: usize) -> Option<Ticket<'_>> {
        let stopped = || self.stopped.load(Ordering::Relaxed);
        let waits = || self.finished.load(Ordering::Acquire) < first && !stopped();
        if waits() {
            let start = Instant::now();
            while waits() && start.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
            let mut sleepers = self.sleepers.lock().unwrap_or_else(PoisonError::into_inner);
            *sleepers += 1;
            let woken = self.wake.wait_while(sleepers, |_| waits());
            *woken.unwrap_or_else(PoisonError::into_inner) -= 1;
        }
        (!stopped()).then(|| Ticket { queue: self, finished: false })
    }

    fn wake_all(&self) {
        if *self.sleepers.lock().unwrap_or_else(PoisonError::into_inner) > 0 {
            self.wake.notify_all();
        }
    }
}

impl Ticket<'_> {
    /// The jobs of its kernel are those before `end`.
    pub fn finish(mut self, end: usize) {
        self.finished = true;
        if self.queue.finished.fetch_add(1, Ordering::AcqRel) + 1 == end {
            self.queue.wake_all();
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        if !self.finished {
            self.queue.stopped.store(true, Ordering::Relaxed);
            self.queue.wake_all();
        }
    }
}
