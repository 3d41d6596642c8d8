//! Hands out numbers to whichever rank asks.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU64, Ordering};

use mpi::Threading;
use mpi::traits::{Communicator, Destination, Source};
use subband::Result;

use crate::messages::{NAP, Ranks};

struct WorkQueue {
    next: AtomicU64,
    count: u64,
}

impl WorkQueue {
    /// A rank that has failed empties it for all.
    fn draw(&self, failed: bool) -> u64 {
        self.next.fetch_max(if failed { self.count } else { 0 }, Ordering::Relaxed);
        self.next.fetch_add(1, Ordering::Relaxed)
    }

    /// Answers until every other rank has been told that nothing is left.
    fn serve(&self, ranks: &Ranks) {
        let mut working = ranks.size() - 1;
        while working > 0 {
            let Some(status) = ranks.0.any_process().immediate_probe() else {
                std::thread::sleep(NAP);
                continue;
            };
            let worker = ranks.0.process_at_rank(status.source_rank());
            let number = self.draw(worker.receive::<u8>().0 != 0);
            worker.send(&number);
            working -= usize::from(number >= self.count);
        }
    }
}

struct OnServerThread<'a>(&'a Ranks);

// SAFETY: it crosses to another thread only if MPI allows calls from any thread, one at a time. The caller
// makes none on this communicator until that thread has ended, and jobs are documented to make none at all.
unsafe impl Send for OnServerThread<'_> {}

/// Runs `job` once for each number below `count`, on some rank. The first error stops all of them.
pub(crate) fn deal(
    ranks: &Ranks,
    count: usize,
    job: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<()> {
    let queue = WorkQueue { next: AtomicU64::new(0), count: count as u64 };
    let mut work = |draw: &dyn Fn(bool) -> u64| {
        let mut result = Ok(());
        loop {
            match draw(result.is_err()) {
                number if number < queue.count => result = job(number as usize),
                _ => return result,
            }
        }
    };
    let result = if ranks.rank() > 0 {
        work(&|failed| {
            ranks.0.process_at_rank(0).send(&u8::from(failed));
            ranks.0.process_at_rank(0).receive().0
        })
    } else if ranks.size() == 1 {
        work(&|failed| queue.draw(failed))
    } else {
        std::thread::scope(|scope| {
            let (shared, queue) = (OnServerThread(ranks), &queue);
            let threaded = mpi::environment::threading_support() >= Threading::Serialized;
            let serve = move || queue.serve({ shared }.0);
            if threaded && std::thread::Builder::new().spawn_scoped(scope, serve).is_ok() {
                return work(&|failed| queue.draw(failed));
            }
            queue.serve(ranks);
            Ok(())
        })
    };
    ranks.barrier();
    ranks.agree(result)
}
