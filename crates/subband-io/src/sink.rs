//! Writes a result in the format that its file's extension names.

use std::fmt::{self, Debug};
use std::io::Seek;
use std::path::{Path, PathBuf};

use subband_backend::{
    DType, Described, Description, Error, HostThreads, InMemory, Patched, Result, Rows, Samples,
    SamplesMut, Sink, Source, Volumes, survey,
};

use crate::coefficients::cells;
use crate::coefficients::npz_writer::NpzWriter;
use crate::formats::encoder::Encoder;
use crate::formats::gzip;
use crate::fs::file::{self, Fault};
use crate::picture::colours::bands_with_alpha;
use crate::picture::write::dicom::{self, Derived};
use crate::picture::write::format::{Format, PICTURES};
use crate::picture::write::photo;
use crate::picture::write::rows::RowWriter;
use crate::{AtomicFile, Channels, Origin, SampleType, Written, mosaic};

/// Checks that [`write`](fn@crate::write) knows the extension of `path`, before any work is spent.
pub fn check_picture_path(path: impl AsRef<Path>) -> Result<()> {
    Format::of_picture(path.as_ref()).map(drop)
}

/// Checks that [`write_labels`](crate::write_labels) knows the extension of `path`, before any work is spent.
pub fn check_labels_path(path: impl AsRef<Path>) -> Result<()> {
    match Format::of_picture(path.as_ref()) {
        Ok(Format::Jpeg | Format::Dicom) | Err(_) => Err(Error::file(
            path.as_ref(),
            "the name of a file of labels must end in .png, .tif, .nii, .nii.gz or .npy",
        )),
        Ok(_) => Ok(()),
    }
}

/// A file that takes one result, and gets its name only once that is whole and on the disk.
///
/// `.npy`, `.npz`, NIfTI and TIFF are written as the rows come. The other formats wait in memory for the last.
pub struct FileSink {
    path: PathBuf,
    format: Format,
    content: Content,
    sample_type: Option<SampleType>,
    derivation: Option<String>,
    state: State,
    /// An image with four axes is stored as pages, in the order that its origin says.
    volumes: Option<Volumes>,
    commits: bool,
    written: Written,
    threads: HostThreads,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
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

/// A file for an image, as [`write`](fn@crate::write) stores it, or for coefficients, as
/// [`write_coefficients`](crate::write_coefficients) does.
pub fn create(path: impl AsRef<Path>) -> Result<FileSink> {
    let path = path.as_ref();
    let format = Format::of(path).map_or_else(|| Format::of_picture(path), Ok)?;
    Ok(FileSink::new(path, format, Content::Samples))
}

/// A file for labels, as [`write_labels`](crate::write_labels) stores them.
pub fn create_labels(path: impl AsRef<Path>) -> Result<FileSink> {
    check_labels_path(&path)?;
    Ok(FileSink::new(path.as_ref(), Format::of_picture(path.as_ref())?, Content::Labels))
}

/// A file that takes coefficients, and shows them as [`write_mosaic`](crate::write_mosaic) does.
pub fn create_mosaic(path: impl AsRef<Path>) -> Result<FileSink> {
    Ok(FileSink::new(path.as_ref(), Format::of_picture(path.as_ref())?, Content::Mosaic))
}

/// The description of `source` under `origin`, with the holes of an image.
pub(crate) fn searched(
    source: &dyn Source,
    origin: &Origin,
    threads: &HostThreads,
) -> Result<Description> {
    let mut description = source.description()?;
    let (shape, alpha) =
        (description.shape, origin.alpha().map(|alpha| alpha.0.description()).transpose()?);
    // The origin may be that of an image which has since been cut or stacked.
    let fits = |alpha: Description| {
        alpha.shape.dims() == [shape.rows(), shape.cols()] && origin.pages(shape.batch()) == 1
    };
    let holes = description.origin.holes().or(origin.holes().filter(|holes| holes.fit(shape)));
    description.origin = origin
        .clone()
        .with_alpha(origin.alpha().filter(|_| alpha.is_some_and(fits)).cloned())
        .with_holes(holes.map(|holes| (**holes).clone()));
    if description.layout.is_none() && shape.samples() > 0 {
        let picture = Described::new(source, description.origin)?;
        description.origin = survey::with_holes(&picture, threads, &|_| Ok(()))?;
    }
    Ok(description)
}

impl FileSink {
    pub(crate) fn new(path: &Path, format: Format, content: Content) -> Self {
        Self {
            path: path.to_owned(),
            format,
            content,
            sample_type: None,
            derivation: None,
            state: State::Idle,
            volumes: None,
            commits: true,
            written: Written::default(),
            threads: HostThreads::default(),
        }
    }

