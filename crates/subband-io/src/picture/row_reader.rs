//! Reads `.npy` and TIFF by rows: a few at a time, or all of them on several threads.

use std::io::{BufRead, BufReader, Seek};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use subband_backend::{Description, GRAIN, HostThreads, Rows, SamplesMut, Shape};

use super::decoded::{Decoded, stored_bytes};
use super::read::is_tiff;
use super::read::tiff::Tiff;
use crate::formats::npy::{self, Header};
use crate::formats::npy_rows::StoredArray;
use crate::formats::raw::Block;
use crate::fs::file::{self, Fault};
use crate::fs::shared::SharedFile;
use crate::{Channels, Origin};

pub(super) struct RowReader {
    /// It is at the file's start.
    file: SharedFile,
    dims: [usize; 3],
    origin: Origin,
    /// The decoders that no thread is using, each with the last block that it made.
    idle: Mutex<Vec<(Decoder, Option<Block>)>>,
}

enum Decoder {
    Npy(SharedFile, StoredArray),
    Tiff(Box<Tiff<BufReader<SharedFile>>>),
}

impl Decoder {
    /// It comes with the planes, rows and columns. There is none for other formats, or for a TIFF that is to be turned.
    fn open(shared: &SharedFile) -> Result<Option<(Self, [usize; 3], Origin)>, Fault> {
        let mut file = BufReader::new(shared.clone());
        if is_tiff(file.fill_buf()?) {
            let tiff = Tiff::open(file, BufReader::new(shared.clone()))?;
            return Ok(tiff
                .upright()
                .map(|(dims, origin)| (Self::Tiff(Box::new(tiff)), dims, origin)));
        }
        if !file.fill_buf()?.starts_with(npy::MAGIC) {
            return Ok(None);
        }
        let header = Header::read(&mut file)?;
        let (channels, offset) = (header.channels()?, file.stream_position()?);
        let samples = file::claimed_samples(&header.dims)?;
        header.check_length(file.seek(std::io::SeekFrom::End(0))?.saturating_sub(offset))?;
        let colour = channels.is_colour();
        let [rows, cols] =
            [2, 1].map(|back| header.dims[header.dims.len() - back - usize::from(colour)]);
        let origin = Origin::new(header.sample_type, channels);
        let decoder = Self::Npy(shared.clone(), StoredArray { header, offset, colour });
        Ok(Some((decoder, [samples / (rows * cols), rows, cols], origin)))
    }

    /// Fills `planes` from the row `top` on. They are a page's, from the plane `first` on, with `line` bytes in a row.
    fn fill(
        &mut self,
        [first, top]: [usize; 2],
        planes: &mut [&mut [u8]],
        line: usize,
    ) -> Result<(), Fault> {
        let (mut plane, mut row, end) = (first, top, top + planes[0].len() / line);
        while plane < first + planes.len() {
            let block = match self {
                Self::Npy(file, array) => array.block(file, plane, row),
                Self::Tiff(tiff) => tiff.block(plane, row),
            }?;
            let ([own_first, own_top], [(count, _), (height, _), _]) = (block.first, block.axes);
            let stop = end.min(own_top + height);
            for own in 0..count {
                let room =
                    &mut planes[own_first + own - first][(row - top) * line..(stop - top) * line];
                block.raw().part(own, row - own_top..stop - own_top).store(room)?;
            }
            (plane, row) = if stop == end { (own_first + count, top) } else { (plane, stop) };
        }
        Ok(())
    }
}

pub(super) fn described(dims: [usize; 3], origin: Origin) -> subband_backend::Result<Description> {
    let flat = origin.channels() == Channels::Gray;
    Ok(Description::picture(Shape::from_dims(&dims[usize::from(flat)..])?, origin))
}

impl RowReader {
    /// There is none for a file that must be decoded whole.
    pub fn open(path: &Path) -> Result<Option<Self>, Fault> {
        let file = SharedFile::from(file::open(path)?.0.into_inner());
        let reader = |(decoder, dims, origin)| Self {
            file: file.clone(),
            dims,
            origin,
            idle: vec![(decoder, None)].into(),
        };
        Ok(Decoder::open(&file)?.map(reader))
    }

    pub fn description(&self) -> subband_backend::Result<Description> {
        described(self.dims, self.origin.clone())
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&mut Decoder, &mut Option<Block>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let (mut decoder, mut kept) = match spare {
            Some(spare) => spare,
            None => match Decoder::open(&self.file)? {
                Some((decoder, dims, origin)) if (dims, &origin) == (self.dims, &self.origin) => {
                    (decoder, None)
                }
                _ => return Err("it changed while it was read".into()),
            },
        };
        let result = work(&mut decoder, &mut kept)?;
        idle().push((decoder, kept));
        Ok(result)
    }

    pub fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<(), Fault> {
        self.with(|decoder, kept| match decoder {
            Decoder::Npy(file, array) => array.read(file, kept, rows, samples),
            Decoder::Tiff(tiff) => {
                Block::read(kept, rows, samples, &mut |plane, row| tiff.block(plane, row))
            }
        })
    }

    /// All of it. The threads take shares of whole strips or tiles, so that none is decoded twice.
    pub fn load(&self, path: &Path, threads: &HostThreads) -> Result<Decoded, Fault> {
        let block_size = self.with(|decoder, _| match decoder {
            Decoder::Npy(_, array) if array.header.fortran => Ok(None),
            Decoder::Npy(_, array) => Ok(Some([if array.colour { 3 } else { 1 }, 1])),
            Decoder::Tiff(tiff) => tiff.block_size().map(Some),
        })?;
        let Some([together, block_rows]) = block_size else {
            return Ok(super::read::decode(path)?);
        };
        let [planes, rows, cols] = self.dims;
        let line = cols * stored_bytes(self.origin.sample_type());
        let step = GRAIN.div_ceil(together * cols).next_multiple_of(block_rows).min(rows);
        // Each thread parses the file's directories again, which a small picture does not repay.
        let alone = &HostThreads::default();
        let readers = if planes * rows * cols > 2 * GRAIN { threads } else { alone };
        Decoded::filled(self.origin.clone(), self.dims, threads, &|room| {
            let mut shares = Vec::new();
            for (page, room) in room.chunks_mut(together * rows * line).enumerate() {
                let mut planes = Vec::from_iter(
                    room.chunks_mut(rows * line).map(|plane| plane.chunks_mut(step * line)),
                );
                for top in (0..rows).step_by(step) {
                    shares.push((
                        [page * together, top],
                        Vec::from_iter(planes.iter_mut().flat_map(Iterator::next)),
                    ));
                }
            }
            Ok(readers.each(shares, |(first, mut planes)| {
                let fill = || self.with(|decoder, _| decoder.fill(first, &mut planes, line));
                file::about(path, || file::guarded(fill))
            })?)
        })
    }
}
