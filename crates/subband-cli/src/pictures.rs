//! Reading and writing pictures, with the notes that a user should see.

use std::path::Path;

use subband::io::{self, Channels, Origin, Picture, SampleType};
use subband::ndarray::{ArrayD, ArrayView2, Axis};
use subband::signal::robust;
use subband::{DType, Element, Error, Result};

use crate::batch::has_extension;
use crate::listing::Kind;
use crate::say;

pub const EXTENSIONS: &[&str] =
    &["png", "jpg", "jpeg", "tif", "tiff", "npy", "dcm", "bmp", "webp", "pbm", "pgm", "ppm", "pnm"];

/// DICOM files often have no extension. One that promises a picture counts too, so that its fault is told.
pub const KIND: Kind = Kind {
    name: "picture",
    admits: |path| {
        has_extension(path, EXTENSIONS) || (io::is_picture(path) && !path.ends_with("DICOMDIR"))
    },
};

pub fn read(path: &Path, gray: bool) -> Result<Picture> {
    let picture = io::read(path)?;
    if let [pages, rows, cols @ (1 | 2 | 4)] = *picture.shape()
        && picture.origin().channels() == Channels::Stack
    {
        say(format_args!(
            "note: {} is read as {pages} pages of {rows}x{cols}; a colour array has exactly 3 channels",
            path.display()
        ));
    }
    Ok(if gray { picture.into_gray() } else { picture })
}

/// Each plane of a picture, which has two or three axes.
pub fn planes<T>(picture: &ArrayD<T>) -> impl Iterator<Item = ArrayView2<'_, T>> {
    let stack =
        if picture.ndim() == 2 { picture.view().insert_axis(Axis(0)) } else { picture.view() };
    stack.into_outer_iter().filter_map(|plane| plane.into_dimensionality().ok())
}

/// Black and white for showing `picture`, unless it is flat.
pub fn range<T: Element>(origin: &Origin, picture: &ArrayD<T>) -> Option<[f64; 2]> {
    let own = || picture.as_slice_memory_order().map(robust::extent);
    origin.fixed_range().or_else(own).filter(|[black, white]| black < white)
}

/// The format that a batch uses for such pictures.
pub fn extension(origin: &Origin) -> &'static str {
    let whole = matches!(origin.sample_type(), SampleType::Uint8 | SampleType::Uint16);
    if whole && !origin.channels().is_stack() { "png" } else { "tif" }
}

pub fn write<T: Element>(path: &Path, picture: &ArrayD<T>, origin: &Origin) -> Result<()> {
    // With no early exit, the check vectorises.
    if !picture.fold(true, |all, sample| all & sample.is_finite()) {
        return Err(Error::NotFinite(format!(
            "the result overflowed {}: choose a wider precision, or rescale the picture",
            T::DTYPE
        )));
    }
    if let Some([black, white]) = io::write(path, picture, origin)?.rescaled {
        say(format_args!(
            "note: {} shows {black:?} as black and {white:?} as white; .tif and .npy keep the values",
            path.display()
        ));
    }
    Ok(())
}

/// The precision for a job that squares the samples of a picture, and sums the squares, but sets outliers aside.
pub fn precision_for_squares(chosen: Option<DType>, origin: &Origin) -> Result<DType> {
    precision_within(chosen, origin, origin.inliers())
}

/// The same for a job that squares its outliers too.
pub fn precision_for_all_squares(chosen: Option<DType>, origin: &Origin) -> Result<DType> {
    precision_within(chosen, origin, origin.extent())
}

fn precision_within(
    chosen: Option<DType>,
    origin: &Origin,
    ends: Option<[f64; 2]>,
) -> Result<DType> {
    let peak = ends.map_or(0.0, |[least, greatest]| least.abs().max(greatest.abs()));
    let within = |limit: f64| peak == 0.0 || (limit.recip()..limit).contains(&peak);
    match chosen.unwrap_or(if within(1e12) { origin.sample_type().precision() } else { DType::F64 })
    {
        DType::F32 if within(1e12) => Ok(DType::F32),
        DType::F64 if within(1e140) => Ok(DType::F64),
        dtype => Err(Error::Invalid(format!(
            "its values reach {peak:.1e}, and {dtype} cannot hold their squares: rescale it"
        ))),
    }
}
