//! An image file that is read only as far as its rows are wanted.

use std::fmt::{self, Debug};
use std::path::{Path, PathBuf};

use subband_backend::{
    DType, Description, HostThreads, Packed, Result, Rows, SamplesMut, Shape, Source,
};

use super::colours;
use super::decoded::Decoded;
use super::read::{Store, claimed_bytes};
use super::row_reader::described;
use crate::Origin;
use crate::fs::file;

/// An open image, for a session to read.
pub struct PictureFile {
    path: PathBuf,
    description: Description,
    /// Whether the store has colours that are to become gray.
    gray: bool,
    store: Store,
}

/// Opens any image that [`read`](crate::read) takes, and gives the same samples.
///
/// Of `.npy`, `.nii`, TIFF and a DICOM series, only the headers are read now. Other formats, and a TIFF that is to be
/// turned, are decoded whole.
pub fn open(path: impl AsRef<Path>) -> Result<PictureFile> {
    let (path, store) = (path.as_ref().to_owned(), Store::open(path.as_ref())?);
    Ok(PictureFile { path, description: store.description()?, gray: false, store })
}

/// About how many bytes the samples of an image or a coefficient file take in a job's precision. Nothing is decoded.
///
/// Where no header tells quickly, it is a generous multiple of the file's size. Of a file that cannot be opened, it is 0.
pub fn working_bytes(path: impl AsRef<Path>) -> usize {
    let path = path.as_ref();
    let estimate = || {
        let (mut reader, length) = file::open(path)?;
        let length = usize::try_from(length)?;
        if std::io::BufRead::fill_buf(&mut reader)?.starts_with(b"PK") {
            return Ok(length);
        }
        Ok(claimed_bytes(path)?.unwrap_or(length.saturating_mul(32)))
    };
    file::guarded(estimate).unwrap_or(0)
}

impl PictureFile {
    /// How it is stored. Its extent is known only if it was decoded whole.
    pub fn origin(&self) -> Origin {
        self.description.origin.clone()
    }

    /// Its shape, with any colours and pages as the batch.
    pub fn shape(&self) -> Shape {
        self.description.shape
    }

    /// Turns colour into gray, as [`Picture::into_gray`](crate::Picture::into_gray) does.
    pub fn into_gray(mut self) -> Self {
        let shape = self.shape();
        if let Some(origin) = colours::gray(&self.origin()) {
            let dims = [shape.batch() / 3, shape.rows(), shape.cols()];
            self.description = described(dims, origin).expect("it has two or three axes");
            self.gray = true;
        }
        self
    }

    /// Takes samples with this value as missing, in place of those that the file marks. NaN always is.
    pub fn with_nodata(mut self, nodata: f64) -> Self {
        self.description.origin = self.origin().with_nodata(Some(nodata));
        if let Store::Rows(reader) = &mut self.store {
            reader.origin = reader.origin.clone().with_nodata(Some(nodata));
        }
        self
    }

    /// The decoded image, if that is what it gives.
    fn as_it_is(&self) -> Option<&Decoded> {
        match &self.store {
            Store::Whole(picture) if !self.gray => Some(picture),
            _ => None,
        }
    }

    /// Sets black and white, as [`Origin::with_range`] does.
    pub fn with_range(mut self, black: f64, white: f64) -> Result<Self> {
        self.description.origin = self.origin().with_range(black, white)?;
        Ok(self)
    }
}

impl Source for PictureFile {
    fn description(&self) -> Result<Description> {
        Ok(self.description.clone())
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let read = |rows: &Rows, samples: SamplesMut<'_>| match &self.store {
            Store::Whole(picture) => Ok(picture.read(rows, samples)?),
            Store::Rows(reader) => reader.read_rows(rows, samples),
        };
        let decode = || {
            if !self.gray {
                return read(rows, samples);
            }
            let count = samples.as_samples().len();
            let mut planes = file::zeros::<f64>(3 * count)?;
            for (channel, plane) in planes.chunks_mut(count).enumerate() {
                read(&Rows::new(None, 3 * rows.plane + channel, rows.rows.clone()), plane.into())?;
            }
            let (narrow, luma) =
                (self.description.dtype == DType::F32, colours::luma(&self.description.origin));
            samples.fill_with(|at| {
                let gray = luma([0, 1, 2].map(|channel| planes[channel * count + at]));
                if narrow { f64::from(gray as f32) } else { gray }
            });
            Ok(())
        };
        file::about(&self.path, decode)
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        self.as_it_is()?.memory(dtype)
    }

    fn packed(&self) -> Option<Packed<'_>> {
        self.as_it_is()?.packed()
    }

    fn load(&self, threads: &HostThreads) -> Result<Option<Box<dyn Source>>> {
        let picture = file::about(&self.path, || {
            let planes = match &self.store {
                Store::Whole(_) if !self.gray => return Ok(None),
                Store::Rows(reader) if !self.gray => {
                    return reader.load(&self.path, threads).map(Some);
                }
                Store::Whole(picture) => picture.to_picture()?,
                Store::Rows(reader) => reader.load(&self.path, threads)?.into_picture()?,
            };
            let nodata = self.description.origin.nodata().or(planes.origin().nodata());
            Ok(Some(Decoded::Wide(planes.with_nodata(nodata).into_gray())))
        })?;
        let Some(picture) = picture else { return Ok(None) };
        let mut description = picture.description()?;
        if description.shape != self.shape() {
            return Err(subband_backend::Error::file(&self.path, "it changed while it was read"));
        }
        if let Some([black, white]) = self.origin().chosen_range() {
            description.origin = description.origin.with_range(black, white)?;
        }
        let (path, store) = (self.path.clone(), Store::Whole(picture));
        Ok(Some(Box::new(Self { path, description, gray: false, store })))
    }
}

impl Debug for PictureFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PictureFile({}: {})", self.path.display(), self.shape())
    }
}
