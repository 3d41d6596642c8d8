//! PNG, JPEG, BMP and WebP.

use std::io::{BufRead, BufReader, Read, Seek};
use std::sync::Arc;

use image::codecs::bmp::BmpDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{ImageDecoder, ImageFormat};
use subband_backend::{Alpha, Metadata};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::formats::jpeg::{self, Tidied};
use crate::formats::raw::Raw;
use crate::fs::file::{
    Fault, check_jpeg_length, check_room_to_decode, claimed_samples, damaged, storable_samples,
    zeros,
};
use crate::picture::decoded::Decoded;
use crate::{Channels, Origin, SampleType};

const ANIMATED: &str = "an animated image is not supported: save its frames as a TIFF stack";

pub(super) fn png(mut reader: BufReader<impl Read + Seek>) -> Result<Decoded, Fault> {
    let mut extras = Extras::default();
    // The decoder has the last word on a file whose chunks end early.
    let _ = extras.take_from_png(&mut reader);
    reader.rewind()?;
    let decoder = PngDecoder::new(reader).map_err(damaged)?;
    if decoder.is_apng().map_err(damaged)? {
        Err(ANIMATED.into())
    } else {
        decoded(decoder, false, extras)
    }
}

pub(super) fn webp(reader: impl BufRead + Seek) -> Result<Decoded, Fault> {
    let mut decoder = WebPDecoder::new(reader).map_err(damaged)?;
    let exif = decoder.exif_metadata().map_err(damaged)?.unwrap_or_default();
    let extras = Extras { exif, ..Extras::default() };
    if decoder.has_animation() { Err(ANIMATED.into()) } else { decoded(decoder, false, extras) }
}

/// What a photograph has beside its pixels.
#[derive(Default)]
struct Extras {
    exif: Vec<u8>,
    icc: Vec<u8>,
    resolution: Option<[f64; 2]>,
}

impl Extras {
    /// The decoder stops at the pixels, and EXIF may come after them.
    fn take_from_png(&mut self, reader: &mut BufReader<impl Read + Seek>) -> std::io::Result<()> {
        reader.seek_relative(8)?;
        loop {
            let (mut head, mut body) = ([[0; 4]; 2], Vec::new());
            reader.read_exact(head.as_flattened_mut())?;
            let (length, kind) = (u32::from_be_bytes(head[0]), &head[1]);
            if [b"eXIf", b"pHYs"].contains(&kind) {
                reader.take(length.min(1 << 20).into()).read_to_end(&mut body)?;
            }
            reader.seek_relative(i64::from(length) + 4 - body.len() as i64)?;
            match (kind, body.as_chunks()) {
                (b"eXIf", _) => self.exif = body,
                (b"pHYs", (&[across, down], [1])) => {
                    let per_centimetre =
                        [across, down].map(|own| f64::from(u32::from_be_bytes(own)) / 100.0);
                    self.resolution = jpeg::per_inch(per_centimetre, 3.0);
                }
                (b"IEND", _) => return Ok(()),
                _ => {}
            }
        }
    }
}

/// The format stores gray as a palette.
pub(super) fn bmp(reader: impl BufRead + Seek) -> Result<Decoded, Fault> {
    let decoder = BmpDecoder::new(reader).map_err(damaged)?;
    let gray = |palette: &[[u8; 3]]| palette.iter().all(|[r, g, b]| r == g && g == b);
    let gray = decoder.get_palette().is_some_and(gray);
    decoded(decoder, gray, Extras::default())
}

/// The samples that the header of one of these formats claims, or none for another format.
pub(super) fn claimed(mut reader: impl BufRead + Seek) -> Option<usize> {
    fn samples(decoder: impl ImageDecoder) -> u64 {
        let (cols, rows) = decoder.dimensions();
        (u64::from(cols) * u64::from(rows))
            .saturating_mul(decoder.color_type().channel_count().into())
    }
    let samples = match image::guess_format(reader.fill_buf().ok()?).ok()? {
        ImageFormat::Png => samples(PngDecoder::new(reader).ok()?),
        ImageFormat::WebP => samples(WebPDecoder::new(reader).ok()?),
        ImageFormat::Bmp => samples(BmpDecoder::new(reader).ok()?),
        ImageFormat::Jpeg => {
            // The frame's header comes before the scans, and after any thumbnail.
            let mut head = Vec::new();
            reader.take(1 << 20).read_to_end(&mut head).ok()?;
            let mut decoder = JpegDecoder::new_with_options(ZCursor::new(head), jpeg_options());
            decoder.decode_headers().ok()?;
            decoder.output_buffer_size()? as u64
        }
        _ => return None,
    };
    samples.try_into().ok()
}

