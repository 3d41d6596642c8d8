//! wgpu has one queue, so what overlaps the device's work here is the host's share of each copy.

use std::sync::{Arc, mpsc};

use subband_backend::{Buffer, Error, Result, Shuttle, Span, Work};
use wgpu::BufferUsages;

use crate::buffer::{WgpuBuffer, create};
use crate::context::{Context, Mapping};

pub(crate) struct WgpuShuttle {
    input: WgpuBuffer,
    output: WgpuBuffer,
    staging: wgpu::Buffer,
    /// The copy to `staging` that is under way.
    download: Option<(Option<wgpu::SubmissionIndex>, Mapping)>,
    received: Vec<u8>,
    context: Arc<Context>,
}

impl WgpuShuttle {
    pub fn new(context: &Arc<Context>, input_bytes: usize, output_bytes: usize) -> Result<Self> {
        let (input, output) =
            (WgpuBuffer::zeros(context, input_bytes)?, WgpuBuffer::zeros(context, output_bytes)?);
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let staging = context.guard(|| Ok(create(context, output_bytes, usage)))?;
        Ok(Self {
            input,
            output,
            staging,
            download: None,
            received: Vec::new(),
            context: context.clone(),
        })
    }
}

impl Shuttle for WgpuShuttle {
    fn send(&mut self, data: &[u8], work: Work<'_>) -> Result<()> {
        if self.download.is_some() {
            self.receive()?;
        }
        self.input.write(Span::whole(data.len()), data)?;
        work(&self.input, &mut self.output)?;
        let (context, (sender, mapped)) = (&self.context, mpsc::channel());
        let submission = context.guard(|| {
            let mut encoder = context.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(
                &self.output.buffer,
                0,
                &self.staging,
                0,
                self.staging.size(),
            );
            let submission = context.queue.submit([encoder.finish()]);
            self.staging
                .map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
            Ok(submission)
        })?;
        self.download = Some((submission, mapped));
        Ok(())
    }

    fn receive(&mut self) -> Result<&[u8]> {
        let (submission_index, mapped) = self
            .download
            .take()
            .ok_or_else(|| Error::Invalid("this shuttle has been sent nothing".into()))?;
        let context = &self.context;
        context.guard(|| {
            let wait = wgpu::PollType::Wait { submission_index, timeout: None };
            context.device.poll(wait).map(drop).map_err(|error| context.failure(error))
        })?;
        context.read_mapped(&self.staging, &mapped, |view| {
            self.received.clear();
            self.received.extend_from_slice(view);
        })?;
        Ok(&self.received)
    }
}
