use std::any::Any;
use std::borrow::Cow;

use image::metadata::Orientation;
use ndarray::{ArrayD, Axis, Zip};
use subband_backend::{DType, Element, Error, Real};

use crate::file::{Fault, room_for};
use crate::{Channels, Origin, SampleType};

/// A picture as read from a file, with nothing rounded or rescaled.
#[derive(Debug, Clone)]
pub struct Picture {
    samples: Samples,
    origin: Origin,
}

#[derive(Debug, Clone)]
enum Samples {
    F32(ArrayD<f32>),
    F64(ArrayD<f64>),
}

/// Decoded bytes in the machine's order, and how to find the wanted samples among them.
pub(crate) struct Raw<'a> {
    pub bytes: &'a [u8],
    pub sample_type: SampleType,
    /// The length and the stride, in samples, of the planes, the rows and the columns.
    pub axes: [(usize, usize); 3],
}

impl Raw<'_> {
    pub fn samples(&self) -> usize {
        self.axes.iter().map(|(len, _)| len).product()
    }

    /// Appends the samples in row-major order.
    pub fn unpack<T: Element>(&self, samples: &mut Vec<T>) -> Result<(), Fault> {
        let last: usize = self.axes.iter().map(|(len, stride)| (len - 1) * stride).sum();
        if last >= self.bytes.len() / self.sample_type.bytes() {
            return Err("the file is truncated".into());
        }
        match self.sample_type {
            SampleType::Bool => self.convert(samples, |[byte]| f64::from(byte != 0)),
            SampleType::Uint8 => self.convert(samples, |bytes| u8::from_ne_bytes(bytes).into()),
            SampleType::Uint16 => self.convert(samples, |bytes| u16::from_ne_bytes(bytes).into()),
            SampleType::Uint32 => self.convert(samples, |bytes| u32::from_ne_bytes(bytes).into()),
            SampleType::Uint64 => self.convert(samples, |bytes| u64::from_ne_bytes(bytes) as f64),
            SampleType::Int8 => self.convert(samples, |bytes| i8::from_ne_bytes(bytes).into()),
            SampleType::Int16 => self.convert(samples, |bytes| i16::from_ne_bytes(bytes).into()),
            SampleType::Int32 => self.convert(samples, |bytes| i32::from_ne_bytes(bytes).into()),
            SampleType::Int64 => self.convert(samples, |bytes| i64::from_ne_bytes(bytes) as f64),
            SampleType::Float16 => {
                self.convert(samples, |bytes| half::f16::from_ne_bytes(bytes).into())
            }
            SampleType::Float32 => self.convert(samples, |bytes| f32::from_ne_bytes(bytes).into()),
            SampleType::Float64 => self.convert(samples, f64::from_ne_bytes),
        }
        Ok(())
    }

    fn convert<T: Element, const N: usize>(
        &self,
        samples: &mut Vec<T>,
        value: impl Fn([u8; N]) -> f64,
    ) {
        let (stored, [planes, rows, cols]) = (self.bytes.as_chunks::<N>().0, self.axes);
        for start in (0..planes.0)
            .flat_map(|plane| (0..rows.0).map(move |row| plane * planes.1 + row * rows.1))
        {
            samples.extend((0..cols.0).map(|col| T::from_f64(value(stored[start + col * cols.1]))));
        }
    }
}

