//! Coefficients as a NumPy archive, with an array for each band, and `meta`.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::mem::ManuallyDrop;
use std::path::Path;

use subband_backend::{Band, DType, Layout, Result};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::coefficients::meta;
use crate::formats::npy::{self, Header};
use crate::fs::atomic;
use crate::fs::file::Fault;
use crate::rows::Stored;
use crate::{Origin, SampleType};

/// `write_band` writes each band as an `.npy` file.
pub(crate) fn write(
    path: &Path,
    layout: &Layout,
    origin: &Origin,
    dtype: DType,
    write_band: impl Fn(Band, &mut dyn Write) -> Result<(), Fault>,
) -> Result<()> {
    atomic::replace(path, |writer| {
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

pub(crate) struct Archive(ZipArchive<BufReader<File>>);

impl Archive {
    pub fn open(reader: BufReader<File>) -> Result<(Self, Layout, Origin), Fault> {
        let archive = ZipArchive::new(reader).map_err(|error| {
            format!("it is truncated, or not an .npz or .mat coefficient file ({error})")
        })?;
        let mut archive = Self(archive);
        let json = archive.entry("meta", |header, reader, _| match header.sample_type {
            SampleType::Uint8 => header.read_data(reader, meta::MAX_BYTES),
            _ => Err("it must hold JSON as uint8".into()),
        })?;
        meta::from_json(&json).map(|(layout, origin)| (archive, layout, origin))
    }

    /// Gives `read` an array's header, its data and its size in the archive, and names it in any fault.
    pub fn entry<T>(
        &mut self,
        name: impl std::fmt::Display,
        read: impl FnOnce(Header, &mut dyn Read, u64) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut entry = match self.0.by_name(&format!("{name}.npy")) {
            Err(ZipError::FileNotFound) => {
                return Err(format!("the array '{name}' is missing").into());
            }
            other => other?,
        };
        let bytes = entry.size();
        let result = Header::read(&mut entry).and_then(|header| read(header, &mut entry, bytes));
        result.map_err(|fault| format!("array '{name}': {fault}").into())
    }

    /// Where `band` lies, unless it is compressed or has its pages interleaved.
    pub fn locate(&mut self, band: Band) -> Option<Stored> {
        let mut entry = self.0.by_name(&format!("{band}.npy")).ok()?;
        let (size, plain) = (entry.size(), entry.compression() == CompressionMethod::Stored);
        let mut rest = (&mut entry).take(size);
        let header = Header::read(&mut rest).ok()?;
        let left = rest.limit();
        let readable =
            plain && left >= header.bytes().ok()? && !(header.fortran && header.dims.len() == 3);
        readable.then_some(Stored { header, offset: entry.data_start()? + size - left })
    }
}
