use crate::device::host;
use crate::{Backend, Buffer, Result, Span};

/// One frame or strip on its way up, one being worked on, and one on its way down.
pub(crate) const IN_FLIGHT: usize = 3;

/// A buffer on a device, whose copies from and to the host overlap the device's other work.
pub trait Shuttle: Send {
    /// The buffer, for work to read or write.
    fn buffer(&mut self) -> &mut dyn Buffer;

    /// Starts to copy each run of 4-byte words to its offset in the buffer, before any later work. What no
    /// run covers may hold anything. Earlier work that uses the buffer must be over.
    fn send(&mut self, runs: &[(usize, &[u8])]) -> Result<()>;

    /// Starts to copy the buffer to the host, after all work so far.
    fn fetch(&mut self) -> Result<()>;

    /// Waits for the copy that [`Self::fetch`] started.
    fn receive(&mut self) -> Result<&[u8]>;

    /// [`Self::fetch`], for [`Self::receive_into`] with parts of `destination`. A backend that can
    /// copy straight to that memory leaves the copy until then.
    fn fetch_for(&mut self, destination: &[u8]) -> Result<()> {
        let _ = destination;
        self.fetch()
    }

    /// Fills each run from its offset in the buffer, after a fetch.
    fn receive_into(&mut self, runs: &mut [(usize, &mut [u8])]) -> Result<()> {
        copy_runs(self.receive()?, runs)
    }
}

fn copy_runs(received: &[u8], runs: &mut [(usize, &mut [u8])]) -> Result<()> {
    for (offset, data) in runs {
        for (own, _) in Span::at(*offset, data.len()).runs(received.len(), data.len())? {
            crate::device::threads::copy_in_threads(data, &received[own]);
        }
    }
    Ok(())
}

/// A shuttle that overlaps nothing, which any backend can have.
pub(crate) struct Plain {
    buffer: Box<dyn Buffer>,
    /// Words, so that the bytes are aligned for any sample type.
    received: Vec<f64>,
}

impl Plain {
    pub fn new(backend: &(impl Backend + ?Sized), bytes: usize) -> Result<Self> {
        Ok(Self { buffer: backend.allocate(bytes)?, received: Vec::new() })
    }
}

impl Shuttle for Plain {
    fn buffer(&mut self) -> &mut dyn Buffer {
        &mut *self.buffer
    }

    fn send(&mut self, runs: &[(usize, &[u8])]) -> Result<()> {
        runs.iter()
            .try_for_each(|&(offset, data)| self.buffer.write(Span::at(offset, data.len()), data))
    }

    fn fetch(&mut self) -> Result<()> {
        Ok(())
    }

    fn receive(&mut self) -> Result<&[u8]> {
        if let Some(data) = self.buffer.on_host() {
            return Ok(data);
        }
        if self.received.is_empty() {
            self.received = host::zeros(self.buffer.bytes().div_ceil(8))?;
        }
        let data = &mut bytemuck::cast_slice_mut(&mut self.received)[..self.buffer.bytes()];
        self.buffer.read(Span::whole(data.len()), data)?;
        Ok(data)
    }

    fn receive_into(&mut self, runs: &mut [(usize, &mut [u8])]) -> Result<()> {
        match runs {
            // Each read from a GPU waits for it, so only a single run goes without the copy on the host.
            [(offset, data)] if self.buffer.on_host().is_none() => {
                self.buffer.read(Span::at(*offset, data.len()), data)
            }
            _ => copy_runs(self.receive()?, runs),
        }
    }
}
