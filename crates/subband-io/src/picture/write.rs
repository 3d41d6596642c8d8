//! Writes a picture in the format that its extension names.

use std::io::{Seek, Write};
use std::path::Path;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use ndarray::{ArrayRef, ArrayViewD, Axis, Dimension};
use subband_backend::{DType, Element, Error, Result, Shape, check_room};
use subband_signal::robust;
use tiff::encoder::colortype::{ColorType, Gray32Float, Gray64Float, RGB32Float, RGB64Float};
use tiff::encoder::{TiffEncoder, TiffKind, TiffValue};

use crate::formats::npy;
use crate::fs::atomic;
use crate::fs::file::{self, Fault};
use crate::picture::checks::finite_extent;
use crate::{Origin, SampleType};

const JPEG_QUALITY: u8 = 95;

/// What writing a picture did to its values.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
pub struct Written {
    /// The values that became black and white, if the samples were rescaled to fit the format.
    pub rescaled: Option<[f64; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Png,
    Jpeg,
    Tiff,
    Npy,
}

pub(crate) fn format(path: &Path) -> Result<Format> {
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "png" => Ok(Format::Png),
        "jpg" | "jpeg" => Ok(Format::Jpeg),
        "tif" | "tiff" => Ok(Format::Tiff),
        "npy" => Ok(Format::Npy),
        _ => Err(Error::file(path, "a picture's name must end in .png, .jpg, .tif or .npy")),
    }
}

/// Checks that [`write`](fn@write) knows the extension of `path`, before any work is spent.
pub fn check_picture_path(path: impl AsRef<Path>) -> Result<()> {
    format(path.as_ref()).map(drop)
}

/// Writes `[rows, cols]` or `[planes, rows, cols]`. The planes are colours if `origin` says so, and
/// otherwise pages.
///
/// `.npy` and TIFF hold the exact values. PNG rounds and clips to the depth of `origin`, and JPEG to
/// 8 bits. Samples that the format has no such depth for are rescaled: see [`Written`].
pub fn write<T: Element, D: Dimension>(
    path: impl AsRef<Path>,
    array: &ArrayRef<T, D>,
    origin: &Origin,
) -> Result<Written> {
    let (path, array) = (path.as_ref(), array.view().into_dyn());
    let (format, shape) = (format(path)?, Shape::from_dims(array.shape())?);
    atomic::replace(path, |writer| {
        file::check_not_empty(array.shape())?;
        let colour = origin.channels().colours(shape.batch());
        let planes = if colour { 3 } else { 1 };
        let pages = array.to_shape([shape.batch() / planes, planes, shape.rows(), shape.cols()])?;
        let stored = match pages.view().permuted_axes([0, 2, 3, 1]).into_dyn() {
            pages if colour && origin.channels().is_stack() => pages,
            pages if colour => pages.index_axis_move(Axis(0), 0),
            _ => array.view(),
        };
        let picture = Stored {
            samples: stored,
            colour,
            size: [shape.cols().try_into()?, shape.rows().try_into()?],
        };
        match format {
            Format::Npy => npy::write(writer, &picture.samples).map(|()| Written::default()),
            Format::Tiff => picture.tiff(writer).map(|()| Written::default()),
            _ if shape.batch() > planes => {
                Err(format!("a stack of {} pages needs .tif or .npy", shape.batch() / planes)
                    .into())
            }
            _ => picture.photo(writer, format, origin, finite_extent(&array)?),
        }
    })
}

fn png(
    writer: impl Write,
    bytes: &[u8],
    [width, height]: [u32; 2],
    kind: ExtendedColorType,
) -> Result<(), Fault> {
    // For noise, the encoder grows a compressed and a plain copy, beside one in its own byte order.
    check_room(6 * bytes.len())?;
    Ok(PngEncoder::new(writer).write_image(bytes, width, height, kind)?)
}

/// Samples in the order of the file: pages first, colours last.
struct Stored<'a, T> {
    samples: ArrayViewD<'a, T>,
    colour: bool,
    /// Width and height.
    size: [u32; 2],
}

