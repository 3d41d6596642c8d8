//! Many jobs at once, within the memory that one of them could have had.
//!
//! Most of a small job is decoding and encoding, which one thread does. So each lane takes a whole job and its share
//! of the threads. A job that would be cut into strips there runs again with fewer lanes, which keeps its result the same.

mod queue;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use subband_backend::{available_memory, in_threads};

use self::queue::{Queue, Wave};
use super::Session;
use crate::{Error, Result};

/// Beside its plan, a job holds about this many times its input's size: the file's samples, and its result's encoding.
const HELD: usize = 3;

/// Jobs that [`Session::run_batch`] may run side by side, such as one for each file of a folder.
pub trait Batch: Sync {
    /// What a job leaves.
    type Outcome: Send;

    /// The number of jobs.
    fn count(&self) -> usize;

    /// About how many bytes a job's input takes in its precision. For a file, that is `io::working_bytes`.
    fn bytes(&self, number: usize) -> usize;

    /// Does one job. After [`Error::OutOfMemory`] it may be called again with more memory, so it must leave nothing behind.
    fn compute(&self, session: &mut Session, number: usize) -> Result<Self::Outcome>;

    /// Does what mostly waits, such as committing a file, while the next job is computed.
    fn store(&self, outcome: Self::Outcome) -> Result<Self::Outcome> {
        Ok(outcome)
    }
}

/// Is given each job's number and result, in order.
type Report<'a, R> = &'a mut (dyn FnMut(usize, Result<R>) + Send);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Holds results back until those of all earlier jobs have been reported.
struct InOrder<'a, R> {
    next: usize,
    early: BTreeMap<usize, Result<R>>,
    report: Report<'a, R>,
}

impl<R> InOrder<'_, R> {
    fn add(&mut self, number: usize, result: Result<R>) {
        self.early.insert(number, result);
        while let Some(result) = self.early.remove(&self.next) {
            (self.report)(self.next, result);
            self.next += 1;
        }
    }
}

impl Session {
    /// Runs every job of `batch`, several at once, within its own threads and memory.
    ///
    /// `report` gets the results in order. A job that fails stops no other, and results are those of one job at a time.
    /// Only cancellation, or a device that is missing or broken, ends the batch with an error.
    pub fn run_batch<B: Batch>(
        &mut self,
        batch: &B,
        report: &mut (dyn FnMut(usize, Result<B::Outcome>) + Send),
    ) -> Result<()> {
        let (threads, mut sizes) = (self.host_threads()?, vec![0; batch.count()]);
        threads
            .each(sizes.iter_mut().enumerate(), |(number, size)| {
                *size = batch.bytes(number).max(1);
                self.monitor.cancellation.check()
            })
            .inspect_err(|_| self.monitor.cancellation.reset())?;
        let total: f64 = sizes.iter().map(|&size| size as f64).sum();
        let (queue, expected) = (Mutex::new(Queue::new(sizes.clone(), threads.count())), self.jobs);
        let results = Mutex::new(InOrder { next: 0, early: BTreeMap::new(), report });

        // Two threads take turns at each lane, so that one computes while the other waits for the disk.
        let work = |wave: Wave, lane: &Mutex<&mut Session>| loop {
            let mut session = lock(lane);
            let Some(number) = lock(&queue).take(wave) else { return };
            let share = wave.budget / wave.lanes;
            session.jobs = total / sizes[number] as f64;
            session.share =
                session.share.map(|_| share.saturating_sub(HELD.saturating_mul(sizes[number])));
            match batch.compute(&mut session, number) {
                Err(Error::OutOfMemory(_)) if wave.lanes > 1 => {
                    lock(&queue).put_back(number, share)
                }
                // A broken device would fail every job.
                Err(error @ (Error::Unavailable(_) | Error::Device(_) | Error::Cancelled)) => {
                    lock(&queue).failure.get_or_insert(error);
                }
                made => {
                    drop(session);
                    let stored = made.and_then(|outcome| batch.store(outcome));
                    lock(&results).add(number, stored);
                }
            }
        };
        loop {
            let budget = self.limit.unwrap_or(usize::MAX).min(available_memory() / 2);
            let Some(wave) = lock(&queue).next_wave(budget) else { break };
            let mut beside = self.lanes(wave.lanes, threads.count())?;
            let sessions =
                if beside.is_empty() { vec![&mut *self] } else { beside.iter_mut().collect() };
            let lanes = Vec::from_iter(sessions.into_iter().map(Mutex::new));
            in_threads(0..2 * lanes.len(), |turn| work(wave, &lanes[turn % lanes.len()]));
        }
        self.jobs = expected;

        // After a failure, what was finished beyond it is still told.
        let InOrder { early, report, .. } =
            results.into_inner().unwrap_or_else(PoisonError::into_inner);
        early.into_iter().for_each(|(number, result)| report(number, result));
        let failure = lock(&queue).failure.take();
        if failure == Some(Error::Cancelled) {
            self.monitor.cancellation.reset();
        }
        failure.map_or(Ok(()), Err)
    }

    /// Sessions that share its devices and its `threads`. For one lane there are none, since it serves itself.
    fn lanes(&mut self, count: usize, threads: usize) -> Result<Vec<Self>> {
        if count == 1 {
            return Ok(Vec::new());
        }
        self.plans.shrink_to(0);
        let lane = |number: usize| {
            Ok(Self {
                devices: self.devices.beside((threads + number) / count)?,
                precision: self.precision,
                limit: self.limit,
                share: Some(0),
                monitor: self.monitor.clone(),
                ..Self::default()
            })
        };
        (0..count).map(lane).collect()
    }
}
