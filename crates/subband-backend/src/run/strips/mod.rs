mod cut;
mod fit;
pub mod partition;
mod reach;
mod relay;
mod share;

use std::fmt::{self, Debug};

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{ArrayD, ArrayRef, Dimension};

use self::cut::Build;
use self::fit::Job;
use self::relay::Relay;
use crate::device::host;
use crate::run::operator::{check_samples, output_shape, strip_program};
use crate::{Coefficients, Device, Element, Error, Operator, Program, Result, Shape};

/// Of one strip's inputs and outputs. More would only delay the overlap, and pin more host memory.
const AMPLE_BYTES: usize = 128 << 20;

/// Works on pictures in host memory, with a bounded amount of a device's memory.
///
/// A large picture goes through in horizontal strips, whose copies overlap the work, and a batch goes
/// picture by picture. Results equal a [`Plan`](crate::Plan)'s to rounding. Coefficients are on a CPU
/// device, or [pinned](Device::pinned), which is faster for pictures too.
/// What it prepared for the last job is used again for an equal one.
pub struct Strips {
    device: Device,
    limit: usize,
    last: Option<(Program, Relay)>,
}

impl Strips {
    /// With no limit but the device's own.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), limit: usize::MAX, last: None }
    }

    /// Bounds the bytes that it allocates on the device.
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit, last: None, ..self }
    }

    /// The bytes that it holds on the device for the last job.
    pub fn device_bytes(&self) -> usize {
        self.last.as_ref().map_or(0, |(_, relay)| relay.bytes)
    }

    /// The number of strips of each picture in the last job.
    pub fn count(&self) -> usize {
        self.last.as_ref().map_or(0, |(_, relay)| relay.strips())
    }

    /// Overwrites `coefficients` with their transform of `image`.
    pub fn forward_into<T: Element, D: Dimension>(
        &mut self,
        image: &ArrayRef<T, D>,
        coefficients: &mut Coefficients<T>,
    ) -> Result<()> {
        let layout = coefficients.layout().clone();
        host::check_shape("the picture", Shape::from_dims(image.shape())?, layout.shape())?;
        let outputs = coefficients.buffers.iter_mut().map(|buffer| buffer.on_host_mut());
        let mut outputs = outputs.collect::<Option<Vec<_>>>().ok_or_else(not_on_the_host)?;
        let build = |rows| layout.strip(rows)?.forward_program(T::DTYPE);
        self.run(
            layout.shape(),
            &build,
            &[cast_slice(&host::checked_samples(image, &self.device)?)],
            &mut outputs,
        )
    }

    /// Reconstructs the picture.
    pub fn inverse<T: Element>(&mut self, coefficients: &Coefficients<T>) -> Result<ArrayD<T>> {
        host::filled(&self.device.clone(), coefficients.layout().shape(), |samples| {
            self.reconstruct(coefficients, samples)
        })
    }

    /// Reconstructs the picture, overwriting `image`, which is in row-major order.
    pub fn inverse_into<T: Element, D: Dimension>(
        &mut self,
        coefficients: &Coefficients<T>,
        image: &mut ArrayRef<T, D>,
    ) -> Result<()> {
        host::check_shape(
            "the picture",
            Shape::from_dims(image.shape())?,
            coefficients.layout().shape(),
        )?;
        let strided =
            || Error::Invalid("strips write a picture in row-major order, with no gaps".into());
        self.reconstruct(coefficients, image.as_slice_mut().ok_or_else(strided)?)
    }

    fn reconstruct<T: Element>(
        &mut self,
        coefficients: &Coefficients<T>,
        samples: &mut [T],
    ) -> Result<()> {
        let (layout, inputs) =
            (coefficients.layout(), coefficients.buffers.iter().map(|buffer| buffer.on_host()));
        let inputs = inputs.collect::<Option<Vec<_>>>().ok_or_else(not_on_the_host)?;
        let build = |rows| layout.strip(rows)?.inverse_program(T::DTYPE);
        self.run(layout.shape(), &build, &inputs, &mut [cast_slice_mut(samples)])
    }

    /// The result of `operator` for `image`.
    pub fn apply<T: Element, D: Dimension>(
        &mut self,
        operator: impl Operator,
        image: &ArrayRef<T, D>,
    ) -> Result<ArrayD<T>> {
        let shape = Shape::from_dims(image.shape())?;
        let output = output_shape(&operator, shape)?;
        let input = host::checked_samples(image, &self.device)?;
        check_samples(operator.sample_check(), &input)?;
        let build = |rows| {
            let strip = (operator.planes().0, rows, shape.cols()).into();
            Ok(strip_program(&operator, T::DTYPE, strip, shape.rows())?.0)
        };
        let shape = (shape.batch() / operator.planes().0, shape.rows(), shape.cols()).into();
        host::filled(&self.device.clone(), output, |samples| {
            self.run(shape, &build, &[cast_slice(&input)], &mut [cast_slice_mut(samples)])
        })
    }

    fn run(
        &mut self,
        shape: Shape,
        build: Build<'_>,
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
    ) -> Result<()> {
        let whole = build(shape.rows())?;
        // The last job's memory is freed first, and a relay that fails midway is not kept.
        let mut relay = match self.last.take().filter(|(program, _)| *program == whole) {
            Some((_, relay)) => relay,
            None => Job { device: &self.device, whole: &whole, rows: shape.rows(), build }
                .fit(self.limit)?,
        };
        relay.run(shape.batch(), inputs, outputs)?;
        self.last = Some((whole, relay));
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
