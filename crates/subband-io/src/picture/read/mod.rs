//! Reads an image by its content, whatever its name.

mod arrays;
pub(crate) mod dicom;
mod photo;
mod pnm;
mod tiff;

use std::io::{BufRead, BufReader};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use ndarray::Array2;
use subband_backend::{Description, Error, HostThreads, Real, Result, Source};

use crate::formats::{self, nifti, npy};
use crate::fs::file::{self, Fault};
use crate::fs::shared::SharedFile;
use crate::picture::decoded::Decoded;
use crate::picture::row_reader::RowReader;
use crate::{Origin, Picture};

/// An image that has been decoded, or whose rows can be.
pub(super) enum Store {
    Whole(Decoded),
    Rows(RowReader),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Npy,
    Dicom,
    Png,
    Jpeg,
    Bmp,
    Webp,
    Tiff,
    Pnm,
    Nifti,
    Gzip,
}

/// Reads a PNG, JPEG, TIFF, NIfTI, DICOM, BMP, WebP, PBM, PGM, PPM or `.npy` file, or a folder that is one DICOM series.
///
/// Several pages, bands or frames are a stack. So is a 3-D `.npy` array, unless it is `[rows, cols, 3]`. A 1-D one is a signal. Its origin has
/// what else the file says, with any alpha. NaN is a hole, and infinity is refused.
pub fn read(path: impl AsRef<Path>) -> Result<Picture> {
    let (path, store) = (path.as_ref(), Store::open(path.as_ref())?);
    file::about(path, || match store {
        Store::Whole(decoded) => decoded.into_picture(),
        Store::Rows(reader) => reader.load(path, &HostThreads::default())?.into_picture(),
    })
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        file::about(path, || file::guarded(|| Self::of(path)))
    }

    fn of(path: &Path) -> Result<Self, Fault> {
        if path.is_dir() {
            return dicom::open_series(path).map(Self::Rows);
        }
        let (mut reader, length) = shared(path)?;
        match kind(reader.fill_buf()?)? {
            Kind::Npy => arrays::open_npy(reader, length),
            Kind::Nifti => arrays::open_nifti(reader).map(Self::Rows),
            Kind::Tiff => tiff::open(path, reader.into_inner()),
            Kind::Gzip => arrays::read_zipped_nifti(reader, length).map(Self::Whole),
            Kind::Dicom => dicom::read(path, reader, length).map(Self::Whole),
            Kind::Png => photo::png(reader).map(Self::Whole),
            Kind::Jpeg => photo::jpeg(reader, length).map(Self::Whole),
            Kind::Bmp => photo::bmp(reader).map(Self::Whole),
            Kind::Webp => photo::webp(reader).map(Self::Whole),
            Kind::Pnm => pnm::read(reader, length).map(Self::Whole),
        }
    }

    pub fn description(&self) -> Result<Description> {
        match self {
            Self::Whole(decoded) => decoded.description(),
            Self::Rows(reader) => reader.description(),
        }
    }
}

fn shared(path: &Path) -> Result<(BufReader<SharedFile>, u64), Fault> {
    let (reader, length) = file::open(path)?;
    Ok((BufReader::new(reader.into_inner().into()), length))
}

/// An array in Fortran order, which has been opened as `origin`.
pub(super) fn decode_whole(path: &Path, origin: Origin) -> Result<Decoded, Fault> {
    let (reader, length) = file::open(path)?;
    arrays::read_npy(reader, length, origin)
}

/// The bytes of an image's samples in a job's precision, if its header tells quickly.
pub(super) fn claimed_bytes(path: &Path) -> Result<Option<usize>, Fault> {
    let mut reader = shared(path)?.0;
    let narrow = |samples: usize| samples.saturating_mul(size_of::<f32>());
    Ok(match kind(reader.fill_buf()?)? {
        Kind::Npy => {
            let header = npy::Header::read(&mut reader)?;
            Some(
                file::claimed_samples(&header.dims)?
                    .saturating_mul(header.sample_type.precision().bytes()),
            )
        }
        Kind::Nifti => Some(arrays::open_nifti(reader)?.description()?.bytes()),
        Kind::Tiff => Some(tiff::by_rows(reader.into_inner())?.0.description()?.bytes()),
        Kind::Gzip => Some(narrow(
            arrays::zipped_header(&mut MultiGzDecoder::new(reader))?.dims().iter().product(),
        )),
        _ => photo::claimed(reader).map(narrow),
    })
}

/// Whether the file starts as an image does.
pub fn is_picture(path: &Path) -> bool {
    let check = |(mut reader, _): (BufReader<_>, _)| match kind(reader.fill_buf()?)? {
        Kind::Gzip => arrays::zipped_header(&mut MultiGzDecoder::new(reader)).map(drop),
        _ => Ok(()),
    };
    file::open(path).and_then(check).is_ok()
}

/// Whether `folder` has any file that starts as DICOM does.
pub fn has_dicom(folder: &Path) -> bool {
    let is_dicom =
        |path: &Path| Some(kind(file::open(path).ok()?.0.fill_buf().ok()?).ok()? == Kind::Dicom);
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| is_dicom(&entry.path()) == Some(true))
}

fn kind(start: &[u8]) -> Result<Kind, Fault> {
    Ok(match start {
        // An array's first samples lie where DICOM has its mark, and a DICOM file's preamble may be a TIFF header.
        _ if start.starts_with(npy::MAGIC) => Kind::Npy,
        _ if formats::dicom::starts(start) => Kind::Dicom,
        [0x89, b'P', b'N', b'G', ..] => Kind::Png,
        [0xFF, 0xD8, ..] => Kind::Jpeg,
        [b'B', b'M', ..] => Kind::Bmp,
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Kind::Webp,
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Kind::Tiff,
        [b'P', b'1'..=b'6', b'\t'..=b'\r' | b' ' | b'#', ..] => Kind::Pnm,
        _ if nifti::starts(start) => Kind::Nifti,
        [0x1F, 0x8B, ..] => Kind::Gzip,
        [b'P', b'K', ..] | [b'M', b'A', b'T', b'L', b'A', b'B', ..] => {
            return Err("it is an archive, such as a coefficient file, and not an image".into());
        }
        _ => {
            let known = "PNG, JPEG, TIFF, NIfTI, DICOM, BMP, WebP, PBM, PGM, PPM or .npy";
            return Err(format!("its format is unknown: images can be {known}").into());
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

/// Reads one image, and turns colour into gray with the BT.601 weights.
pub fn read_gray<T: Real>(path: impl AsRef<Path>) -> Result<Array2<T>> {
    let array = read(&path)?.into_gray().into_array()?;
    let pages = array.shape()[0];
    array.into_dimensionality().map_err(|_| {
        Error::file(path.as_ref(), format!("it is a stack of {pages} pages, not one image"))
    })
}
