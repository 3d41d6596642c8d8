//! Passes over host memory, on a device's threads or on short-lived ones.

use std::sync::{LazyLock, Mutex, OnceLock};

use crate::{Device, Inspect, Result};

/// The cores that this process may use.
pub fn cores() -> usize {
    // Asking reads the control group's files.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Shows `data` to `inspect` in parts, which `share_out` gives to threads if there are several.
pub fn inspect(
    data: &[u8],
    inspect: Inspect<'_>,
    share_out: impl FnOnce(usize, &(dyn Fn(usize) + Sync)),
) -> Result<()> {
    const PART: usize = 4 << 20;
    if data.len() <= PART {
        return inspect(data);
    }
    let failure = OnceLock::new();
    share_out(data.len().div_ceil(PART), &|part| {
        let own = data.chunks(PART).nth(part).filter(|_| failure.get().is_none());
        if let Some(Err(error)) = own.map(inspect) {
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// `copy_from_slice` on the threads of `device`.
pub(crate) fn copy_on(device: &Device, to: &mut [u8], from: &[u8]) {
    let share = share::<u8>(from.len());
    if from.len() <= share {
        return to.copy_from_slice(from);
    }
    let parts = Mutex::new(to.chunks_mut(share).zip(from.chunks(share)));
    let next = || parts.lock().ok()?.next();
    device.backend().share_out(from.len().div_ceil(share), &|_| {
        next().into_iter().for_each(|(to, from)| to.copy_from_slice(from));
    });
}

/// `copy_from_slice` on several threads, since one cannot keep up with a GPU's bus.
pub fn copy_in_threads(to: &mut [u8], from: &[u8]) {
    let share = share::<u8>(from.len());
    in_threads(to.chunks_mut(share).zip(from.chunks(share)), |(to, from)| to.copy_from_slice(from));
}

/// Runs two jobs side by side, or in turn if no thread can start.
pub(crate) fn both(
    mut one: impl FnMut() -> Result<()> + Send,
    mut other: impl FnMut() -> Result<()> + Send,
) -> Result<()> {
    let mut results = [Ok(()), Ok(())];
    let jobs: [&mut (dyn FnMut() -> Result<()> + Send); 2] = [&mut one, &mut other];
    in_threads(jobs.into_iter().zip(&mut results), |(job, result)| *result = job());
    results.into_iter().collect()
}

/// How many of `len` samples one thread takes in a pass that memory bounds.
pub(crate) fn share<T>(len: usize) -> usize {
    len.div_ceil(8).max((4 << 20) / size_of::<T>())
}

/// Gives each part a thread.
pub fn in_threads<P>(parts: impl ExactSizeIterator<Item = P> + Send, work: impl Fn(P) + Sync) {
    if parts.len() < 2 {
        return parts.for_each(work);
    }
    let (helpers, parts) = (parts.len() - 1, Mutex::new(parts));
    let drain = || std::iter::from_fn(|| parts.lock().ok()?.next()).for_each(&work);
    std::thread::scope(|scope| {
        // A thread that cannot start leaves its part to the others.
        (0..helpers).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, drain)));
        drain();
    });
}
