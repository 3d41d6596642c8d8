//! Host memory that a device copies at the full speed of its bus.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::device::host;
use crate::{Backend, Buffer, Device, DeviceInfo, Error, Executable, Program, Result, Span};

impl Device {
    /// A place for arrays and coefficients in host memory, which [`Strips`](crate::Strips) on this
    /// device copy without staging them. It runs nothing itself.
    ///
    /// On CUDA the memory is page-locked, so it is slow to allocate and the system cannot swap it.
    /// Elsewhere it is ordinary memory.
    pub fn pinned(&self) -> Device {
        Device::new(Pinned(self.clone()))
    }
}

struct Pinned(Device);

impl Backend for Pinned {
    fn info(&self) -> DeviceInfo {
        DeviceInfo::new("pinned", format!("host memory for {}", self.0.info().backend))
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        self.0.backend().allocate_pinned(bytes)
    }

    fn compile(&self, _: &Program) -> Result<Box<dyn Executable>> {
        Err(Error::Unsupported("pinned memory only holds data: give it to Strips".into()))
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn share_out(&self, parts: usize, work: &(dyn Fn(usize) + Sync)) {
        self.0.backend().share_out(parts, work);
    }
}

/// Ordinary memory, for a backend that has no faster kind.
pub(crate) struct Pageable {
    /// Words, so that the bytes are aligned for any sample type.
    words: Vec<f64>,
    bytes: usize,
}

impl Pageable {
    pub fn zeros(bytes: usize) -> Result<Self> {
        Ok(Self { words: host::zeros(bytes.div_ceil(8))?, bytes })
    }
}

impl Buffer for Pageable {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn write(&mut self, span: Span, data: &[u8]) -> Result<()> {
        span.scatter(data, &mut cast_slice_mut(&mut self.words)[..self.bytes])
    }

    fn read(&self, span: Span, data: &mut [u8]) -> Result<()> {
        span.gather(&cast_slice(&self.words)[..self.bytes], data)
    }

    fn on_host(&self) -> Option<&[u8]> {
        Some(&cast_slice(&self.words)[..self.bytes])
    }

    fn on_host_mut(&mut self) -> Option<&mut [u8]> {
        Some(&mut cast_slice_mut(&mut self.words)[..self.bytes])
    }
}
