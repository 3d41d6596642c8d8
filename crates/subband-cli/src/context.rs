//! What a command runs in: a process alone, or one rank of a cluster.

use std::cell::Cell;
use std::fmt::Display;

use clap::ArgMatches;
use subband::{Result, Selector, Session, Workers};

use crate::fingerprint::Rerun;
use crate::report;

/// The ranks that run one command. All of them make each call that is not a question.
pub trait Communicator {
    /// Whether this is rank 0.
    fn is_root(&self) -> bool;
    /// What opens this rank's device.
    fn selector(&self) -> Selector;
    /// Returns the first error of any rank.
    fn agree(&self, own: Result<()>) -> Result<()>;
    /// Adds up the numbers of all ranks.
    fn sum(&self, own: usize) -> usize;
    /// Returns the text of rank 0, and waits for it without keeping a core busy.
    fn broadcast(&self, text: &str) -> String;
    /// Runs each job on some rank, until one fails.
    fn share(&self, count: usize, job: &mut dyn FnMut(usize) -> Result<()>) -> Result<()>;
    /// Runs `lead` on rank 0, with all ranks as its workers. Each computes in its `session`.
    fn cooperate(
        &self,
        session: &mut Session,
        lead: &mut dyn FnMut(&mut dyn Workers) -> Result<()>,
    ) -> Result<()>;
}

#[derive(Default)]
pub struct Context<'a> {
    pub communicator: Option<&'a dyn Communicator>,
    pub rerun: Rerun,
    /// The command line.
    pub matches: ArgMatches,
    met: Cell<bool>,
}

impl<'a> Context<'a> {
    pub fn alone(matches: ArgMatches) -> Self {
        Self { matches, ..Self::default() }
    }

    pub fn on(communicator: &'a dyn Communicator, rerun: Rerun, matches: ArgMatches) -> Self {
        Self { communicator: Some(communicator), rerun, matches, met: false.into() }
    }

    pub fn is_root(&self) -> bool {
        self.communicator.is_none_or(Communicator::is_root)
    }

    pub fn selector(&self) -> Selector {
        self.communicator.map_or_else(Selector::new, Communicator::selector)
    }

    /// Says what every rank finds alike, so only rank 0 speaks.
    pub fn note(&self, line: impl Display) {
        if self.is_root() {
            report::say(format_args!("note: {line}"));
        }
    }

    /// Each rank comes here once: when its work is about to start, or with what kept it from that.
    pub fn barrier(&self, own: Result<()>) -> Result<()> {
        match self.communicator {
            Some(communicator) if !self.met.replace(true) => {
                // Unlike an agreement, this waits without keeping a core busy.
                communicator.broadcast("");
                communicator.agree(own)
            }
            _ => own,
        }
    }
}
