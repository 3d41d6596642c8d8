//! Copies between a buffer and the caller's memory.
//!
//! The driver stages ordinary memory on one thread, at a fraction of the bus's speed. So a large copy is dealt out
//! in chunks to threads. Each has two pinned chunks, and fills or empties one while the other is on the bus.
#![allow(unsafe_code)]

use std::sync::Mutex;

use cudarc::driver::{CudaEvent, DriverError, result};
use subband_backend::{Inspect, Result};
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
pub(crate) struct Lanes([Mutex<Lane>; MOST_THREADS]);

type Lane = [Option<Stage>; 2];

struct Stage {
    memory: PinnedBuffer,
    /// It follows the last copy that uses the memory.
    copied: CudaEvent,
}

impl Stage {
    fn of<'a>(slot: &'a mut Option<Self>, context: &Context) -> Result<&'a mut Self> {
        if let Some(stage) = slot {
            return Ok(stage);
        }
        let copied = context.stream.context().new_event(None).map_err(failure)?;
        Ok(slot.insert(Self { memory: PinnedBuffer::zeros(context, CHUNK)?, copied }))
    }

    /// Notes a copy that was `queued`.
    fn mark(&self, context: &Context, queued: Result<(), DriverError>) -> Result<()> {
        let marked = queued.and_then(|()| self.copied.record(&context.stream));
        marked.or_else(|error| context.synchronize().and(Err(failure(error))))
    }

    /// Its first `bytes`, once its own copy is over. Those of other lanes may go on.
    fn settled(&mut self, bytes: usize) -> Result<&mut [u8]> {
        self.copied.synchronize().map_err(failure)?;
        Ok(&mut self.memory.data_mut()[..bytes])
    }
}

/// Gives a lane its next chunk. Asked for one `ahead` of need, it does so only if every lane can still have one.
type Next<'a, C> = &'a (dyn Fn(bool) -> Option<C> + Sync);

