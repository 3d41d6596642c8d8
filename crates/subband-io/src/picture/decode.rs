use std::any::Any;
use std::convert::identity;

use image::metadata::Orientation;
use ndarray::{ArrayD, Axis};
use subband_backend::partition::mapped;
use subband_backend::{DType, Element, Error, Real};
use subband_signal::robust;

use crate::formats::raw::Raw;
use crate::fs::file::{Fault, claimed_samples, room_for};
use crate::picture::checks::{exactly, finite_extent};
use crate::{Channels, Origin};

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

/// What a picture's samples come from.
trait Source {
    /// Appends them all, in row-major order.
    fn fill<T: Element>(&self, samples: &mut Vec<T>) -> Result<(), Fault>;
}

impl Source for &[Raw<'_>] {
    fn fill<T: Element>(&self, samples: &mut Vec<T>) -> Result<(), Fault> {
        self.iter().try_for_each(|part| part.unpack(samples))
    }
}

impl<F: Fn(usize, usize) -> f64> Source for ([usize; 3], F) {
    fn fill<T: Element>(&self, samples: &mut Vec<T>) -> Result<(), Fault> {
        let ([planes, rows, cols], value) = self;
        for plane in 0..*planes {
            samples.extend((0..rows * cols).map(|pixel| T::from_f64(value(plane, pixel))));
        }
        Ok(())
    }
}

impl Picture {
    /// Joins `parts`, which are alike, along their planes.
    pub(crate) fn new(parts: &[Raw<'_>], channels: Channels) -> Result<Self, Fault> {
        let [planes, rows, cols] = parts[0].axes.map(|(len, _)| len);
        let origin = Origin::new(parts[0].sample_type, channels);
        Self::filled(origin, [parts.len() * planes, rows, cols], parts)
    }

    /// `value` is given a plane and a pixel's number in it.
    pub(crate) fn computed(
        origin: Origin,
        dims: [usize; 3],
        value: impl Fn(usize, usize) -> f64,
    ) -> Result<Self, Fault> {
        Self::filled(origin, dims, (dims, value))
    }

    fn filled(origin: Origin, dims: [usize; 3], source: impl Source) -> Result<Self, Fault> {
        fn array<T: Element>(
            dims: &[usize],
            source: impl Source,
        ) -> Result<(ArrayD<T>, [f64; 2]), Fault> {
            let mut samples = room_for::<T>(claimed_samples(dims)?)?;
            source.fill(&mut samples)?;
            let array = ArrayD::from_shape_vec(dims, samples)?;
            finite_extent(&array).map(|extent| (array, extent))
        }
        let dims = &dims[usize::from(origin.channels() == Channels::Gray)..];
        let (samples, extent) = match origin.sample_type().precision() {
            DType::F32 => array(dims, source).map(|(array, extent)| (Samples::F32(array), extent)),
            _ => array(dims, source).map(|(array, extent)| (Samples::F64(array), extent)),
        }?;
        let inliers = match &samples {
            _ if origin.sample_type().bytes() == 1 => extent,
            Samples::F32(array) => robust::wide_extent(array.as_slice().unwrap_or_default()),
            Samples::F64(array) => robust::wide_extent(array.as_slice().unwrap_or_default()),
        };
        Ok(Self { samples, origin: origin.with_extent(extent).with_inliers(inliers) })
    }

    /// Turns it the way that its EXIF tag says it is to be seen.
    pub(crate) fn oriented(mut self, orientation: Orientation) -> Result<Self, Fault> {
        fn turn<T: Element>(array: &mut ArrayD<T>, tag: u8) -> Result<(), Fault> {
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
                *array = mapped(array, identity)?;
            }
            Ok(())
        }
        match &mut self.samples {
            Samples::F32(array) => turn(array, orientation.to_exif()),
            Samples::F64(array) => turn(array, orientation.to_exif()),
        }?;
        Ok(self)
    }

    /// A clone, or an error in place of an abort.
    #[doc(hidden)]
    pub fn try_clone(&self) -> subband_backend::Result<Self> {
        let samples = match &self.samples {
            Samples::F32(array) => Samples::F32(mapped(array, identity)?),
            Samples::F64(array) => Samples::F64(mapped(array, identity)?),
        };
        Ok(Self { samples, origin: self.origin() })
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
        /// In place, so that no allocation can be refused.
        fn gray<T: Element>(rgb: ArrayD<T>, single: bool) -> ArrayD<T> {
            let dims = [rgb.shape()[0] / 3, rgb.shape()[1], rgb.shape()[2]];
            let (mut samples, pixels) = (rgb.into_raw_vec_and_offset().0, dims[1] * dims[2]);
            for page in 0..dims[0] {
                let (red, others) = samples[3 * page * pixels..].split_at_mut(pixels);
                for (red, (&green, &blue)) in
                    red.iter_mut().zip(others.iter().zip(&others[pixels..]))
                {
                    *red = T::from_f64(luma([*red, green, blue].map(Into::into)));
                }
                samples.copy_within(3 * page * pixels..(3 * page + 1) * pixels, page * pixels);
            }
            samples.truncate(dims[0] * pixels);
            samples.shrink_to_fit();
            ArrayD::from_shape_vec(&dims[usize::from(single)..], samples).expect("a third is left")
        }
        if !self.origin.channels().is_colour() {
            return self;
        }
        let single = self.origin.channels() == Channels::Rgb;
        let samples = match self.samples {
            Samples::F32(rgb) => Samples::F32(gray(rgb, single)),
            Samples::F64(rgb) => Samples::F64(gray(rgb, single)),
        };
        Self { samples, origin: self.origin.gray() }
    }

    /// The samples, in [`Self::shape`]. They are rounded if `T` is narrower than the file's type.
    pub fn into_array<T: Real>(self) -> subband_backend::Result<ArrayD<T>> {
        fn cast<A: Element, T: Element>(array: ArrayD<A>) -> subband_backend::Result<ArrayD<T>> {
            if A::DTYPE != T::DTYPE {
                return mapped(&array, |sample| T::from_f64(sample.into()));
            }
            Ok(*(Box::new(array) as Box<dyn Any>).downcast().expect("the types are one"))
        }
        match self.samples {
            Samples::F32(array) => cast(array),
            Samples::F64(array) => cast(array),
        }
    }

    /// The samples for a reversible transform. Each must be a whole number that `i32` holds.
    pub fn into_integers(self) -> subband_backend::Result<ArrayD<i32>> {
        let integers = match &self.samples {
            Samples::F32(array) => exactly(array),
            Samples::F64(array) => exactly(array),
        };
        integers.map_err(|fault| {
            fault.downcast().map_or_else(|why| Error::Invalid(why.to_string()), |error| *error)
        })
    }
}

pub(crate) fn luma([red, green, blue]: [f64; 3]) -> f64 {
    0.299 * red + 0.587 * green + 0.114 * blue
}
