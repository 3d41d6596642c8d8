//! Reads some rows of a NumPy array where it lies in a file.

use std::io::{Read, Seek, SeekFrom};

use subband_backend::{Rows, SampleType, SamplesMut};

use super::npy::Header;
use super::raw::{BLOCK_BYTES, Block, Raw};
use crate::fs::file::{Fault, zeros};

/// In Fortran order every column takes a read of its own, so each brings about this many bytes.
const RUN_BYTES: usize = 1 << 10;

#[derive(Clone)]
pub(crate) struct StoredArray {
    pub header: Header,
    /// Where its data starts.
    pub offset: u64,
    /// Whether its last axis is red, green and blue.
    pub colour: bool,
}

impl StoredArray {
    /// A few rows from `row` on, of a plane and of the other colours of its page. The array must be in C order.
    pub fn block(
        &self,
        file: &mut (impl Read + Seek),
        plane: usize,
        row: usize,
    ) -> Result<Block, Fault> {
        let (header, channels) = (&self.header, if self.colour { 3 } else { 1 });
        let row_axis = header.dims.len() - 2 - usize::from(self.colour);
        let [rows, cols] = [row_axis, row_axis + 1].map(|axis| header.dims[axis]);
        let line = cols * channels * header.sample_type.bytes();
        let count = BLOCK_BYTES.div_ceil(line).min(rows - row);
        let mut bytes = zeros(count * line)?;
        file.seek(SeekFrom::Start(
            self.offset + (plane / channels * rows + row) as u64 * line as u64,
        ))?;
        file.read_exact(&mut bytes)?;
        header.to_native(&mut bytes);
        let axes = [(channels, 1), (count, cols * channels), (cols, channels)];
        Ok(Block {
            first: [plane / channels * channels, row],
            bytes,
            sample_type: header.sample_type,
            axes,
        })
    }

    /// `kept` must be empty, or be what the last call for this array left there.
    pub fn read(
        &self,
        file: &mut (impl Read + Seek),
        kept: &mut Option<Block>,
        wanted: &Rows,
        samples: SamplesMut<'_>,
    ) -> Result<(), Fault> {
        let Self { header, colour, .. } = self;
        let (sample_type, size) = (header.sample_type, header.sample_type.bytes());
        let row_axis = header.dims.len() - 2 - usize::from(*colour);
        let [(rows, down), (cols, across)] =
            [row_axis, row_axis + 1].map(|axis| (header.dims[axis], header.stride(axis)));
        let first = match colour {
            true => {
                wanted.plane / 3 * header.stride(0) + wanted.plane % 3 * header.stride(row_axis + 2)
            }
            false if row_axis == 2 => {
                wanted.plane / header.dims[1] * header.stride(0)
                    + wanted.plane % header.dims[1] * header.stride(1)
            }
            false => wanted.plane * header.stride(0),
        };
        let mut fetch = |sample: usize, bytes: &mut [u8]| -> Result<(), Fault> {
            file.seek(SeekFrom::Start(self.offset + (first + sample) as u64 * size as u64))?;
            file.read_exact(bytes)?;
            header.to_native(bytes);
            Ok(())
        };
        if header.fortran {
            let height = (RUN_BYTES / (down * size)).max(1);
            return Block::read(kept, wanted, samples, &mut |plane, row| {
                let top = row / height * height;
                let count = height.min(rows - top);
                let run = (count - 1) * down + 1;
                let mut bytes = zeros(cols * run * size)?;
                for (col, column) in bytes.chunks_exact_mut(run * size).enumerate() {
                    fetch(top * down + col * across, column)?;
                }
                let axes = [(1, 0), (count, down), (cols, run)];
                Ok(Block { first: [plane, top], bytes, sample_type, axes })
            });
        }
        let (start, count) = (wanted.rows.start * down, wanted.rows.len());
        if across == 1 && sample_type == SampleType::from(samples.as_samples().dtype()) {
            return fetch(start, samples.into_bytes());
        }
        let mut bytes = zeros(((count - 1) * down + (cols - 1) * across + 1) * size)?;
        fetch(start, &mut bytes)?;
        Raw { bytes: &bytes, sample_type, axes: [(1, 0), (count, down), (cols, across)] }
            .unpack(samples)
    }
}
