//! A whole picture in memory, as its decoder leaves it.

use std::any::Any;
use std::convert::identity;

use image::metadata::Orientation;
use ndarray::{ArrayD, Axis};
use subband_backend::mapped;
use subband_backend::{DType, Description, Element, Error, Real, Rows, SamplesMut, Shape, Source};
use subband_signal::robust;

use crate::formats::raw::Raw;
use crate::fs::file::{Fault, claimed_samples, zeros};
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

/// Fills all of a picture's samples, in row-major order.
type Fill<'a> = &'a dyn Fn(SamplesMut<'_>) -> Result<(), Fault>;

impl Picture {
    /// Joins `parts`, which are alike, along their planes.
    pub(crate) fn new(parts: &[Raw<'_>], channels: Channels) -> Result<Self, Fault> {
        let [planes, rows, cols] = parts[0].axes.map(|(len, _)| len);
        let origin = Origin::new(parts[0].sample_type, channels);
        Self::filled(origin, [parts.len() * planes, rows, cols], &|mut samples| {
            let count = planes * rows * cols;
            let mut parts = parts.iter().enumerate();
            parts.try_for_each(|(n, part)| part.unpack(samples.slice(n * count..(n + 1) * count)))
        })
    }

    /// `value` is given a plane and a pixel's number in it.
    pub(crate) fn computed(
        origin: Origin,
        dims: [usize; 3],
        value: impl Fn(usize, usize) -> f64,
    ) -> Result<Self, Fault> {
        Self::filled(origin, dims, &|mut samples| {
            let pixels = dims[1] * dims[2];
            for plane in 0..dims[0] {
                samples
                    .slice(plane * pixels..(plane + 1) * pixels)
                    .fill_with(|at| value(plane, at));
            }
            Ok(())
        })
    }

    fn filled(origin: Origin, dims: [usize; 3], fill: Fill<'_>) -> Result<Self, Fault> {
        fn array<T: Element>(
            dims: &[usize],
            fill: Fill<'_>,
        ) -> Result<(ArrayD<T>, [f64; 2]), Fault> {
            let mut samples = zeros::<T>(claimed_samples(dims)?)?;
            fill((&mut samples[..]).into())?;
            let array = ArrayD::from_shape_vec(dims, samples)?;
            finite_extent(&array).map(|extent| (array, extent))
        }
        let dims = &dims[usize::from(origin.channels() == Channels::Gray)..];
        let (samples, extent) = match origin.sample_type().precision() {
            DType::F32 => array(dims, fill).map(|(array, extent)| (Samples::F32(array), extent)),
            _ => array(dims, fill).map(|(array, extent)| (Samples::F64(array), extent)),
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
        /// It works in place, so that no allocation can be refused.
        fn gray<T: Element>(rgb: ArrayD<T>, single: bool) -> ArrayD<T> {
            let dims = [rgb.shape()[0] / 3, rgb.shape()[1], rgb.shape()[2]];
            let (mut samples, pixels) = (rgb.into_raw_vec_and_offset().0, dims[1] * dims[2]);
            for page in 0..dims[0] {
                let (red, others) = samples[3 * page * pixels..].split_at_mut(pixels);
                for (red, (&green, &blue)) in
                    red.iter_mut().zip(others.iter().zip(&others[pixels..]))
                {
                    *red = T::from_f64(Channels::luma([*red, green, blue].map(Into::into)));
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

impl Picture {
    fn array(&self) -> &dyn Source {
        match &self.samples {
            Samples::F32(array) => array,
            Samples::F64(array) => array,
        }
    }
}

impl Source for Picture {
    fn description(&self) -> subband_backend::Result<Description> {
        Ok(Description::picture(Shape::from_dims(self.shape())?, self.origin()))
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> subband_backend::Result<()> {
        self.array().read(rows, samples)
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        self.array().memory(dtype)
    }
}
