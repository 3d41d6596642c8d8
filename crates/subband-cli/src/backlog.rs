//! Waits for the disk to take one file's results while the next file's are computed.

use std::sync::mpsc::{SendError, sync_channel};

use subband::io::{self, Draft};

use crate::progress::{self, Lines};

/// What is left of one file's job. It speaks only once its results are in place.
pub struct Ending {
    drafts: Vec<Draft>,
    lines: Lines,
    failed: bool,
}

impl Ending {
    /// Runs `job` up to the wait for the disk.
    pub fn of<R>(job: impl FnOnce() -> R) -> (R, Self) {
        let ((result, drafts), lines) = progress::withholding(|| io::drafting(job));
        (result, Self { drafts, lines, failed: false })
    }

    pub fn fail(&mut self, why: impl std::fmt::Display) {
        self.lines.text += &format!("error: {why}\n");
        self.failed = true;
    }

    /// Returns whether the file failed.
    fn finish(mut self) -> bool {
        if let Err(error) = std::mem::take(&mut self.drafts).into_iter().try_for_each(Draft::finish)
        {
            // The summary would name results that are not there.
            self.lines.text.clear();
            self.fail(error);
        }
        self.lines.say();
        self.failed
    }
}

/// Finishes all that `work` hands over, in order and at most one behind. Also returns how many failed.
pub fn behind<R>(work: impl FnOnce(&mut dyn FnMut(Ending)) -> R) -> (R, usize) {
    std::thread::scope(|scope| {
        let (sender, endings) = sync_channel::<Ending>(0);
        let finish_all = move || endings.into_iter().map(Ending::finish).map(usize::from).sum();
        let finisher = std::thread::Builder::new().spawn_scoped(scope, finish_all);
        let mut failed = 0;
        let result = work(&mut |ending| {
            // With no thread to take it, it is finished here.
            if let Err(SendError(ending)) = sender.send(ending) {
                failed += usize::from(ending.finish());
            }
        });
        drop(sender);
        let elsewhere = finisher.map_or(0, |thread| thread.join().expect("it does not panic"));
        (result, failed + elsewhere)
    })
}