/// Has each lane `drain` the chunks of about so many `bytes`, and waits for the stream.
fn deal<C>(
    context: &Context,
    chunks: impl Iterator<Item = C> + Send,
    bytes: usize,
    drain: impl Fn(&mut Lane, Next<'_, C>) -> Result<()> + Sync,
) -> Result<()> {
    let count = bytes.div_ceil(CHUNK);
    let lanes = count.min(context.copy_pool.threads);
    let state = Mutex::new((chunks, count, Ok(())));
    let next = |ahead: bool| {
        let (chunks, left, outcome) = &mut *lock(&state);
        if outcome.is_err() || (ahead && *left < lanes) {
            return None;
        }
        *left = left.saturating_sub(1);
        chunks.next()
    };
    context.copy_pool.run(lanes, &|lane| {
        let drained = context.bind().and_then(|()| drain(&mut lock(&context.lanes.0[lane]), &next));
        if drained.is_err() {
            lock(&state).2 = drained;
        }
    });
    let outcome = std::mem::replace(&mut lock(&state).2, Ok(()));
    context.synchronize().and(outcome)
}

/// Each block is inspected while the copy has left it in the cache.
fn copy(to: &mut [u8], from: &[u8], inspect: Inspect<'_>) -> Result<()> {
    const BLOCK: usize = 64 << 10;
    to.chunks_mut(BLOCK).zip(from.chunks(BLOCK)).try_for_each(|(to, from)| {
        to.copy_from_slice(from);
        inspect(from)
    })
}

/// The threads show `data`, which the driver copies itself.
fn show(context: &Context, data: &[u8], inspect: Inspect<'_>) -> Result<()> {
    subband_backend::inspect(data, inspect, |parts, work| context.copy_pool.run(parts, work))
}

/// Copies each run to its address on the GPU, and waits for that. They have so many `bytes` together.
///
/// # Safety
/// The addresses are of live memory on this GPU, with room for the runs, which the caller may write.
pub(crate) unsafe fn upload<'a>(
    context: &Context,
    runs: impl Iterator<Item = (u64, &'a [u8])> + Send,
    bytes: usize,
    inspect: Inspect<'_>,
) -> Result<()> {
    context.bind()?;
    let (stream, mut runs) = (&context.stream, runs.peekable());
    if bytes < LARGE || runs.peek().is_some_and(|run| is_pinned(run.1)) {
        let queued = runs.try_for_each(|(address, data)| {
            // SAFETY: the caller's, and the wait below outlasts the borrow, even after a failure.
            unsafe { result::memcpy_htod_async(address, data, stream.cu_stream()) }
                .map_err(failure)?;
            show(context, data, inspect)
        });
        return context.synchronize().and(queued);
    }
    let chunks = runs.flat_map(|(start, data)| (start..).step_by(CHUNK).zip(data.chunks(CHUNK)));
    deal(context, chunks, bytes, |lane, next| {
        while let Some((address, chunk)) = next(false) {
            let stage = Stage::of(&mut lane[0], context)?;
            let staged = stage.settled(chunk.len())?;
            copy(staged, chunk, inspect)?;
            // SAFETY: the caller's, and a stage is settled before it is written again.
            let queued = unsafe { result::memcpy_htod_async(address, staged, stream.cu_stream()) };
            stage.mark(context, queued)?;
            lane.swap(0, 1);
        }
        Ok(())
    })
}

/// Fills each run from its address on the GPU. They have so many `bytes` together.
///
/// # Safety
/// The addresses are of live memory on this GPU, which holds the runs.
pub(crate) unsafe fn download<'a>(
    context: &Context,
    runs: impl Iterator<Item = (u64, &'a mut [u8])> + Send,
    bytes: usize,
    inspect: Inspect<'_>,
) -> Result<()> {
    context.bind()?;
    let (stream, mut runs) = (&context.stream, runs.peekable());
    if bytes < LARGE || runs.peek().is_some_and(|run| is_pinned(run.1)) {
        return runs.try_for_each(|(address, data)| {
            // SAFETY: the caller's, and the wait below outlasts the borrow, even after a failure.
            let queued = unsafe { result::memcpy_dtoh_async(data, address, stream.cu_stream()) };
            context.synchronize().and(queued.map_err(failure))?;
            show(context, data, inspect)
        });
    }
    let chunks = runs.flat_map(|(start, data)| {
        ask_for_huge_pages(data);
        // Chunks start on the target's huge pages, or two threads would fault each of those.
        let (head, rest) = data.split_at_mut(data.as_ptr().align_offset(CHUNK).min(data.len()));
        let rest = (start + head.len() as u64..).step_by(CHUNK).zip(rest.chunks_mut(CHUNK));
        (!head.is_empty()).then_some((start, head)).into_iter().chain(rest)
    });
    deal(context, chunks, bytes, |lane, next| {
        let fetch = |slot: &mut Option<Stage>, ahead: bool| -> Result<Option<&'a mut [u8]>> {
            let Some((address, chunk)) = next(ahead) else { return Ok(None) };
            let stage = Stage::of(slot, context)?;
            let staged = stage.settled(chunk.len())?;
            // SAFETY: the caller's, and a stage is settled before it is read.
            let queued = unsafe { result::memcpy_dtoh_async(staged, address, stream.cu_stream()) };
            stage.mark(context, queued).map(|()| Some(chunk))
        };
        let mut current = fetch(&mut lane[0], false)?;
        while let Some(chunk) = current {
            current = fetch(&mut lane[1], true)?;
            // A new target's page is faulted in while its chunk is on the bus.
            chunk[0] = 0;
            let staged = Stage::of(&mut lane[0], context)?.settled(chunk.len())?;
            copy(chunk, staged, inspect)?;
            match current {
                Some(_) => lane.swap(0, 1),
                None => current = fetch(&mut lane[0], false)?,
            }
        }
        Ok(())
    })
}
