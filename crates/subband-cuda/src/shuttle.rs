//! Copies on a stream of their own, tied to the device's queue by events. Memory that is not pinned
//! goes through a staging buffer that is.
#![allow(unsafe_code)]

use std::sync::Arc;

use cudarc::driver::{CudaEvent, CudaStream, result};
use subband_backend::{Buffer, Error, Result, Shuttle, Span, copy_in_threads};

use crate::buffer::CudaBuffer;
use crate::context::{Context, failure};
use crate::pinned::{PinnedBuffer, is_pinned};

pub(crate) struct CudaShuttle {
    copies: Arc<CudaStream>,
    handover: CudaEvent,
    buffer: CudaBuffer,
    /// As large as the buffer, once it has been needed.
    staging: Option<PinnedBuffer>,
    /// Whether the last fetch goes to the staging buffer.
    staged: bool,
    context: Arc<Context>,
}

impl CudaShuttle {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let buffer = CudaBuffer::zeros(context, bytes)?;
        // The other stream does not wait for its allocation.
        context.synchronize()?;
        let copies = context.stream.context().new_stream().map_err(failure)?;
        let handover = context.stream.context().new_event(None).map_err(failure)?;
        Ok(Self {
            copies,
            handover,
            buffer,
            staging: None,
            staged: false,
            context: context.clone(),
        })
    }

    fn wait(&self) -> Result<()> {
        self.copies.synchronize().map_err(failure)
    }

    /// Waits until no copy is using the staging buffer, and returns it.
    fn settle(&mut self) -> Result<&mut [u8]> {
        self.wait()?;
        let staging = match self.staging.take() {
            Some(staging) => staging,
            None => PinnedBuffer::zeros(&self.context, self.buffer.bytes())?,
        };
        Ok(self.staging.insert(staging).data_mut())
    }

    /// Makes `to` wait for what `from` has been given so far.
    fn hand_over(&self, from: &CudaStream, to: &CudaStream) -> Result<()> {
        self.handover.record(from).and_then(|()| to.wait(&self.handover)).map_err(failure)
    }

    /// The address of `len` bytes of the buffer.
    fn address(&self, offset: usize, len: usize) -> Result<u64> {
        Span::at(offset, len)
            .runs(self.buffer.bytes(), len)
            .map(|_| self.buffer.address + offset as u64)
    }
}

impl Shuttle for CudaShuttle {
    fn buffer(&mut self) -> &mut dyn Buffer {
        &mut self.buffer
    }

    fn send(&mut self, runs: &[(usize, &[u8])]) -> Result<()> {
        let (stream, start) = (self.copies.cu_stream(), self.buffer.address);
        runs.iter().try_for_each(|&(offset, data)| self.address(offset, data.len()).map(drop))?;
        self.context.bind()?;
        if runs.iter().all(|(_, data)| data.is_empty() || is_pinned(data)) {
            let queued = runs.iter().try_for_each(|&(offset, data)| {
                // SAFETY: the run fits, and the wait below outlasts the borrow, even after a failure.
                unsafe { result::memcpy_htod_async(start + offset as u64, data, stream) }
            });
            return self.wait().and(queued.map_err(failure));
        }
        let staging = self.settle()?;
        for &(offset, data) in runs {
            copy_in_threads(&mut staging[offset..][..data.len()], data);
        }
        // SAFETY: both have one size, and `settle` comes before any other use of the memory.
        unsafe { result::memcpy_htod_async(start, staging, stream) }.map_err(failure)?;
        self.hand_over(&self.copies, &self.context.stream)
    }

    fn fetch(&mut self) -> Result<()> {
        let (stream, address) = (self.copies.cu_stream(), self.buffer.address);
        let staging = std::ptr::from_mut(self.settle()?);
        self.hand_over(&self.context.stream, &self.copies)?;
        self.staged = true;
        // SAFETY: as in `send`, and the memory has just been settled.
        unsafe { result::memcpy_dtoh_async(&mut *staging, address, stream) }.map_err(failure)
    }

    fn receive(&mut self) -> Result<&[u8]> {
        if !self.staged {
            return Err(Error::Invalid("this shuttle is fetching nothing".into()));
        }
        Ok(self.settle()?)
    }

    fn fetch_for(&mut self, destination: &[u8]) -> Result<()> {
        self.context.bind()?;
        if !is_pinned(destination) {
            return self.fetch();
        }
        self.staged = false;
        self.hand_over(&self.context.stream, &self.copies)
    }

    fn receive_into(&mut self, runs: &mut [(usize, &mut [u8])]) -> Result<()> {
        let (stream, start) = (self.copies.cu_stream(), self.buffer.address);
        runs.iter().try_for_each(|(offset, data)| self.address(*offset, data.len()).map(drop))?;
        if self.staged {
            let staging = self.settle()?;
            runs.iter_mut().for_each(|(offset, data)| {
                copy_in_threads(data, &staging[*offset..][..data.len()])
            });
            return Ok(());
        }
        self.context.bind()?;
        let queued = runs.iter_mut().try_for_each(|(offset, data)| {
            // SAFETY: as in `send`.
            unsafe { result::memcpy_dtoh_async(data, start + *offset as u64, stream) }
        });
        self.wait().and(queued.map_err(failure))
    }
}

impl Drop for CudaShuttle {
    fn drop(&mut self) {
        if self.wait().is_err() {
            // A copy might still be writing to it.
            std::mem::forget(self.staging.take());
        }
    }
}
