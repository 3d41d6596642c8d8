use std::fmt::{self, Debug};
use std::marker::PhantomData;

use ndarray::{ArrayD, ArrayRef, Dimension, Slice};

use crate::device::host;
use crate::{
    Band, Bands, Buffer, Device, DeviceArray, Element, Holes, Layout, Plan, Plane, Result, Shape,
    Span,
};

/// The bands of a transformed image, in a device's memory.
///
/// They remember their transform and the image's size, so the inverse needs no arguments. They also remember its
/// [`Holes`], which a session's inverse restores and a [`Plan`]'s leaves filled.
pub struct Coefficients<T: Element> {
    pub(crate) device: Device,
    pub(crate) buffers: Vec<Box<dyn Buffer>>,
    planes: Bands<Plane>,
    layout: Layout,
    /// Those of the image, which was filled before its transform.
    pub(crate) holes: Option<Holes>,
    sample: PhantomData<T>,
}

impl<T: Element> Coefficients<T> {
    /// All zeros, to be filled by [`Self::set_band`] or [`Plan::forward_into`].
    pub fn zeros(device: &Device, layout: &Layout) -> Result<Self> {
        let mut values = layout.empty_program(T::DTYPE);
        let planes = layout.planes(|samples| values.output(samples));
        let buffers = values.outputs().map(|value| device.backend().allocate(values.bytes(value)));
        let buffers = buffers.collect::<Result<_>>()?;
        Ok(Self {
            device: device.clone(),
            buffers,
            planes,
            layout: layout.clone(),
            holes: None,
            sample: PhantomData,
        })
    }

    /// The transform, and the sizes of the image and the bands.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Where they are.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Waits for queued work and copies one band to the host.
    pub fn band(&self, band: Band) -> Result<ArrayD<T>> {
        let (buffer, span, shape) = self.find(band)?;
        host::download(&self.device, &*self.buffers[buffer], span, shape)
    }

    /// [`Self::band`] without the transform's [margin](crate::Transform::margin), so that it lines
    /// up with the image.
    pub fn cropped_band(&self, band: Band) -> Result<ArrayD<T>> {
        let (whole, margin) = (self.band(band)?, self.layout.transform().margin());
        if margin == 0 {
            return Ok(whole);
        }
        let inner = whole.slice_each_axis(|each| {
            let cut = if each.axis.index() + self.layout.transform().dims() < whole.ndim() {
                0
            } else {
                margin.min(each.len / 2)
            };
            Slice::from(cut..each.len - cut)
        });
        let mut cropped = host::array(Shape::from_dims(inner.shape())?)?;
        cropped.assign(&inner);
        Ok(cropped)
    }

    /// Overwrites one band with an array of its shape. NaN and infinity are refused.
    pub fn set_band<D: Dimension>(&mut self, band: Band, array: &ArrayRef<T, D>) -> Result<()> {
        let (buffer, span, shape) = self.find(band)?;
        host::check_shape(format_args!("band {band}"), Shape::from_dims(array.shape())?, shape)?;
        let samples = host::checked_samples(array, &self.device)?;
        self.buffers[buffer].write(span, bytemuck::cast_slice(&samples))
    }

    /// The bytes of each scale and then of the lowpass, as a [program](Layout::forward_program) has them, if they are
    /// in host memory.
    pub fn memory(&self) -> Option<Vec<&[u8]>> {
        self.buffers.iter().map(|buffer| buffer.on_host()).collect()
    }

    /// [`Self::memory`], to be changed.
    pub fn memory_mut(&mut self) -> Option<Vec<&mut [u8]>> {
        self.buffers.iter_mut().map(|buffer| buffer.on_host_mut()).collect()
    }

    fn find(&self, band: Band) -> Result<(usize, Span, Shape)> {
        let shape = self.layout.band_shape(band)?;
        let plane = self.planes.get(band).expect("the planes were made from the layout");
        let [offset, bytes, stride] =
            [plane.offset, plane.samples(), plane.value.samples].map(|n| n * size_of::<T>());
        Ok((
            plane.value.index,
            Span::strided(offset, bytes, stride, self.layout.program_batch()),
            shape,
        ))
    }

    /// The inverse transform. In a loop, keep a [`Plan`] instead: this one plans on every call.
    pub fn reconstruct(&self) -> Result<DeviceArray<T>> {
        Plan::new(&self.device, self.layout.clone()).inverse(self)
    }
}

impl<T: Element> Debug for Coefficients<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Coefficients({:?}, {} on {})", self.layout, T::DTYPE, self.device.info())
    }
}
