//! Waits for the disk to take one file's results while the next file's are computed.

use std::sync::mpsc::{SendError, sync_channel};

use subband::io::{self, AtomicFile};

use crate::progress::{self, Lines};

/// What is left of one file's job. It speaks only once its results are in place.
pub struct Ending {
    drafts: Vec<AtomicFile>,
    lines: Lines,
    failed: bool,
}

impl Ending {
    /// Runs `job` up to the wait for the disk.
    pub fn of<R>(job: impl FnOnce() -> R) -> (R, Self) {
        let ((result, drafts), lines) = progress::withholding(|| io::drafting(job));
        (result, Self { drafts, lines, failed: false })
    }

    /// None of the job's results is kept.
    pub fn fail(&mut self, why: impl std::fmt::Display) {
        self.drafts.clear();
        self.lines.text += &format!("error: {why}\n");
        self.failed = true;
    }

    pub fn sign(&mut self, fingerprint: &str) -> subband::Result<()> {
        let result = self.drafts.iter().try_for_each(|draft| draft.sign(fingerprint));
        self.muted_if(result)
    }

    /// Waits for the disk, and gives each result its name.
    pub fn place_files(&mut self) -> subband::Result<()> {
        let result = std::mem::take(&mut self.drafts).into_iter().try_for_each(AtomicFile::finish);
        self.muted_if(result)
    }

    /// After a failure, the summary would name results that are not there.
    fn muted_if(&mut self, result: subband::Result<()>) -> subband::Result<()> {
        result.inspect_err(|_| self.lines.text.clear())
    }

    pub fn speak(self) {
        self.lines.say();
    }

    /// Returns whether the file failed.
    fn finish(mut self) -> bool {
        if let Err(error) = self.place_files() {
            self.fail(error);
        }
        let failed = self.failed;
        self.speak();
        failed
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
