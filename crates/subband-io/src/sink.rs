//! Writes a result in the format that its file's extension names.

use std::fmt::{self, Debug};
use std::path::{Path, PathBuf};

use ndarray::{ArrayRef, Dimension};
use subband_backend::{
    Coefficients, DType, Description, Element, Error, HostThreads, InMemory, Result, Rows, Samples,
    SamplesMut, Sink, Source,
};

use crate::coefficients::cells;
use crate::coefficients::npz_writer::NpzWriter;
use crate::fs::file::{self, Fault};
use crate::picture::photo;
use crate::picture::row_writer::RowWriter;
use crate::{AtomicFile, Channels, Origin, SampleType, Written, mosaic};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Png,
    Jpeg,
    Tiff,
    Npy,
    Npz,
    Mat,
}

fn format(path: &Path) -> Option<Format> {
    Some(match path.extension()?.to_string_lossy().to_lowercase().as_str() {
        "png" => Format::Png,
        "jpg" | "jpeg" => Format::Jpeg,
        "tif" | "tiff" => Format::Tiff,
        "npy" => Format::Npy,
        "npz" => Format::Npz,
        "mat" => Format::Mat,
        _ => return None,
    })
}

fn picture_format(path: &Path) -> Result<Format> {
    let format = format(path).filter(|format| !matches!(format, Format::Npz | Format::Mat));
    format.ok_or_else(|| Error::file(path, "a picture's name must end in .png, .jpg, .tif or .npy"))
}

/// Checks that [`write`](fn@write) knows the extension of `path`, before any work is spent.
pub fn check_picture_path(path: impl AsRef<Path>) -> Result<()> {
    picture_format(path.as_ref()).map(drop)
}

/// Checks that [`write_labels`] knows the extension of `path`, before any work is spent.
pub fn check_labels_path(path: impl AsRef<Path>) -> Result<()> {
    match format(path.as_ref()) {
        Some(Format::Png | Format::Tiff | Format::Npy) => Ok(()),
        _ => Err(Error::file(
            path.as_ref(),
            "the name of a file of labels must end in .png, .tif or .npy",
        )),
    }
}

/// A file that takes one result, and gets its name only once that is whole and on the disk.
///
/// `.npy`, `.npz` and TIFF are written as the rows come. The other formats wait in memory for the last.
pub struct FileSink {
    path: PathBuf,
    format: Format,
    content: Content,
    state: State,
    commits: bool,
    written: Written,
    threads: HostThreads,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Samples,
    Labels,
    Mosaic,
}

enum State {
    Idle,
    Rows(RowWriter),
    Archive(NpzWriter),
    Held(AtomicFile, InMemory),
    Finished(AtomicFile),
}

/// A file for a picture, as [`write`](fn@write) stores it, or for coefficients, as [`write_coefficients`] does.
pub fn create(path: impl AsRef<Path>) -> Result<FileSink> {
    let path = path.as_ref();
    Ok(FileSink::new(
        path,
        format(path).map_or_else(|| picture_format(path), Ok)?,
        Content::Samples,
    ))
}

/// A file for labels, as [`write_labels`] stores them.
pub fn create_labels(path: impl AsRef<Path>) -> Result<FileSink> {
    check_labels_path(&path)?;
    Ok(FileSink::new(path.as_ref(), picture_format(path.as_ref())?, Content::Labels))
}

/// A file that takes coefficients, and shows them as [`write_mosaic`] does.
pub fn create_mosaic(path: impl AsRef<Path>) -> Result<FileSink> {
    Ok(FileSink::new(path.as_ref(), picture_format(path.as_ref())?, Content::Mosaic))
}

impl FileSink {
    fn new(path: &Path, format: Format, content: Content) -> Self {
        let written = Written::default();
        Self {
            path: path.to_owned(),
            format,
            content,
            state: State::Idle,
            commits: true,
            written,
            threads: HostThreads::default(),
        }
    }

    /// Leaves the finished file to [`Self::into_file`], so that it can take its name together with others.
    pub fn uncommitted(self) -> Self {
        Self { commits: false, ..self }
    }

    /// The finished file of an [uncommitted](Self::uncommitted) sink.
    pub fn into_file(self) -> Option<AtomicFile> {
        if let State::Finished(file) = self.state { Some(file) } else { None }
    }

    /// What storing the result did to its values.
    pub fn written(&self) -> Written {
        self.written
    }

