//! A TIFF file as it would be with other values in some tags.
//!
//! The `tiff` crate refuses palettes and most odd depths. Shown as plain gray bits, such a page decodes.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Result, Seek, SeekFrom};
use std::sync::Arc;

use tiff::tags::Tag;

use crate::fs::shared::SharedFile;

/// The bytes of a BigTIFF's entry.
const LONGEST: u64 = 20;

pub(super) struct Retagged {
    file: BufReader<SharedFile>,
    position: u64,
    big_endian: bool,
    /// The bytes of a count or an offset.
    word: usize,
    /// Entries of directories, by their place in the file.
    entries: Arc<BTreeMap<u64, Vec<u8>>>,
    /// Bytes that are read in place of all the file's from an offset on.
    stand_in: Option<(u64, Vec<u8>)>,
}

impl Retagged {
    pub fn new(mut file: BufReader<SharedFile>) -> Result<Self> {
        file.rewind()?;
        let mut magic = [0; 4];
        file.read_exact(&mut magic)?;
        file.rewind()?;
        let (big_endian, word) = (magic[0] == b'M', if magic.contains(&43) { 8 } else { 4 });
        Ok(Self { file, position: 0, big_endian, word, entries: Arc::default(), stand_in: None })
    }

    /// The same for another reader, at its start.
    pub fn another(&self) -> Self {
        let (file, entries) = (BufReader::new(self.file.get_ref().rewound()), self.entries.clone());
        Self { file, position: 0, entries, stand_in: None, ..*self }
    }

    pub fn length(&self) -> Result<u64> {
        self.file.get_ref().clone().seek(SeekFrom::End(0))
    }

    /// Makes the directory at `offset` its first.
    pub fn start_at(&mut self, offset: u64) {
        let pointer = self.encoded(offset, self.word);
        Arc::make_mut(&mut self.entries).insert(self.word as u64, pointer);
    }

    pub fn stand_in(&mut self, bytes: Option<(u64, Vec<u8>)>) {
        self.stand_in = bytes;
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
            Arc::make_mut(&mut self.entries)
                .insert(offset + head as u64 + entry * size as u64, bytes);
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

impl Read for Retagged {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        if let Some((start, bytes)) = &self.stand_in {
            let rest = bytes.get(self.position.wrapping_sub(*start) as usize..);
            return rest
                .unwrap_or_default()
                .read(buffer)
                .inspect(|&count| self.position += count as u64);
        }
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

impl Seek for Retagged {
    fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        self.position = self.file.seek(to)?;
        Ok(self.position)
    }
}
