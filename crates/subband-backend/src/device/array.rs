use std::fmt::{self, Debug};
use std::marker::PhantomData;

use ndarray::{ArrayBase, ArrayD, ArrayRef, ArrayViewD, ArrayViewMutD, Data, Dimension};

use crate::device::host;
use crate::{Buffer, Device, Element, Error, Result, Shape, Span};

/// An image, or a batch of them, in a device's memory.
pub struct DeviceArray<T: Element> {
    pub(crate) device: Device,
    pub(crate) buffer: Box<dyn Buffer>,
    shape: Shape,
    sample: PhantomData<T>,
}

impl Device {
    /// An array of zeros on this device.
    pub fn zeros<T: Element>(&self, shape: impl Into<Shape>) -> Result<DeviceArray<T>> {
        let shape = shape.into();
        shape.check_in(1)?;
        let buffer = self.backend().allocate(shape.samples() * size_of::<T>())?;
        Ok(DeviceArray { device: self.clone(), buffer, shape, sample: PhantomData })
    }

    /// Copies an array of one to four axes, with any strides, to this device.
    /// NaN and infinity are refused.
    pub fn upload<T: Element, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<DeviceArray<T>> {
        let mut uploaded = self.zeros(Shape::from_dims(array.shape())?)?;
        uploaded.assign(array)?;
        Ok(uploaded)
    }
}

impl<T: Element> DeviceArray<T> {
    /// Its size.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Where it is.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Overwrites it with a host array of the same shape. NaN and infinity are refused.
    pub fn assign<D: Dimension>(&mut self, array: &ArrayRef<T, D>) -> Result<()> {
        host::check_shape("the image", Shape::from_dims(array.shape())?, self.shape)?;
        self.write(&host::checked_samples(array, &self.device)?)
    }

    pub(crate) fn write(&mut self, samples: &[T]) -> Result<()> {
        self.buffer.write(Span::whole(size_of_val(samples)), bytemuck::cast_slice(samples))
    }

    /// Its samples where they are, if that is host memory: on the CPU, or [pinned](Device::pinned).
    pub fn view(&self) -> Result<ArrayViewD<'_, T>> {
        let samples = self.buffer.on_host().map(bytemuck::cast_slice);
        let view =
            samples.and_then(|samples| ArrayViewD::from_shape(self.shape.dims(), samples).ok());
        view.ok_or_else(|| not_on_the_host(&self.device))
    }

    /// [`Self::view`], to be changed. What is written there is not checked for NaN and infinity.
    pub fn view_mut(&mut self) -> Result<ArrayViewMutD<'_, T>> {
        let samples = self.buffer.on_host_mut().map(bytemuck::cast_slice_mut);
        let view =
            samples.and_then(|samples| ArrayViewMutD::from_shape(self.shape.dims(), samples).ok());
        view.ok_or_else(|| not_on_the_host(&self.device))
    }

    /// Waits for queued work and copies it to the host.
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        host::download(
            &self.device,
            &*self.buffer,
            Span::whole(self.shape.samples() * size_of::<T>()),
            self.shape,
        )
    }
}

fn not_on_the_host(device: &Device) -> Error {
    Error::Invalid(format!(
        "the array is on {}, not in host memory: copy it with to_ndarray",
        device.info()
    ))
}

impl<T: Element> Debug for DeviceArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceArray({} {} on {})", self.shape, T::DTYPE, self.device.info())
    }
}

/// What a plan takes as input: an ndarray of its shape, or a [`DeviceArray`].
pub trait Image<T: Element>: sealed::Locate<T> {
    /// Its size, if it has one to four axes.
    fn picture_shape(&self) -> Result<Shape>;
}

pub(crate) mod sealed {
    use std::borrow::Cow;

    use super::{Device, DeviceArray, Element, Result};

    pub enum Located<'a, T: Element> {
        /// The samples have not been checked.
        Host(Cow<'a, [T]>),
        Device(&'a DeviceArray<T>),
    }

    pub trait Locate<T: Element> {
        fn locate(&self, device: &Device) -> Result<Located<'_, T>>;
    }
}

use sealed::{Locate, Located};

impl<T: Element> Image<T> for DeviceArray<T> {
    fn picture_shape(&self) -> Result<Shape> {
        Ok(self.shape)
    }
}

impl<T: Element, D: Dimension> Image<T> for ArrayRef<T, D> {
    fn picture_shape(&self) -> Result<Shape> {
        Shape::from_dims(self.shape())
    }
}

impl<T: Element, S: Data<Elem = T>, D: Dimension> Image<T> for ArrayBase<S, D> {
    fn picture_shape(&self) -> Result<Shape> {
        Shape::from_dims(self.shape())
    }
}

impl<T: Element> Locate<T> for DeviceArray<T> {
    fn locate(&self, _: &Device) -> Result<Located<'_, T>> {
        Ok(Located::Device(self))
    }
}

impl<T: Element, D: Dimension> Locate<T> for ArrayRef<T, D> {
    fn locate(&self, device: &Device) -> Result<Located<'_, T>> {
        host::row_major(self, device).map(Located::Host)
    }
}

impl<T: Element, S: Data<Elem = T>, D: Dimension> Locate<T> for ArrayBase<S, D> {
    fn locate(&self, device: &Device) -> Result<Located<'_, T>> {
        (**self).locate(device)
    }
}