impl Picture {
    /// Joins `parts`, which are alike, along their planes.
    pub(crate) fn new(parts: &[Raw<'_>], channels: Channels) -> Result<Self, Fault> {
        fn join<T: Element>(
            parts: &[Raw<'_>],
            channels: Channels,
        ) -> Result<(ArrayD<T>, [f64; 2]), Fault> {
            let mut samples = room_for::<T>(parts.iter().map(Raw::samples).sum())?;
            parts.iter().try_for_each(|part| part.unpack(&mut samples))?;
            let [_, (rows, _), (cols, _)] = parts[0].axes;
            let dims = [samples.len() / (rows * cols), rows, cols];
            let array =
                ArrayD::from_shape_vec(&dims[usize::from(channels == Channels::Gray)..], samples)?;
            let extent = finite_extent(&array)?;
            Ok((array, extent))
        }
        let origin = Origin::new(parts[0].sample_type, channels);
        let (samples, extent) = match origin.sample_type().precision() {
            DType::F32 => {
                join(parts, channels).map(|(array, extent)| (Samples::F32(array), extent))
            }
            _ => join(parts, channels).map(|(array, extent)| (Samples::F64(array), extent)),
        }?;
        Ok(Self { samples, origin: origin.with_extent(extent) })
    }

    /// Turns it the way that its EXIF tag says it is to be seen.
    pub(crate) fn oriented(mut self, orientation: Orientation) -> Self {
        fn turn<T: Element>(array: &mut ArrayD<T>, tag: u8) {
            let (row, col) = (array.ndim() - 2, array.ndim() - 1);
            if tag > 4 {
                array.swap_axes(row, col);
            }
            for (axis, tags) in [(row, [3, 4, 7, 8]), (col, [2, 3, 6, 7])] {
                if tags.contains(&tag) {
                    array.invert_axis(Axis(axis));
                }
            }
            if !array.is_standard_layout() {
                *array = array.as_standard_layout().into_owned();
            }
        }
        match &mut self.samples {
            Samples::F32(array) => turn(array, orientation.to_exif()),
            Samples::F64(array) => turn(array, orientation.to_exif()),
        }
        self
    }

    /// How it was stored.
    pub fn origin(&self) -> Origin {
        self.origin.clone()
    }

    /// `[rows, cols]` if it is gray, and otherwise `[planes, rows, cols]`.
    pub fn shape(&self) -> &[usize] {
        match &self.samples {
            Samples::F32(array) => array.shape(),
            Samples::F64(array) => array.shape(),
        }
    }

    /// Turns colour into gray with the BT.601 weights, without rounding. Others stay as they are.
    pub fn into_gray(self) -> Self {
        fn gray<T: Element>(rgb: &ArrayD<T>) -> ArrayD<T> {
            let [r, g, b] = [0, 1, 2].map(|plane| rgb.index_axis(Axis(0), plane));
            Zip::from(&r)
                .and(&g)
                .and(&b)
                .map_collect(|&r, &g, &b| T::from_f64(luma([r, g, b].map(Into::into))))
        }
        if self.origin.channels() != Channels::Rgb {
            return self;
        }
        let samples = match &self.samples {
            Samples::F32(rgb) => Samples::F32(gray(rgb)),
            Samples::F64(rgb) => Samples::F64(gray(rgb)),
        };
        Self { samples, origin: self.origin.gray() }
    }

    /// The samples, in [`Self::shape`]. They are rounded if `T` is narrower than the file's type.
    pub fn into_array<T: Real>(self) -> ArrayD<T> {
        fn cast<A: Element, T: Element>(array: ArrayD<A>) -> ArrayD<T> {
            let mut slot = Some(array);
            let same = (&mut slot as &mut dyn Any).downcast_mut().and_then(Option::take);
            same.or_else(|| Some(slot?.mapv(|sample| T::from_f64(sample.into()))))
                .expect("one of the two holds the array")
        }
        match self.samples {
            Samples::F32(array) => cast(array),
            Samples::F64(array) => cast(array),
        }
    }

    /// The samples for a reversible transform. Each must be a whole number that `i32` holds.
    pub fn into_integers(self) -> subband_backend::Result<ArrayD<i32>> {
        exactly(&self.into_array()).map_err(|fault| Error::Invalid(fault.to_string()))
    }
}

pub(crate) fn luma([red, green, blue]: [f64; 3]) -> f64 {
    0.299 * red + 0.587 * green + 0.114 * blue
}

/// The least and the greatest sample, all of which must be finite.
pub(crate) fn finite_extent<T: Element>(
    array: &ndarray::ArrayRef<T, ndarray::IxDyn>,
) -> Result<[f64; 2], Fault> {
    const LANES: usize = 16;
    let ordered = array
        .as_slice_memory_order()
        .map_or_else(|| Cow::Owned(array.iter().copied().collect()), Cow::Borrowed);
    let first = ordered.first().copied().unwrap_or_default();
    // Lanes that do not depend on each other vectorise.
    let (mut finite, mut least, mut greatest) = ([true; LANES], [first; LANES], [first; LANES]);
    let mut take = |lane: usize, sample: T| {
        finite[lane] &= sample.is_finite();
        least[lane] = if sample < least[lane] { sample } else { least[lane] };
        greatest[lane] = if sample > greatest[lane] { sample } else { greatest[lane] };
    };
    let (chunks, rest) = ordered.as_chunks::<LANES>();
    chunks.iter().for_each(|chunk| (0..LANES).for_each(|lane| take(lane, chunk[lane])));
    rest.iter().for_each(|&sample| take(0, sample));
    if finite.contains(&false) {
        check_each(array, "finite", T::is_finite)?;
    }
    Ok([(least, f64::min as fn(f64, f64) -> f64), (greatest, f64::max)]
        .map(|(ends, pick)| ends.into_iter().map(Into::into).fold(first.into(), pick)))
}

/// The samples in the integer type `T`, which must hold each of them.
pub(crate) fn exactly<T: Element>(array: &ArrayD<f64>) -> Result<ArrayD<T>, Fault> {
    check_each(array, "a 32-bit integer", |sample| T::from_f64(sample).into() == sample)?;
    Ok(array.mapv(T::from_f64))
}

/// Names the first sample that fails `test`.
fn check_each<T: Element>(
    array: &ndarray::ArrayRef<T, ndarray::IxDyn>,
    what: &str,
    test: impl Fn(T) -> bool,
) -> Result<(), Fault> {
    let first = array.iter().position(|&sample| !test(sample));
    let Some((at, sample)) = first.and_then(|first| array.indexed_iter().nth(first)) else {
        return Ok(());
    };
    let axes = ["plane", "row", "column"][3 - array.ndim()..].iter().enumerate();
    let place: Vec<String> = axes.map(|(axis, name)| format!("{name} {}", at[axis])).collect();
    Err(format!("the sample at {} is {sample:?}, which is not {what}", place.join(", ")).into())
}
