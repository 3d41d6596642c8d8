#![allow(unsafe_code)]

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
                 Use a smaller image or batch, or the CPU",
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

    /// Its address, if it has room for so many `bytes`.
    pub fn start_of(&self, bytes: usize) -> Result<u64> {
        Span::whole(bytes).runs(self.bytes(), bytes).map(|_| self.address)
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
        let runs = span.runs(self.bytes(), data.len())?;
        let runs = runs.map(|(own, host)| (self.address + own.start as u64, &data[host]));
        // SAFETY: the span was checked to lie within this buffer.
        unsafe { transfer::upload(&self.context, runs, data.len(), &|_| Ok(())) }
    }

    fn read(&self, span: Span, mut data: &mut [u8]) -> Result<()> {
        let bytes = data.len();
        let runs = span.runs(self.bytes(), bytes)?.map(|(own, _)| {
            let run = data.split_off_mut(..own.len()).expect("the runs fill the data");
            (self.address + own.start as u64, run)
        });
        // SAFETY: the span was checked to lie within this buffer.
        unsafe { transfer::download(&self.context, runs, bytes, &|_| Ok(())) }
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