    /// Whether its format has samples of this type.
    pub fn holds(&self, sample_type: SampleType) -> bool {
        self.format.types().contains(&sample_type)
    }

    /// Chooses the type of an image's samples. Values are rounded and clipped to it, and labels must fit it.
    pub fn with_type(self, sample_type: SampleType) -> Result<Self> {
        if self.holds(sample_type) {
            return Ok(Self { sample_type: Some(sample_type), ..self });
        }
        let names = Vec::from_iter(self.format.types().iter().map(|own| own.name())).join(", ");
        Err(Error::file(
            &self.path,
            format!("its samples cannot be {sample_type}: choose from {names}"),
        ))
    }

    /// Names the job and its settings. DICOM results of one series that have the same name make one new series.
    pub fn with_derivation(self, derivation: impl Into<String>) -> Self {
        Self { derivation: Some(derivation.into()), ..self }
    }

    /// Leaves the finished file to [`Self::into_file`], so that it can take its name together with others.
    pub fn uncommitted(self) -> Self {
        Self { commits: false, ..self }
    }

    /// The finished file of an [uncommitted](Self::uncommitted) sink.
    pub fn into_file(self) -> Option<AtomicFile> {
        if let State::Finished(file) = self.state { Some(file) } else { None }
    }

    /// What storing the result did to it.
    pub fn written(&self) -> Written {
        self.written
    }

    /// How the samples of `.npy`, NIfTI and TIFF are stored.
    fn encoder(&self, Description { shape, dtype, origin, .. }: &Description) -> Encoder {
        let (own, colour) = (origin.sample_type(), origin.channels().colours(shape.batch()));
        let colour = colour || (self.format.is_tiff() && bands_with_alpha(origin) == Some(4));
        // Viewers show floats of 0 to 255 as white, and open few floats that have alpha.
        let viewed = (own == SampleType::Uint8 && colour && self.format != Format::Npy)
            || (self.format.is_tiff() && origin.alpha().is_some() && self.holds(own));
        let mut encoder = Encoder::new(self.sample_type.unwrap_or(match *dtype {
            _ if viewed => own,
            DType::I32 if self.format.is_tiff() && self.content != Content::Labels => {
                SampleType::Float64
            }
            dtype => dtype.into(),
        }));
        let float = encoder.sample_type.is_float();
        if let Some(line) = origin.metadata().rescale.filter(|_| self.format.is_nifti() && !float) {
            encoder.line = line.map(|number| f64::from(number as f32));
        }
        match (self.format.is_tiff(), origin.holes()) {
            (false, None) => encoder,
            // These formats have no tag to name a marker, and NaN needs none.
            (false, Some(_)) if float => Encoder { marker: Some(f64::NAN), ..encoder },
            _ => encoder.marking(origin),
        }
    }

