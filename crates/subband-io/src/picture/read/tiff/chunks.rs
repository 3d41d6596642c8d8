//! Unpacks strips and tiles, with those that the `tiff` crate cannot: the sparse ones, and Zstandard without C.

use std::io::{Read, Seek, SeekFrom};

use ruzstd::decoding::StreamingDecoder;
use subband_backend::Samples;

use super::Reader;
use super::form::Form;
use crate::SampleType;
use crate::formats::encoder::Encoder;
use crate::fs::file::{Fault, damaged, room_for, storable_samples, zeros};

impl Form {
    /// Fills `room`, whose rows have `line` bytes, with the strip or the row of tiles that has this number.
    pub fn read_chunks(
        &self,
        decoder: &mut Reader,
        number: usize,
        line: usize,
        room: &mut [u8],
    ) -> Result<(), Fault> {
        let across = decoder.dimensions()?.0.div_ceil(decoder.chunk_dimensions().0.max(1)) as usize;
        let (mut left, mut chunk) = (0, Vec::new());
        for index in number * across..(number + 1) * across {
            let layout = decoder.image_chunk_buffer_layout(index.try_into()?)?;
            let width = layout.row_stride.map_or(line, usize::from);
            if left + width > line || layout.len / width < room.len() / line {
                return Err(damaged("a strip or a tile does not fit its place"));
            }
            if chunk.len() != layout.len {
                chunk = zeros(layout.len)?;
            }
            match *self.chunks.get(index).ok_or_else(|| damaged("a strip or a tile is missing"))? {
                [_, 0] => self.fill_sparse(&mut chunk),
                place => {
                    if self.zstandard {
                        self.unpack_zstandard(decoder, place)?;
                    }
                    let read = decoder.read_chunk_bytes(index.try_into()?, &mut chunk);
                    decoder.inner().stand_in(None);
                    read?;
                }
            }
            for (to, from) in room.chunks_exact_mut(line).zip(chunk.chunks_exact(width)) {
                to[left..left + width].copy_from_slice(from);
            }
            left += width;
        }
        Ok(())
    }

    fn fill_sparse(&self, chunk: &mut [u8]) {
        let nodata = self.nodata.filter(|_| self.bits.is_multiple_of(8)).unwrap_or(0.0);
        let sample = match self.sample_type {
            SampleType::Float16 => half::f16::from_f64(nodata).to_ne_bytes().into(),
            SampleType::Uint64 => (nodata as u64).to_ne_bytes().into(),
            SampleType::Int64 => (nodata as i64).to_ne_bytes().into(),
            other => {
                Encoder::new(other).encode(Samples::F64(&[nodata]), &mut Vec::new()).0.to_vec()
            }
        };
        chunk.iter_mut().zip(sample.iter().cycle()).for_each(|(to, from)| *to = *from);
    }

    /// Has the file show a chunk unpacked, so that the crate undoes its predictor and its byte order.
    fn unpack_zstandard(
        &self,
        decoder: &mut Reader,
        [start, length]: [u64; 2],
    ) -> Result<(), Fault> {
        let (cols, rows) = decoder.chunk_dimensions();
        let samples = if self.is_planar() { 1 } else { self.stored };
        let most = storable_samples(&[(rows as usize).min(self.height), cols as usize, samples])?;
        let (mut unpacked, file) = (room_for(most * self.sample_type.bytes())?, decoder.inner());
        file.seek(SeekFrom::Start(start))?;
        let stream = StreamingDecoder::new(file.by_ref().take(length)).map_err(damaged)?;
        stream.take(unpacked.capacity() as u64).read_to_end(&mut unpacked).map_err(damaged)?;
        file.stand_in(Some((start, unpacked)));
        Ok(())
    }
}
