//! Reads an image by rows: a few at a time, or all of them on several threads.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use subband_backend::{Description, GRAIN, HostThreads, Rows, SamplesMut, Shape, Source};

use super::decoded::{Decoded, stored_bytes};
use crate::formats::raw::Block;
use crate::fs::file::{self, Fault};
use crate::{Channels, Origin};

/// One thread's decoder of a file.
pub(crate) trait Blocks: Send {
    /// The fewest rows that can be decoded with this row of this plane.
    fn block(&mut self, plane: usize, row: usize) -> Result<Block, Fault>;

    /// The planes and the rows that can only be decoded together. There are none if the file is best read from start to end.
    fn block_size(&mut self) -> Result<Option<[usize; 2]>, Fault>;

    /// `kept` is as in [`Block::read`].
    fn read(
        &mut self,
        kept: &mut Option<Block>,
        rows: &Rows,
        samples: SamplesMut<'_>,
    ) -> Result<(), Fault> {
        Block::read(kept, rows, samples, &mut |plane, row| self.block(plane, row))
    }
}

type Decoder = Box<dyn Blocks>;

pub(crate) struct RowReader {
    dims: [usize; 3],
    pub origin: Origin,
    another: Box<dyn Fn() -> Result<Decoder, Fault> + Send + Sync>,
    /// The decoders that no thread is using, each with the last block that it made.
    idle: Mutex<Vec<(Decoder, Option<Block>)>>,
}

/// Fills `planes` from the row `top` on. They are a page's, from the plane `first` on, with `line` bytes in a row.
fn fill(
    decoder: &mut dyn Blocks,
    [first, top]: [usize; 2],
    planes: &mut [&mut [u8]],
    line: usize,
) -> Result<(), Fault> {
    let (mut plane, mut row, end) = (first, top, top + planes[0].len() / line);
    while plane < first + planes.len() {
        let block = decoder.block(plane, row)?;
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

pub(super) fn described(dims: [usize; 3], origin: Origin) -> subband_backend::Result<Description> {
    let flat = origin.channels() == Channels::Gray;
    Ok(Description::picture(Shape::from_dims(&dims[usize::from(flat)..])?, origin))
}

impl RowReader {
    /// An image with these planes, rows and columns. `another` opens a decoder for each thread that has none.
    pub fn new(
        dims: [usize; 3],
        origin: Origin,
        first: Option<Decoder>,
        another: impl Fn() -> Result<Decoder, Fault> + Send + Sync + 'static,
    ) -> Self {
        let idle = Vec::from_iter(first.map(|decoder| (decoder, None))).into();
        Self { dims, origin, another: Box::new(another), idle }
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&mut dyn Blocks, &mut Option<Block>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let (mut decoder, mut kept) = match spare {
            Some(spare) => spare,
            None => ((self.another)()?, None),
        };
        let result = work(&mut *decoder, &mut kept)?;
        idle().push((decoder, kept));
        Ok(result)
    }

    pub fn read_rows(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<(), Fault> {
        file::guarded(|| self.with(|decoder, kept| decoder.read(kept, rows, samples)))
    }

    /// All of it. The threads take shares of whole strips or tiles, so that none is decoded twice.
    pub fn load(&self, path: &Path, threads: &HostThreads) -> Result<Decoded, Fault> {
        let Some([together, block_rows]) = self.with(|decoder, _| decoder.block_size())? else {
            return super::read::decode_whole(path, self.origin.clone());
        };
        let [planes, rows, cols] = self.dims;
        let line = cols * stored_bytes(self.origin.sample_type());
        let step = GRAIN.div_ceil(together * cols).next_multiple_of(block_rows).min(rows);
        // Each thread parses the file's directories again, which a small image does not repay.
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
                let decode = || self.with(|decoder, _| fill(decoder, first, &mut planes, line));
                file::about(path, || file::guarded(decode))
            })?)
        })
    }
}

impl Source for RowReader {
    fn description(&self) -> subband_backend::Result<Description> {
        described(self.dims, self.origin.clone())
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> subband_backend::Result<()> {
        self.read_rows(rows, samples)
            .map_err(|fault| subband_backend::Error::Invalid(fault.to_string()))
    }
}
