//! What one process brings to a transform that several share. It is for subband's own crates.

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{ArrayD, ArrayRef, Dimension, IxDyn};

use super::not_on_the_host;
use super::partition::Rows;
use crate::device::host;
use crate::op::Direction;
use crate::{Coefficients, DType, Device, Element, Error, Layout, Result, Shape, in_threads};

/// The job, and this process's device and data.
#[allow(missing_docs)]
pub struct Share<'a, 'b> {
    pub device: Device,
    /// Of the bytes on the device.
    pub limit: Option<usize>,
    pub layout: Layout,
    pub direction: Direction,
    pub dtype: DType,
    pub source: Option<Source<'a>>,
    pub sink: Option<Sink<'b>>,
}

impl Share<'_, '_> {
    /// With no limit and no data.
    pub fn new(device: &Device, layout: &Layout, direction: Direction, dtype: DType) -> Self {
        let (device, layout) = (device.clone(), layout.clone());
        Self { device, limit: None, layout, direction, dtype, source: None, sink: None }
    }
}

/// `mapv` of a picture into row-major order, or an error in place of an abort.
pub fn mapped<A: Copy, T: Element>(
    picture: &ArrayRef<A, IxDyn>,
    map: impl Fn(A) -> T,
) -> Result<ArrayD<T>> {
    let mut mapped = host::array(Shape::from_dims(picture.shape())?)?;
    mapped.zip_mut_with(picture, |to, &from| *to = map(from));
    Ok(mapped)
}

/// Fills the bytes of some rows, and returns their least and greatest sample.
pub type Reader<'a> = Box<dyn Fn(&Rows, &mut [u8]) -> Result<[f64; 2]> + 'a>;

/// Takes the bytes of some rows.
pub type Writer<'a> = Box<dyn Fn(&Rows, &[u8]) -> Result<()> + 'a>;

/// Where the parts' inputs are.
pub enum Source<'a> {
    /// The whole job's ports.
    Memory(Vec<&'a [u8]>),
    /// A file.
    Stored(Reader<'a>),
}

/// Where the parts' outputs go.
pub enum Sink<'a> {
    /// The whole job's ports.
    Memory(Vec<&'a mut [u8]>),
    /// A file.
    Stored(Writer<'a>),
}

fn strided() -> Error {
    Error::Invalid("the picture must be in row-major order, with no gaps".into())
}

impl<'a> Source<'a> {
    /// A picture of `shape`, which must be finite.
    pub fn picture<T: Element, D: Dimension>(
        image: &'a ArrayRef<T, D>,
        shape: Shape,
    ) -> Result<Self> {
        host::check_shape("the picture", Shape::from_dims(image.shape())?, shape)?;
        let samples = image.as_slice().ok_or_else(strided)?;
        // The other ranks wait meanwhile, so their cores are free.
        host::check_finite(samples, image.shape(), |parts, work| in_threads(0..parts, work))?;
        Ok(Self::Memory(vec![cast_slice(samples)]))
    }

    /// Coefficients in host memory.
    pub fn coefficients<T: Element>(coefficients: &'a Coefficients<T>) -> Result<Self> {
        let ports = coefficients.buffers.iter().map(|buffer| buffer.on_host());
        ports.collect::<Option<_>>().map(Self::Memory).ok_or_else(not_on_the_host)
    }
}

impl<'a> Sink<'a> {
    /// A picture of `shape`.
    pub fn picture<T: Element, D: Dimension>(
        image: &'a mut ArrayRef<T, D>,
        shape: Shape,
    ) -> Result<Self> {
        host::check_shape("the picture", Shape::from_dims(image.shape())?, shape)?;
        Ok(Self::Memory(vec![cast_slice_mut(image.as_slice_mut().ok_or_else(strided)?)]))
    }

    /// Coefficients in host memory.
    pub fn coefficients<T: Element>(coefficients: &'a mut Coefficients<T>) -> Result<Self> {
        let ports = coefficients.buffers.iter_mut().map(|buffer| buffer.on_host_mut());
        ports.collect::<Option<_>>().map(Self::Memory).ok_or_else(not_on_the_host)
    }
}