    fn start(&mut self, description: &Description) -> Result<State, Fault> {
        let Description { shape, origin, layout, .. } = description;
        file::check_not_empty(&shape.dims())?;
        let takes_bands = self.content == Content::Mosaic || self.format.takes_bands();
        if layout.is_some() != takes_bands {
            return Err(format!("coefficients need .npz or .mat, and an image {PICTURES}").into());
        }
        let pages = origin.pages(shape.batch());
        if self.format.is_photo()
            && !takes_bands
            && pages > 1
            && bands_with_alpha(origin) != Some(pages)
        {
            return Err(format!("a stack of {pages} pages needs .tif or .npy").into());
        }
        if self.format == Format::Dicom && dicom::headers(description)?.len() > 1 {
            return Err(
                "a series is written as a file for each slice, or else as .nii or .tif".into()
            );
        }
        let (file, encoder) = (AtomicFile::create(&self.path)?, self.encoder(description));
        if self.content != Content::Mosaic {
            self.written = Written::losing(self.format.loses(origin, Some(encoder.sample_type)));
        }
        Ok(match (self.format, layout) {
            (Format::Npy, None) => State::Rows(RowWriter::npy(file, description, encoder)?),
            (Format::Nifti | Format::NiftiGz, None) => {
                State::Rows(RowWriter::nifti(file, description, encoder)?)
            }
            (format @ (Format::Tiff | Format::OmeTiff), None) => {
                State::Rows(RowWriter::tiff(file, description, encoder, format == Format::OmeTiff)?)
            }
            (Format::Npz, Some(layout)) => {
                State::Archive(NpzWriter::new(file, layout, description)?)
            }
            _ => State::Held(file, InMemory::default()),
        })
    }

    /// The holes of labels are −1, or the largest number of a type that has no sign.
    fn relabelled(&self, description: &Description) -> Description {
        let mut description = description.clone();
        if self.content == Content::Labels {
            let usual =
                if self.format == Format::Png { SampleType::Uint16 } else { SampleType::Int32 };
            let [least, greatest] = self.sample_type.unwrap_or(usual).limits();
            let nodata =
                description.origin.holes().map(|_| if least < 0.0 { -1.0 } else { greatest });
            description.origin = description.origin.with_nodata(nodata);
        }
        description
    }

    /// Writes a format that needs the whole result.
    fn encode(&mut self, file: AtomicFile, result: &dyn Source) -> Result<AtomicFile, Fault> {
        let (description, png) = (&result.description()?, self.format == Format::Png);
        match (self.content, &description.layout) {
            (Content::Mosaic, _) => {
                let drawn = mosaic(result, &description.origin)?;
                let channels = if drawn.ndim() == 3 { Channels::Rgb } else { Channels::Gray };
                let mut sink = Self::new(&self.path, self.format, Content::Samples).uncommitted();
                sink.use_threads(&self.threads);
                sink.store(&drawn, &Origin::new(SampleType::Uint8, channels))?;
                return Ok(sink.into_file().ok_or("it was not finished")?);
            }
            (_, Some(layout)) => {
                file.buffered(|to| cells::write(to, layout, &description.origin, result))?
            }
            (_, None) if self.format == Format::Dicom => {
                let derived = Derived::new(
                    result,
                    description,
                    self.sample_type,
                    self.derivation.as_deref(),
                )?;
                self.written.clipped = file.buffered(|to| derived.write(0, to))?;
            }
            (content, None) => {
                let chosen =
                    self.sample_type.or((content == Content::Labels).then_some(SampleType::Uint16));
                (self.written.rescaled, self.written.clipped) =
                    file.buffered(|to| photo::write(to, result, (png, chosen), &self.threads))?;
            }
        }
        Ok(file)
    }

    fn close(&mut self, file: AtomicFile) -> Result<()> {
        if self.content == Content::Labels && self.written.clipped > 0 {
            let why = format!(
                "{} labels are beyond its type: choose .tif or .npy, of int32",
                self.written.clipped
            );
            return Err(Error::file(&self.path, why));
        }
        if self.commits {
            return file.commit();
        }
        self.state = State::Finished(file);
        Ok(())
    }

