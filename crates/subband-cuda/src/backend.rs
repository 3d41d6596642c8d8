//! The device's side of the seam.
#![allow(unsafe_code)]

use std::sync::Arc;

use subband_backend::{Backend, Buffer, DeviceInfo, Executable, Inspect, Program, Result, Shuttle};
use subband_schedule::Operand;

use crate::buffer::CudaBuffer;
use crate::context::Context;
use crate::executable::Compiled;
use crate::pinned::{PinnedBuffer, is_pinned};
use crate::shuttle::CudaShuttle;
use crate::{source, transfer};

pub(crate) struct CudaBackend {
    pub context: Arc<Context>,
    pub huge_paths: bool,
}

impl Backend for CudaBackend {
    fn info(&self) -> DeviceInfo {
        self.context.info.clone()
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(CudaBuffer::zeros(&self.context, bytes)?))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(PinnedBuffer::zeros(&self.context, bytes)?))
    }

    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>> {
        let widths = source::widths(program, self.huge_paths);
        Ok(Box::new(Compiled::new(&self.context, program, widths, true)?))
    }

    fn compile_general(&self, program: &Program) -> Result<Box<dyn Executable>> {
        let widths = source::widths(program, self.huge_paths);
        Ok(Box::new(Compiled::new(&self.context, program, widths, self.huge_paths)?))
    }

    /// Ordinary memory is copied faster whole, by all the threads, than in strips.
    fn overlaps_copies_of(&self, host: &[u8]) -> bool {
        self.context.bind().is_ok() && is_pinned(host)
    }

    fn upload(&self, buffer: &mut dyn Buffer, data: &[u8], inspect: Inspect<'_>) -> Result<()> {
        let to = CudaBuffer::own(&self.context, Operand::Buffer(buffer))?.start_of(data.len())?;
        // SAFETY: the bytes lie within the buffer, which is borrowed to be written.
        unsafe { transfer::upload(&self.context, [(to, data)].into_iter(), data.len(), inspect) }
    }

    fn download(
        &self,
        copies: &mut [(&dyn Buffer, &mut [u8])],
        inspect: Inspect<'_>,
    ) -> Result<()> {
        let runs = copies.iter_mut().map(|(buffer, data)| {
            let own = CudaBuffer::own(&self.context, Operand::Buffer(*buffer))?;
            Ok((own.start_of(data.len())?, &mut **data))
        });
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let bytes = runs.iter().map(|run| run.1.len()).sum();
        // SAFETY: each run lies within its buffer, which is borrowed.
        unsafe { transfer::download(&self.context, runs.into_iter(), bytes, inspect) }
    }

    fn synchronize(&self) -> Result<()> {
        self.context.synchronize()
    }

    fn share_out(&self, parts: usize, work: &(dyn Fn(usize) + Sync)) {
        self.context.copy_pool.run(parts, work);
    }

    fn expect_to_fill(&self, fresh: &mut [u8]) {
        subband_schedule::ask_for_huge_pages(fresh);
    }

    fn shuttle(&self, bytes: usize) -> Result<Box<dyn Shuttle>> {
        Ok(Box::new(CudaShuttle::new(&self.context, bytes)?))
    }
}
