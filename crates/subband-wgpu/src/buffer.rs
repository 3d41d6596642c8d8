use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};

use subband_backend::{Buffer, Error, Result, Span, copy_in_threads, in_threads};
use subband_schedule::Operand;
use wgpu::BufferUsages;

use crate::context::Context;

/// Copies pass through host-visible memory, this much at a time.
const STAGING_BYTES: usize = 32 << 20;

pub(crate) struct WgpuBuffer {
    pub buffer: wgpu::Buffer,
    /// Never reused, unlike an address.
    pub id: u64,
    last_upload: Option<wgpu::SubmissionIndex>,
    context: Arc<Context>,
}

impl WgpuBuffer {
    pub fn zeros(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let limit = context.limits.max_buffer_size;
        if bytes as u64 > limit {
            return Err(Error::Unsupported(format!(
                "an array of {bytes} bytes is past the max_buffer_size of {}, {limit} bytes: \
                 use a smaller image or batch, or another device",
                context.info
            )));
        }
        let usage = BufferUsages::STORAGE
            | BufferUsages::UNIFORM
            | BufferUsages::COPY_SRC
            | BufferUsages::COPY_DST;
        let buffer = context.guard(|| Ok(create(context, bytes, usage)))?;
        Ok(Self {
            buffer,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            last_upload: None,
            context: context.clone(),
        })
    }

    /// `operand`, if it is a buffer of `context`.
    pub fn own<'a>(context: &Arc<Context>, operand: Operand<'a>) -> Result<&'a Self> {
        let own = operand.downcast::<Self>().filter(|buffer| Arc::ptr_eq(&buffer.context, context));
        own.ok_or_else(|| {
            Error::Invalid(format!("{} was given memory that is not its own", context.info))
        })
    }

    pub fn holding(context: &Arc<Context>, data: &[u8]) -> Result<Self> {
        let mut buffer = Self::zeros(context, data.len())?;
        buffer.write(Span::whole(data.len()), data).map(|()| buffer)
    }

    /// Calls `copy` for each stretch of the host data that fits the staging memory, with its
    /// pieces: where each starts in the buffer, and its range within the stretch.
    fn stretches(
        &self,
        span: Span,
        bytes: usize,
        mut copy: impl FnMut(Range<usize>, &[(u64, Range<usize>)]) -> Result<()>,
    ) -> Result<()> {
        let (mut start, mut pieces) = (0, Vec::new());
        for (own, host) in span.runs(self.bytes(), bytes)? {
            let mut at = host.start;
            while at < host.end {
                let end = host.end.min(start + STAGING_BYTES);
                pieces.push(((own.start + at - host.start) as u64, at - start..end - start));
                at = end;
                if end == bytes.min(start + STAGING_BYTES) {
                    copy(start..end, &std::mem::take(&mut pieces))?;
                    start = end;
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn create(context: &Context, bytes: usize, usage: BufferUsages) -> wgpu::Buffer {
    context.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: bytes as u64,
        usage,
        mapped_at_creation: false,
    })
}

/// `write_buffer`, with threads to fill the staging memory. The caller's guard reports a failure.
fn stage(context: &Context, buffer: &wgpu::Buffer, at: u64, data: &[u8]) {
    let size = wgpu::BufferSize::new(data.len() as u64);
    if let Some(mut view) = size.and_then(|size| context.queue.write_buffer_with(buffer, at, size))
    {
        let mut rest = view.slice(..);
        let parts = data.chunks(STAGING_BYTES / 8).map(|from| (rest.split_off(..from.len()), from));
        in_threads(parts, |(to, from)| {
            to.expect("the view is as long as the data").copy_from_slice(from)
        });
    }
}

impl Buffer for WgpuBuffer {
    fn bytes(&self) -> usize {
        self.buffer.size() as usize
    }

    fn write(&mut self, span: Span, data: &[u8]) -> Result<()> {
        let (context, mut last_upload) = (&self.context, self.last_upload.take());
        self.stretches(span, data.len(), |stretch, pieces| {
            context.guard(|| {
                // Each upload holds staging memory until it has run, so they must not pile up.
                if let submission_index @ Some(_) = last_upload.take() {
                    let wait = wgpu::PollType::Wait { submission_index, timeout: None };
                    context.device.poll(wait).map_err(|error| context.failure(error))?;
                }
                let mut encoder = context.device.create_command_encoder(&Default::default());
                if let [(at, _)] = pieces {
                    stage(context, &self.buffer, *at, &data[stretch]);
                } else {
                    // Every `stage` allocates, so many pieces go up as one.
                    let joined = create(
                        context,
                        stretch.len(),
                        BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
                    );
                    stage(context, &joined, 0, &data[stretch]);
                    for (at, piece) in pieces {
                        encoder.copy_buffer_to_buffer(
                            &joined,
                            piece.start as u64,
                            &self.buffer,
                            *at,
                            piece.len() as u64,
                        );
                    }
                }
                last_upload = context.queue.submit([encoder.finish()]);
                Ok(())
            })
        })?;
        self.last_upload = last_upload;
        Ok(())
    }

    fn read(&self, span: Span, data: &mut [u8]) -> Result<()> {
        let (context, usage) = (&self.context, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let staging =
            context.guard(|| Ok(create(context, data.len().min(STAGING_BYTES), usage)))?;
        self.stretches(span, data.len(), |stretch, pieces| {
            let (sender, mapped) = mpsc::channel();
            context.guard(|| {
                let mut encoder = context.device.create_command_encoder(&Default::default());
                for (at, piece) in pieces {
                    encoder.copy_buffer_to_buffer(
                        &self.buffer,
                        *at,
                        &staging,
                        piece.start as u64,
                        piece.len() as u64,
                    );
                }
                context.queue.submit([encoder.finish()]);
                staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
                Ok(())
            })?;
            context.synchronize()?;
            context.read_mapped(&staging, &mapped, |view| {
                copy_in_threads(&mut data[stretch.clone()], &view[..stretch.len()])
            })
        })
    }

    fn copy_from(&mut self, source: &dyn Buffer) -> Result<()> {
        let (context, source) = (&self.context, Self::own(&self.context, Operand::Buffer(source))?);
        context.guard(|| {
            let mut encoder = context.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&source.buffer, 0, &self.buffer, 0, source.buffer.size());
            context.queue.submit([encoder.finish()]);
            Ok(())
        })
    }
}

impl Drop for WgpuBuffer {
    /// A plan's cached bind groups would otherwise keep the memory.
    fn drop(&mut self) {
        self.buffer.destroy();
    }
}
