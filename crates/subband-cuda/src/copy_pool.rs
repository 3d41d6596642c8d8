//! Threads that wait for passes over host memory. Unlike a new thread or a job in rayon, a pass allocates nothing.
#![allow(unsafe_code)]

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// The count includes the caller's thread. So many keep up with the bus while they fault a new result's pages in.
pub(crate) const MOST_THREADS: usize = 16;

type Work<'a> = &'a (dyn Fn(usize) + Sync);

pub(crate) struct CopyPool {
    board: Arc<Board>,
    /// How many have been started. Its lock lets one pass run at a time.
    started: Mutex<usize>,
    /// The count includes the caller's thread.
    pub threads: usize,
}

#[derive(Default)]
struct Board {
    pass: Mutex<Pass>,
    posted: Condvar,
    finished: Condvar,
}

#[derive(Default)]
struct Pass {
    work: Option<Work<'static>>,
    waiting: Range<usize>,
    running: usize,
    panicked: bool,
    closed: bool,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Board {
    fn drain<'a>(&'a self, mut pass: MutexGuard<'a, Pass>) -> MutexGuard<'a, Pass> {
        while let Some((work, part)) = pass.work.zip(pass.waiting.next()) {
            pass.running += 1;
            drop(pass);
            let panicked = catch_unwind(AssertUnwindSafe(|| work(part))).is_err();
            pass = lock(&self.pass);
            pass.panicked |= panicked;
            pass.running -= 1;
            self.finished.notify_one();
        }
        pass
    }

    fn serve(&self) {
        let mut pass = lock(&self.pass);
        loop {
            pass = self.drain(pass);
            if pass.closed {
                return;
            }
            pass = self.posted.wait(pass).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl CopyPool {
    pub fn new() -> Self {
        let threads = subband_backend::cores().min(MOST_THREADS);
        Self { board: Arc::default(), started: Mutex::new(0), threads }
    }

    /// Calls `work` with each number below `parts`. It must not start another pass.
    pub fn run(&self, parts: usize, work: Work<'_>) {
        let (mut started, wanted) =
            (lock(&self.started), parts.min(self.threads).saturating_sub(1));
        while *started < wanted {
            let board = self.board.clone();
            // A thread that cannot start leaves its parts to the others.
            drop(std::thread::Builder::new().spawn(move || board.serve()));
            *started += 1;
        }
        let mut pass = lock(&self.board.pass);
        // SAFETY: nothing below unwinds or returns until no part is running and the reference is gone.
        let work = Some(unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) });
        *pass = Pass { work, waiting: 0..parts, ..Pass::default() };
        (0..wanted).for_each(|_| self.board.posted.notify_one());
        let pass = self.board.finished.wait_while(self.board.drain(pass), |pass| pass.running > 0);
        let over = std::mem::take(&mut *pass.unwrap_or_else(PoisonError::into_inner));
        assert!(!over.panicked, "a part of a pass over host memory panicked");
    }
}

impl Drop for CopyPool {
    fn drop(&mut self) {
        lock(&self.board.pass).closed = true;
        self.board.posted.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    fn four() -> CopyPool {
        CopyPool { board: Arc::default(), started: Mutex::new(0), threads: 4 }
    }

    #[test]
    fn each_part_is_over_once_when_a_pass_returns() {
        let helpers = four();
        let passes = || {
            for parts in (0..13).cycle().take(500) {
                let counts = Vec::from_iter((0..parts).map(|_| AtomicUsize::new(0)));
                helpers.run(parts, &|part| {
                    std::thread::yield_now();
                    counts[part].fetch_add(1, Relaxed);
                });
                assert!(counts.iter().all(|count| count.load(Relaxed) == 1));
            }
        };
        std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(passes))));
    }

    #[test]
    fn a_panic_reaches_the_caller_and_every_thread_still_works() {
        let (helpers, all) = (four(), Barrier::new(4));
        let faulty = || helpers.run(4, &|_| assert!(all.wait().is_leader()));
        assert!(catch_unwind(AssertUnwindSafe(faulty)).is_err());
        helpers.run(4, &|_| _ = all.wait());
    }
}
