//! Coefficients as a NumPy archive, with an array for each band, and `meta`.

use std::collections::HashMap;
use std::io::{BufReader, Read, Seek, copy, sink};
use std::sync::{Mutex, MutexGuard, PoisonError};

use subband_backend::{Layout, Rows, SamplesMut};
use tempfile::SpooledTempFile;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::layers::Layer;
use super::meta;
use crate::formats::npy::Header;
use crate::formats::npy_rows::StoredArray;
use crate::formats::raw::Block;
use crate::fs::file::Fault;
use crate::fs::shared::SharedFile;
use crate::{Origin, SampleType};

/// Compressed bands are unpacked into memory up to this size, and past it into a temporary file.
const UNPACKED_BYTES: usize = 32 << 20;

/// Several threads can read it at once.
pub(crate) struct Archive {
    zip: ZipArchive<SharedFile>,
    /// The same file, for the bands that are not compressed.
    file: SharedFile,
    /// An array is there once its checksum has been tested, with whether it is among the unpacked ones.
    arrays: HashMap<String, Mutex<Option<(StoredArray, bool)>>>,
    unpacked: Mutex<SpooledTempFile>,
    /// The last rows of a band in Fortran order.
    kept: Mutex<(String, Option<Block>)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Archive {
    pub fn open(file: SharedFile) -> Result<(Self, Layout, Origin, Vec<Layer>), Fault> {
        let zip = ZipArchive::new(file.clone()).map_err(|error| {
            format!("it is truncated, or not an .npz or .mat coefficient file ({error})")
        })?;
        let mut archive = Self {
            zip,
            file,
            arrays: HashMap::new(),
            unpacked: SpooledTempFile::new(UNPACKED_BYTES).into(),
            kept: Mutex::default(),
        };
        let json = archive.entry("meta", |header, reader, _| match header.sample_type {
            SampleType::Uint8 => header.read_data(reader, meta::MAX_BYTES),
            _ => Err("it must hold JSON as uint8".into()),
        })?;
        let (layout, origin, layers) = meta::from_json(&json)?;
        let names = layout.bands().map(|band| band.to_string());
        let names = names.chain(layers.iter().map(|layer| layer.name().into()));
        archive.arrays.extend(names.map(|name| (name, Mutex::default())));
        Ok((archive, layout, origin, layers))
    }

    /// Gives `read` an array's header, its data and its size in the archive, and names it in any fault.
    pub fn entry<T>(
        &self,
        name: impl std::fmt::Display,
        read: impl FnOnce(Header, &mut dyn Read, u64) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut zip = self.zip.clone();
        let mut entry = match zip.by_name(&format!("{name}.npy")) {
            Err(ZipError::FileNotFound) => {
                return Err(format!("the array '{name}' is missing").into());
            }
            other => other?,
        };
        let bytes = entry.size();
        let result = Header::read(&mut entry).and_then(|header| read(header, &mut entry, bytes));
        result.map_err(|fault| format!("array '{name}': {fault}").into())
    }

    /// Reads all of an array once, which tests its checksum, and says where its rows then are.
    fn locate(&self, name: &str) -> Result<(StoredArray, bool), Fault> {
        let mut zip = self.zip.clone();
        let mut entry = zip.by_name(&format!("{name}.npy"))?;
        let (size, packed) = (entry.size(), entry.compression() != CompressionMethod::Stored);
        let start = entry.data_start().ok_or("it has no data")?;
        // Asking for one byte more reaches the end of the entry, where its checksum is tested.
        let mut rest = BufReader::with_capacity(1 << 18, &mut entry).take(size.saturating_add(1));
        let mut header = Header::read(&mut rest)?;
        // A signal is one row.
        if header.dims.len() == 1 {
            header.dims.insert(0, 1);
        }
        let mut offset = start + size.saturating_add(1) - rest.limit();
        let mut data = rest.take(header.bytes()? + 1);
        header.check_length(if packed {
            let unpacked = &mut *lock(&self.unpacked);
            offset = unpacked.seek(std::io::SeekFrom::End(0))?;
            copy(&mut data, unpacked)?
        } else {
            copy(&mut data, &mut sink())?
        })?;
        Ok((StoredArray { header, offset, colour: false }, packed))
    }

    pub fn read(&self, name: &str, rows: &Rows, samples: SamplesMut<'_>) -> Result<(), Fault> {
        let (array, unpacked) = match &mut *lock(self.arrays.get(name).ok_or("it is missing")?) {
            Some(located) => located.clone(),
            none => none.insert(self.locate(name)?).clone(),
        };
        if !unpacked && !array.header.fortran {
            return array.read(&mut self.file.clone(), &mut None, rows, samples);
        }
        let kept = &mut *lock(&self.kept);
        if kept.0 != name {
            *kept = (name.into(), None);
        }
        match unpacked {
            true => array.read(&mut *lock(&self.unpacked), &mut kept.1, rows, samples),
            false => array.read(&mut self.file.clone(), &mut kept.1, rows, samples),
        }
    }
}