    fn is_photo(&self) -> bool {
        matches!(self.format, Format::Png | Format::Jpeg)
    }

    fn start(&self, description: &Description) -> Result<State, Fault> {
        let Description { shape, dtype, origin, layout, .. } = description;
        file::check_not_empty(&shape.dims())?;
        let takes_bands =
            self.content == Content::Mosaic || matches!(self.format, Format::Npz | Format::Mat);
        if layout.is_some() != takes_bands {
            return Err(
                "coefficients need .npz or .mat, and a picture .png, .jpg, .tif or .npy".into()
            );
        }
        let pages = shape.batch() / if origin.channels().colours(shape.batch()) { 3 } else { 1 };
        if self.is_photo() && !takes_bands && pages > 1 {
            return Err(format!("a stack of {pages} pages needs .tif or .npy").into());
        }
        let file = AtomicFile::create(&self.path)?;
        let in_tiff = if *dtype == DType::I32 && self.content != Content::Labels {
            DType::F64
        } else {
            *dtype
        };
        Ok(match (self.format, layout) {
            (Format::Npy, None) => State::Rows(RowWriter::npy(file, description)?),
            (Format::Tiff, None) => State::Rows(RowWriter::tiff(file, description, in_tiff)?),
            (Format::Npz, Some(layout)) => {
                State::Archive(NpzWriter::new(file, layout, description)?)
            }
            _ => State::Held(file, InMemory::default()),
        })
    }

    /// Writes a format that needs the whole result.
    fn encode(
        &mut self,
        file: AtomicFile,
        result: &dyn Source,
        origin: &Origin,
    ) -> Result<AtomicFile, Fault> {
        let png = self.format == Format::Png;
        match (self.content, result.description()?.layout) {
            (Content::Mosaic, _) => {
                let drawn = mosaic(result, origin)?;
                let channels = if drawn.ndim() == 3 { Channels::Rgb } else { Channels::Gray };
                let mut sink = Self::new(&self.path, self.format, Content::Samples).uncommitted();
                sink.use_threads(&self.threads);
                sink.store(&drawn, &Origin::new(SampleType::Uint8, channels))?;
                return Ok(sink.into_file().ok_or("it was not finished")?);
            }
            (_, Some(layout)) => file.buffered(|to| cells::write(to, &layout, origin, result))?,
            (Content::Labels, None) => {
                subband_backend::scan(result, DType::I32, &mut |_, labels| {
                    let mut labels = (0..labels.len()).map(|at| labels.get(at));
                    match labels.find(|label| !(0.0..=65535.0).contains(label)) {
                        Some(label) => Err(Error::Invalid(format!(
                            "PNG has no label {label}: choose .tif or .npy"
                        ))),
                        None => Ok(()),
                    }
                })?;
                let origin = Origin::new(SampleType::Uint16, Channels::Gray);
                file.buffered(|to| photo::write(to, result, &origin, png, &self.threads))?;
            }
            (Content::Samples, None) => {
                self.written =
                    file.buffered(|to| photo::write(to, result, origin, png, &self.threads))?
            }
        }
        Ok(file)
    }

    fn close(&mut self, file: AtomicFile) -> Result<()> {
        if self.commits {
            return file.commit();
        }
        self.state = State::Finished(file);
        Ok(())
    }

    /// Writes all of `source` as it is, with no copy of it in memory.
    pub fn store(&mut self, source: &dyn Source, origin: &Origin) -> Result<()> {
        let (path, mut description) = (self.path.clone(), source.description()?);
        description.origin = origin.clone();
        self.state = match file::about(&path, || self.start(&description))? {
            State::Held(file, _) => {
                let file = file::about(&path, || self.encode(file, source, origin))?;
                return self.close(file);
            }
            state => state,
        };
        let (dtype, mut words) = (description.dtype, Vec::<f64>::new());
        for (rows, count) in description.pieces() {
            words.resize(words.len().max(count), 0.0);
            let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..count * dtype.bytes()];
            source.read(&rows, SamplesMut::from_bytes(dtype, bytes))?;
            self.write(&rows, Samples::from_bytes(dtype, bytes))?;
        }
        self.finish()
    }
}

impl Sink for FileSink {
    fn use_threads(&mut self, threads: &HostThreads) {
        self.threads = threads.clone();
    }

