use std::fmt::{self, Debug};

use smallvec::SmallVec;

use crate::array::sealed::Located;
use crate::{
    Buffer, Coefficients, Device, DeviceArray, Error, Executable, Image, Input, Layout, Output,
    Program, Real, Result, host,
};

/// Holds a call's buffers on the stack. No transform has this many scales.
type Operands<T> = SmallVec<[T; 32]>;

/// A transform prepared for one device, shape and precision.
///
/// Each direction is compiled on its first call. After that the `_into` methods allocate nothing.
/// On a GPU, calls return once the work is queued.
pub struct Plan<T: Real> {
    device: Device,
    layout: Layout,
    forward: Option<Box<dyn Executable>>,
    inverse: Option<Box<dyn Executable>>,
    /// Shared by both directions.
    scratch: Vec<Box<dyn Buffer>>,
    /// Receives host input, where the device cannot read it in place.
    staging: Option<DeviceArray<T>>,
}

impl<T: Real> Plan<T> {
    /// Plans the transform of `layout`. [`Device::plan`] is the short way.
    pub fn new(device: &Device, layout: Layout) -> Self {
        let device = device.clone();
        Self { device, layout, forward: None, inverse: None, scratch: Vec::new(), staging: None }
    }

    /// The transform, and the sizes of the picture and the bands.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Where it runs.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The device memory that it holds for intermediate results, for the directions used so far.
    pub fn scratch_bytes(&self) -> usize {
        self.scratch.iter().map(|buffer| buffer.bytes()).sum()
    }

    /// Transforms `image` into new coefficients.
    pub fn forward(&mut self, image: &(impl Image<T> + ?Sized)) -> Result<Coefficients<T>> {
        let mut coefficients = Coefficients::zeros(&self.device, &self.layout)?;
        self.forward_into(image, &mut coefficients)?;
        Ok(coefficients)
    }

    /// Transforms `image`, overwriting `coefficients`.
    pub fn forward_into(
        &mut self,
        image: &(impl Image<T> + ?Sized),
        coefficients: &mut Coefficients<T>,
    ) -> Result<()> {
        self.check(coefficients)?;
        let (shape, image) = image.locate()?;
        host::check_shape("the picture", shape, self.layout.shape())?;
        let input = match &image {
            Located::Device(array) => {
                self.device.check_same(&array.device)?;
                Input::Buffer(&*array.buffer)
            }
            Located::Host(samples) if self.device.backend().uses_host_memory() => {
                Input::Host(bytemuck::cast_slice(samples))
            }
            Located::Host(samples) => {
                let staging = get_or_try(&mut self.staging, || self.device.zeros(shape))?;
                staging.write(samples)?;
                Input::Buffer(&*staging.buffer)
            }
        };
        let executable = get_or_try(&mut self.forward, || {
            prepare(&self.device, &self.layout.forward_program(T::DTYPE)?, &mut self.scratch)
        })?;
        let outputs = coefficients.buffers.iter_mut().map(|buffer| Output::Buffer(&mut **buffer));
        executable.run(&[input], &mut outputs.collect::<Operands<_>>(), &mut self.scratch)
    }

    /// Reconstructs a new picture, of the original shape.
    pub fn inverse(&mut self, coefficients: &Coefficients<T>) -> Result<DeviceArray<T>> {
        let mut image = self.device.zeros(self.layout.shape())?;
        self.inverse_into(coefficients, &mut image)?;
        Ok(image)
    }

    /// Reconstructs the picture, overwriting `image`.
    pub fn inverse_into(
        &mut self,
        coefficients: &Coefficients<T>,
        image: &mut DeviceArray<T>,
    ) -> Result<()> {
        self.check(coefficients)?;
        self.device.check_same(&image.device)?;
        host::check_shape("the picture", image.shape(), self.layout.shape())?;
        let executable = get_or_try(&mut self.inverse, || {
            prepare(&self.device, &self.layout.inverse_program(T::DTYPE)?, &mut self.scratch)
        })?;
        let inputs = coefficients.buffers.iter().map(|buffer| Input::Buffer(&**buffer));
        let output = Output::Buffer(&mut *image.buffer);
        executable.run(&inputs.collect::<Operands<_>>(), &mut [output], &mut self.scratch)
    }

    fn check(&self, coefficients: &Coefficients<T>) -> Result<()> {
        if *coefficients.layout() != self.layout {
            return Err(Error::Invalid(format!(
                "the plan is for {:?}, but the coefficients are for {:?}",
                self.layout,
                coefficients.layout()
            )));
        }
        self.device.check_same(&coefficients.device)
    }
}

/// Compiles `program`, and grows `scratch` to what it needs.
fn prepare(
    device: &Device,
    program: &Program,
    scratch: &mut Vec<Box<dyn Buffer>>,
) -> Result<Box<dyn Executable>> {
    let executable = device.backend().compile(program)?;
    for (index, &bytes) in executable.scratch().iter().enumerate() {
        match scratch.get_mut(index) {
            Some(buffer) if buffer.bytes() >= bytes => {}
            Some(buffer) => *buffer = device.backend().allocate(bytes)?,
            None => scratch.push(device.backend().allocate(bytes)?),
        }
    }
    Ok(executable)
}

fn get_or_try<V>(slot: &mut Option<V>, make: impl FnOnce() -> Result<V>) -> Result<&mut V> {
    match slot {
        Some(value) => Ok(value),
        None => Ok(slot.insert(make()?)),
    }
}

impl<T: Real> Debug for Plan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plan({:?}, {} on {})", self.layout, T::DTYPE, self.device.info())
    }
}
