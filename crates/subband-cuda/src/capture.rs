//! Adds work to a graph that another library is capturing from its stream.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cudarc::driver::sys::{self, CUstream, CUstreamCaptureMode, CUstreamCaptureStatus};
use subband_backend::{Error, Result};

use crate::context::{failure, start_driver};

/// A capture in progress. It must not outlive the call that found it.
pub struct Capture {
    stream: CUstream,
    graph: sys::CUgraph,
    /// What the next node must follow.
    latest: Vec<sys::CUgraphNode>,
}

impl Capture {
    /// # Safety
    /// `stream` is 0 for the GPU's default one, which cannot be captured, or is live as long as the result.
    pub unsafe fn of(stream: usize) -> Result<Option<Self>> {
        let stream: CUstream = std::ptr::with_exposed_provenance_mut(stream);
        let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        if !stream.is_null() {
            // SAFETY: the caller's.
            unsafe { sys::cuStreamIsCapturing(stream, &mut status) }.result().map_err(failure)?;
        }
        match status {
            CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE => return Ok(None),
            CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE => {}
            _ => return Err(Error::Device("the capture of this CUDA graph has failed".into())),
        }
        if start_driver()? < (12, 3) {
            let reason = "capturing a CUDA graph needs a driver for CUDA 12.3 or later";
            return Err(Error::Unsupported(reason.into()));
        }
        let (mut graph, mut nodes, mut edges, mut count) = (null_mut(), null(), null(), 0);
        // SAFETY: the driver has this function, and the nodes are valid until the next call on the stream.
        let latest = unsafe {
            sys::cuStreamGetCaptureInfo_v3(
                stream,
                &mut status,
                null_mut(),
                &mut graph,
                &mut nodes,
                &mut edges,
                &mut count,
            )
            .result()
            .map_err(failure)?;
            (0..count).map(|n| *nodes.add(n)).collect()
        };
        Ok(Some(Self { stream, graph, latest }))
    }

    /// Appends a copy of `child`.
    pub(crate) fn append(self, child: sys::CUgraph) -> Result<()> {
        let (mut node, after) = (null_mut(), &self.latest);
        let replace =
            sys::CUstreamUpdateCaptureDependencies_flags::CU_STREAM_SET_CAPTURE_DEPENDENCIES;
        // SAFETY: the handles are those of the capture, which is still in progress.
        unsafe {
            sys::cuGraphAddChildGraphNode(
                &mut node,
                self.graph,
                after.as_ptr(),
                after.len(),
                child,
            )
            .result()
            .map_err(failure)?;
            sys::cuStreamUpdateCaptureDependencies_v2(
                self.stream,
                &mut node,
                null(),
                1,
                replace as u32,
            )
        }
        .result()
        .map_err(failure)
    }

    /// Drops `owned` once the captured graph is destroyed and its last replay has ended.
    pub fn keep<T: Send + 'static>(self, owned: T) -> Result<()> {
        unsafe extern "C" fn release<T: Send + 'static>(owned: *mut c_void) {
            // SAFETY: it is the box from below, and the driver calls this once.
            let owned = std::mem::ManuallyDrop::new(unsafe { Box::from_raw(owned.cast::<T>()) });
            // The driver's own thread may not call the driver. If no other can start, the memory stays taken.
            let _ = std::thread::Builder::new()
                .spawn(|| beside_captures(|| drop(std::mem::ManuallyDrop::into_inner(owned))));
        }
        let (mut object, owned) = (null_mut(), Box::into_raw(Box::new(owned)).cast());
        let unsynchronised = sys::CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC as u32;
        let moved = sys::CUuserObjectRetain_flags::CU_GRAPH_USER_OBJECT_MOVE as u32;
        // SAFETY: `release` takes the box's type, and the graph takes the only reference to the object.
        unsafe {
            sys::cuUserObjectCreate(&mut object, owned, Some(release::<T>), 1, unsynchronised)
                .result()
                .map_err(failure)?;
            sys::cuGraphRetainUserObject(self.graph, object, 1, moved)
        }
        .result()
        .map_err(failure)
    }
}

/// Lets `work` allocate, free and wait on our own streams, any of which would otherwise end a capture in progress.
pub(crate) fn beside_captures<R>(work: impl FnOnce() -> R) -> R {
    let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: this only swaps a setting of the calling thread, and every driver that we accept has it.
    let mut swap = || unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) };
    swap();
    let result = work();
    swap();
    result
}
