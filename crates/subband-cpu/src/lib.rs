//! subband's CPU device: SIMD chosen at run time, and threads.
//!
//! ```
//! let device = subband_cpu::Cpu::new().with_threads(2).open()?;
//! assert_eq!(device.info().backend, "cpu");
//! # Ok::<(), subband_backend::Error>(())
//! ```

mod buffer;
mod cluster;
mod connect;
mod dense;
mod diffuse;
mod executable;
mod filters;
mod fourier;
mod gather;
mod hysteresis;
mod kernel;
mod lab;
mod local_means;
mod lower;
mod map;
mod mapping;
mod memory;
mod pipeline;
mod pipelines;
mod pixels;
mod pool;
mod port;
mod power;
mod prefetch;
mod quadrature;
mod reduce;
mod refold;
mod regional;
mod resize;
mod reversible;
mod rows;
mod simd;
mod slide;
mod stage;
mod sweep;
mod transfer;
mod window;

use std::num::NonZero;
use std::sync::Arc;

use fearless_simd::Level;
use rayon::prelude::*;
use subband_backend::{
    Backend, Buffer, DType, Device, DeviceInfo, Error, Executable, Program, Result,
};

use crate::buffer::HostBuffer;
use crate::executable::Compiled;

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
        simd::levels().into_iter().map(|(name, _)| name).collect()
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
            simd::levels().into_iter().find(|(name, _)| wanted(name)).ok_or_else(|| {
                let (asked, choices) =
                    (self.simd.as_deref().unwrap_or_default(), Self::simd_levels().join(", "));
                Error::Invalid(format!(
                    "this machine has no SIMD level '{asked}': choose from {choices}"
                ))
            })?;
        Ok(Device::new(CpuBackend { simd, level, pool: Arc::new(pool::Pool::new(threads)) }))
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

struct CpuBackend {
    simd: &'static str,
    level: Level,
    pool: Arc<pool::Pool>,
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

    fn share_out(&self, parts: usize, work: &(dyn Fn(usize) + Sync)) {
        match self.pool.get() {
            Some(pool) => pool.install(|| (0..parts).into_par_iter().for_each(work)),
            None => (0..parts).for_each(work),
        }
    }

    fn expect_to_fill(&self, fresh: &mut [u8]) {
        subband_schedule::ask_for_huge_pages(fresh);
    }
}
