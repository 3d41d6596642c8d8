//! Writes PNG and JPEG, whose samples are whole numbers from black to white.

use std::io::Write;
use std::ops::Range;

use image::codecs::jpeg::JpegEncoder;
use image::{ExtendedColorType, ImageEncoder};
use subband_backend::{
    DType, Description, HostThreads, Rows, Samples, SamplesMut, Shape, Source, check_room,
    read_checked, survey, with_samples,
};

use crate::formats::png::{Band, Header};
use crate::fs::file::{self, Fault};
use crate::{Origin, SampleType};

const JPEG_QUALITY: u8 = 95;
/// A thread takes about so many pixels at a time, which stay in its cache.
const BAND_PIXELS: usize = 1 << 17;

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
    threads: &HostThreads,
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
    let Description { shape, dtype, .. } = picture.description()?;
    let levels = Levels { picture, dtype, shape, black, scale, deep };
    let (colour, bits) = (shape.batch() == 3, if deep { 16 } else { 8 });
    let header =
        Header { rows: shape.rows().try_into()?, cols: shape.cols().try_into()?, colour, bits };
    // Each band converts the row above it too, so wide rows go several to a band.
    let (line, step) = (header.row_bytes(), BAND_PIXELS.div_ceil(shape.cols()).max(8));
    let rows_of = |band: usize| band * step..shape.rows().min((band + 1) * step);
    if png {
        check_room(shape.rows() * line)?;
        let mut bands = vec![Band::default(); shape.rows().div_ceil(step)];
        threads.each(bands.iter_mut().enumerate(), |(number, band)| {
            let Range { start, end } = rows_of(number);
            let mut rows = vec![0; (1 + end - start) * line];
            levels.fill(
                start.saturating_sub(1)..end,
                &mut rows[if start == 0 { line } else { 0 }..],
            )?;
            *band = header.compress(&rows).expect("it writes to memory");
            Ok(())
        })?;
        header.write(writer, &bands)?;
    } else {
        let mut rows = file::zeros(shape.samples())?;
        threads.each(rows.chunks_mut(step * line).enumerate(), |(band, rows)| {
            levels.fill(rows_of(band), rows)
        })?;
        let kind = if colour { ExtendedColorType::Rgb8 } else { ExtendedColorType::L8 };
        JpegEncoder::new_with_quality(writer, JPEG_QUALITY).write_image(
            &rows,
            header.cols,
            header.rows,
            kind,
        )?;
    }
    Ok(Written { rescaled: Some(range).filter(|range| *range != [0.0, top]) })
}

/// A picture as whole numbers of 8 bits or, if it is `deep`, of 16.
struct Levels<'a> {
    picture: &'a dyn Source,
    dtype: DType,
    shape: Shape,
    black: f64,
    scale: f64,
    deep: bool,
}

impl Levels<'_> {
    /// Fills `pixels` with these rows, interleaved and big-endian.
    fn fill(&self, rows: Range<usize>, pixels: &mut [u8]) -> subband_backend::Result<()> {
        let &Self { picture, dtype, shape, black, scale, deep } = self;
        let (bytes, channels) = (rows.len() * shape.cols() * dtype.bytes(), shape.batch());
        let mut words = vec![0f64; bytes.div_ceil(8)];
        let room = &mut bytemuck::cast_slice_mut(&mut words)[..bytes];
        // The casts saturate.
        let level = |sample: f64| (sample - black) * scale + 0.5;
        for plane in 0..channels {
            read_checked(
                picture,
                &Rows::new(None, plane, rows.clone()),
                SamplesMut::from_bytes(dtype, room),
            )?;
            with_samples!(Samples::from_bytes(dtype, room), |samples| {
                let levels = samples.iter().map(|&sample| level(widen(sample)));
                if deep {
                    let pairs = pixels.as_chunks_mut().0.chunks_exact_mut(channels).zip(levels);
                    pairs.for_each(|(pixel, level)| pixel[plane] = (level as u16).to_be_bytes());
                } else {
                    let pairs = pixels.chunks_exact_mut(channels).zip(levels);
                    pairs.for_each(|(pixel, level)| pixel[plane] = level as u8);
                }
            });
        }
        Ok(())
    }
}

fn widen(sample: impl Into<f64>) -> f64 {
    sample.into()
}
