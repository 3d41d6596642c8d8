//! `.npy` and NIfTI: a header, and then an array as it lies in memory.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use flate2::bufread::MultiGzDecoder;
use subband_backend::{FileKind, HostThreads, Metadata, Rows, SamplesMut};

use super::Store;
use crate::formats::npy_rows::StoredArray;
use crate::formats::raw::{Block, Raw};
use crate::formats::{nifti, npy};
use crate::fs::file::{self, Fault, damaged};
use crate::fs::shared::SharedFile;
use crate::picture::decoded::Decoded;
use crate::picture::row_reader::{Blocks, RowReader};
use crate::{Origin, Picture};

/// Deflate packs no better than this.
const BEST_RATIO: u64 = 1100;

#[derive(Clone)]
struct Array {
    file: SharedFile,
    stored: StoredArray,
    origin: Origin,
}

/// `block`, under the image's slope and intercept if it has any.
fn valued(block: Block, origin: &Origin) -> Result<Block, Fault> {
    match origin.metadata().rescale {
        Some(line) => block.rescaled(line, origin.sample_type()),
        None => Ok(block),
    }
}

impl Blocks for Array {
    fn block(&mut self, plane: usize, row: usize) -> Result<Block, Fault> {
        valued(self.stored.block(&mut self.file, plane, row)?, &self.origin)
    }

    fn block_size(&mut self) -> Result<Option<[usize; 2]>, Fault> {
        Ok((!self.stored.header.fortran).then_some([if self.stored.colour { 3 } else { 1 }, 1]))
    }

    fn read(
        &mut self,
        kept: &mut Option<Block>,
        rows: &Rows,
        samples: SamplesMut<'_>,
    ) -> Result<(), Fault> {
        match self.origin.metadata().rescale {
            Some(_) => Block::read(kept, rows, samples, &mut |plane, row| self.block(plane, row)),
            None => self.stored.read(&mut self.file, kept, rows, samples),
        }
    }
}

/// The array starts `gap` bytes after where `reader` is.
fn by_rows(
    mut reader: BufReader<SharedFile>,
    gap: u64,
    header: npy::Header,
    origin: Origin,
) -> Result<RowReader, Fault> {
    let (offset, samples) =
        (reader.stream_position()?.saturating_add(gap), file::claimed_samples(&header.dims)?);
    header.check_length(reader.seek(SeekFrom::End(0))?.saturating_sub(offset))?;
    let colour = origin.channels().is_colour();
    let [rows, cols] =
        [2, 1].map(|back| header.dims[header.dims.len() - back - usize::from(colour)]);
    let stored = StoredArray { header, offset, colour };
    let array = Array { file: reader.into_inner(), stored, origin: origin.clone() };
    let dims = [samples / (rows * cols), rows, cols];
    Ok(RowReader::new(dims, origin, None, move || Ok(Box::new(array.clone()))))
}

/// A signal has no rows to go by, and is read whole.
pub(super) fn open_npy(mut reader: BufReader<SharedFile>, length: u64) -> Result<Store, Fault> {
    let (header, mut metadata) = (npy::Header::read(&mut reader)?, Metadata::default());
    (metadata.kind, metadata.axes) = (Some(FileKind::Npy), header.axes());
    let origin = Origin::new(header.sample_type, header.channels()?).with_metadata(metadata);
    let [len] = header.dims[..] else { return by_rows(reader, 0, header, origin).map(Store::Rows) };
    let data = header.read_data(reader, length)?;
    let raw =
        Raw { bytes: &data, sample_type: header.sample_type, axes: [(1, 0), (1, 0), (len, 1)] };
    let dtype = header.sample_type.precision();
    let fill = |room: &mut [u8]| raw.unpack(SamplesMut::from_bytes(dtype, room));
    let signal = Picture::filled(origin, &[len], &HostThreads::default(), &fill)?;
    Ok(Store::Whole(Decoded::Wide(signal)))
}

/// An array in Fortran order, whose rows lie all over its file.
pub(super) fn read_npy(
    mut reader: impl Read,
    length: u64,
    origin: Origin,
) -> Result<Decoded, Fault> {
    let header = npy::Header::read(&mut reader)?;
    let channels = header.channels()?;
    if (header.sample_type, channels) != (origin.sample_type(), origin.channels()) {
        return Err("it changed while it was read".into());
    }
    let data = header.read_data(reader, length)?;
    let pages = if header.dims.len() == 4 { header.dims[0] } else { 1 };
    let step = header.stride(0) * header.sample_type.bytes();
    let page = |page: usize| header.raw(&data[page * step..], channels.is_colour());
    Decoded::new(&Vec::from_iter((0..pages).map(page)), origin)
}

pub(super) fn open_nifti(mut reader: BufReader<SharedFile>) -> Result<RowReader, Fault> {
    let nifti::Header { array, gap, origin } = nifti::Header::read(&mut reader, FileKind::Nifti)?;
    by_rows(reader, gap, array, origin)
}

/// The header, if a gzip file that starts so holds a NIfTI.
pub(super) fn zipped_header(reader: &mut impl Read) -> Result<nifti::Header, Fault> {
    let mut start = [0; 4];
    reader.read_exact(&mut start).map_err(damaged)?;
    if !nifti::starts(&start) {
        return Err("it is compressed by gzip, and is no NIfTI: unpack it first".into());
    }
    nifti::Header::read(&mut start.chain(reader), FileKind::NiftiGz)
}

pub(super) fn read_zipped_nifti(reader: impl BufRead, length: u64) -> Result<Decoded, Fault> {
    let mut reader = MultiGzDecoder::new(reader);
    let header = zipped_header(&mut reader)?;
    let ([planes, rows, cols], nifti::Header { array, gap, origin }) = (header.dims(), header);
    std::io::copy(&mut reader.by_ref().take(gap), &mut std::io::sink()).map_err(damaged)?;
    let data = array.read_data(reader, length.saturating_mul(BEST_RATIO));
    let data =
        data.map_err(|fault| if fault.is::<std::io::Error>() { damaged(fault) } else { fault })?;
    let (channels, sample_type) = (planes / array.dims[0], array.sample_type);
    Decoded::filled(origin.clone(), [planes, rows, cols], &Default::default(), &|room| {
        let (pages, each) = (data.chunks(data.len() / array.dims[0]), room.len() / array.dims[0]);
        pages.zip(room.chunks_mut(each)).try_for_each(|(bytes, room)| {
            let axes = [(channels, 1), (rows, cols * channels), (cols, channels)];
            valued(Block { first: [0, 0], bytes: bytes.into(), sample_type, axes }, &origin)?
                .raw()
                .store(room)
        })
    })
}
