//! On a rank, waits for the disk to take one file's results while the next file's are computed.

use std::sync::mpsc::{SendError, sync_channel};

use super::outcome::Outcome;

/// Returns 1 if the file failed, and otherwise 0.
fn finish(outcome: Outcome) -> usize {
    let outcome = outcome.stored();
    let failed = outcome.failed;
    outcome.speak();
    failed.into()
}

/// Finishes all that `work` hands over, in order and at most one behind. Also returns how many failed.
pub fn behind<R>(work: impl FnOnce(&mut dyn FnMut(Outcome)) -> R) -> (R, usize) {
    std::thread::scope(|scope| {
        let (sender, outcomes) = sync_channel::<Outcome>(0);
        let finish_all = move || outcomes.into_iter().map(finish).sum();
        let finisher = std::thread::Builder::new().spawn_scoped(scope, finish_all);
        let mut failed = 0;
        let result = work(&mut |outcome| {
            // With no thread to take it, it is finished here.
            if let Err(SendError(outcome)) = sender.send(outcome) {
                failed += finish(outcome);
            }
        });
        drop(sender);
        let elsewhere = finisher.map_or(0, |thread| thread.join().expect("it does not panic"));
        (result, failed + elsewhere)
    })
}
