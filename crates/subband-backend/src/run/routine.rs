//! Compiled programs, for applications that loop on the host or whose results are not images.

use smallvec::SmallVec;

use crate::device::host;
use crate::run::runner::{Runner, Scratch};
use crate::{
    Buffer, Device, DeviceArray, Element, Executable, Image, Input, Output, Program, Result,
    SampleCheck, Shape, Watch,
};

/// A compiled program with its scratch.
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
        self.run_watched(inputs, outputs, &|_| Ok(()))
    }

    /// [`Self::run`], which `watch` may stop.
    pub fn run_watched(
        &mut self,
        inputs: &[&dyn Operand],
        outputs: &mut [&mut dyn Operand],
        watch: Watch<'_>,
    ) -> Result<()> {
        let inputs: SmallVec<[_; 8]> =
            inputs.iter().map(|input| Input::Buffer(input.buffer())).collect();
        let mut outputs: SmallVec<[_; 8]> =
            outputs.iter_mut().map(|output| Output::Buffer(output.buffer_mut())).collect();
        self.executable.run_watched(&inputs, &mut outputs, &mut self.scratch.0, watch)
    }
}

/// A compiled program from an image to one array of any type.
pub struct Analysis<T: Element> {
    runner: Runner<T>,
    executable: Box<dyn Executable>,
    output: Shape,
}

impl<T: Element> Analysis<T> {
    /// Compiles `program`, whose input and output have `shapes`, and allocates its scratch.
    pub fn new(device: &Device, program: &Program, shapes: [Shape; 2]) -> Result<Self> {
        let mut runner = Runner::new(device, shapes[0]);
        let executable = runner.scratch.compile(device, program)?;
        Ok(Self { runner, executable, output: shapes[1] })
    }

    pub(crate) fn with_check(mut self, check: Option<SampleCheck>) -> Self {
        self.runner.check = check;
        self
    }

    /// Where it runs.
    pub fn device(&self) -> &Device {
        &self.runner.device
    }

    /// The shape of its results.
    pub fn output_shape(&self) -> Shape {
        self.output
    }

    /// The device memory that it holds for intermediate results.
    pub fn scratch_bytes(&self) -> usize {
        self.runner.scratch.bytes()
    }

    /// Queues one run.
    pub fn run_into<R: Element>(
        &mut self,
        image: &(impl Image<T> + ?Sized),
        output: &mut DeviceArray<R>,
    ) -> Result<()> {
        self.device().check_same(&output.device)?;
        host::check_shape("the output", output.shape(), self.output)?;
        self.runner.run(&mut *self.executable, image, &mut [Output::Buffer(&mut *output.buffer)])
    }
}
