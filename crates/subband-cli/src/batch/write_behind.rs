//! Waits for the disk to take one file's results while the next file's are computed.

use std::io::Write;
use std::sync::mpsc::{SendError, sync_channel};

use indicatif::ProgressBar;
use subband::io::AtomicFile;

use crate::report;

/// What is left of one file's job. It speaks only once its results are in place.
#[derive(Default)]
pub struct Outcome {
    pub files: Vec<AtomicFile>,
    /// The lines for standard error, and those for standard output.
    pub lines: Vec<String>,
    pub answers: Vec<String>,
    failed: bool,
}

impl Outcome {
    /// None of the job's results is kept.
    pub fn fail(&mut self, why: impl std::fmt::Display) {
        self.files.clear();
        self.lines.push(format!("error: {why}"));
        self.failed = true;
    }

    pub fn sign(&mut self, fingerprint: &str) -> subband::Result<()> {
        let result = self.files.iter().try_for_each(|file| file.sign(fingerprint));
        self.muted_if(result)
    }

    /// Waits for the disk, and gives each result its name.
    pub fn commit(&mut self) -> subband::Result<()> {
        let result = std::mem::take(&mut self.files).into_iter().try_for_each(AtomicFile::commit);
        self.muted_if(result)
    }

    /// After a failure, the summary would name results that are not there.
    fn muted_if(&mut self, result: subband::Result<()>) -> subband::Result<()> {
        result.inspect_err(|_| (self.lines, self.answers) = Default::default())
    }

    pub fn speak(self) {
        if !self.lines.is_empty() {
            report::say(self.lines.join("\n"));
        }
        for answer in self.answers {
            let _ = writeln!(std::io::stdout(), "{answer}");
        }
    }

    /// Returns whether the file failed.
    fn finish(mut self, bar: &ProgressBar) -> bool {
        if let Err(error) = self.commit() {
            self.fail(error);
        }
        let failed = self.failed;
        bar.suspend(|| self.speak());
        bar.inc(1);
        failed
    }
}

/// Finishes all that `work` hands over, in order and at most one behind. Also returns how many failed.
pub fn behind<R>(bar: &ProgressBar, work: impl FnOnce(&mut dyn FnMut(Outcome)) -> R) -> (R, usize) {
    std::thread::scope(|scope| {
        let (sender, outcomes) = sync_channel::<Outcome>(0);
        let finish_all = move || outcomes.into_iter().map(|one| usize::from(one.finish(bar))).sum();
        let finisher = std::thread::Builder::new().spawn_scoped(scope, finish_all);
        let mut failed = 0;
        let result = work(&mut |outcome| {
            // With no thread to take it, it is finished here.
            if let Err(SendError(outcome)) = sender.send(outcome) {
                failed += usize::from(outcome.finish(bar));
            }
        });
        drop(sender);
        let elsewhere = finisher.map_or(0, |thread| thread.join().expect("it does not panic"));
        (result, failed + elsewhere)
    })
}
