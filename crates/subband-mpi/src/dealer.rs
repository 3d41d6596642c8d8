//! Hands out numbers to whichever rank asks.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU64, Ordering};

use mpi::Threading;
use mpi::traits::{Communicator, Destination, Source};
use subband::Result;

use crate::team::{NAP, Team};

struct Deck {
    next: AtomicU64,
    count: u64,
}

impl Deck {
    /// A rank that has failed ends the game for all.
    fn draw(&self, failed: bool) -> u64 {
        self.next.fetch_max(if failed { self.count } else { 0 }, Ordering::Relaxed);
        self.next.fetch_add(1, Ordering::Relaxed)
    }

    /// Answers until every other rank has been told that nothing is left.
    fn serve(&self, team: &Team) {
        let mut playing = team.size() - 1;
        while playing > 0 {
            let Some(status) = team.0.any_process().immediate_probe() else {
                std::thread::sleep(NAP);
                continue;
            };
            let player = team.0.process_at_rank(status.source_rank());
            let number = self.draw(player.receive::<u8>().0 != 0);
            player.send(&number);
            playing -= usize::from(number >= self.count);
        }
    }
}

struct Lent<'a>(&'a Team);

// SAFETY: it crosses to another thread only if MPI allows calls from any thread, one at a time. The lender
// makes none on this communicator until that thread has ended, and jobs are documented to make none at all.
unsafe impl Send for Lent<'_> {}

/// Runs `job` once for each number below `count`, on some rank. The first error stops all of them.
pub(crate) fn deal(
    team: &Team,
    count: usize,
    job: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<()> {
    let deck = Deck { next: AtomicU64::new(0), count: count as u64 };
    let mut play = |draw: &dyn Fn(bool) -> u64| {
        let mut result = Ok(());
        loop {
            match draw(result.is_err()) {
                number if number < deck.count => result = job(number as usize),
                _ => return result,
            }
        }
    };
    let result = if team.rank() > 0 {
        play(&|failed| {
            team.0.process_at_rank(0).send(&u8::from(failed));
            team.0.process_at_rank(0).receive().0
        })
    } else if team.size() == 1 {
        play(&|failed| deck.draw(failed))
    } else {
        std::thread::scope(|scope| {
            let (lent, deck) = (Lent(team), &deck);
            let threaded = mpi::environment::threading_support() >= Threading::Serialized;
            let serve = move || deck.serve({ lent }.0);
            if threaded && std::thread::Builder::new().spawn_scoped(scope, serve).is_ok() {
                return play(&|failed| deck.draw(failed));
            }
            deck.serve(team);
            Ok(())
        })
    };
    team.rest();
    team.agree(result)
}
