//! A whole image in memory, in the precision that holds it.

use std::any::Any;
use std::convert::identity;
use std::sync::Arc;

use image::metadata::Orientation;
use ndarray::{ArrayD, Axis};
use subband_backend::{
    Alpha, DType, Description, Element, Error, HostThreads, InMemory, Packed, Real, Rows,
    SamplesMut, Shape, Source, mapped, survey,
};

use crate::Origin;
use crate::fs::file::{Fault, claimed_samples, zeros};
use crate::picture::checks::{exactly, is_finite};
use crate::picture::colours;
use crate::picture::decoded::Fill;

/// An image as read from a file, with nothing rounded or rescaled. Its holes keep their [marker](Origin::nodata).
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

impl Picture {
    /// `fill` is given the bytes of its samples, in its precision and in row-major order.
    pub(super) fn filled(
        origin: Origin,
        dims: &[usize],
        threads: &HostThreads,
        fill: Fill<'_>,
    ) -> Result<Self, Fault> {
        fn array<T: Element>(
            origin: Origin,
            dims: &[usize],
            threads: &HostThreads,
            fill: Fill<'_>,
        ) -> Result<(ArrayD<T>, Origin), Fault> {
            let mut samples = zeros::<T>(claimed_samples(dims)?)?;
            threads.expect_to_fill(bytemuck::cast_slice_mut(&mut samples));
            fill(bytemuck::cast_slice_mut(&mut samples))?;
            let array = ArrayD::from_shape_vec(dims, samples)?;
            if !is_finite(&array, &origin, threads)? {
                let nodata = origin.nodata().unwrap_or(f64::NAN);
                return Ok((array, origin.with_nodata(Some(nodata))));
            }
            let [extent, inliers] = survey::ranges(array.as_slice().unwrap_or_default(), threads);
            let inliers = if origin.sample_type().bytes() == 1 { extent } else { inliers };
            Ok((array, origin.with_extent(extent).with_inliers(inliers)))
        }
        let (samples, origin) = match origin.sample_type().precision() {
            DType::F32 => {
                array(origin, dims, threads, fill).map(|(all, own)| (Samples::F32(all), own))
            }
            _ => array(origin, dims, threads, fill).map(|(all, own)| (Samples::F64(all), own)),
        }?;
        Ok(Self { samples, origin })
    }

    /// Packed samples in `f32`, with the origin that they have.
    pub(super) fn unpacked(
        packed: Packed<'_>,
        shape: Shape,
        origin: Origin,
    ) -> Result<Self, Fault> {
        let mut samples = zeros::<f32>(shape.samples())?;
        packed.unpack(0, SamplesMut::F32(&mut samples));
        Ok(Self { samples: Samples::F32(ArrayD::from_shape_vec(shape.dims(), samples)?), origin })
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
        let mut metadata = self.origin.metadata().clone();
        if orientation.to_exif() > 4 {
            metadata.resolution.iter_mut().for_each(|both| both.reverse());
            metadata.spacing.lengths.swap(0, 1);
            metadata.spacing.units.swap(0, 1);
        }
        let turned = |Alpha(alpha): &Alpha| -> Result<_, Fault> {
            let held = InMemory::holding(&**alpha, &HostThreads::default(), &|_| Ok(()))?;
            let (origin, samples) = (held.description()?.origin, Samples::F32(held.into_array()?));
            Ok(Alpha(Arc::new(Self { samples, origin }.oriented(orientation)?)))
        };
        let alpha = self.origin.alpha().map(turned).transpose()?;
        Ok(Self { origin: self.origin.with_metadata(metadata).with_alpha(alpha), ..self })
    }

    pub(super) fn with_nodata(self, nodata: Option<f64>) -> Self {
        Self { origin: self.origin.with_nodata(nodata), ..self }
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
        fn gray<T: Element>(rgb: ArrayD<T>, origin: &Origin) -> ArrayD<T> {
            let luma = colours::luma(origin);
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
            ArrayD::from_shape_vec(&dims[usize::from(!origin.channels().is_stack())..], samples)
                .expect("a third is left")
        }
        let Some(origin) = colours::gray(&self.origin) else { return self };
        let samples = match self.samples {
            Samples::F32(rgb) => Samples::F32(gray(rgb, &origin)),
            Samples::F64(rgb) => Samples::F64(gray(rgb, &origin)),
        };
        Self { samples, origin }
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
