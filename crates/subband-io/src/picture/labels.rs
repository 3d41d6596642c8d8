//! Writes labels, which are never rounded, rescaled or clipped.

use std::path::Path;

use ndarray::{ArrayRef, Dimension};
use subband_backend::{Error, Result, Shape};
use tiff::encoder::TiffEncoder;
use tiff::encoder::colortype::GrayI32;

use crate::fs::atomic;
use crate::fs::file;
use crate::picture::write::{Format, format};
use crate::{Channels, Origin, SampleType};

/// Checks that [`write_labels`] knows the extension of `path`, before any work is spent.
pub fn check_labels_path(path: impl AsRef<Path>) -> Result<()> {
    match format(path.as_ref()) {
        Ok(Format::Jpeg) | Err(_) => Err(Error::file(
            path.as_ref(),
            "the name of a file of labels must end in .png, .tif or .npy",
        )),
        Ok(_) => Ok(()),
    }
}

/// Writes `[rows, cols]` or `[pages, rows, cols]`: as 32-bit integers in TIFF and `.npy`, and in 16 bits
/// in PNG, which refuses labels that it cannot hold.
pub fn write_labels<D: Dimension>(path: impl AsRef<Path>, labels: &ArrayRef<i32, D>) -> Result<()> {
    let (path, shape) = (path.as_ref(), Shape::from_dims(labels.shape())?);
    check_labels_path(path)?;
    match (format(path)?, labels.iter().find(|&&label| u16::try_from(label).is_err())) {
        (Format::Png, Some(label)) => {
            Err(Error::file(path, format!("PNG has no label {label}: choose .tif or .npy")))
        }
        (Format::Tiff, _) => atomic::replace(path, |writer| {
            file::check_not_empty(labels.shape())?;
            let (mut encoder, mut all) = (TiffEncoder::new(writer)?, file::room_for(labels.len())?);
            all.extend(labels);
            for page in all.chunks(shape.rows() * shape.cols()) {
                encoder.write_image::<GrayI32>(
                    shape.cols().try_into()?,
                    shape.rows().try_into()?,
                    page,
                )?;
            }
            Ok(())
        }),
        _ => {
            crate::write(path, labels, &Origin::new(SampleType::Uint16, Channels::Stack)).map(drop)
        }
    }
}
