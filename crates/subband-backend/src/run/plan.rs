use std::fmt::{self, Debug};

use smallvec::SmallVec;

use crate::device::host;
use crate::op::Direction::{Merge, Split};
use crate::run::runner::{Runner, get_or_try};
use crate::{
    Coefficients, Device, DeviceArray, Element, Error, Executable, Image, Input, Layout, Output,
    Result,
};

/// Holds a call's buffers on the stack. No transform has this many scales.
type Operands<T> = SmallVec<[T; 32]>;

/// A transform prepared for one device, shape and precision.
///
/// Each direction is compiled on its first call. After that the `_into` methods allocate no device memory.
/// On a GPU, calls return once the work is queued.
pub struct Plan<T: Element> {
    /// Shared by both directions.
    runner: Runner<T>,
    layout: Layout,
    /// The forward transform, and the adjoint of the inverse.
    analyses: [Option<Box<dyn Executable>>; 2],
    /// The inverse, and the adjoint of the forward transform.
    syntheses: [Option<Box<dyn Executable>>; 2],
}

impl<T: Element> Plan<T> {
    /// Plans the transform of `layout`. [`Device::plan`] is the short way.
    pub fn new(device: &Device, layout: Layout) -> Self {
        Self {
            runner: Runner::new(device, layout.shape()),
            layout,
            analyses: [None, None],
            syntheses: [None, None],
        }
    }

    /// The transform, and the sizes of the image and the bands.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Where it runs.
    pub fn device(&self) -> &Device {
        &self.runner.device
    }

    /// The device memory that it holds for intermediate results, for the directions used so far.
    pub fn scratch_bytes(&self) -> usize {
        self.runner.scratch.bytes()
    }

    /// Transforms `image` into new coefficients.
    pub fn forward(&mut self, image: &(impl Image<T> + ?Sized)) -> Result<Coefficients<T>> {
        let mut coefficients = Coefficients::zeros(&self.runner.device, &self.layout)?;
        self.forward_into(image, &mut coefficients)?;
        Ok(coefficients)
    }

    /// Transforms `image`, overwriting `coefficients`.
    pub fn forward_into(
        &mut self,
        image: &(impl Image<T> + ?Sized),
        coefficients: &mut Coefficients<T>,
    ) -> Result<()> {
        self.analyse(false, image, coefficients)
    }

    /// The exact transpose of [`Self::inverse`], borders and padding included: its gradient.
    pub fn inverse_adjoint(&mut self, image: &(impl Image<T> + ?Sized)) -> Result<Coefficients<T>> {
        let mut coefficients = Coefficients::zeros(&self.runner.device, &self.layout)?;
        self.inverse_adjoint_into(image, &mut coefficients).map(|()| coefficients)
    }

    /// [`Self::inverse_adjoint`], overwriting `coefficients`.
    pub fn inverse_adjoint_into(
        &mut self,
        image: &(impl Image<T> + ?Sized),
        coefficients: &mut Coefficients<T>,
    ) -> Result<()> {
        self.analyse(true, image, coefficients)
    }

    fn analyse(
        &mut self,
        adjoint: bool,
        image: &(impl Image<T> + ?Sized),
        coefficients: &mut Coefficients<T>,
    ) -> Result<()> {
        self.check(coefficients)?;
        let executable = get_or_try(&mut self.analyses[usize::from(adjoint)], || {
            let program = if adjoint {
                self.layout.adjoint_program(Merge, T::DTYPE)
            } else {
                self.layout.forward_program(T::DTYPE)
            };
            self.runner.scratch.compile(&self.runner.device, &program?)
        })?;
        coefficients.holes = None;
        let outputs = coefficients.buffers.iter_mut().map(|buffer| Output::Buffer(&mut **buffer));
        self.runner.run(&mut **executable, image, &mut outputs.collect::<Operands<_>>())
    }

    /// Reconstructs a new image, of the original shape.
    pub fn inverse(&mut self, coefficients: &Coefficients<T>) -> Result<DeviceArray<T>> {
        let mut image = self.runner.device.zeros(self.layout.shape())?;
        self.inverse_into(coefficients, &mut image)?;
        Ok(image)
    }

    /// Reconstructs the image, overwriting `image`.
    pub fn inverse_into(
        &mut self,
        coefficients: &Coefficients<T>,
        image: &mut DeviceArray<T>,
    ) -> Result<()> {
        self.synthesise(false, coefficients, image)
    }

    /// The exact transpose of [`Self::forward`], borders and padding included: its gradient.
    pub fn forward_adjoint(&mut self, coefficients: &Coefficients<T>) -> Result<DeviceArray<T>> {
        let mut image = self.runner.device.zeros(self.layout.shape())?;
        self.forward_adjoint_into(coefficients, &mut image).map(|()| image)
    }

    /// [`Self::forward_adjoint`], overwriting `image`.
    pub fn forward_adjoint_into(
        &mut self,
        coefficients: &Coefficients<T>,
        image: &mut DeviceArray<T>,
    ) -> Result<()> {
        self.synthesise(true, coefficients, image)
    }

    fn synthesise(
        &mut self,
        adjoint: bool,
        coefficients: &Coefficients<T>,
        image: &mut DeviceArray<T>,
    ) -> Result<()> {
        self.check(coefficients)?;
        self.runner.device.check_same(&image.device)?;
        host::check_shape("the image", image.shape(), self.layout.shape())?;
        let executable = get_or_try(&mut self.syntheses[usize::from(adjoint)], || {
            let program = if adjoint {
                self.layout.adjoint_program(Split, T::DTYPE)
            } else {
                self.layout.inverse_program(T::DTYPE)
            };
            self.runner.scratch.compile(&self.runner.device, &program?)
        })?;
        let inputs = coefficients.buffers.iter().map(|buffer| Input::Buffer(&**buffer));
        let output = Output::Buffer(&mut *image.buffer);
        executable.run(&inputs.collect::<Operands<_>>(), &mut [output], &mut self.runner.scratch.0)
    }

    fn check(&self, coefficients: &Coefficients<T>) -> Result<()> {
        if *coefficients.layout() != self.layout {
            return Err(Error::Invalid(format!(
                "the plan is for {:?}, but the coefficients are for {:?}",
                self.layout,
                coefficients.layout()
            )));
        }
        self.runner.device.check_same(&coefficients.device)
    }
}

impl<T: Element> Debug for Plan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plan({:?}, {} on {})", self.layout, T::DTYPE, self.runner.device.info())
    }
}
