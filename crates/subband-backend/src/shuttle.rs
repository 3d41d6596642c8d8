use crate::{Backend, Buffer, Result, Span, host};

/// Queues work that reads the first buffer and writes the second.
pub type Work<'a> = &'a mut dyn FnMut(&dyn Buffer, &mut dyn Buffer) -> Result<()>;

/// Two buffers on a device, with a way there and back whose copies overlap the device's other work.
///
/// Calls alternate: one `send`, then one `receive`.
pub trait Shuttle: Send {
    /// Starts to copy `data`, whole 4-byte words, to the start of the input, then `work`, then the copy of the output
    /// to the host. It need not wait for any of them.
    fn send(&mut self, data: &[u8], work: Work<'_>) -> Result<()>;

    /// Waits for the output.
    fn receive(&mut self) -> Result<&[u8]>;
}

/// A shuttle that overlaps nothing, which any backend can have.
pub(crate) struct Plain {
    input: Box<dyn Buffer>,
    output: Box<dyn Buffer>,
    /// Words, so that the bytes are aligned for any sample type.
    received: Vec<f64>,
}

impl Plain {
    pub fn new(
        backend: &(impl Backend + ?Sized),
        input_bytes: usize,
        output_bytes: usize,
    ) -> Result<Self> {
        let (input, output) = (backend.allocate(input_bytes)?, backend.allocate(output_bytes)?);
        Ok(Self { input, output, received: host::zeros(output_bytes.div_ceil(8))? })
    }
}

impl Shuttle for Plain {
    fn send(&mut self, data: &[u8], work: Work<'_>) -> Result<()> {
        self.input.write(Span::whole(data.len()), data)?;
        work(&*self.input, &mut *self.output)
    }

    fn receive(&mut self) -> Result<&[u8]> {
        let data = &mut bytemuck::cast_slice_mut(&mut self.received)[..self.output.bytes()];
        self.output.read(Span::whole(data.len()), data)?;
        Ok(data)
    }
}
