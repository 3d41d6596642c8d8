//! Programs with several arrays, for applications that loop on the host.

use smallvec::SmallVec;

use crate::runner::Scratch;
use crate::{Buffer, Device, DeviceArray, Element, Executable, Input, Output, Program, Result};

/// A compiled program with its scratch. It is for subband's own crates.
pub struct Routine {
    executable: Box<dyn Executable>,
    scratch: Scratch,
}

/// An array of any type.
pub trait Operand {
    /// Its memory.
    fn buffer(&self) -> &dyn Buffer;

    /// Its memory, to be written.
    fn buffer_mut(&mut self) -> &mut dyn Buffer;
}

impl<T: Element> Operand for DeviceArray<T> {
    fn buffer(&self) -> &dyn Buffer {
        &*self.buffer
    }

    fn buffer_mut(&mut self) -> &mut dyn Buffer {
        &mut *self.buffer
    }
}

impl Routine {
    /// Compiles `program`, and allocates its scratch.
    pub fn new(device: &Device, program: &Program) -> Result<Self> {
        let mut scratch = Scratch::default();
        Ok(Self { executable: scratch.compile(device, program)?, scratch })
    }

    /// The device memory that it holds.
    pub fn bytes(&self) -> usize {
        self.scratch.bytes() + self.executable.own_bytes()
    }

    /// Queues one run. An array may be larger than its value, and have any shape.
    pub fn run(&mut self, inputs: &[&dyn Operand], outputs: &mut [&mut dyn Operand]) -> Result<()> {
        let inputs: SmallVec<[_; 8]> =
            inputs.iter().map(|input| Input::Buffer(input.buffer())).collect();
        let mut outputs: SmallVec<[_; 8]> =
            outputs.iter_mut().map(|output| Output::Buffer(output.buffer_mut())).collect();
        self.executable.run(&inputs, &mut outputs, &mut self.scratch.0)
    }
}
