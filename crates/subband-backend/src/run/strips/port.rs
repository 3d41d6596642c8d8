//! The inputs and outputs of a whole program, which need not be in memory.

use std::ops::Range;

use crate::device::{host, threads};
use crate::{DType, Device, GRAIN, HostThreads, Inspect, Packed, Result, SampleType, SamplesMut};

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
    /// It is in host memory with fewer bits than the program's type. These threads or the device widen it.
    Packed(Packed<'a>, DType, &'a HostThreads),
}

/// One output of a program, for its whole batch.
pub enum OutputPort<'a> {
    /// It is in host memory, and aligned.
    Memory(&'a mut [u8]),
    /// It is written as it is made.
    Stream(WriteAt<'a>),
}

/// What kind of port it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Place {
    Memory,
    Stream,
    Packed(SampleType),
}

/// What must see the ports that are in memory. A GPU shows them while it copies them, which saves two passes.
#[derive(Clone, Copy)]
pub struct Checks<'a> {
    /// Its threads show what is not copied whole.
    pub device: &'a Device,
    /// It sees the inputs, before any result is written.
    pub input: Option<Inspect<'a>>,
    /// It sees the outputs.
    pub output: Inspect<'a>,
}

impl Checks<'_> {
    fn show(&self, data: &[u8], inspect: Inspect<'_>) -> Result<()> {
        threads::inspect(data, inspect, |parts, work| self.device.backend().share_out(parts, work))
    }

    pub(super) fn inputs(&self, ports: &[InputPort<'_>]) -> Result<()> {
        ports.iter().try_for_each(|port| match (port, self.input) {
            (InputPort::Memory(all), Some(inspect)) => self.show(all, inspect),
            _ => Ok(()),
        })
    }

    pub(super) fn outputs(&self, ports: &[OutputPort<'_>]) -> Result<()> {
        ports.iter().try_for_each(|port| match port {
            OutputPort::Memory(all) => self.show(all, self.output),
            OutputPort::Stream(_) => Ok(()),
        })
    }
}

impl InputPort<'_> {
    pub(super) fn place(&self) -> Place {
        match self {
            Self::Memory(_) => Place::Memory,
            Self::Stream(_) => Place::Stream,
            Self::Packed(packed, ..) => Place::Packed(packed.sample_type()),
        }
    }

    pub(super) fn borrowed(&self) -> InputPort<'_> {
        match self {
            Self::Memory(all) => InputPort::Memory(all),
            Self::Stream(read) => InputPort::Stream(Box::new(read)),
            &Self::Packed(packed, dtype, threads) => InputPort::Packed(packed, dtype, threads),
        }
    }

    /// Fills `room` with the bytes that the program takes from `at` on.
    pub(super) fn read(&self, at: usize, room: &mut [u8]) -> Result<()> {
        match self {
            Self::Memory(all) => room.copy_from_slice(&all[at..at + room.len()]),
            Self::Stream(read) => read(at, room)?,
            &Self::Packed(packed, dtype, threads) => {
                threads.each(room.chunks_mut(GRAIN * dtype.bytes()).enumerate(), |(n, part)| {
                    let first = at / dtype.bytes() + n * GRAIN;
                    packed.unpack(first, SamplesMut::from_bytes(dtype, part));
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn part(&self, bytes: Range<usize>) -> InputPort<'_> {
        match self {
            Self::Memory(all) => InputPort::Memory(&all[bytes]),
            Self::Stream(read) => {
                InputPort::Stream(Box::new(move |at, to| read(bytes.start + at, to)))
            }
            &Self::Packed(packed, dtype, threads) => {
                let [first, count] = [bytes.start, bytes.len()].map(|n| n / dtype.bytes());
                InputPort::Packed(packed.part(first, count), dtype, threads)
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
            _ => {
                let room = staging.room(bytes.len())?;
                self.read(bytes.start, room)?;
                Ok(room)
            }
        }
    }
}

impl OutputPort<'_> {
    pub(super) fn place(&self) -> Place {
        if matches!(self, Self::Memory(_)) { Place::Memory } else { Place::Stream }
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