    fn begin(&mut self, description: &Description) -> Result<()> {
        self.state = file::about(&self.path, || self.start(description))?;
        let State::Held(_, held) = &mut self.state else { return Ok(()) };
        held.begin(description).map_err(|error| {
            let path = self.path.display();
            Error::OutOfMemory(format!(
                "{error}, which {path} needs: only .npy, .npz and .tif are written by rows"
            ))
        })
    }

    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()> {
        file::about(&self.path, || match &mut self.state {
            State::Rows(writer) => writer.write(rows, samples),
            State::Archive(writer) => writer.write(rows, samples),
            State::Held(_, held) => Ok(held.write(rows, samples)?),
            State::Idle | State::Finished(_) => Err(NOT_BEGUN.into()),
        })
    }

    fn finish(&mut self) -> Result<()> {
        let file = file::about(&self.path.clone(), || {
            match std::mem::replace(&mut self.state, State::Idle) {
                State::Rows(writer) => Ok(writer.file),
                State::Archive(writer) => writer.finish(),
                State::Held(file, held) => self.encode(file, &held, &held.description()?.origin),
                State::Idle | State::Finished(_) => Err(NOT_BEGUN.into()),
            }
        })?;
        self.close(file)
    }

    fn memory(&mut self) -> Option<Vec<&mut [u8]>> {
        if let State::Held(_, held) = &mut self.state { Sink::memory(held) } else { None }
    }

    fn pending_bytes(&self) -> usize {
        if let State::Held(_, held) = &self.state { held.pending_bytes() } else { 0 }
    }

    fn needs_extent(&self) -> bool {
        self.content == Content::Samples && !matches!(self.format, Format::Tiff | Format::Npy)
    }
}

const NOT_BEGUN: &str = "no result has begun";

impl Debug for FileSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FileSink({})", self.path.display())
    }
}

/// Writes `[rows, cols]` or `[planes, rows, cols]`. The planes are colours if `origin` says so, and
/// otherwise pages.
///
/// `.npy` and TIFF hold the exact values. PNG rounds and clips to the depth of `origin`, and JPEG to
/// 8 bits. Samples that the format has no such depth for are rescaled: see [`Written`].
pub fn write<T: Element, D: Dimension>(
    path: impl AsRef<Path>,
    array: &ArrayRef<T, D>,
    origin: &Origin,
) -> Result<Written> {
    let mut sink = FileSink::new(path.as_ref(), picture_format(path.as_ref())?, Content::Samples);
    sink.store(&array.view().into_dyn(), origin)?;
    Ok(sink.written)
}

/// Writes `[rows, cols]` or `[pages, rows, cols]`: as 32-bit integers in TIFF and `.npy`, and in 16 bits
/// in PNG, which refuses labels that it cannot hold. They are never rounded, rescaled or clipped.
pub fn write_labels<D: Dimension>(path: impl AsRef<Path>, labels: &ArrayRef<i32, D>) -> Result<()> {
    create_labels(path)?
        .store(&labels.view().into_dyn(), &Origin::new(SampleType::Int32, Channels::Stack))
}

/// Writes an `.npz` that NumPy can load and edit or, if the name ends in `.mat`, the nested cells of the MATLAB
/// toolboxes. [`CoefficientFile`](crate::CoefficientFile) reads both.
pub fn write_coefficients<T: Element>(
    path: impl AsRef<Path>,
    coefficients: &Coefficients<T>,
    origin: &Origin,
) -> Result<()> {
    let path = path.as_ref();
    let format = format(path).filter(|format| *format == Format::Mat).unwrap_or(Format::Npz);
    let description =
        Description::coefficients(coefficients.layout().clone(), T::DTYPE, origin.clone());
    let copied = subband_backend::copy(
        coefficients,
        &description,
        &mut FileSink::new(path, format, Content::Samples),
    );
    copied.map_err(|error| match error {
        Error::NotFinite(why) => Error::file(
            path,
            format!(
                "a band overflowed {}, so choose a wider precision or rescale the picture: {why}",
                T::DTYPE
            ),
        ),
        other => other,
    })
}

/// Draws the bands side by side as an 8-bit picture: the lowpass at top left, the finest scale at
/// right. Details show their magnitude, scaled for each scale. Of a stack, the first page is drawn.
pub fn write_mosaic<T: Element>(
    path: impl AsRef<Path>,
    coefficients: &Coefficients<T>,
    origin: &Origin,
) -> Result<()> {
    create_mosaic(path)?.store(coefficients, origin)
}
