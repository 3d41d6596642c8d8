//! Copies through pinned memory on a stream of their own, tied to the device's queue by events.
#![allow(unsafe_code)]

use std::sync::Arc;

use cudarc::driver::{CudaEvent, CudaStream, result};
use subband_backend::{Buffer, Error, Result, Shuttle, Work};

use crate::buffer::CudaBuffer;
use crate::context::{Context, failure};

pub(crate) struct CudaShuttle {
    copies: Arc<CudaStream>,
    handover: CudaEvent,
    input: CudaBuffer,
    output: CudaBuffer,
    /// The input's bytes, then the output's. cudarc's own pinned memory is too slow to read.
    pinned: *mut u8,
    context: Arc<Context>,
}

// SAFETY: it owns the pinned memory, which any thread may use.
unsafe impl Send for CudaShuttle {}

impl CudaShuttle {
    pub fn new(context: &Arc<Context>, input_bytes: usize, output_bytes: usize) -> Result<Self> {
        let (input, output) =
            (CudaBuffer::zeros(context, input_bytes)?, CudaBuffer::zeros(context, output_bytes)?);
        // The other stream does not wait for their allocation.
        context.synchronize()?;
        let copies = context.stream.context().new_stream().map_err(failure)?;
        let handover = context.stream.context().new_event(None).map_err(failure)?;
        // SAFETY: the context is bound, and the memory is zeroed before any use.
        let pinned = unsafe {
            let pinned =
                result::malloc_host(input_bytes + output_bytes, 0).map_err(failure)?.cast::<u8>();
            pinned.write_bytes(0, input_bytes + output_bytes);
            pinned
        };
        Ok(Self { copies, handover, input, output, pinned, context: context.clone() })
    }

    /// Waits until no copy is using the pinned memory, and returns its two parts.
    fn settle(&mut self) -> Result<(&mut [u8], &mut [u8])> {
        self.copies.synchronize().map_err(failure)?;
        // SAFETY: this is the whole allocation, and the borrow of `self` keeps it exclusive.
        let all = unsafe {
            std::slice::from_raw_parts_mut(self.pinned, self.input.bytes() + self.output.bytes())
        };
        Ok(all.split_at_mut(self.input.bytes()))
    }

    /// Makes `to` wait for what `from` has been given so far.
    fn hand_over(&self, from: &CudaStream, to: &CudaStream) -> Result<()> {
        self.handover.record(from).and_then(|()| to.wait(&self.handover)).map_err(failure)
    }
}

impl Shuttle for CudaShuttle {
    fn send(&mut self, data: &[u8], work: Work<'_>) -> Result<()> {
        let (stream, input, output) =
            (self.copies.cu_stream(), self.input.address, self.output.address);
        let room = self.settle()?.0.get_mut(..data.len());
        let staged = room.ok_or_else(|| {
            Error::Invalid(format!("{} bytes do not fit this shuttle", data.len()))
        })?;
        staged.copy_from_slice(data);
        // SAFETY: the buffer is large enough, and `settle` comes before any other use of the memory.
        unsafe { result::memcpy_htod_async(input, staged, stream) }.map_err(failure)?;
        self.hand_over(&self.copies, &self.context.stream)?;
        let queued = work(&self.input, &mut self.output);
        self.hand_over(&self.context.stream, &self.copies)?;
        // SAFETY: as above. This part of the memory is apart from the one being read.
        unsafe {
            let room = std::slice::from_raw_parts_mut(
                self.pinned.add(self.input.bytes()),
                self.output.bytes(),
            );
            result::memcpy_dtoh_async(room, output, stream).map_err(failure)?;
        }
        queued
    }

    fn receive(&mut self) -> Result<&[u8]> {
        Ok(self.settle()?.1)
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
