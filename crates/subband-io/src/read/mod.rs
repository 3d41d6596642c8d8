//! Reads a picture by its content, whatever its name.

mod photo;
mod tiff;

use std::io::{BufRead, Read};
use std::path::Path;

use ndarray::Array2;
use subband_backend::{Error, Real, Result};

use crate::file::{self, Fault};
use crate::{Channels, Picture, npy};

/// Reads a PNG, JPEG, TIFF or `.npy` file. Alpha is ignored, and NaN and infinity are refused.
///
/// A TIFF of several pages is a stack. So is a 3-D `.npy` array, unless it is `[rows, cols, 3]`.
pub fn read(path: impl AsRef<Path>) -> Result<Picture> {
    let path = path.as_ref();
    file::about(path, || {
        let (mut reader, length) = file::open(path)?;
        match reader.fill_buf()? {
            [0x89, b'P', b'N', b'G', ..] => photo::png(reader),
            [0xFF, 0xD8, ..] => photo::jpeg(reader),
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => tiff::read(reader),
            start if start.starts_with(npy::MAGIC) => array(reader, length),
            [b'P', b'K', ..] => {
                Err("it is a zip archive, such as a coefficient file, and not a picture".into())
            }
            _ => Err("its format is unknown: pictures can be PNG, JPEG, TIFF or .npy".into()),
        }
    })
}

/// Reads one picture, and turns colour into gray with the BT.601 weights.
pub fn read_gray<T: Real>(path: impl AsRef<Path>) -> Result<Array2<T>> {
    let array = read(&path)?.into_gray().into_array();
    let pages = array.shape()[0];
    array.into_dimensionality().map_err(|_| {
        Error::File(
            path.as_ref().to_owned(),
            format!("it is a stack of {pages} pages, not one picture"),
        )
    })
}

fn array(mut reader: impl Read, length: u64) -> Result<Picture, Fault> {
    let header = npy::Header::read(&mut reader)?;
    let channels = header.channels()?;
    let data = header.read_data(reader, length)?;
    Picture::new(&[header.raw(&data, channels == Channels::Rgb)], channels)
}
