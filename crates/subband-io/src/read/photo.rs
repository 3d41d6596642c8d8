//! PNG and JPEG.

use std::io::{BufRead, Seek};

use image::ImageDecoder;
use image::codecs::png::PngDecoder;
use image::metadata::Orientation;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::file::{Fault, claimed_samples, zeros};
use crate::picture::Raw;
use crate::{Channels, Picture, SampleType};

fn damaged(error: impl std::fmt::Display) -> Fault {
    format!("the file is truncated or damaged: {}", error.to_string().trim()).into()
}

pub(super) fn png(reader: impl BufRead + Seek) -> Result<Picture, Fault> {
    let mut decoder = PngDecoder::new(reader).map_err(damaged)?;
    if decoder.is_apng().map_err(damaged)? {
        return Err("an animated PNG is not supported: save its frames as a TIFF stack".into());
    }
    let ((cols, rows), colour) = (decoder.dimensions(), decoder.color_type());
    let dims = [rows as usize, cols as usize, colour.channel_count().into()];
    let sample_type = if colour.bytes_per_pixel() == colour.channel_count() {
        SampleType::Uint8
    } else {
        SampleType::Uint16
    };
    let orientation = decoder.orientation().map_err(damaged)?;
    let mut bytes = zeros(claimed_samples(&dims)? * sample_type.bytes())?;
    decoder.read_image(&mut bytes).map_err(damaged)?;
    Ok(interleaved(&bytes, sample_type, dims)?.oriented(orientation))
}

/// The `image` crate would fill a truncated JPEG with gray, so its decoder is called directly.
pub(super) fn jpeg(reader: impl BufRead + Seek) -> Result<Picture, Fault> {
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(reader, options);
    decoder.decode_headers().map_err(damaged)?;
    let colours = if decoder.input_colorspace() == Some(ColorSpace::Luma) {
        ColorSpace::Luma
    } else {
        ColorSpace::RGB
    };
    decoder.set_options(options.jpeg_set_out_colorspace(colours));
    let (cols, rows) = decoder.dimensions().ok_or_else(|| damaged("it has no size"))?;
    let dims = [rows, cols, colours.num_components()];
    let mut bytes = zeros(claimed_samples(&dims)?)?;
    decoder.decode_into(&mut bytes).map_err(damaged)?;
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    Ok(interleaved(&bytes, SampleType::Uint8, dims)?
        .oriented(orientation.unwrap_or(Orientation::NoTransforms)))
}

fn interleaved(
    bytes: &[u8],
    sample_type: SampleType,
    [rows, cols, stored]: [usize; 3],
) -> Result<Picture, Fault> {
    let (planes, channels) = if stored < 3 { (1, Channels::Gray) } else { (3, Channels::Rgb) };
    Picture::new(
        &[Raw { bytes, sample_type, axes: [(planes, 1), (rows, cols * stored), (cols, stored)] }],
        channels,
    )
}
