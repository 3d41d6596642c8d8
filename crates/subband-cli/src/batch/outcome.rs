//! One file's results and messages, on their way out.

use std::io::Write;

use subband::io::AtomicFile;

use crate::report;

/// What is left of one file's job. It speaks only once its results are in place.
#[derive(Default)]
pub struct Outcome {
    pub files: Vec<AtomicFile>,
    /// The lines for standard error, and those for standard output.
    pub lines: Vec<String>,
    pub answers: Vec<String>,
    pub failed: bool,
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

    /// Commits it, or has it fail.
    pub fn stored(mut self) -> Self {
        if let Err(error) = self.commit() {
            self.fail(error);
        }
        self
    }
}
