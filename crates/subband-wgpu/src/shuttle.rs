//! wgpu has one queue, so what overlaps the device's work here is the host's share of each copy.

use std::sync::{Arc, mpsc};

use subband_backend::{Buffer, Error, Result, Shuttle, Span, copy_in_threads};
use wgpu::BufferUsages;

use crate::buffer::{WgpuBuffer, create};
use crate::context::{Context, Mapping};

pub(crate) struct WgpuShuttle {
    buffer: WgpuBuffer,
    /// Host memory that the device can write, while no copy to it is under way.
    idle: Option<wgpu::Buffer>,
    download: Option<(wgpu::Buffer, Option<wgpu::SubmissionIndex>, Mapping)>,
    received: Vec<u8>,
    context: Arc<Context>,
}

impl WgpuShuttle {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let buffer = WgpuBuffer::zeros(context, bytes)?;
        Ok(Self {
            buffer,
            idle: None,
            download: None,
            received: Vec::new(),
            context: context.clone(),
        })
    }
}

impl Shuttle for WgpuShuttle {
    fn buffer(&mut self) -> &mut dyn Buffer {
        &mut self.buffer
    }

    fn send(&mut self, runs: &[(usize, &[u8])]) -> Result<()> {
        runs.iter()
            .try_for_each(|&(offset, data)| self.buffer.write(Span::at(offset, data.len()), data))
    }

    fn fetch(&mut self) -> Result<()> {
        let (context, (sender, mapped)) = (&self.context, mpsc::channel());
        let (bytes, usage) = (self.buffer.bytes(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        self.download = Some(context.guard(|| {
            let staging = self.idle.take().unwrap_or_else(|| create(context, bytes, usage));
            let mut encoder = context.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&self.buffer.buffer, 0, &staging, 0, staging.size());
            let submission = context.queue.submit([encoder.finish()]);
            staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
            Ok((staging, submission, mapped))
        })?);
        Ok(())
    }

    fn receive(&mut self) -> Result<&[u8]> {
        let idle = || Error::Invalid("this shuttle is fetching nothing".into());
        let (context, (staging, submission_index, mapped)) =
            (&self.context, self.download.take().ok_or_else(idle)?);
        context.guard(|| {
            let wait = wgpu::PollType::Wait { submission_index, timeout: None };
            context.device.poll(wait).map(drop).map_err(|error| context.failure(error))
        })?;
        self.received.resize(self.buffer.bytes(), 0);
        context.read_mapped(&staging, &mapped, |view| copy_in_threads(&mut self.received, view))?;
        self.idle = Some(staging);
        Ok(&self.received)
    }
}
