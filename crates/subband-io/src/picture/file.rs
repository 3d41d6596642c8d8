//! A picture file that is read only as far as its rows are wanted.

use std::fmt::{self, Debug};
use std::path::{Path, PathBuf};

use subband_backend::{
    DType, Description, HostThreads, Packed, Result, Rows, SamplesMut, Shape, Source,
};

use super::decoded::Decoded;
use super::read::{decode, photo};
use super::row_reader::{RowReader, described};
use crate::fs::file;
use crate::{Channels, Origin};

/// An open picture, for a session to read.
pub struct PictureFile {
    path: PathBuf,
    description: Description,
    /// Whether the store has colours that are to become gray.
    gray: bool,
    store: Store,
}

enum Store {
    Whole(Decoded),
    Rows(RowReader),
}

/// Opens any picture that [`read`](crate::read) takes, and gives the same samples.
///
/// Of `.npy` and TIFF, only the headers are read now. Other formats, and a TIFF that is to be turned, are decoded whole.
pub fn open(path: impl AsRef<Path>) -> Result<PictureFile> {
    let path = path.as_ref();
    let (description, store) = match file::about(path, || file::guarded(|| RowReader::open(path)))?
    {
        Some(reader) => (reader.description()?, Store::Rows(reader)),
        None => decode(path).and_then(|whole| Ok((whole.description()?, Store::Whole(whole))))?,
    };
    Ok(PictureFile { path: path.to_owned(), description, gray: false, store })
}

/// About how many bytes the samples of a picture or a coefficient file take in a job's precision. Nothing is decoded.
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
        if let Some(samples) = photo::claimed(reader) {
            return Ok(samples.saturating_mul(size_of::<f32>()));
        }
        Ok(match RowReader::open(path)? {
            Some(reader) => reader.description()?.bytes(),
            None => length.saturating_mul(32),
        })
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
        let (shape, origin) = (self.shape(), self.origin());
        if origin.channels().is_colour() {
            let dims = [shape.batch() / 3, shape.rows(), shape.cols()];
            self.description = described(dims, origin.gray()).expect("it has two or three axes");
            match self.store {
                Store::Whole(Decoded::Wide(picture)) => {
                    self.store = Store::Whole(Decoded::Wide(picture.into_gray()))
                }
                _ => self.gray = true,
            }
        }
        self
    }

    /// The decoded picture, if that is what it gives.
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
            Store::Rows(reader) => reader.read(rows, samples),
        };
        let decode = || {
            if !self.gray {
                return read(rows, samples);
            }
            let count = samples.as_samples().len();
            let mut colours = file::zeros::<f64>(3 * count)?;
            for (channel, plane) in colours.chunks_mut(count).enumerate() {
                read(&Rows::new(None, 3 * rows.plane + channel, rows.rows.clone()), plane.into())?;
            }
            let narrow = self.description.dtype == DType::F32;
            samples.fill_with(|at| {
                let gray = Channels::luma([0, 1, 2].map(|channel| colours[channel * count + at]));
                if narrow { f64::from(gray as f32) } else { gray }
            });
            Ok(())
        };
        file::about(&self.path, || file::guarded(decode))
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        self.as_it_is()?.memory(dtype)
    }

    fn packed(&self) -> Option<Packed<'_>> {
        self.as_it_is()?.packed()
    }

    fn load(&self, threads: &HostThreads) -> Result<Option<Box<dyn Source>>> {
        let picture = file::about(&self.path, || {
            let colours = match &self.store {
                Store::Whole(_) if !self.gray => return Ok(None),
                Store::Rows(reader) if !self.gray => {
                    return reader.load(&self.path, threads).map(Some);
                }
                Store::Whole(picture) => picture.to_picture()?,
                Store::Rows(reader) => reader.load(&self.path, threads)?.into_picture()?,
            };
            Ok(Some(Decoded::Wide(colours.into_gray())))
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
