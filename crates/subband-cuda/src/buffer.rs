use std::sync::Arc;

use cudarc::driver::{CudaSlice, DevicePtr};
use subband_backend::{Buffer, Error, Result, Span};
use subband_schedule::Operand;

use crate::context::{Context, failure};
use crate::queue::Foreign;
use crate::transfer;

pub(crate) struct CudaBuffer {
    memory: CudaSlice<u8>,
    pub address: u64,
    /// The stream of the library that lent it.
    pub owner: Option<Foreign>,
    context: Arc<Context>,
}

impl CudaBuffer {
    pub fn zeros(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let too_much = || {
            let (free, total) = context.stream.context().mem_get_info().unwrap_or_default();
            Error::OutOfMemory(format!(
                "{} has too little memory: an array of {} MiB is needed, and {} of {} MiB are free. \
                 Use a smaller picture or batch, or the CPU",
                context.info,
                bytes.div_ceil(1 << 20),
                free >> 20,
                total >> 20
            ))
        };
        if bytes > context.memory_bytes {
            return Err(too_much());
        }
        let memory = context.stream.alloc_zeros(bytes).map_err(|error| match failure(error) {
            Error::OutOfMemory(_) => too_much(),
            other => other,
        })?;
        let address = memory.device_ptr(&context.stream).0;
        Ok(Self::over(context, memory, address, None))
    }

    /// A buffer over `memory`, which is at `address`.
    pub fn over(
        context: &Arc<Context>,
        memory: CudaSlice<u8>,
        address: u64,
        owner: Option<Foreign>,
    ) -> Self {
        Self { memory, address, owner, context: context.clone() }
    }

    /// Gives it up without freeing its memory.
    pub fn leak(self) {
        self.memory.leak();
    }

    /// `operand`, if it is a buffer of `context`.
    pub fn own<'a>(context: &Arc<Context>, operand: Operand<'a>) -> Result<&'a Self> {
        let own = operand.downcast::<Self>().filter(|buffer| Arc::ptr_eq(&buffer.context, context));
        own.ok_or_else(|| {
            Error::Invalid(format!("{} was given memory that is not its own", context.info))
        })
    }
}

impl Buffer for CudaBuffer {
    fn bytes(&self) -> usize {
        self.memory.len()
    }

    fn write(&mut self, span: Span, data: &[u8]) -> Result<()> {
        let queued = span.runs(self.bytes(), data.len())?.try_for_each(|(own, host)| {
            transfer::upload(&self.context, &data[host], self.memory.slice_mut(own))
        });
        // If the caller's memory happens to be pinned, a copy is still reading it.
        self.context.synchronize().and(queued)
    }

    fn read(&self, span: Span, data: &mut [u8]) -> Result<()> {
        let queued = span.runs(self.bytes(), data.len())?.try_for_each(|(own, host)| {
            transfer::download(&self.context, self.memory.slice(own), &mut data[host])
        });
        self.context.synchronize().and(queued)
    }

    fn copy_from(&mut self, source: &dyn Buffer) -> Result<()> {
        let source = Self::own(&self.context, Operand::Buffer(source))?;
        for (range, _) in Span::whole(source.bytes()).runs(self.bytes(), source.bytes())? {
            self.context
                .stream
                .memcpy_dtod(&source.memory, &mut self.memory.slice_mut(range))
                .map_err(failure)?;
        }
        Ok(())
    }
}
