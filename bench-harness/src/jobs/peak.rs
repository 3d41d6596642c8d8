//! The device memory that a job takes, as NVIDIA's driver counts it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use subband::Device;

use crate::Result;

/// The result of `job`, and the most by which the first GPU's used memory rose while it ran.
pub fn watch<T>(device: &Device, job: impl FnOnce() -> Result<T>) -> Result<(T, usize)> {
    if device.info().backend != "cuda" {
        return Err("this case measures CUDA's memory, so it needs --device cuda".into());
    }
    // The driver takes back what was freed at the next wait.
    device.synchronize()?;
    let (before, done) = (subband_cuda::used_bytes(0)?, AtomicBool::new(false));
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| -> subband::Result<usize> {
            let mut peak = before;
            while !done.load(Ordering::Relaxed) {
                peak = peak.max(subband_cuda::used_bytes(0)?);
                std::thread::sleep(Duration::from_micros(200));
            }
            Ok(peak)
        });
        let result = job();
        done.store(true, Ordering::Relaxed);
        Ok((result?, watcher.join().map_err(|_| "the memory watcher failed")?? - before))
    })
}
