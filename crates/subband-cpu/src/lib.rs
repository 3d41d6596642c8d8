//! subband's CPU device: SIMD chosen at run time, and threads.
//!
//! ```
//! let device = subband_cpu::Cpu::new().with_threads(2).open()?;
//! assert_eq!(device.info().backend, "cpu");
//! # Ok::<(), subband_backend::Error>(())
//! ```

mod ops;
mod pipeline;
mod runtime;
mod simd;

use std::sync::Arc;

use fearless_simd::Level;
use rayon::prelude::*;
use subband_backend::{
    Backend, Buffer, DType, Device, DeviceInfo, Error, Executable, Program, Result, cores,
};

use crate::runtime::buffer::HostBuffer;
use crate::runtime::executable::Compiled;
use crate::runtime::pool::Pool;

const MAX_THREADS: usize = 1024;

/// The options of a CPU device.
#[derive(Debug, Clone, Default)]
pub struct Cpu {
    threads: Option<usize>,
    simd: Option<String>,
}

impl Cpu {
    /// All cores, and the widest SIMD that they have.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the size of the device's own pool. With 1, work runs on the calling thread.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Uses one of [`Self::simd_levels`].
    #[doc(hidden)]
    pub fn with_simd(self, level: &str) -> Self {
        Self { simd: Some(level.to_owned()), ..self }
    }

    /// The instruction sets that this machine can use, the widest first.
    #[doc(hidden)]
    pub fn simd_levels() -> Vec<&'static str> {
        simd::loops::levels().into_iter().map(|(name, _)| name).collect()
    }

    /// Makes the device. Its threads start with the first job that is worth sharing out.
    pub fn open(&self) -> Result<Device> {
        let threads = self.threads.unwrap_or_else(|| cores().min(MAX_THREADS));
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::Invalid(format!(
                "{threads} threads are out of range: choose 1 to {MAX_THREADS}"
            )));
        }
        let wanted = |name: &str| self.simd.as_deref().is_none_or(|wanted| wanted == name);
        let (simd, level) =
            simd::loops::levels().into_iter().find(|(name, _)| wanted(name)).ok_or_else(|| {
                let (asked, choices) =
                    (self.simd.as_deref().unwrap_or_default(), Self::simd_levels().join(", "));
                Error::Invalid(format!(
                    "this machine has no SIMD level '{asked}': choose from {choices}"
                ))
            })?;
        Ok(Device::new(CpuBackend { simd, level, pool: Arc::new(Pool::new(threads)) }))
    }
}

struct CpuBackend {
    simd: &'static str,
    level: Level,
    pool: Arc<Pool>,
}

impl Backend for CpuBackend {
    fn info(&self) -> DeviceInfo {
        let threads = self.pool.threads;
        DeviceInfo::new(
            "cpu",
            format!("{threads} thread{}, {}", if threads == 1 { "" } else { "s" }, self.simd),
        )
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(HostBuffer::zeros(bytes)?))
    }

    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>> {
        match program.dtype() {
            DType::F32 | DType::I32 => {
                Ok(Box::new(Compiled::new::<f32>(program, self.level, &self.pool)?))
            }
            DType::F64 => Ok(Box::new(Compiled::new::<f64>(program, self.level, &self.pool)?)),
            other => Err(Error::Unsupported(format!("the CPU device has no {other}"))),
        }
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn uses_host_memory(&self) -> bool {
        true
    }

    fn threads(&self) -> usize {
        self.pool.threads
    }

    fn with_threads(&self, threads: usize) -> Option<Device> {
        Some(Device::new(Self { pool: Arc::new(Pool::new(threads.max(1))), ..*self }))
    }

    fn share_out(&self, parts: usize, work: &(dyn Fn(usize) + Sync)) {
        match self.pool.get() {
            Some(pool) => {
                pool.install(|| (0..parts).into_par_iter().with_max_len(1).for_each(work))
            }
            None => (0..parts).for_each(work),
        }
    }

    fn expect_to_fill(&self, fresh: &mut [u8]) {
        subband_schedule::ask_for_huge_pages(fresh);
    }
}
