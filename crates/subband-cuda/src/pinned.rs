//! Page-locked host memory, which the GPU can also address.
#![allow(unsafe_code)]

use std::sync::Arc;

use cudarc::driver::sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
use cudarc::driver::{CudaContext, result, sys};
use subband_backend::{Buffer, Error, Result, Span};

use crate::context::{Context, failure};

/// cudarc's own pinned memory is write-combined, and so too slow to read.
pub(crate) struct PinnedBuffer {
    start: *mut u8,
    bytes: usize,
    gpu: Arc<CudaContext>,
}

// SAFETY: it owns the memory, which any thread may use.
unsafe impl Send for PinnedBuffer {}
// SAFETY: only `&mut self` writes.
unsafe impl Sync for PinnedBuffer {}

impl PinnedBuffer {
    pub fn zeros(context: &Context, bytes: usize) -> Result<Self> {
        context.bind()?;
        // SAFETY: the context is bound, and the memory is zeroed before any use.
        let start = unsafe {
            let start =
                result::malloc_host(bytes.max(1), 0).map_err(|error| match failure(error) {
                    Error::OutOfMemory(_) => Error::OutOfMemory(format!(
                        "the host cannot pin {} MiB",
                        bytes.div_ceil(1 << 20)
                    )),
                    other => other,
                })?;
            start.cast::<u8>().write_bytes(0, bytes);
            start.cast()
        };
        Ok(Self { start, bytes, gpu: context.stream.context().clone() })
    }

    pub fn belongs_to(&self, context: &Context) -> bool {
        Arc::ptr_eq(&self.gpu, context.stream.context())
    }

    pub fn data(&self) -> &[u8] {
        // SAFETY: this is the whole allocation.
        unsafe { std::slice::from_raw_parts(self.start, self.bytes) }
    }

    pub fn data_mut(&mut self) -> &mut [u8] {
        // SAFETY: this is the whole allocation, and the borrow of `self` keeps it exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.bytes) }
    }

    /// Where a kernel finds it.
    pub fn address(&self) -> u64 {
        self.start.expose_provenance() as u64
    }
}

/// Whether `data` starts in memory that anyone has page-locked. The context must be bound.
pub(crate) fn is_pinned(data: &[u8]) -> bool {
    let (mut kind, mut attribute) = (0u32, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    let (mut answer, address) = ((&raw mut kind).cast(), data.as_ptr().addr() as u64);
    // The call for a single attribute fails on ordinary memory, which a sanitizer reports.
    // SAFETY: the attribute is an unsigned int, and the driver only looks the address up.
    let status = unsafe { sys::cuPointerGetAttributes(1, &mut attribute, &mut answer, address) };
    status.result().is_ok() && kind == sys::CUmemorytype::CU_MEMORYTYPE_HOST as u32
}

impl Buffer for PinnedBuffer {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn write(&mut self, span: Span, data: &[u8]) -> Result<()> {
        span.scatter(data, self.data_mut())
    }

    fn read(&self, span: Span, data: &mut [u8]) -> Result<()> {
        span.gather(self.data(), data)
    }

    fn on_host(&self) -> Option<&[u8]> {
        Some(self.data())
    }

    fn on_host_mut(&mut self) -> Option<&mut [u8]> {
        Some(self.data_mut())
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        if self.gpu.bind_to_thread().is_ok() {
            // SAFETY: it came from `malloc_host`, and whoever gave it to the GPU has waited for that.
            let _ = unsafe { result::free_host(self.start.cast()) };
        }
    }
}
