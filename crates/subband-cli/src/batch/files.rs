//! The files of a batch as jobs: side by side in one process, or one at a time on each rank.

use subband::{Batch, Error, Result, Session, io};

use super::outcome::Outcome;
use super::{Common, Item, Task, Work, named, write_behind};
use crate::context::Communicator;
use crate::fingerprint::Rerun;
use crate::report;

pub struct Files<'a> {
    pub(super) items: &'a [Item],
    pub(super) common: Common<'a>,
    pub rerun: &'a Rerun,
    pub work: Work<'a>,
}

impl Batch for Files<'_> {
    type Outcome = Outcome;

    fn count(&self) -> usize {
        self.items.len()
    }

    fn bytes(&self, number: usize) -> usize {
        io::working_bytes(&self.items[number].input)
    }

    /// A file's own fault is part of its outcome, so that the notes before it are kept.
    fn compute(&self, session: &mut Session, number: usize) -> Result<Outcome> {
        let item = &self.items[number];
        // Only a cluster asks for it, since it reads the input once more. It is taken before the job reads that.
        let settings = self.rerun.settings.as_ref();
        let fingerprint = settings.and_then(|settings| settings.fingerprint(&item.input));
        let skips = fingerprint.as_deref().filter(|_| !self.rerun.redo);
        let mut task = Task::new(self.common, item, session, None, skips);
        let result = (self.work)(&mut task);
        let (mut outcome, targets) = (task.outcome, task.targets);
        match result.and_then(|()| outcome.sign(fingerprint.as_deref().unwrap_or_default())) {
            Err(error @ (Error::OutOfMemory(_) | Error::Unavailable(_) | Error::Device(_))) => {
                self.common.outputs.unclaim(&targets);
                return Err(error);
            }
            Err(error) => outcome.fail(named(item, error)),
            Ok(()) => {}
        }
        Ok(outcome)
    }

    fn store(&self, outcome: Outcome) -> Result<Outcome> {
        Ok(outcome.stored())
    }
}

impl Files<'_> {
    fn failure(&self, number: usize, error: Error) -> Outcome {
        let mut outcome = Outcome::default();
        outcome.fail(named(&self.items[number], error));
        outcome
    }

    /// Returns how many failed.
    pub fn run(&self, session: &mut Session) -> Result<usize> {
        let (bar, mut failed) = (report::batch_bar(self.count()), 0);
        let result = session.run_batch(self, &mut |number, outcome| {
            let outcome = outcome.unwrap_or_else(|error| self.failure(number, error));
            failed += usize::from(outcome.failed);
            bar.suspend(|| outcome.speak());
            bar.inc(1);
        });
        bar.finish_and_clear();
        result.map(|()| failed)
    }

    /// Returns how many failed on this rank.
    pub fn run_shared(
        &self,
        session: &mut Session,
        communicator: &dyn Communicator,
    ) -> Result<usize> {
        let (result, failed) = write_behind::behind(|hand_over| {
            communicator.share(self.count(), &mut |number| {
                hand_over(match self.compute(session, number) {
                    Err(error @ Error::OutOfMemory(_)) => self.failure(number, error),
                    // A broken device would fail every file, and be the first to ask for the next.
                    outcome => outcome?,
                });
                Ok(())
            })
        });
        result.map(|()| failed)
    }
}
