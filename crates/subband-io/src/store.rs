//! Writes arrays and coefficients that are in memory, each in one call.

use std::path::{Path, PathBuf};

use ndarray::{ArrayRef, Dimension};
use subband_backend::{Coefficients, Element, Error, Result, Source};

use crate::fs::file;
use crate::picture::write::dicom::Derived;
use crate::picture::write::format::Format;
use crate::sink::{Content, searched};
use crate::{
    AtomicFile, Channels, FileSink, Origin, SampleType, Written, create_labels, create_mosaic,
};

/// Writes `[rows, cols]` or `[planes, rows, cols]`. The planes are colours if `origin` says so, and
/// otherwise pages.
///
/// `.npy`, NIfTI and TIFF hold the exact values, but for colours of 8 bits and images with alpha. PNG rounds and clips to
/// the depth of `origin`, and JPEG to 8 bits. Samples that the format has no such depth for are rescaled. What else
/// `origin` says is kept as far as the format can, so the array must lie where that image does: see [`Written`].
pub fn write<T: Element, D: Dimension>(
    path: impl AsRef<Path>,
    array: &ArrayRef<T, D>,
    origin: &Origin,
) -> Result<Written> {
    let mut sink =
        FileSink::new(path.as_ref(), Format::of_picture(path.as_ref())?, Content::Samples);
    sink.store(&array.view().into_dyn(), origin)?;
    Ok(sink.written())
}

/// Writes `[rows, cols]` or `[pages, rows, cols]`: as 32-bit integers in TIFF, NIfTI and `.npy`, and in 16 bits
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
    let format = Format::of(path).filter(|format| *format == Format::Mat).unwrap_or(Format::Npz);
    let description = searched(coefficients, origin, &Default::default())?;
    let copied = subband_backend::copy(
        coefficients,
        &description,
        &mut FileSink::new(path, format, Content::Samples),
    );
    copied.map_err(|error| match error {
        Error::NotFinite(why) => Error::file(
            path,
            format!(
                "a band overflowed {}, so choose a wider precision or rescale the image: {why}",
                T::DTYPE
            ),
        ),
        other => other,
    })
}

/// Draws the bands side by side as an 8-bit image: the lowpass at top left, the finest scale at
/// right. Details show their magnitude, scaled for each scale. Of a stack, the first page is drawn.
pub fn write_mosaic<T: Element>(
    path: impl AsRef<Path>,
    coefficients: &Coefficients<T>,
    origin: &Origin,
) -> Result<()> {
    create_mosaic(path)?.store(coefficients, origin)
}

/// Writes a volume that is derived from a DICOM series as a new series in `folder`, with a file for each of the old one's.
///
/// It replaces no file, and leaves none of its own if it fails.
pub fn write_series(
    folder: impl AsRef<Path>,
    picture: &dyn Source,
    origin: &Origin,
    sample_type: Option<SampleType>,
) -> Result<Written> {
    let (folder, mut made) = (folder.as_ref(), Vec::new());
    let mut place = |old: &Path| {
        let path = folder.join(old.file_name().unwrap_or_default());
        match path.exists() {
            true => Err(Error::file(&path, "it exists, and a series replaces no file")),
            false => file::about(folder, || Ok(std::fs::create_dir_all(folder)?)).map(|()| path),
        }
    };
    let mut keep =
        |path: &Path, file: AtomicFile| file.commit().map(|()| made.push(path.to_owned()));
    let result =
        write_slices(folder, (picture, origin), (sample_type, None), &mut place, &mut keep);
    result.inspect_err(|_| made.iter().for_each(|path| drop(std::fs::remove_file(path))))
}

/// [`write_series`] for a program that names and commits the files itself. Errors name `folder`.
///
/// `place` gives each new file's path from the old one's before any is written, and `keep` then takes each as it is finished.
/// The `derivation` is that of [`FileSink::with_derivation`].
pub fn write_slices(
    folder: &Path,
    (picture, origin): (&dyn Source, &Origin),
    (sample_type, derivation): (Option<SampleType>, Option<&str>),
    place: &mut dyn FnMut(&Path) -> Result<PathBuf>,
    keep: &mut dyn FnMut(&Path, AtomicFile) -> Result<()>,
) -> Result<Written> {
    file::about(folder, || {
        let (description, mut written) =
            (searched(picture, origin, &Default::default())?, Written::default());
        let derived = Derived::new(picture, &description, sample_type, derivation)?;
        let paths = derived.headers.iter().map(|header| place(&header.path));
        for (number, path) in paths.collect::<Result<Vec<_>>>()?.iter().enumerate() {
            let file = AtomicFile::create(path)?;
            written.clipped += file.buffered(|to| derived.write(number, to))?;
            keep(path, file)?;
        }
        Ok(written)
    })
}