fn jpeg_options() -> DecoderOptions {
    DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
}

fn decoded(
    mut decoder: impl ImageDecoder,
    gray: bool,
    mut extras: Extras,
) -> Result<Decoded, Fault> {
    let ((cols, rows), colour) = (decoder.dimensions(), decoder.color_type());
    let dims = [rows as usize, cols as usize, colour.channel_count().into()];
    let narrow = colour.bytes_per_pixel() == colour.channel_count();
    let sample_type = if narrow { SampleType::Uint8 } else { SampleType::Uint16 };
    extras.icc = decoder.icc_profile().ok().flatten().unwrap_or_default();
    let colour = colour.has_color() && !gray;
    let mut bytes = room(dims, colour, sample_type)?;
    decoder.read_image(&mut bytes).map_err(damaged)?;
    interleaved(bytes, sample_type, dims, colour, extras)
}

fn room(dims: [usize; 3], colour: bool, sample_type: SampleType) -> Result<Vec<u8>, Fault> {
    let samples = claimed_samples(&[3, dims[0], dims[1]][usize::from(!colour)..])?;
    let bytes = zeros(storable_samples(&dims)? * sample_type.bytes())?;
    check_room_to_decode(samples).map(|()| bytes)
}

/// The `image` crate would fill a truncated JPEG with gray, so its decoder is called directly.
pub(super) fn jpeg(mut reader: impl BufRead, length: u64) -> Result<Decoded, Fault> {
    // The TIFF reader's decoder also takes a vector, so the two share their code.
    let mut stream = zeros(length.try_into()?)?;
    reader.read_exact(&mut stream)?;
    let (options, Tidied { stream, resolution }) = (jpeg_options(), jpeg::tidy(&stream)?);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(stream), options);
    decoder.decode_headers().map_err(damaged)?;
    let colours = if decoder.input_colorspace() == Some(ColorSpace::Luma) {
        ColorSpace::Luma
    } else {
        ColorSpace::RGB
    };
    decoder.set_options(options.jpeg_set_out_colorspace(colours));
    let (cols, rows) = decoder.dimensions().ok_or_else(|| damaged("it has no size"))?;
    let (dims, colour) = ([rows, cols, colours.num_components()], colours == ColorSpace::RGB);
    check_jpeg_length([rows, cols], length)?;
    let mut bytes = room(dims, colour, SampleType::Uint8)?;
    decoder.decode_into(&mut bytes).map_err(damaged)?;
    let (exif, icc) =
        (decoder.exif().cloned().unwrap_or_default(), decoder.icc_profile().unwrap_or_default());
    interleaved(bytes, SampleType::Uint8, dims, colour, Extras { exif, icc, resolution })
}

/// An even number of samples in a pixel ends in alpha.
fn interleaved(
    bytes: Vec<u8>,
    sample_type: SampleType,
    [rows, cols, stored]: [usize; 3],
    colour: bool,
    Extras { exif, icc, resolution }: Extras,
) -> Result<Decoded, Fault> {
    let planes = |first: usize, count: usize, origin: Origin| {
        let axes = [(count, 1), (rows, cols * stored), (cols, stored)];
        Decoded::new(
            &[Raw { bytes: &bytes[first * sample_type.bytes()..], sample_type, axes }],
            origin,
        )
    };
    let alpha =
        (stored % 2 == 0).then(|| planes(stored - 1, 1, Origin::new(sample_type, Channels::Gray)));
    // Some writers keep the name that the block has in a JPEG.
    let (exif, mut metadata) =
        (exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif), Metadata::default());
    (metadata.icc, metadata.resolution) = (icc, resolution.or_else(|| jpeg::exif_resolution(exif)));
    let origin = Origin::new(sample_type, Channels::of(colour, 1)).with_metadata(metadata);
    let origin = origin.with_alpha(alpha.transpose()?.map(|alpha| Alpha(Arc::new(alpha))));
    let orientation = Orientation::from_exif_chunk(exif).unwrap_or(Orientation::NoTransforms);
    planes(0, if colour { 3 } else { 1 }, origin)?.oriented(orientation)
}
