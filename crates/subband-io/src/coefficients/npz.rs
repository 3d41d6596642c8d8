//! Coefficients as a NumPy archive, with an array for each band, and `meta`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, copy, sink};

use subband_backend::{Band, Layout, Rows, SamplesMut};
use tempfile::SpooledTempFile;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::meta;
use crate::formats::npy::Header;
use crate::formats::npy_rows::StoredArray;
use crate::formats::raw::Block;
use crate::fs::file::Fault;
use crate::{Origin, SampleType};

/// Compressed bands are unpacked into memory up to this size, and past it into a temporary file.
const UNPACKED_BYTES: usize = 32 << 20;

pub(crate) struct Archive {
    zip: ZipArchive<BufReader<File>>,
    /// The same file, for the bands that are not compressed.
    file: File,
    unpacked: SpooledTempFile,
    /// The bands whose checksums have been tested, each with whether it is among the unpacked ones.
    arrays: HashMap<Band, (StoredArray, bool)>,
    kept: (Option<Band>, Option<Block>),
}

impl Archive {
    /// Both readers are of the same file.
    pub fn open(reader: BufReader<File>, file: File) -> Result<(Self, Layout, Origin), Fault> {
        let zip = ZipArchive::new(reader).map_err(|error| {
            format!("it is truncated, or not an .npz or .mat coefficient file ({error})")
        })?;
        let mut archive = Self {
            zip,
            file,
            unpacked: SpooledTempFile::new(UNPACKED_BYTES),
            arrays: HashMap::new(),
            kept: (None, None),
        };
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
        let mut entry = match self.zip.by_name(&format!("{name}.npy")) {
            Err(ZipError::FileNotFound) => {
                return Err(format!("the array '{name}' is missing").into());
            }
            other => other?,
        };
        let bytes = entry.size();
        let result = Header::read(&mut entry).and_then(|header| read(header, &mut entry, bytes));
        result.map_err(|fault| format!("array '{name}': {fault}").into())
    }

    /// Reads all of `band` once, which tests its checksum, and says where its rows then are.
    fn locate(&mut self, band: Band) -> Result<(StoredArray, bool), Fault> {
        let mut entry = self.zip.by_name(&format!("{band}.npy"))?;
        let (size, packed) = (entry.size(), entry.compression() != CompressionMethod::Stored);
        let start = entry.data_start().ok_or("it has no data")?;
        // Asking for one byte more reaches the end of the entry, where its checksum is tested.
        let mut rest = BufReader::with_capacity(1 << 18, &mut entry).take(size.saturating_add(1));
        let header = Header::read(&mut rest)?;
        let mut offset = start + size.saturating_add(1) - rest.limit();
        let mut data = rest.take(header.bytes()? + 1);
        header.check_length(if packed {
            offset = self.unpacked.seek(std::io::SeekFrom::End(0))?;
            copy(&mut data, &mut self.unpacked)?
        } else {
            copy(&mut data, &mut sink())?
        })?;
        Ok((StoredArray { header, offset, colour: false }, packed))
    }

    pub fn read(&mut self, band: Band, rows: &Rows, samples: SamplesMut<'_>) -> Result<(), Fault> {
        if !self.arrays.contains_key(&band) {
            let array = self.locate(band)?;
            self.arrays.insert(band, array);
        }
        if self.kept.0 != Some(band) {
            self.kept = (Some(band), None);
        }
        match &self.arrays[&band] {
            (array, true) => array.read(&mut self.unpacked, &mut self.kept.1, rows, samples),
            (array, false) => array.read(&mut self.file, &mut self.kept.1, rows, samples),
        }
    }
}
