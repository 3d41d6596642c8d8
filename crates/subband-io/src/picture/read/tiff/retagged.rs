//! A TIFF file as it would be with other values in some tags.
//!
//! The `tiff` crate refuses palettes and most odd depths. Shown as plain gray bits, such a page decodes.

use std::collections::BTreeMap;
use std::io::{Read, Result, Seek, SeekFrom};

use tiff::tags::Tag;

/// The bytes of a BigTIFF's entry.
const LONGEST: u64 = 20;

pub(super) struct Retagged<R> {
    file: R,
    position: u64,
    big_endian: bool,
    /// The bytes of a count or an offset.
    word: usize,
    /// Entries of directories, by their place in the file.
    entries: BTreeMap<u64, Vec<u8>>,
}

impl<R: Read + Seek> Retagged<R> {
    pub fn new(mut file: R) -> Result<Self> {
        let mut magic = [0; 4];
        file.read_exact(&mut magic)?;
        file.rewind()?;
        let (big_endian, word) = (magic[0] == b'M', if magic.contains(&43) { 8 } else { 4 });
        Ok(Self { file, position: 0, big_endian, word, entries: BTreeMap::new() })
    }

    /// Gives each of these tags one number, if the directory at `offset` has the tag.
    pub fn set(&mut self, offset: u64, values: &[(Tag, u32)]) -> Result<()> {
        const SHORT: u64 = 3;
        const LONG: u64 = 4;
        let (head, size) = if self.word == 8 { (8, 20) } else { (2, 12) };
        self.file.seek(SeekFrom::Start(offset))?;
        for entry in 0..self.number(head)? {
            let tag = self.number(2)?;
            self.file.read_exact(&mut [0; LONGEST as usize][2..size])?;
            let Some(&(_, value)) = values.iter().find(|one| u64::from(one.0.to_u16()) == tag)
            else {
                continue;
            };
            let (kind, width) = if value > 0xFFFF { (LONG, 4) } else { (SHORT, 2) };
            let fields = [(tag, 2), (kind, 2), (1, self.word), (value.into(), width)];
            let mut bytes = fields.map(|(number, width)| self.encoded(number, width)).concat();
            bytes.resize(size, 0);
            self.entries.insert(offset + head as u64 + entry * size as u64, bytes);
        }
        self.file.rewind()
    }

    fn number(&mut self, width: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        self.file.read_exact(&mut bytes[..width])?;
        if self.big_endian {
            bytes[..width].reverse();
        }
        Ok(u64::from_le_bytes(bytes))
    }

    fn encoded(&self, number: u64, width: usize) -> Vec<u8> {
        if self.big_endian {
            number.to_be_bytes()[8 - width..].to_vec()
        } else {
            number.to_le_bytes()[..width].to_vec()
        }
    }
}

impl<R: Read> Read for Retagged<R> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let (start, count) = (self.position, self.file.read(buffer)?);
        self.position += count as u64;
        for (&first, entry) in self.entries.range(start.saturating_sub(LONGEST)..self.position) {
            for (at, &byte) in (first..self.position).zip(entry).filter(|(at, _)| *at >= start) {
                buffer[(at - start) as usize] = byte;
            }
        }
        Ok(count)
    }
}

impl<R: Seek> Seek for Retagged<R> {
    fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        self.position = self.file.seek(to)?;
        Ok(self.position)
    }
}
