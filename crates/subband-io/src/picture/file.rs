//! A picture file that is read only as far as its rows are wanted.

use std::fmt::{self, Debug};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use subband_backend::{DType, Description, Result, Rows, SamplesMut, Shape, Source};

use super::read::is_tiff;
use super::read::tiff::Tiff;
use crate::formats::npy::{self, Header};
use crate::formats::npy_rows::StoredArray;
use crate::formats::raw::Block;
use crate::fs::file::{self, Fault};
use crate::{Channels, Origin, Picture};

/// An open picture, for a session to read.
pub struct PictureFile {
    path: PathBuf,
    description: Description,
    /// Whether the file has colours that are to become gray.
    gray: bool,
    store: Store,
}

enum Store {
    Whole(Picture),
    Rows(Mutex<(Reader, Option<Block>)>),
}

enum Reader {
    Npy(BufReader<File>, StoredArray),
    Tiff(Box<Tiff<BufReader<File>>>),
}

/// Opens any picture that [`read`](crate::read) takes, and gives the same samples.
///
/// Of `.npy` and TIFF, only the headers are read now. Other formats, and a TIFF that is to be turned, are decoded whole.
pub fn open(path: impl AsRef<Path>) -> Result<PictureFile> {
    let path = path.as_ref();
    let (store, description) = match file::about(path, || file::guarded(|| by_rows(path)))? {
        Some((reader, description)) => (Store::Rows(Mutex::new((reader, None))), description),
        None => {
            let picture = crate::read(path)?;
            let description = picture.description()?;
            (Store::Whole(picture), description)
        }
    };
    Ok(PictureFile { path: path.to_owned(), description, gray: false, store })
}

fn by_rows(path: &Path) -> Result<Option<(Reader, Description)>, Fault> {
    let (mut file, length) = file::open(path)?;
    let (reader, dims, origin) = if is_tiff(file.fill_buf()?) {
        let tiff = Tiff::open(file, file::open(path)?.0)?;
        let Some((dims, origin)) = tiff.upright() else { return Ok(None) };
        (Reader::Tiff(Box::new(tiff)), dims, origin)
    } else if file.fill_buf()?.starts_with(npy::MAGIC) {
        let header = Header::read(&mut file)?;
        let (channels, offset) = (header.channels()?, file.stream_position()?);
        let samples = file::claimed_samples(&header.dims)?;
        header.check_length(length.saturating_sub(offset))?;
        let colour = channels.is_colour();
        let [rows, cols] =
            [2, 1].map(|back| header.dims[header.dims.len() - back - usize::from(colour)]);
        let origin = Origin::new(header.sample_type, channels);
        let reader = Reader::Npy(file, StoredArray { header, offset, colour });
        (reader, [samples / (rows * cols), rows, cols], origin)
    } else {
        return Ok(None);
    };
    Ok(Some((reader, described(dims, origin)?)))
}

fn described(dims: [usize; 3], origin: Origin) -> Result<Description> {
    let flat = origin.channels() == Channels::Gray;
    Ok(Description::picture(Shape::from_dims(&dims[usize::from(flat)..])?, origin))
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

    /// Turns colour into gray, as [`Picture::into_gray`] does.
    pub fn into_gray(mut self) -> Self {
        let (shape, origin) = (self.shape(), self.origin());
        if origin.channels().is_colour() {
            let dims = [shape.batch() / 3, shape.rows(), shape.cols()];
            self.description = described(dims, origin.gray()).expect("it has two or three axes");
            self.gray = true;
            if let Store::Whole(picture) = self.store {
                self.store = Store::Whole(picture.into_gray());
            }
        }
        self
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
        let (reader, kept) = &mut *match &self.store {
            Store::Whole(picture) => return picture.read(rows, samples),
            Store::Rows(shared) => shared.lock().unwrap_or_else(PoisonError::into_inner),
        };
        let mut read = |rows: &Rows, samples: SamplesMut<'_>| match reader {
            Reader::Npy(file, array) => array.read(file, kept, rows, samples),
            Reader::Tiff(tiff) => {
                Block::read(kept, rows, samples, &mut |plane, row| tiff.block(plane, row))
            }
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
        if let Store::Whole(picture) = &self.store { picture.memory(dtype) } else { None }
    }

    fn load(&self) -> Result<Option<Box<dyn Source>>> {
        if matches!(self.store, Store::Whole(_)) {
            return Ok(None);
        }
        let picture = crate::read(&self.path)?;
        let picture = if self.gray { picture.into_gray() } else { picture };
        let mut description = picture.description()?;
        if description.shape != self.shape() {
            return Err(subband_backend::Error::file(&self.path, "it changed while it was read"));
        }
        if let Some([black, white]) = self.origin().chosen_range() {
            description.origin = description.origin.with_range(black, white)?;
        }
        let (path, store) = (self.path.clone(), Store::Whole(picture));
        Ok(Some(Box::new(Self { path, description, gray: self.gray, store })))
    }
}

impl Debug for PictureFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PictureFile({}: {})", self.path.display(), self.shape())
    }
}
