//! Writes a NumPy archive whose rows come in any order.
//!
//! Nothing is compressed, so every band's place is known from the start. The `zip` crate writes only from front to
//! back, so the records here follow sections 4.3 and 4.5.3 of PKWARE's APPNOTE.TXT.

use std::io::{Seek, SeekFrom, Write};

use crc32fast::Hasher;
use subband_backend::{Band, Description, Layout, Rows, Samples, Shape};

use super::layers::Layer;
use super::meta;
use crate::formats::encoder::Encoder;
use crate::formats::npy;
use crate::fs::file::Fault;
use crate::{AtomicFile, SampleType};

pub(crate) struct NpzWriter {
    file: AtomicFile,
    entries: Vec<Entry>,
    /// Whether sizes and offsets need the 64 bits of ZIP64.
    large: bool,
}

struct Entry {
    name: String,
    /// Only a band has its name here, and `meta` has no rows.
    band: Option<Band>,
    shape: Option<Shape>,
    /// What comes before any rows.
    head: Vec<u8>,
    /// Where its local header is, and where its rows start.
    offset: u64,
    rows_offset: u64,
    size: u64,
    /// The checksum and the length of each piece so far, after its offset.
    pieces: Vec<(u64, Hasher, u64)>,
}

/// Little-endian numbers, each with its number of bytes.
fn record(fields: &[(u64, usize)]) -> Vec<u8> {
    fields
        .iter()
        .flat_map(|&(number, bytes)| number.to_le_bytes().into_iter().take(bytes))
        .collect()
}

impl Entry {
    /// Its local header, or its header in the central directory.
    fn header(&self, checksum: u32, central: bool, large: bool) -> Vec<u8> {
        const JANUARY_1980: u64 = 0x21;
        let version = if large { 45 } else { 20 };
        let [size, offset] =
            [self.size, self.offset].map(|number| if large { u64::MAX } else { number });
        let wide = [(self.size, 8), (self.size, 8), (self.offset, 8)];
        let wide = record(&wide[..2 + usize::from(central)]);
        let extra = if large {
            [record(&[(1, 2), (wide.len() as u64, 2)]), wide].concat()
        } else {
            Vec::new()
        };
        let mut fields =
            if central { vec![(0x0201_4B50, 4), (version, 2)] } else { vec![(0x0403_4B50, 4)] };
        // The flags, the method and the time are all 0.
        fields.extend([
            (version, 2),
            (0, 6),
            (JANUARY_1980, 2),
            (checksum.into(), 4),
            (size, 4),
            (size, 4),
        ]);
        fields.extend([(self.name.len() as u64, 2), (extra.len() as u64, 2)]);
        if central {
            // It has no comment, is on the first disk, and has no attributes.
            fields.extend([(0, 4), (0, 6), (offset, 4)]);
        }
        [&record(&fields), self.name.as_bytes(), &extra].concat()
    }

    fn checksum(&mut self) -> Result<u32, Fault> {
        let (mut hasher, mut length) = (Hasher::new(), self.head.len() as u64);
        hasher.update(&self.head);
        self.pieces.sort_by_key(|piece| piece.0);
        for (_, piece, bytes) in &self.pieces {
            hasher.combine(piece);
            length += bytes;
        }
        if length != self.size {
            return Err(format!("{} did not get each of its rows once", self.name).into());
        }
        Ok(hasher.finalize())
    }
}

impl NpzWriter {
    pub fn new(
        file: AtomicFile,
        layout: &Layout,
        description: &Description,
    ) -> Result<Self, Fault> {
        let layers = Layer::of(&description.origin).len() * 4 * description.shape.samples();
        Self::in_form(file, layout, description, (description.bytes() + layers) as u64 > 7 << 29)
    }

