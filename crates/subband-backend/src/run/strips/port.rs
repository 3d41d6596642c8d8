//! The inputs and outputs of a whole program, which need not be in memory.

use std::ops::Range;

use crate::Result;
use crate::device::host;

/// Fills the bytes from an offset on. They are whole rows, and aligned for their samples.
pub type ReadAt<'a> = Box<dyn Fn(usize, &mut [u8]) -> Result<()> + Sync + 'a>;

/// Takes the bytes from an offset on, in any order and each once.
pub type WriteAt<'a> = Box<dyn FnMut(usize, &[u8]) -> Result<()> + Send + 'a>;

/// One input of a program, for its whole batch.
pub enum InputPort<'a> {
    /// It is in host memory, and aligned.
    Memory(&'a [u8]),
    /// It is read as it is needed, perhaps several times.
    Stream(ReadAt<'a>),
}

/// One output of a program, for its whole batch.
pub enum OutputPort<'a> {
    /// It is in host memory, and aligned.
    Memory(&'a mut [u8]),
    /// It is written as it is made.
    Stream(WriteAt<'a>),
}

impl InputPort<'_> {
    /// Whether it is [`Self::Memory`].
    pub fn in_memory(&self) -> bool {
        matches!(self, Self::Memory(_))
    }

    pub(super) fn part(&self, bytes: Range<usize>) -> InputPort<'_> {
        match self {
            Self::Memory(all) => InputPort::Memory(&all[bytes]),
            Self::Stream(read) => {
                InputPort::Stream(Box::new(move |at, to| read(bytes.start + at, to)))
            }
        }
    }

    /// Its `bytes` where they are, or else in `staging`.
    pub(super) fn get<'a>(
        &'a self,
        bytes: Range<usize>,
        staging: &'a mut Staging,
    ) -> Result<&'a [u8]> {
        match self {
            Self::Memory(all) => Ok(&all[bytes]),
            Self::Stream(read) => {
                let room = staging.room(bytes.len())?;
                read(bytes.start, room)?;
                Ok(room)
            }
        }
    }
}

impl OutputPort<'_> {
    /// Whether it is [`Self::Memory`].
    pub fn in_memory(&self) -> bool {
        matches!(self, Self::Memory(_))
    }

    pub(super) fn part(&mut self, bytes: Range<usize>) -> OutputPort<'_> {
        match self {
            Self::Memory(all) => OutputPort::Memory(&mut all[bytes]),
            Self::Stream(write) => {
                OutputPort::Stream(Box::new(move |at, data| write(bytes.start + at, data)))
            }
        }
    }

    pub(super) fn put(&mut self, at: usize, data: &[u8]) -> Result<()> {
        match self {
            Self::Memory(all) => all[at..at + data.len()].copy_from_slice(data),
            Self::Stream(write) => write(at, data)?,
        }
        Ok(())
    }
}

/// Host memory between a stream and a device. It is words, so that it is aligned for any sample.
#[derive(Default)]
pub(super) struct Staging(Vec<f64>);

impl Staging {
    pub fn room(&mut self, bytes: usize) -> Result<&mut [u8]> {
        if size_of_val(&self.0[..]) < bytes {
            self.0 = Vec::new();
            self.0 = host::zeros(bytes.div_ceil(8))?;
        }
        Ok(&mut bytemuck::cast_slice_mut(&mut self.0)[..bytes])
    }
}
