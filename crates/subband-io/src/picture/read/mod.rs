//! Reads a picture by its content, whatever its name.

mod dicom;
pub(super) mod photo;
mod pnm;
pub(crate) mod tiff;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use ndarray::Array2;
use subband_backend::{Error, Real, Result};

use crate::formats::npy;
use crate::fs::file::{self, Fault};
use crate::picture::decoded::Decoded;
use crate::{Channels, Picture};

type Decoder = fn(&Path, BufReader<File>, u64) -> Result<Decoded, Fault>;

/// Reads a PNG, JPEG, TIFF, DICOM, BMP, WebP, PBM, PGM, PPM or `.npy` file. Alpha is ignored, and NaN and
/// infinity are refused.
///
/// Several pages or frames are a stack. So is a 3-D `.npy` array, unless it is `[rows, cols, 3]`.
pub fn read(path: impl AsRef<Path>) -> Result<Picture> {
    let decoded = decode(path.as_ref())?;
    file::about(path.as_ref(), || decoded.into_picture())
}

pub(super) fn decode(path: &Path) -> Result<Decoded> {
    file::about(path, || {
        let (mut reader, length) = file::open(path)?;
        let decode = decoder(reader.fill_buf()?)?;
        file::guarded(|| decode(path, reader, length))
    })
}

/// Whether the file starts as a picture does.
pub fn is_picture(path: &Path) -> bool {
    file::open(path).and_then(|(mut reader, _)| decoder(reader.fill_buf()?)).is_ok()
}

/// Whether a file that starts so is a TIFF. A DICOM file's preamble may be a TIFF header.
pub(crate) fn is_tiff(start: &[u8]) -> bool {
    !dicom::starts(start)
        && matches!(start, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

fn decoder(start: &[u8]) -> Result<Decoder, Fault> {
    Ok(match start {
        // An array's first samples lie where DICOM has its mark.
        _ if start.starts_with(npy::MAGIC) => |_, reader, length| array(reader, length),
        _ if dicom::starts(start) => |_, reader, length| dicom::read(reader, length),
        [0x89, b'P', b'N', b'G', ..] => |_, reader, _| photo::png(reader),
        [0xFF, 0xD8, ..] => |_, reader, length| photo::jpeg(reader, length),
        [b'B', b'M', ..] => |_, reader, _| photo::bmp(reader),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => {
            |_, reader, _| photo::webp(reader)
        }
        _ if is_tiff(start) => {
            |path, reader, _| tiff::Tiff::open(reader, file::open(path)?.0)?.read()
        }
        [b'P', b'1'..=b'6', b'\t'..=b'\r' | b' ' | b'#', ..] => {
            |_, reader, length| pnm::read(reader, length)
        }
        [b'P', b'K', ..] | [b'M', b'A', b'T', b'L', b'A', b'B', ..] => {
            return Err("it is an archive, such as a coefficient file, and not a picture".into());
        }
        _ => {
            let known = "PNG, JPEG, TIFF, DICOM, BMP, WebP, PBM, PGM, PPM or .npy";
            return Err(format!("its format is unknown: pictures can be {known}").into());
        }
    })
}

/// Full-range BT.601, as JPEG has it, for samples up to `top`.
fn rgb_of([luma, blue, red]: [f64; 3], top: f64) -> [f64; 3] {
    let [blue, red] = [blue, red].map(|chroma| chroma - (top + 1.0) / 2.0);
    let [red, blue] = [luma + 1.402 * red, luma + 1.772 * blue];
    let green = (luma - 0.299 * red - 0.114 * blue) / 0.587;
    [red, green, blue].map(|level| (level + 0.5).floor().clamp(0.0, top))
}

/// A sample up to `top`, which is below 255, on the scale of 8 bits.
fn widened(sample: u32, top: u32) -> u8 {
    ((510 * sample + top) / (2 * top)) as u8
}

/// Reads one picture, and turns colour into gray with the BT.601 weights.
pub fn read_gray<T: Real>(path: impl AsRef<Path>) -> Result<Array2<T>> {
    let array = read(&path)?.into_gray().into_array()?;
    let pages = array.shape()[0];
    array.into_dimensionality().map_err(|_| {
        Error::file(path.as_ref(), format!("it is a stack of {pages} pages, not one picture"))
    })
}

fn array(mut reader: impl Read, length: u64) -> Result<Decoded, Fault> {
    let header = npy::Header::read(&mut reader)?;
    let channels = header.channels()?;
    file::claimed_samples(&header.dims)?;
    let data = header.read_data(reader, length)?;
    let pages = if channels == Channels::RgbStack { header.dims[0] } else { 1 };
    let step = header.stride(0) * header.sample_type.bytes();
    let page = |page: usize| header.raw(&data[page * step..], channels.is_colour());
    Decoded::new(&Vec::from_iter((0..pages).map(page)), channels)
}
