//! Writes PNG and JPEG, whose samples are whole numbers from black to white.

use std::io::Write;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use subband_backend::{Description, Source, check_room, scan, survey, with_samples};

use crate::fs::file::{self, Fault};
use crate::{Origin, SampleType};

const JPEG_QUALITY: u8 = 95;

/// What writing a picture did to its values.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
pub struct Written {
    /// The values that became black and white, if the samples were rescaled to fit the format.
    pub rescaled: Option<[f64; 2]>,
}

/// The original picture's range, or else this one's.
fn default_range(picture: &dyn Source, origin: &Origin) -> Result<[f64; 2], Fault> {
    if let Some(inliers) = origin.inliers().filter(|_| origin.knows_inliers()) {
        return Ok(inliers);
    }
    let tails = survey::tails(picture, &|_| Ok(()))?;
    let (extent, own) = (tails.extremes(), tails.wide_extent());
    let Some(original) = origin.extent() else { return Ok(own) };
    // A coefficient file may have only the picture's extremes, which may be the very outliers that this one has.
    Ok([0, 1].map(|side| {
        let outlies = (original[side] - extent[side]).abs() < (original[side] - own[side]).abs();
        if outlies { own[side] } else { original[side] }
    }))
}

/// `picture` has one plane, or three that are colours.
pub(crate) fn write(
    writer: impl Write,
    picture: &dyn Source,
    origin: &Origin,
    png: bool,
) -> Result<Written, Fault> {
    let deep = png && origin.sample_type() != SampleType::Uint8;
    let top = if deep { 65535.0 } else { 255.0 };
    let fits = origin.sample_type() == if deep { SampleType::Uint16 } else { SampleType::Uint8 };
    let range = match origin.chosen_range() {
        Some(range) => range,
        None if fits => [0.0, top],
        None => default_range(picture, origin)?,
    };
    let [black, white] = range;
    let scale = if white > black { top / (white - black) } else { 0.0 };
    // The casts saturate.
    let level = |sample: f64| (sample - black) * scale + 0.5;
    let shape = picture.description()?.shape;
    let (narrow, wide);
    let (bytes, kinds): (&[u8], _) = if deep {
        wide = interleaved(picture, |sample| level(sample) as u16)?;
        (bytemuck::cast_slice(&wide), [ExtendedColorType::L16, ExtendedColorType::Rgb16])
    } else {
        narrow = interleaved(picture, |sample| level(sample) as u8)?;
        (&narrow, [ExtendedColorType::L8, ExtendedColorType::Rgb8])
    };
    let (width, height) = (shape.cols().try_into()?, shape.rows().try_into()?);
    let kind = kinds[usize::from(shape.batch() == 3)];
    if png {
        // For noise, the encoder grows a compressed and a plain copy, beside one in its own byte order.
        check_room(6 * bytes.len())?;
        PngEncoder::new(writer).write_image(bytes, width, height, kind)?;
    } else {
        JpegEncoder::new_with_quality(writer, JPEG_QUALITY)
            .write_image(bytes, width, height, kind)?;
    }
    Ok(Written { rescaled: Some(range).filter(|range| *range != [0.0, top]) })
}

fn interleaved<U: bytemuck::Zeroable>(
    picture: &dyn Source,
    level: impl Fn(f64) -> U,
) -> Result<Vec<U>, Fault> {
    let Description { shape, dtype, .. } = picture.description()?;
    let (mut levels, channels) = (file::zeros(shape.samples())?, shape.batch());
    scan(picture, dtype, &mut |rows, samples| {
        let pixels = levels[rows.rows.start * shape.cols() * channels..].chunks_exact_mut(channels);
        with_samples!(samples, |samples| {
            pixels
                .zip(samples)
                .for_each(|(pixel, &sample)| pixel[rows.plane] = level(widen(sample)));
        });
        Ok(())
    })?;
    Ok(levels)
}

fn widen(sample: impl Into<f64>) -> f64 {
    sample.into()
}
