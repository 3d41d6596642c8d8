use std::fmt::{self, Debug};

use subband_signal::robust;

use crate::{
    Analysis, DType, Device, DeviceArray, Element, Error, Image, Plane, Program, Result, Shape,
};

/// A computation from one image to another, such as denoising, written once for all devices.
pub trait Operator: Debug + Send + Sync {
    /// Appends the ops that make `output` from `input`. One op must write all of `output`.
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()>;

    /// The `(rows, cols)` of the output, or why there is none. By default, those of the input.
    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        Ok((rows, cols))
    }

    /// How many planes of a batch it takes together, and how many it makes of them. By default, one and one.
    ///
    /// [`Self::apply`] is given the first of each, and the others [follow it](Plane::and_following).
    fn planes(&self) -> (usize, usize) {
        (1, 1)
    }

    /// 2, or 3 if it takes volumes whole. Each of its planes is then a volume, with a row for each [slice](Program::slice).
    fn dims(&self) -> usize {
        2
    }

    /// What refuses samples that it has no meaningful result for. By default, there are none.
    ///
    /// Like the search for NaN, it is run only on images in host memory.
    fn sample_check(&self) -> Option<SampleCheck> {
        None
    }
}

/// Judges an image by its [probes](subband_signal::robust::probes).
pub type SampleCheck = fn(&[f64]) -> Result<()>;

pub(crate) fn check_samples<T: Element>(check: Option<SampleCheck>, samples: &[T]) -> Result<()> {
    let probed = || Vec::from_iter(robust::probes(samples.len()).map(|at| samples[at].into()));
    check.map_or(Ok(()), |check| check(&probed()))
}

impl<O: Operator + ?Sized> Operator for &O {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        (**self).apply(program, input, output)
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        (**self).output_size(rows, cols)
    }

    fn planes(&self) -> (usize, usize) {
        (**self).planes()
    }

    fn dims(&self) -> usize {
        (**self).dims()
    }

    fn sample_check(&self) -> Option<SampleCheck> {
        (**self).sample_check()
    }
}

/// An [`Operator`] compiled for one device, shape and precision. Each image of a batch is treated alone.
///
/// On a GPU, calls return once the work is queued.
pub struct Prepared<T: Element>(Analysis<T>);

impl Device {
    /// Compiles `operator` for images of `shape`, and allocates its scratch.
    pub fn prepare<T: Element>(
        &self,
        operator: impl Operator,
        shape: impl Into<Shape>,
    ) -> Result<Prepared<T>> {
        let shape = shape.into();
        let (program, output) = program_of(&operator, T::DTYPE, shape)?;
        let analysis = Analysis::new(self, &program, [shape, output])?;
        Ok(Prepared(analysis.with_check(operator.sample_check())))
    }
}

/// The shape of what `operator` makes of images of `shape`.
pub fn output_shape(operator: &dyn Operator, shape: Shape) -> Result<Shape> {
    let dims = if operator.dims() == 3 { 3 } else { 2 };
    shape.check_input_in(dims)?;
    let (rows, cols) = operator.output_size(shape.rows(), shape.cols())?;
    let (taken, made) = operator.planes();
    if !shape.as_planes(dims).0.is_multiple_of(taken) {
        return Err(Error::Invalid(format!(
            "this takes {taken} planes at a time, which {shape} does not have"
        )));
    }
    let output = if taken == made {
        shape.resized(rows, cols)
    } else if dims == 3 {
        ((shape.as_planes(dims).0 / taken).saturating_mul(made), shape.depth(), rows, cols).into()
    } else {
        ((shape.batch() / taken).saturating_mul(made), rows, cols).into()
    };
    output.check_in(dims).map(|()| output)
}

/// The program that runs `operator`, and the shape of its output.
pub fn program_of(operator: &dyn Operator, dtype: DType, shape: Shape) -> Result<(Program, Shape)> {
    let (output, (taken, made)) = (output_shape(operator, shape)?, operator.planes());
    let [(batch, size), (_, (rows, cols))] =
        [shape, output].map(|shape| shape.as_planes(operator.dims()));
    let mut program = Program::new(dtype, batch / taken);
    program.set_slice((operator.dims() == 3).then_some((shape.rows(), shape.cols())));
    let source = program.input(taken * size.0 * size.1).plane(0, size.0, size.1);
    let sink = program.output(made * rows * cols).plane(0, rows, cols);
    operator.apply(&mut program, source, sink).map(|()| (program, output))
}

impl<T: Element> Prepared<T> {
    /// Where it runs.
    pub fn device(&self) -> &Device {
        self.0.device()
    }

    /// The shape of its results.
    pub fn output_shape(&self) -> Shape {
        self.0.output_shape()
    }

    /// The device memory that it holds for intermediate results.
    pub fn scratch_bytes(&self) -> usize {
        self.0.scratch_bytes()
    }

    /// The result for `image`, in a new array.
    pub fn run(&mut self, image: &(impl Image<T> + ?Sized)) -> Result<DeviceArray<T>> {
        let mut output = self.device().zeros(self.output_shape())?;
        self.run_into(image, &mut output)?;
        Ok(output)
    }

    /// Overwrites `output` with the result for `image`.
    pub fn run_into(
        &mut self,
        image: &(impl Image<T> + ?Sized),
        output: &mut DeviceArray<T>,
    ) -> Result<()> {
        self.0.run_into(image, output)
    }
}

impl<T: Element> Debug for Prepared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Prepared({} {} on {})", self.output_shape(), T::DTYPE, self.device().info())
    }
}
