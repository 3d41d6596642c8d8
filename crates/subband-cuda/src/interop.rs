//! Work on memory and streams that another library owns.
#![allow(unsafe_code)]

use std::sync::Arc;

use cudarc::driver::result::ctx;
use subband_backend::{Buffer, Device, Error, Result};

use crate::CudaBackend;
use crate::buffer::CudaBuffer;
use crate::capture::beside_captures;
use crate::context::{Context, start_driver};
use crate::queue::Foreign;

/// Kernels load and store this many bytes at once.
const ALIGNMENT: u64 = 16;

/// A device in the primary context, which PyTorch and CuPy use too. It is for subband's own bindings.
pub struct Interop(Arc<Context>);

/// Device memory that is not freed with it.
pub struct Borrowed(Option<CudaBuffer>);

impl Interop {
    /// The GPU with this index.
    pub fn open(index: usize) -> Result<(Self, Device)> {
        start_driver()?;
        let context = Arc::new(Self::keeping_current(|| Context::open(index, false, None))?);
        Ok((Self(context.clone()), Device::new(CudaBackend { context, huge_paths: false })))
    }

    /// Leaves the thread's current GPU as it was, since the caller's library goes by that, and disturbs no
    /// capture of a graph. An interop must have been opened.
    pub fn keeping_current<R>(work: impl FnOnce() -> R) -> R {
        let before = ctx::get_current();
        let result = beside_captures(work);
        if let Ok(context) = before {
            // SAFETY: it is none, or was current a moment ago, and its owner is waiting for this call.
            let _ = unsafe { ctx::set_current(context.unwrap_or(std::ptr::null_mut())) };
        }
        result
    }

    /// An executable that is given this memory runs in the order of `stream`.
    ///
    /// # Safety
    /// The bytes are on this GPU, and stay allocated until the work that is queued on them is done.
    /// `stream` is 0 for this GPU's default stream, or another of its streams that outlives the result.
    pub unsafe fn borrow(&self, address: u64, bytes: usize, stream: usize) -> Result<Borrowed> {
        if !address.is_multiple_of(ALIGNMENT) {
            return Err(Error::Invalid(format!(
                "an array on the GPU must start on a multiple of {ALIGNMENT} bytes"
            )));
        }
        // SAFETY: the caller's, and `Borrowed` never frees the memory.
        let (memory, owner) =
            unsafe { (self.0.stream.upgrade_device_ptr(address, bytes), Foreign::new(stream)) };
        Ok(Borrowed(Some(CudaBuffer::over(&self.0, memory, address, Some(owner)))))
    }
}

impl Borrowed {
    /// As the device's executables take it.
    pub fn buffer(&self) -> &dyn Buffer {
        self.0.as_ref().expect("it is there until the drop")
    }

    /// [`Self::buffer`], to be written.
    pub fn buffer_mut(&mut self) -> &mut dyn Buffer {
        self.0.as_mut().expect("it is there until the drop")
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(CudaBuffer::leak);
    }
}