    fn in_form(
        file: AtomicFile,
        layout: &Layout,
        description: &Description,
        large: bool,
    ) -> Result<Self, Fault> {
        let (mut arrays, layers) =
            (vec![("meta".into(), None, None)], Layer::of(&description.origin));
        for band in layout.bands() {
            arrays.push((
                band.to_string(),
                Some(band),
                Some((layout.band_shape(band)?, description.dtype.into())),
            ));
        }
        for (layer, samples) in &layers {
            arrays.push((
                layer.name().into(),
                None,
                Some((layer.shape(layout.shape()), layer.sample_type(&**samples)?)),
            ));
        }
        let (mut entries, mut offset) = (Vec::new(), 0);
        for (name, band, array) in arrays {
            let (mut head, mut bytes) = (Vec::new(), 0);
            if let Some((shape, sample_type)) = array {
                npy::write_header(&mut head, sample_type, &shape.dims())?;
                bytes = shape.samples() as u64 * sample_type.bytes() as u64;
            } else {
                let json = meta::to_json(layout, &description.origin)?;
                npy::write_header(&mut head, SampleType::Uint8, &[json.len()])?;
                head.extend(json);
            }
            let (name, shape, size) =
                (format!("{name}.npy"), array.map(|own| own.0), head.len() as u64 + bytes);
            let mut entry =
                Entry { name, band, shape, head, offset, rows_offset: 0, size, pieces: Vec::new() };
            offset += entry.header(0, false, large).len() as u64 + size;
            entry.rows_offset = offset - bytes;
            entries.push(entry);
        }
        file.as_file().set_len(offset)?;
        let (first, mut writer) = (entries.len() - layers.len(), Self { file, entries, large });
        for (number, (layer, samples)) in (first..).zip(layers) {
            let (encoder, mut room) = (Encoder::new(layer.sample_type(&*samples)?), Vec::new());
            for (rows, count) in samples.description()?.pieces() {
                let mut own = vec![0f32; count];
                samples.read(&rows, own.as_mut_slice().into())?;
                writer.put(number, &rows, encoder.encode(Samples::F32(&own), &mut room).0)?;
            }
        }
        Ok(writer)
    }

    pub fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<(), Fault> {
        let number =
            self.entries.iter().position(|entry| entry.band.is_some() && entry.band == rows.band);
        self.put(number.ok_or("it has no such band")?, rows, samples.bytes())
    }

    /// Writes some rows of the entry with this `number`.
    fn put(&mut self, number: usize, rows: &Rows, bytes: &[u8]) -> Result<(), Fault> {
        let entry = &mut self.entries[number];
        let before = rows.plane * entry.shape.ok_or("it has no rows")?.rows() + rows.rows.start;
        let offset = entry.rows_offset + before as u64 * (bytes.len() / rows.rows.len()) as u64;
        let mut hasher = Hasher::new();
        hasher.update(bytes);
        entry.pieces.push((offset, hasher, bytes.len() as u64));
        Ok(self.file.write_final(offset, bytes)?)
    }

    pub fn finish(mut self) -> Result<AtomicFile, Fault> {
        let (mut file, mut directory) = (self.file.as_file(), Vec::new());
        for entry in &mut self.entries {
            let checksum = entry.checksum()?;
            file.seek(SeekFrom::Start(entry.offset))?;
            file.write_all(
                &[&entry.header(checksum, false, self.large)[..], &entry.head].concat(),
            )?;
            directory.extend(entry.header(checksum, true, self.large));
        }
        let (start, size) = (file.seek(SeekFrom::End(0))?, directory.len() as u64);
        let count = self.entries.len() as u64;
        if self.large {
            directory.extend(record(&[(0x0606_4B50, 4), (44, 8), (45, 2), (45, 2), (0, 8)]));
            directory.extend(record(&[(count, 8), (count, 8), (size, 8), (start, 8)]));
            directory.extend(record(&[(0x0706_4B50, 4), (0, 4), (start + size, 8), (1, 4)]));
        }
        let start = if self.large { u64::MAX } else { start };
        directory.extend(record(&[
            (0x0605_4B50, 4),
            (0, 4),
            (count, 2),
            (count, 2),
            (size, 4),
            (start, 4),
            (0, 2),
        ]));
        file.write_all(&directory)?;
        Ok(self.file)
    }
}

#[cfg(test)]
mod tests {
    use subband_backend::{DType, Origin};
    use subband_transforms::Pyramid;

    use super::*;
    use crate::CoefficientFile;

    #[test]
    fn both_forms_take_rows_in_any_order() {
        let folder = tempfile::tempdir().unwrap();
        let (path, layout) =
            (folder.path().join("a.npz"), Layout::new(Pyramid::new(1), (2, 6, 4)).unwrap());
        let description = Description::coefficients(layout.clone(), DType::F32, Origin::default());
        for large in [false, true] {
            let file = AtomicFile::create(&path).unwrap();
            let mut writer = NpzWriter::in_form(file, &layout, &description, large).unwrap();
            for (band, shape) in description.arrays() {
                for line in (0..2 * shape.rows()).rev() {
                    let row = line % shape.rows();
                    let samples = vec![line as f32; shape.cols()];
                    writer
                        .write(
                            &Rows::new(band, line / shape.rows(), row..row + 1),
                            Samples::F32(&samples),
                        )
                        .unwrap();
                }
            }
            writer.finish().unwrap().commit().unwrap();
            let cpu = subband_cpu::Cpu::new().open().unwrap();
            let found = CoefficientFile::open(&path).unwrap().load::<f32>(&cpu).unwrap();
            let lowpass = found.band(Band::Lowpass).unwrap();
            assert!(lowpass.iter().enumerate().all(|(at, &sample)| sample == (at / 2) as f32));
        }
    }
}
