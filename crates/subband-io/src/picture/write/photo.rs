//! Writes PNG and JPEG, whose samples are whole numbers from black to white.

use std::io::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use image::codecs::jpeg::{JpegEncoder, PixelDensity, PixelDensityUnit};
use image::{ExtendedColorType, ImageEncoder};
use subband_backend::{
    DType, Description, HostThreads, Metadata, Patched, Rows, Samples, SamplesMut, Source,
    check_room, read_checked, survey, with_samples,
};

use crate::formats::png::{Band, Header};
use crate::fs::file::{self, Fault};
use crate::{Origin, SampleType};

const JPEG_QUALITY: u8 = 95;
/// A thread takes about so many pixels at a time, which stay in its cache.
const BAND_PIXELS: usize = 1 << 17;

/// The original image's range, or else this one's.
fn default_range(picture: &dyn Source, origin: &Origin) -> Result<[f64; 2], Fault> {
    if let Some(inliers) = origin.inliers().filter(|_| origin.knows_inliers()) {
        return Ok(inliers);
    }
    let tails = survey::tails(picture, &|_| Ok(()))?;
    let (extent, own) = (tails.extremes(), tails.wide_extent());
    let Some(original) = origin.extent() else { return Ok(own) };
    // A coefficient file may have only the image's extremes, which may be the very outliers that this one has.
    Ok([0, 1].map(|side| {
        let outlies = (original[side] - extent[side]).abs() < (original[side] - own[side]).abs();
        if outlies { own[side] } else { original[side] }
    }))
}

/// The image's ICC profile, if that is one for such pixels.
pub(super) fn profile(metadata: &Metadata, colour: bool) -> Option<&[u8]> {
    Some(&metadata.icc[..]).filter(|icc| {
        icc.get(16..20).is_some_and(|space| {
            *space != *if colour { b"GRAY" } else { b"RGB " } && space != b"CMYK"
        })
    })
}

/// `picture` has one plane or three colours, and perhaps alpha. It returns the range if that was rescaled, and how many
/// samples were clipped to a type that was `chosen`.
pub(crate) fn write(
    writer: impl Write,
    picture: &dyn Source,
    (png, chosen): (bool, Option<SampleType>),
    threads: &HostThreads,
) -> Result<(Option<[f64; 2]>, usize), Fault> {
    let Description { shape, dtype, origin, .. } = &picture.description()?;
    let deep = png && chosen.unwrap_or(origin.sample_type()) != SampleType::Uint8;
    let top = if deep { 65535.0 } else { 255.0 };
    let fits = origin.sample_type() == if deep { SampleType::Uint16 } else { SampleType::Uint8 };
    let range @ [black, white] = match origin.chosen_range() {
        Some(range) => range,
        None if fits || chosen.is_some() => [0.0, top],
        None => default_range(picture, origin)?,
    };
    let marker = origin.nodata().filter(|own| range == [0.0, top] && (0.0..=top).contains(own));
    let patched = origin.holes().map(|holes| Patched(picture, holes, marker.unwrap_or(black)));
    let source = patched.as_ref().map_or(picture, |patched| patched);
    let scale = if white > black { top / (white - black) } else { 0.0 };
    let channel = |plane| Channel { source, plane, dtype: *dtype, black, scale };
    let mut channels = Vec::from_iter((0..shape.batch()).map(channel));
    if let Some(alpha) = origin.alpha().filter(|_| channels.len() % 2 == 1) {
        let own = alpha.0.description()?.origin.sample_type();
        let scale = top / if own.is_float() { 1.0 } else { own.limits()[1] };
        channels.push(Channel {
            source: &*alpha.0,
            plane: 0,
            dtype: DType::F32,
            black: 0.0,
            scale,
        });
    }
    channels.truncate(channels.len() - usize::from(!png && channels.len() % 2 == 0));
    let (colour, bits, metadata) =
        (channels.len() > 2, if deep { 16 } else { 8 }, origin.metadata());
    let (rows, cols) = (shape.rows().try_into()?, shape.cols().try_into()?);
    let header = Header { rows, cols, channels: channels.len(), bits };
    let clipped = chosen.map(|_| AtomicUsize::new(0));
    let levels = Levels { channels, cols: shape.cols(), deep, clipped };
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
                start,
                &mut rows[if start == 0 { line } else { 0 }..],
            )?;
            *band = header.compress(&rows).expect("it writes to memory");
            Ok(())
        })?;
        header.write(writer, profile(metadata, colour), metadata.resolution, &bands)?;
    } else {
        let mut rows = file::zeros(shape.rows() * line)?;
        threads.each(rows.chunks_mut(step * line).enumerate(), |(band, rows)| {
            levels.fill(rows_of(band), band * step, rows)
        })?;
        let kind = if colour { ExtendedColorType::Rgb8 } else { ExtendedColorType::L8 };
        let mut encoder = JpegEncoder::new_with_quality(writer, JPEG_QUALITY);
        profile(metadata, colour).map(|icc| encoder.set_icc_profile(icc.into())).transpose()?;
        if let Some(resolution) = metadata.resolution {
            let density = resolution.map(|own| own.round().max(1.0) as u16).into();
            encoder.set_pixel_density(PixelDensity { density, unit: PixelDensityUnit::Inches });
        }
        encoder.write_image(&rows, header.cols, header.rows, kind)?;
    }
    let clipped = levels.clipped.map_or(0, AtomicUsize::into_inner);
    Ok((Some(range).filter(|range| *range != [0.0, top]), clipped))
}

