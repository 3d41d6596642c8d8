//! The threads that read, convert and write a job's samples.

use std::sync::{Mutex, PoisonError};

use crate::{Device, Error, Result};

/// A thread is worth waking for about this many samples of a pass over memory.
pub const GRAIN: usize = 1 << 20;

/// The threads of a CPU device, for work on the host that is no op. By default, there is only the caller's.
#[derive(Debug, Clone, Default)]
pub struct HostThreads(Option<Device>);

impl HostThreads {
    /// The threads that `device` [shares work out to](crate::Backend::share_out).
    pub fn of(device: &Device) -> Self {
        Self(Some(device.clone()))
    }

    /// Their number.
    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |device| device.backend().threads())
    }

    /// Calls `work` with each part, until one fails. The error is that of the first such part, as on one thread.
    pub fn each<P: Send>(
        &self,
        parts: impl IntoIterator<Item = P>,
        work: impl Fn(P) -> Result<()> + Sync,
    ) -> Result<()> {
        let parts = Vec::from_iter(parts.into_iter().map(|part| Mutex::new(Some(part))));
        self.numbered(parts.len(), &|number| {
            let part = parts[number].lock().unwrap_or_else(PoisonError::into_inner).take();
            part.map_or(Ok(()), &work)
        })
    }

    fn numbered(&self, count: usize, work: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
        let threads = self.count().min(count);
        let Some(device) = self.0.as_ref().filter(|_| threads > 1) else {
            return (0..count).try_for_each(work);
        };
        let state = Mutex::new((0..count, None::<(usize, Error)>));
        let lock = || state.lock().unwrap_or_else(PoisonError::into_inner);
        device.backend().share_out(threads, &|_| {
            for number in std::iter::from_fn(|| lock().0.next()) {
                let Err(error) = work(number) else { continue };
                let (waiting, failure) = &mut *lock();
                *waiting = 0..0;
                if failure.as_ref().is_none_or(|earliest| number < earliest.0) {
                    *failure = Some((number, error));
                }
            }
        });
        lock().1.take().map_or(Ok(()), |(_, error)| Err(error))
    }

    /// A hint that they are about to fill this new memory.
    pub fn expect_to_fill(&self, fresh: &mut [u8]) {
        if let Some(device) = &self.0 {
            device.backend().expect_to_fill(fresh);
        }
    }
}
