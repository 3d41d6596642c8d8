//! What plans of every kind hold besides their executables.

use smallvec::SmallVec;

use crate::device::array::sealed::Located;
use crate::device::host;
use crate::run::operator::check_samples;
use crate::{
    Buffer, Device, DeviceArray, Element, Executable, Image, Input, Output, Program, Result,
    SampleCheck, Shape,
};

/// Scratch buffers, which several executables may share.
#[derive(Default)]
pub(crate) struct Scratch(pub Vec<Box<dyn Buffer>>);

impl Scratch {
    /// Compiles `program`, and grows to what it needs.
    pub fn compile(&mut self, device: &Device, program: &Program) -> Result<Box<dyn Executable>> {
        program.check_complete()?;
        let executable = device.backend().compile(program)?;
        self.grow(device, &*executable).map(|()| executable)
    }

    pub fn grow(&mut self, device: &Device, executable: &dyn Executable) -> Result<()> {
        for (index, &bytes) in executable.scratch().iter().enumerate() {
            match self.0.get_mut(index) {
                Some(buffer) if buffer.bytes() >= bytes => {}
                Some(buffer) => *buffer = device.backend().allocate(bytes)?,
                None => self.0.push(device.backend().allocate(bytes)?),
            }
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|buffer| buffer.bytes()).sum()
    }
}

/// Feeds images of one shape to executables.
pub(crate) struct Runner<T: Element> {
    pub device: Device,
    pub scratch: Scratch,
    pub check: Option<SampleCheck>,
    shape: Shape,
    /// Receives host input, where the device cannot read it in place.
    staging: Option<DeviceArray<T>>,
}

impl<T: Element> Runner<T> {
    pub fn new(device: &Device, shape: Shape) -> Self {
        Self {
            device: device.clone(),
            scratch: Scratch::default(),
            check: None,
            shape,
            staging: None,
        }
    }

    pub fn run(
        &mut self,
        executable: &mut dyn Executable,
        image: &(impl Image<T> + ?Sized),
        outputs: &mut [Output<'_>],
    ) -> Result<()> {
        let shape = image.picture_shape()?;
        host::check_shape("the image", shape, self.shape)?;
        let image = image.locate(&self.device)?;
        let backend = self.device.backend();
        let dims = &SmallVec::<[usize; 4]>::from_iter(shape.axes());
        let input = match &image {
            Located::Device(array) => {
                self.device.check_same(&array.device)?;
                Input::Buffer(&*array.buffer)
            }
            Located::Host(samples) if backend.uses_host_memory() => {
                host::check_finite(samples, dims, &self.device)?;
                Input::Host(bytemuck::cast_slice(samples))
            }
            Located::Host(samples) => {
                let staging = get_or_try(&mut self.staging, || self.device.zeros(shape))?;
                let check = |part: &[u8]| host::check_part(part, samples, dims);
                backend.upload(&mut *staging.buffer, bytemuck::cast_slice(samples), &check)?;
                Input::Buffer(&*staging.buffer)
            }
        };
        if let Located::Host(samples) = &image {
            check_samples(self.check, samples)?;
        }
        executable.run(&[input], outputs, &mut self.scratch.0)
    }
}

pub(crate) fn get_or_try<V>(
    slot: &mut Option<V>,
    make: impl FnOnce() -> Result<V>,
) -> Result<&mut V> {
    match slot {
        Some(value) => Ok(value),
        None => Ok(slot.insert(make()?)),
    }
}