impl<T: Element> Stored<'_, T> {
    fn map<U>(&self, convert: impl Fn(f64) -> U) -> Result<Vec<U>, Fault> {
        let mut converted = file::room_for(self.samples.len())?;
        self.samples.iter().for_each(|&sample| converted.push(convert(sample.into())));
        Ok(converted)
    }

    /// The original picture's range, or else this one's, whose least and greatest sample are `extent`.
    fn default_range(&self, origin: &Origin, extent: [f64; 2]) -> [f64; 2] {
        if let Some(inliers) = origin.inliers().filter(|_| origin.knows_inliers()) {
            return inliers;
        }
        let own = match self.samples.as_slice_memory_order() {
            Some(samples) => robust::wide_extent(samples),
            None => robust::wide_extent(&Vec::from_iter(self.samples.iter().copied())),
        };
        let Some(original) = origin.extent() else { return own };
        // A coefficient file may have only the picture's extremes, which may be the very outliers that this one has.
        [0, 1].map(|side| {
            let outlies =
                (original[side] - extent[side]).abs() < (original[side] - own[side]).abs();
            if outlies { own[side] } else { original[side] }
        })
    }

    fn photo(
        &self,
        writer: impl Write,
        format: Format,
        origin: &Origin,
        extent: [f64; 2],
    ) -> Result<Written, Fault> {
        let deep = format == Format::Png && origin.sample_type() != SampleType::Uint8;
        let top = if deep { 65535.0 } else { 255.0 };
        let fits =
            origin.sample_type() == if deep { SampleType::Uint16 } else { SampleType::Uint8 };
        let rescaled = origin
            .chosen_range()
            .or_else(|| (!fits).then(|| self.default_range(origin, extent)))
            .filter(|range| *range != [0.0, top]);
        let [black, white] = rescaled.unwrap_or([0.0, top]);
        let scale = if white > black { top / (white - black) } else { 0.0 };
        // The casts saturate.
        let level = |sample: f64| (sample - black) * scale + 0.5;
        let [width, height] = self.size;
        if deep {
            let kind = if self.colour { ExtendedColorType::Rgb16 } else { ExtendedColorType::L16 };
            let samples = self.map(|sample| level(sample) as u16)?;
            png(writer, bytemuck::cast_slice(&samples), self.size, kind)?;
        } else {
            let kind = if self.colour { ExtendedColorType::Rgb8 } else { ExtendedColorType::L8 };
            let samples = self.map(|sample| level(sample) as u8)?;
            match format {
                Format::Png => png(writer, &samples, self.size, kind)?,
                _ => JpegEncoder::new_with_quality(writer, JPEG_QUALITY)
                    .write_image(&samples, width, height, kind)?,
            }
        }
        Ok(Written { rescaled })
    }

    fn tiff(&self, writer: impl Write + Seek) -> Result<(), Fault> {
        // Plain TIFF has 32-bit offsets, and its tables need some of that range.
        if (self.samples.len() * size_of::<T>()) as u64 > 7 << 29 {
            self.encode(TiffEncoder::new_big(writer)?)
        } else {
            self.encode(TiffEncoder::new(writer)?)
        }
    }

    fn encode(&self, encoder: TiffEncoder<impl Write + Seek, impl TiffKind>) -> Result<(), Fault> {
        match (T::DTYPE, self.colour) {
            (DType::F32, false) => self.pages::<Gray32Float>(encoder, |sample| sample as f32),
            (DType::F32, true) => self.pages::<RGB32Float>(encoder, |sample| sample as f32),
            (_, false) => self.pages::<Gray64Float>(encoder, |sample| sample),
            (_, true) => self.pages::<RGB64Float>(encoder, |sample| sample),
        }
    }

    fn pages<C: ColorType>(
        &self,
        mut encoder: TiffEncoder<impl Write + Seek, impl TiffKind>,
        convert: fn(f64) -> C::Inner,
    ) -> Result<(), Fault>
    where
        [C::Inner]: TiffValue,
    {
        let [width, height] = self.size;
        for page in
            self.map(convert)?.chunks(width as usize * height as usize * C::BITS_PER_SAMPLE.len())
        {
            encoder.write_image::<C>(width, height, page)?;
        }
        Ok(())
    }
}
