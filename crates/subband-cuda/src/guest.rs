//! Work on memory and streams that another library owns.
#![allow(unsafe_code)]

use std::sync::Arc;

use cudarc::driver::result::ctx;
use subband_backend::{Buffer, Device, Error, Result};

use crate::CudaBackend;
use crate::buffer::CudaBuffer;
use crate::context::{Context, failure, start_driver};

/// Kernels load and store this many bytes at once.
const ALIGNMENT: u64 = 16;

/// A device in the primary context, which PyTorch and CuPy use too. It is for subband's own bindings.
pub struct Guest(Arc<Context>);

/// Device memory that is not freed with it.
pub struct Borrowed(Option<CudaBuffer>);

impl Guest {
    /// The GPU with this index.
    pub fn open(index: usize) -> Result<(Self, Device)> {
        start_driver()?;
        let context = Arc::new(Self::keeping_current(|| Context::open(index, false))?);
        Ok((Self(context.clone()), Device::new(CudaBackend { context, huge_paths: false })))
    }

    /// Leaves the thread's current GPU as it was, since the caller's library goes by that.
    /// A guest must have been opened.
    pub fn keeping_current<R>(work: impl FnOnce() -> R) -> R {
        let before = ctx::get_current();
        let result = work();
        if let Ok(context) = before {
            // SAFETY: it is none, or was current a moment ago, and its owner is waiting for this call.
            let _ = unsafe { ctx::set_current(context.unwrap_or(std::ptr::null_mut())) };
        }
        result
    }

    /// # Safety
    /// The bytes are on this GPU, and stay allocated until the work that is queued on them is done.
    pub unsafe fn borrow(&self, address: u64, bytes: usize) -> Result<Borrowed> {
        if !address.is_multiple_of(ALIGNMENT) {
            return Err(Error::Invalid(format!(
                "an array on the GPU must start on a multiple of {ALIGNMENT} bytes"
            )));
        }
        // SAFETY: the caller's, and `Borrowed` never frees it.
        let memory = unsafe { self.0.stream.upgrade_device_ptr(address, bytes) };
        Ok(Borrowed(Some(CudaBuffer::over(&self.0, memory, address))))
    }

    /// What `work` queues follows all that is on `stream`, and comes before all that is put there later.
    ///
    /// # Safety
    /// `stream` is a live stream of this GPU, or 0 for its default one.
    pub unsafe fn in_order_with(
        &self,
        stream: usize,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let own = &self.0.stream;
        let handle = std::ptr::with_exposed_provenance_mut(stream);
        // SAFETY: the caller's, and the wrapper is gone when this returns.
        let theirs = unsafe { own.context().wrap_borrowed_stream(handle) };
        Self::keeping_current(|| {
            own.join(&theirs).map_err(failure)?;
            let result = work();
            theirs.join(own).map_err(failure).and(result)
        })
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
