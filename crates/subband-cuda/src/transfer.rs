//! Copies between a buffer and the caller's memory.
//!
//! The driver stages ordinary memory on one thread, at a fraction of the bus's speed. So a large
//! copy is dealt out in chunks to threads that each have a pinned chunk of their own.
#![allow(unsafe_code)]

use std::sync::Mutex;

use cudarc::driver::{CudaEvent, CudaView, CudaViewMut, DevicePtr, result};
use subband_backend::Result;
use subband_schedule::ask_for_huge_pages;

use crate::context::{Context, failure};
use crate::copy_pool::{MOST_THREADS, lock};
use crate::pinned::{PinnedBuffer, is_pinned};

/// A huge page.
const CHUNK: usize = 2 << 20;
/// Below this, the driver's own copy is as fast.
const LARGE: usize = 2 * CHUNK;

/// Made as copies need them, and kept, because pinning takes longer than a copy.
#[derive(Default)]
pub(crate) struct Lanes([Mutex<Option<Lane>>; MOST_THREADS]);

struct Lane {
    staging: PinnedBuffer,
    copied: CudaEvent,
}

impl Lane {
    fn new(context: &Context) -> Result<Self> {
        let copied = context.stream.context().new_event(None).map_err(failure)?;
        Ok(Self { staging: PinnedBuffer::zeros(context, CHUNK)?, copied })
    }

    /// Waits for this lane's copy, and not for those that other lanes queue meanwhile.
    fn wait(&self, context: &Context) -> Result<()> {
        let waited = self.copied.record(&context.stream).and_then(|()| self.copied.synchronize());
        waited.or_else(|error| context.synchronize().and(Err(failure(error))))
    }
}

/// Calls `copy` with each chunk and its address on the GPU.
fn deal<C>(
    context: &Context,
    start: u64,
    chunks: impl ExactSizeIterator<Item = C> + Send,
    copy: impl Fn(&mut Lane, u64, C) -> Result<()> + Sync,
) -> Result<()> {
    let lanes = chunks.len().min(context.copy_pool.threads);
    let (chunks, outcome) = (Mutex::new((start..).step_by(CHUNK).zip(chunks)), Mutex::new(Ok(())));
    let drain = |slot: &mut Option<Lane>| {
        context.bind()?;
        let lane = match slot {
            Some(lane) => lane,
            None => slot.insert(Lane::new(context)?),
        };
        std::iter::from_fn(|| lock(&chunks).next())
            .try_for_each(|(address, chunk)| copy(lane, address, chunk))
    };
    context.copy_pool.run(lanes, &|lane| {
        if let failed @ Err(_) = drain(&mut lock(&context.lanes.0[lane])) {
            *lock(&outcome) = failed;
        }
    });
    std::mem::replace(&mut lock(&outcome), Ok(()))
}

fn needs_lanes(context: &Context, data: &[u8]) -> bool {
    data.len() >= LARGE && context.bind().is_ok() && !is_pinned(data)
}

/// The copy may outlast this call, so the caller must wait for the stream.
pub(crate) fn upload(context: &Context, data: &[u8], mut to: CudaViewMut<'_, u8>) -> Result<()> {
    assert_eq!(data.len(), to.len());
    let stream = &context.stream;
    if !needs_lanes(context, data) {
        return stream.memcpy_htod(data, &mut to).map_err(failure);
    }
    deal(context, to.device_ptr(stream).0, data.chunks(CHUNK), |lane, address, chunk| {
        let staging = &mut lane.staging.data_mut()[..chunk.len()];
        staging.copy_from_slice(chunk);
        // SAFETY: the chunk lies within `to`, and the lane waits before it touches `staging` again.
        unsafe { result::memcpy_htod_async(address, staging, stream.cu_stream()) }
            .map_err(failure)?;
        lane.wait(context)
    })
}

/// The copy may outlast this call, so the caller must wait for the stream.
pub(crate) fn download(context: &Context, from: CudaView<'_, u8>, data: &mut [u8]) -> Result<()> {
    assert_eq!(data.len(), from.len());
    let stream = &context.stream;
    if !needs_lanes(context, data) {
        return stream.memcpy_dtoh(&from, data).map_err(failure);
    }
    ask_for_huge_pages(data);
    deal(context, from.device_ptr(stream).0, data.chunks_mut(CHUNK), |lane, address, chunk| {
        let staging = &mut lane.staging.data_mut()[..chunk.len()];
        // SAFETY: the chunk lies within `from`, and the lane waits before it touches `staging` again.
        unsafe { result::memcpy_dtoh_async(staging, address, stream.cu_stream()) }
            .map_err(failure)?;
        lane.wait(context).map(|()| chunk.copy_from_slice(&lane.staging.data()[..chunk.len()]))
    })
}
