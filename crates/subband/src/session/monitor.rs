//! Progress and cancellation.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, Result};

/// How far a job has come.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing.
    pub phase: Phase,
    /// About which share of that phase is done, from 0 to 1.
    pub done: f64,
}

/// A part of a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// It reads an image to find its range. Most jobs on small images skip this.
    Measuring,
    /// It makes the result.
    Computing,
}

/// Stops a session's job, which then ends with [`Error::Cancelled`].
#[derive(Debug, Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Stops the job that is running, or else the next one. The session can then be used again.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Returns [`Error::Cancelled`] if that has been asked for.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(super) fn reset(&self) {
        self.0.store(false, Ordering::Relaxed);
    }
}

#[derive(Clone, Default)]
pub(super) struct Monitor {
    pub cancellation: Cancellation,
    pub report: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Monitor {
    pub fn watch(&self, phase: Phase) -> impl Fn(f64) -> Result<()> + Send + Sync + use<> {
        let Self { cancellation, report } = self.clone();
        // Threads overtake each other, but progress must not go back.
        let furthest = Mutex::new(0f64);
        move |done| {
            if let Some(report) = &report {
                let mut furthest = furthest.lock().unwrap_or_else(PoisonError::into_inner);
                *furthest = furthest.max(done);
                report(Progress { phase, done: *furthest });
            }
            cancellation.check()
        }
    }
}
