//! Copies through pinned memory on a stream of their own, tied to the device's queue by events.
#![allow(unsafe_code)]

use std::sync::Arc;

use cudarc::driver::{CudaEvent, CudaStream, result};
use subband_backend::{Buffer, Error, Result, Shuttle, copy_in_threads};

use crate::buffer::CudaBuffer;
use crate::context::{Context, failure};

pub(crate) struct CudaShuttle {
    copies: Arc<CudaStream>,
    handover: CudaEvent,
    buffer: CudaBuffer,
    /// As large as the buffer. cudarc's own pinned memory is too slow to read.
    pinned: *mut u8,
    context: Arc<Context>,
}

// SAFETY: it owns the pinned memory, which any thread may use.
unsafe impl Send for CudaShuttle {}

impl CudaShuttle {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let buffer = CudaBuffer::zeros(context, bytes)?;
        // The other stream does not wait for its allocation.
        context.synchronize()?;
        let copies = context.stream.context().new_stream().map_err(failure)?;
        let handover = context.stream.context().new_event(None).map_err(failure)?;
        // SAFETY: the context is bound, and the memory is zeroed before any use.
        let pinned = unsafe {
            let pinned = result::malloc_host(bytes, 0).map_err(failure)?.cast::<u8>();
            pinned.write_bytes(0, bytes);
            pinned
        };
        Ok(Self { copies, handover, buffer, pinned, context: context.clone() })
    }

    /// Waits until no copy is using the pinned memory, and returns it.
    fn settle(&mut self) -> Result<&mut [u8]> {
        self.copies.synchronize().map_err(failure)?;
        // SAFETY: this is the whole allocation, and the borrow of `self` keeps it exclusive.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.pinned, self.buffer.bytes()) })
    }

    /// Makes `to` wait for what `from` has been given so far.
    fn hand_over(&self, from: &CudaStream, to: &CudaStream) -> Result<()> {
        self.handover.record(from).and_then(|()| to.wait(&self.handover)).map_err(failure)
    }
}

impl Shuttle for CudaShuttle {
    fn buffer(&mut self) -> &mut dyn Buffer {
        &mut self.buffer
    }

    fn send(&mut self, runs: &[(usize, &[u8])]) -> Result<()> {
        let (stream, address) = (self.copies.cu_stream(), self.buffer.address);
        let pinned = self.settle()?;
        for &(offset, data) in runs {
            let room = pinned.get_mut(offset..).and_then(|rest| rest.get_mut(..data.len()));
            let misfit = || {
                Error::Invalid(format!("{} bytes do not fit this shuttle at {offset}", data.len()))
            };
            copy_in_threads(room.ok_or_else(misfit)?, data);
        }
        // SAFETY: both have one size, and `settle` comes before any other use of the memory.
        unsafe { result::memcpy_htod_async(address, pinned, stream) }.map_err(failure)?;
        self.hand_over(&self.copies, &self.context.stream)
    }

    fn fetch(&mut self) -> Result<()> {
        let (stream, address) = (self.copies.cu_stream(), self.buffer.address);
        self.settle()?;
        self.hand_over(&self.context.stream, &self.copies)?;
        // SAFETY: as in `send`, and the memory has just been settled.
        unsafe {
            let pinned = std::slice::from_raw_parts_mut(self.pinned, self.buffer.bytes());
            result::memcpy_dtoh_async(pinned, address, stream).map_err(failure)
        }
    }

    fn receive(&mut self) -> Result<&[u8]> {
        Ok(self.settle()?)
    }
}

impl Drop for CudaShuttle {
    fn drop(&mut self) {
        if self.settle().is_ok() {
            // SAFETY: it came from `malloc_host`, and no copy is using it.
            let _ = unsafe { result::free_host(self.pinned.cast()) };
        }
    }
}
