//! Coefficient files: NumPy archives with an array for each band, and `meta`.

use std::any::Any;
use std::collections::HashMap;
use std::fmt::{self, Debug};
use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use ndarray::ArrayD;
use subband_backend::{Band, Coefficients, DType, Device, Element, Layout, Result};
use subband_transforms::ReversibleDwt;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::file::{self, Fault};
use crate::npy::{self, Header};
use crate::picture::{Raw, exactly, finite_extent};
use crate::rows::Stored;
use crate::{Origin, SampleType, meta};

const MAX_META_BYTES: u64 = 1 << 20;

/// Writes an `.npz` that NumPy can load and edit, and [`CoefficientFile`] can read.
pub fn write_coefficients<T: Element>(
    path: impl AsRef<Path>,
    coefficients: &Coefficients<T>,
    origin: &Origin,
) -> Result<()> {
    write_archive(path.as_ref(), coefficients.layout(), origin, T::DTYPE, |band, writer| {
        let array = coefficients.band(band)?;
        finite_extent(&array)
            .map_err(|fault| format!("band {band} overflowed {}: {fault}", T::DTYPE))?;
        npy::write(writer, &array)
    })
}

/// `write_band` writes each band as an `.npy` file.
pub(crate) fn write_archive(
    path: &Path,
    layout: &Layout,
    origin: &Origin,
    dtype: DType,
    write_band: impl Fn(Band, &mut dyn Write) -> Result<(), Fault>,
) -> Result<()> {
    file::replace(path, |writer| {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let json = meta::to_json(layout, origin)?;
        // Dropped after a failure, it would try to finish, and print why it could not.
        let mut archive = ManuallyDrop::new(ZipWriter::new(writer));
        archive.start_file("meta.npy", options)?;
        npy::write_header(&mut *archive, "u1", &[json.len()])?;
        archive.write_all(&json)?;
        for band in layout.bands() {
            let bytes = layout.band_shape(band)?.dims().iter().product::<usize>() * dtype.bytes();
            archive.start_file(format!("{band}.npy"), options.large_file(bytes >= 1 << 31))?;
            write_band(band, &mut *archive)?;
        }
        ManuallyDrop::into_inner(archive).finish()?;
        Ok(())
    })
}

/// A coefficient file whose bands are all there and of the right shapes.
pub struct CoefficientFile {
    path: PathBuf,
    archive: ZipArchive<BufReader<File>>,
    layout: Layout,
    origin: Origin,
    precision: DType,
}

impl CoefficientFile {
    /// Reads `meta` and the header of each band.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        file::about(path, || {
            let archive = ZipArchive::new(file::open(path)?.0);
            let mut archive = archive.map_err(|error| {
                format!("it is truncated, or not an .npz coefficient file ({error})")
            })?;
            let json = entry(&mut archive, "meta", |header, reader, _| match header.sample_type {
                SampleType::Uint8 => header.read_data(reader, MAX_META_BYTES),
                _ => Err("it must hold JSON as uint8".into()),
            })?;
            let (layout, origin) = meta::from_json(&json)?;
            let mut precision = DType::F32;
            for band in layout.bands() {
                let dims = layout.band_shape(band)?.dims();
                entry(&mut archive, &band.to_string(), |header, _, _| {
                    if header.sample_type.precision() == DType::F64 {
                        precision = DType::F64;
                    }
                    if header.dims == dims {
                        Ok(())
                    } else {
                        Err(format!("its shape is {:?}, but must be {dims:?}", header.dims).into())
                    }
                })?;
            }
            if (layout.transform() as &dyn Any).is::<ReversibleDwt>() {
                precision = DType::I32;
            }
            Ok(Self { path: path.to_owned(), archive, layout, origin, precision })
        })
    }

    /// The transform, and the shape of the picture.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// How the picture was stored.
    pub fn origin(&self) -> Origin {
        self.origin.clone()
    }

    /// The precision that holds every band exactly, or `i32` for the reversible transform.
    pub fn precision(&self) -> DType {
        self.precision
    }

    /// Reads the bands onto `device`. NaN and infinity are refused, and so are fractions in `i32`.
    pub fn load<T: Element>(&mut self, device: &Device) -> Result<Coefficients<T>> {
        let mut coefficients = Coefficients::zeros(device, &self.layout)?;
        for band in self.layout.bands() {
            let dims = self.layout.band_shape(band)?.dims();
            let array = file::about(&self.path, || {
                entry(&mut self.archive, &band.to_string(), |header, reader, bytes| {
                    if header.dims != dims {
                        return Err("it changed while the file was open".into());
                    }
                    let data = header.read_data(reader, bytes)?;
                    let raw = header.raw(&data, false);
                    match T::DTYPE {
                        DType::I32 => exactly(&finite_array(&raw, dims)?),
                        _ => finite_array(&raw, dims),
                    }
                })
            })?;
            coefficients.set_band(band, &array)?;
        }
        Ok(coefficients)
    }

    /// Tests the checksum of every band, without holding any.
    #[doc(hidden)]
    pub fn verify(&mut self) -> Result<()> {
        file::about(&self.path, || {
            self.layout.bands().try_for_each(|band| {
                entry(&mut self.archive, &band.to_string(), |_, reader, _| {
                    Ok(std::io::copy(reader, &mut std::io::sink()).map(drop)?)
                })
            })
        })
    }

    /// Where each band lies, unless one is compressed or has its pages interleaved.
    pub(crate) fn stored_bands(&mut self) -> Option<HashMap<Option<Band>, Stored>> {
        let locate = |band: Band| {
            let mut entry = self.archive.by_name(&format!("{band}.npy")).ok()?;
            let (size, plain) = (entry.size(), entry.compression() == CompressionMethod::Stored);
            let mut rest = (&mut entry).take(size);
            let header = Header::read(&mut rest).ok()?;
            let left = rest.limit();
            let readable = plain
                && left >= header.bytes().ok()?
                && !(header.fortran && header.dims.len() == 3);
            readable.then_some((
                Some(band),
                Stored { header, offset: entry.data_start()? + size - left },
            ))
        };
        self.layout.bands().map(locate).collect()
    }
}

fn finite_array<T: Element>(raw: &Raw<'_>, dims: Vec<usize>) -> Result<ArrayD<T>, Fault> {
    let mut samples = file::room_for::<T>(raw.samples())?;
    raw.unpack(&mut samples)?;
    let array = ArrayD::from_shape_vec(dims, samples)?;
    finite_extent(&array).map(|_| array)
}

/// Gives `read` an array's header, its data and its size in the archive, and names it in any fault.
fn entry<T>(
    archive: &mut ZipArchive<BufReader<File>>,
    name: &str,
    read: impl FnOnce(Header, &mut dyn Read, u64) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let mut entry = match archive.by_name(&format!("{name}.npy")) {
        Err(ZipError::FileNotFound) => return Err(format!("the array '{name}' is missing").into()),
        other => other?,
    };
    let bytes = entry.size();
    let result = Header::read(&mut entry).and_then(|header| read(header, &mut entry, bytes));
    result.map_err(|fault| format!("array '{name}': {fault}").into())
}

impl Debug for CoefficientFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CoefficientFile({}: {:?})", self.path.display(), self.layout)
    }
}