    /// Writes all of `source` as it is, with no copy of it in memory.
    pub fn store(&mut self, source: &dyn Source, origin: &Origin) -> Result<()> {
        let (path, description) =
            (self.path.clone(), self.relabelled(&searched(source, origin, &self.threads)?));
        if description.layout.is_none() && description.shape != description.shape.stacked() {
            return Err(Error::file(
                &path,
                format!("an array of {} is no image: stack its volumes", description.shape),
            ));
        }
        self.volumes = None;
        let source = Described::new(source, description.origin.clone())?;
        self.state = match file::about(&path, || self.start(&description))? {
            State::Held(file, _) => {
                let file = file::about(&path, || self.encode(file, &source))?;
                return self.close(file);
            }
            state => state,
        };
        let holes = description.origin.holes().filter(|_| description.layout.is_none());
        let (patched, mut words) =
            (holes.map(|holes| Patched(&source, holes, f64::NAN)), Vec::<f64>::new());
        let (source, dtype): (&dyn Source, _) = match &patched {
            Some(patched) => (patched, DType::F64),
            None => (&source, description.dtype),
        };
        for (rows, count) in description.pieces() {
            words.resize(words.len().max(count), 0.0);
            let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..count * dtype.bytes()];
            source.read(&rows, SamplesMut::from_bytes(dtype, bytes))?;
            self.write(&rows, Samples::from_bytes(dtype, bytes))?;
        }
        self.finish()
    }

    fn finish_rows(&mut self, writer: RowWriter) -> Result<AtomicFile, Fault> {
        let file;
        (file, self.written.clipped) = writer.finish()?;
        if self.format != Format::NiftiGz {
            return Ok(file);
        }
        let packed = AtomicFile::create(&self.path)?;
        file.as_file().rewind()?;
        gzip::compress(file.as_file(), packed.as_file(), &self.threads)?;
        Ok(packed)
    }
}

impl Sink for FileSink {
    fn use_threads(&mut self, threads: &HostThreads) {
        self.threads = threads.clone();
    }

    fn begin(&mut self, description: &Description) -> Result<()> {
        let has_volumes =
            description.layout.is_none() && description.shape != description.shape.stacked();
        self.volumes = has_volumes.then(|| Volumes::of(description));
        let pages = self.volumes.as_ref().map(|volumes| volumes.as_pages(description));
        let description = &self.relabelled(pages.as_ref().unwrap_or(description));
        self.state = file::about(&self.path.clone(), || self.start(description))?;
        let State::Held(_, held) = &mut self.state else { return Ok(()) };
        held.begin(description).map_err(|error| {
            let path = self.path.display();
            Error::OutOfMemory(format!(
                "{error}, which {path} needs: only .npy, .npz, .nii and .tif are written by rows"
            ))
        })
    }

    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()> {
        let rows = &self.volumes.as_ref().map_or(rows.clone(), |volumes| volumes.among_pages(rows));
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
                State::Rows(writer) => self.finish_rows(writer),
                State::Archive(writer) => writer.finish(),
                State::Held(file, held) => self.encode(file, &held),
                State::Idle | State::Finished(_) => Err(NOT_BEGUN.into()),
            }
        })?;
        self.close(file)
    }

    fn memory(&mut self) -> Option<Vec<&mut [u8]>> {
        match (&mut self.state, &self.volumes) {
            (State::Held(_, held), None) => Sink::memory(held),
            _ => None,
        }
    }

    fn pending_bytes(&self) -> usize {
        if let State::Held(_, held) = &self.state { held.pending_bytes() } else { 0 }
    }

    fn needs_extent(&self) -> bool {
        self.content == Content::Samples && (self.format.is_photo() || self.format.takes_bands())
    }
}

const NOT_BEGUN: &str = "no result has begun";

impl Debug for FileSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FileSink({})", self.path.display())
    }
}
