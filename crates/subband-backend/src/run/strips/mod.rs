//! Programs on images of any size, with bounded memory.

mod blocks;
mod cut;
mod fit;
mod hysteresis;
mod pipeline;
mod plan;
mod port;
mod reduction;
mod slot;
mod staged;
mod widening;
mod workers;

use std::fmt::{self, Debug};

use bytemuck::{cast_slice, cast_slice_mut};
pub use fit::Budget;
use ndarray::{ArrayD, ArrayRef, Dimension};
pub use plan::StripPlan;
pub use port::{Checks, InputPort, OutputPort, ReadAt, WriteAt};
pub use workers::Workers;

use crate::device::host;
use crate::run::operator::check_samples;
use crate::{
    Coefficients, DType, Description, Device, Element, Error, HostThreads, Operator, Program,
    Result, Shape, Sink, Source, Transfer, program_of,
};

/// Works on images in host memory, with a bounded amount of a device's memory.
///
/// A large image goes through in horizontal strips, whose copies overlap the work, and a batch goes
/// a few images at a time. Results equal a [`Plan`](crate::Plan)'s to rounding. Coefficients are on a CPU
/// device, or [pinned](Device::pinned), which is faster for images too.
/// What it prepared for the last job is used again for an equal one.
pub struct Strips {
    device: Device,
    limit: usize,
    last: Option<StripPlan>,
}

impl Strips {
    /// It has no limit but the device's own.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), limit: usize::MAX, last: None }
    }

    /// Bounds the bytes that it allocates on the device.
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit, last: None, ..self }
    }

    /// The bytes that it holds on the device for the last job.
    pub fn device_bytes(&self) -> usize {
        self.last.as_ref().map_or(0, StripPlan::device_bytes)
    }

    /// The number of strips of each image in the last job.
    pub fn count(&self) -> usize {
        self.last.as_ref().map_or(0, StripPlan::strips)
    }

    /// Overwrites `coefficients` with their transform of `image`.
    pub fn forward_into<T: Element, D: Dimension>(
        &mut self,
        image: &ArrayRef<T, D>,
        coefficients: &mut Coefficients<T>,
    ) -> Result<()> {
        let layout = coefficients.layout().clone();
        host::check_shape("the image", Shape::from_dims(image.shape())?, layout.shape())?;
        let samples = host::checked_samples(image, &self.device)?;
        coefficients.holes = None;
        let outputs = coefficients.memory_mut().ok_or_else(not_on_the_host)?;
        self.run_in_memory(&layout.forward_program(T::DTYPE)?, vec![cast_slice(&samples)], outputs)
    }

    /// Reconstructs the image.
    pub fn inverse<T: Element>(&mut self, coefficients: &Coefficients<T>) -> Result<ArrayD<T>> {
        host::filled(&self.device.clone(), coefficients.layout().shape(), |samples| {
            self.reconstruct(coefficients, samples)
        })
    }

    /// Reconstructs the image, overwriting `image`, which is in row-major order.
    pub fn inverse_into<T: Element, D: Dimension>(
        &mut self,
        coefficients: &Coefficients<T>,
        image: &mut ArrayRef<T, D>,
    ) -> Result<()> {
        host::check_shape(
            "the image",
            Shape::from_dims(image.shape())?,
            coefficients.layout().shape(),
        )?;
        let strided =
            || Error::Invalid("strips write an image in row-major order, with no gaps".into());
        self.reconstruct(coefficients, image.as_slice_mut().ok_or_else(strided)?)
    }

    fn reconstruct<T: Element>(
        &mut self,
        coefficients: &Coefficients<T>,
        samples: &mut [T],
    ) -> Result<()> {
        let inputs = coefficients.memory().ok_or_else(not_on_the_host)?;
        let program = coefficients.layout().inverse_program(T::DTYPE)?;
        self.run_in_memory(&program, inputs, vec![cast_slice_mut(samples)])
    }

    /// The result of `operator` for `image`.
    pub fn apply<T: Element, D: Dimension>(
        &mut self,
        operator: impl Operator,
        image: &ArrayRef<T, D>,
    ) -> Result<ArrayD<T>> {
        let (program, output) = program_of(&operator, T::DTYPE, Shape::from_dims(image.shape())?)?;
        let input = host::checked_samples(image, &self.device)?;
        check_samples(operator.sample_check(), &input)?;
        host::filled(&self.device.clone(), output, |samples| {
            self.run_in_memory(&program, vec![cast_slice(&input)], vec![cast_slice_mut(samples)])
        })
    }

    /// The result of `operator` in `dtype`, from any source to any sink.
    pub fn apply_rows(
        &mut self,
        operator: &dyn Operator,
        source: &dyn Source,
        dtype: DType,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let (program, shape) = program_of(operator, dtype, source.description()?.shape)?;
        let (device, result) = (&self.device.clone(), &Description::plain(shape, dtype));
        let threads = &HostThreads::default();
        let transfer = Transfer { device, threads, source, dtype, result, check: &|| Ok(()) };
        transfer.run(sink, &mut |inputs, mut outputs, checks, _| {
            self.run_checked(&program, inputs, &mut outputs, Some(checks))
        })
    }

    fn run_in_memory(
        &mut self,
        program: &Program,
        inputs: Vec<&[u8]>,
        outputs: Vec<&mut [u8]>,
    ) -> Result<()> {
        let inputs = Vec::from_iter(inputs.into_iter().map(InputPort::Memory));
        self.run(program, &inputs, &mut Vec::from_iter(outputs.into_iter().map(OutputPort::Memory)))
    }

    /// Runs any program, and checks none of its samples.
    pub fn run(
        &mut self,
        program: &Program,
        inputs: &[InputPort<'_>],
        outputs: &mut [OutputPort<'_>],
    ) -> Result<()> {
        self.run_checked(program, inputs, outputs, None)
    }

    fn run_checked(
        &mut self,
        program: &Program,
        inputs: &[InputPort<'_>],
        outputs: &mut [OutputPort<'_>],
        checks: Option<Checks<'_>>,
    ) -> Result<()> {
        // The last job's memory is freed first, and a plan that fails midway is not kept.
        let last = self
            .last
            .take()
            .filter(|plan| plan.program() == program && plan.takes(inputs, outputs));
        let budget = Budget::on_device(self.limit);
        let mut plan = match last {
            Some(plan) => plan,
            None => StripPlan::new(&self.device, program, (inputs, outputs), budget)?,
        };
        plan.run(inputs, outputs, None, checks, &|_| Ok(()))?;
        self.last = Some(plan);
        Ok(())
    }
}

fn not_on_the_host() -> Error {
    Error::Invalid(
        "strips need their coefficients in host memory: make them on a CPU device, or a pinned one"
            .into(),
    )
}

impl Debug for Strips {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Strips({} bytes on {})", self.device_bytes(), self.device.info())
    }
}