/// A plane, and what turns its values into levels.
struct Channel<'a> {
    source: &'a dyn Source,
    plane: usize,
    dtype: DType,
    black: f64,
    scale: f64,
}

/// An image as whole numbers of 8 bits or, if it is `deep`, of 16.
struct Levels<'a> {
    channels: Vec<Channel<'a>>,
    cols: usize,
    deep: bool,
    /// The samples that were clipped, if those are counted.
    clipped: Option<AtomicUsize>,
}

impl Levels<'_> {
    /// Fills `pixels` with these rows, interleaved and big-endian. Those before `first` have been counted already.
    fn fill(
        &self,
        rows: Range<usize>,
        first: usize,
        pixels: &mut [u8],
    ) -> subband_backend::Result<()> {
        let (count, channels) = (rows.len() * self.cols, self.channels.len());
        let mut words = vec![0f64; count];
        for (number, &Channel { source, plane, dtype, black, scale }) in
            self.channels.iter().enumerate()
        {
            let room = &mut bytemuck::cast_slice_mut(&mut words)[..count * dtype.bytes()];
            read_checked(
                source,
                &Rows::new(None, plane, rows.clone()),
                SamplesMut::from_bytes(dtype, room),
            )?;
            with_samples!(Samples::from_bytes(dtype, room), |samples| {
                // The casts saturate.
                let levels = samples.iter().map(|&sample| (widen(sample) - black) * scale + 0.5);
                if let Some(clipped) = &self.clipped {
                    let within = 0.0..if self.deep { 65536.0 } else { 256.0 };
                    let own = levels.clone().skip((first - rows.start) * self.cols);
                    clipped.fetch_add(
                        own.filter(|level| !within.contains(level)).count(),
                        Ordering::Relaxed,
                    );
                }
                if self.deep {
                    let pairs = pixels.as_chunks_mut().0.chunks_exact_mut(channels).zip(levels);
                    pairs.for_each(|(pixel, level)| pixel[number] = (level as u16).to_be_bytes());
                } else {
                    let pairs = pixels.chunks_exact_mut(channels).zip(levels);
                    pairs.for_each(|(pixel, level)| pixel[number] = level as u8);
                }
            });
        }
        Ok(())
    }
}

fn widen(sample: impl Into<f64>) -> f64 {
    sample.into()
}
