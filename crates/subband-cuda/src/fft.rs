//! cuFFT, whose launches are recorded so that they can join a program's graph.
#![allow(unsafe_code)]

use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use cudarc::cufft::sys::{self as cufft, cufftType};
use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
use cudarc::driver::{CudaStream, result, sys};
use subband_backend::{Error, Result};

use crate::buffer::CudaBuffer;
use crate::context::{Context, failure};
use crate::copy_pool::lock;

/// cudarc panics on a missing library, so this comes before any other call.
pub(crate) fn check_installed() -> Result<()> {
    static PRESENT: OnceLock<bool> = OnceLock::new();
    // SAFETY: this only tries to load NVIDIA's library, whose initialisers are harmless.
    if *PRESENT.get_or_init(|| unsafe { cufft::is_culib_present() }) {
        return Ok(());
    }
    Err(Error::Unavailable(
        "cuFFT (libcufft) was not found: choose another method, or `pip install nvidia-cufft` and \
         put its lib folder on the library path"
            .into(),
    ))
}

fn checked(status: cufft::cufftResult) -> Result<()> {
    match status {
        cufft::cufftResult::CUFFT_SUCCESS => Ok(()),
        cufft::cufftResult::CUFFT_ALLOC_FAILED => {
            Err(Error::OutOfMemory("the GPU has too little memory for cuFFT".into()))
        }
        other => Err(Error::Device(format!("cuFFT failed: {other:?}"))),
    }
}

/// Making or destroying a plan may wait for the whole GPU, which would spoil another's recording.
fn one_at_a_time() -> MutexGuard<'static, ()> {
    static CALLS: Mutex<()> = Mutex::new(());
    lock(&CALLS)
}

/// Complex 2-D transforms of arrays that lie end to end, in place.
pub(crate) struct FftPlan {
    handle: cufft::cufftHandle,
    double: bool,
    pub work_bytes: usize,
    /// Allocated at the first run, so that a plan that would pass a limit never does.
    work: OnceLock<CudaBuffer>,
    recorder: Arc<CudaStream>,
    context: Arc<Context>,
}

impl FftPlan {
    pub fn new(
        context: &Arc<Context>,
        sides: [usize; 2],
        count: usize,
        double: bool,
    ) -> Result<Self> {
        check_installed()?;
        context.bind()?;
        let recorder = context.stream.context().new_stream().map_err(failure)?;
        let (mut handle, mut sides) = (0, sides.map(|side| side as i64));
        let kind = if double { cufftType::CUFFT_Z2Z } else { cufftType::CUFFT_C2C };
        // SAFETY: the pointer is valid.
        checked(unsafe { cufft::cufftCreate(&mut handle) })?;
        let (work, context) = (OnceLock::new(), context.clone());
        let mut plan = Self { handle, double, work_bytes: 0, work, recorder, context };
        let (_alone, packed, bytes) = (one_at_a_time(), null_mut(), &mut plan.work_bytes);
        // SAFETY: the handle is new, there are two sides, and the stream lives as long as the plan.
        unsafe {
            checked(cufft::cufftSetAutoAllocation(handle, 0))?;
            let (sides, count) = (sides.as_mut_ptr(), count as i64);
            checked(cufft::cufftMakePlanMany64(
                handle, 2, sides, packed, 1, 0, packed, 1, 0, kind, count, bytes,
            ))?;
            checked(cufft::cufftSetStream(handle, plan.recorder.cu_stream().cast()))?;
        }
        Ok(plan)
    }

    /// Gives `adopt` a graph that transforms the arrays at `address`, to be copied.
    pub fn record(
        &self,
        address: u64,
        inverse: bool,
        adopt: impl FnOnce(sys::CUgraph) -> sys::CUresult,
    ) -> Result<()> {
        let work = match self.work.get() {
            Some(work) => work,
            None => {
                let work = CudaBuffer::zeros(&self.context, self.work_bytes.max(16))?;
                self.work.get_or_init(|| work)
            }
        };
        let (_alone, stream) = (one_at_a_time(), self.recorder.cu_stream());
        let (handle, sign) = (self.handle, if inverse { 1 } else { -1 });
        // SAFETY: the work area has the size that cuFFT asked for. Nothing runs while the stream is
        // recording, and the graph is destroyed once.
        unsafe {
            checked(cufft::cufftSetWorkArea(handle, work.address as *mut _))?;
            result::stream::begin_capture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
                .map_err(failure)?;
            let status = if self.double {
                cufft::cufftExecZ2Z(handle, address as *mut _, address as *mut _, sign)
            } else {
                cufft::cufftExecC2C(handle, address as *mut _, address as *mut _, sign)
            };
            let graph = result::stream::end_capture(stream).map_err(failure)?;
            let adopted = checked(status).and_then(|()| adopt(graph).result().map_err(failure));
            sys::cuGraphDestroy(graph);
            adopted
        }
    }
}

impl Drop for FftPlan {
    fn drop(&mut self) {
        if self.context.synchronize().is_ok() {
            let _alone = one_at_a_time();
            // SAFETY: the handle is ours, and no queued launch is using its tables.
            unsafe { cufft::cufftDestroy(self.handle) };
        }
    }
}
