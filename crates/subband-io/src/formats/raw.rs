//! Samples as a decoder leaves them.

use std::convert::identity;
use std::ops::Range;

use subband_backend::{Element, Packed, Rows, Samples, SamplesMut, with_samples};

use crate::SampleType;
use crate::formats::encoder::Encoder;
use crate::fs::file::{Fault, room_for, zeros};

/// About this many bytes of a file that is not compressed are read at once.
pub(crate) const BLOCK_BYTES: usize = 1 << 18;

/// Decoded bytes in the machine's order, and how to find the wanted samples among them.
pub(crate) struct Raw<'a> {
    pub bytes: &'a [u8],
    pub sample_type: SampleType,
    /// The length and the stride, in samples, of the planes, the rows and the columns.
    pub axes: [(usize, usize); 3],
}

impl Raw<'_> {
    /// Some rows of one of its planes.
    pub fn part(&self, plane: usize, rows: Range<usize>) -> Self {
        let [planes, (_, down), cols] = self.axes;
        let start = (plane * planes.1 + rows.start * down) * self.sample_type.bytes();
        let bytes = self.bytes.get(start..).unwrap_or_default();
        Self { bytes, sample_type: self.sample_type, axes: [(1, 0), (rows.len(), down), cols] }
    }

    /// Fills `samples`, which are as many, in row-major order.
    pub fn unpack(&self, samples: SamplesMut<'_>) -> Result<(), Fault> {
        with_samples!(mut samples, |samples| self.unpack_as(samples))
    }

    /// Fills `room` in row-major order: as they are if they can be [packed](Packed), and otherwise in their precision.
    pub fn store(&self, room: &mut [u8]) -> Result<(), Fault> {
        if !Packed::holds(self.sample_type) {
            return self.unpack(SamplesMut::from_bytes(self.sample_type.precision(), room));
        }
        self.check_length()?;
        match self.sample_type.bytes() {
            1 => self.copy(room.as_chunks_mut::<1>().0, identity),
            _ => self.copy(room.as_chunks_mut::<2>().0, identity),
        }
        Ok(())
    }

    fn check_length(&self) -> Result<(), Fault> {
        let last: usize = self.axes.iter().map(|(len, stride)| (len - 1) * stride).sum();
        if last >= self.bytes.len() / self.sample_type.bytes() {
            return Err("the file is truncated".into());
        }
        Ok(())
    }

    fn unpack_as<T: Element>(&self, samples: &mut [T]) -> Result<(), Fault> {
        self.check_length()?;
        match self.sample_type {
            SampleType::Bool => self.convert(samples, |[byte]| f64::from(byte != 0)),
            SampleType::Uint8 => self.convert(samples, |bytes| u8::from_ne_bytes(bytes).into()),
            SampleType::Uint16 => self.convert(samples, |bytes| u16::from_ne_bytes(bytes).into()),
            SampleType::Uint32 => self.convert(samples, |bytes| u32::from_ne_bytes(bytes).into()),
            SampleType::Uint64 => self.convert(samples, |bytes| u64::from_ne_bytes(bytes) as f64),
            SampleType::Int8 => self.convert(samples, |bytes| i8::from_ne_bytes(bytes).into()),
            SampleType::Int16 => self.convert(samples, |bytes| i16::from_ne_bytes(bytes).into()),
            SampleType::Int32 => self.convert(samples, |bytes| i32::from_ne_bytes(bytes).into()),
            SampleType::Int64 => self.convert(samples, |bytes| i64::from_ne_bytes(bytes) as f64),
            SampleType::Float16 => {
                self.convert(samples, |bytes| half::f16::from_ne_bytes(bytes).into())
            }
            SampleType::Float32 => self.convert(samples, |bytes| f32::from_ne_bytes(bytes).into()),
            SampleType::Float64 => self.convert(samples, f64::from_ne_bytes),
            other => return Err(format!("samples of {other} are not supported").into()),
        }
        Ok(())
    }

    fn convert<T: Element, const N: usize>(
        &self,
        samples: &mut [T],
        value: impl Fn([u8; N]) -> f64,
    ) {
        self.copy(samples, |bytes| T::from_f64(value(bytes)));
    }

    fn copy<T, const N: usize>(&self, samples: &mut [T], value: impl Fn([u8; N]) -> T) {
        let (stored, [planes, rows, cols]) = (self.bytes.as_chunks::<N>().0, self.axes);
        for (number, line) in samples.chunks_exact_mut(cols.0).enumerate() {
            let stored = &stored[number / rows.0 * planes.1 + number % rows.0 * rows.1..];
            // Only the first loop vectorises.
            if cols.1 == 1 {
                line.iter_mut().zip(stored).for_each(|(to, &from)| *to = value(from));
            } else {
                for (col, to) in line.iter_mut().enumerate() {
                    *to = value(stored[col * cols.1]);
                }
            }
        }
    }
}

/// Decoded rows of some planes, which are kept until others are wanted.
pub(crate) struct Block {
    /// The plane and the row at which it starts.
    pub first: [usize; 2],
    pub bytes: Vec<u8>,
    pub sample_type: SampleType,
    /// The axes are as in [`Raw`].
    pub axes: [(usize, usize); 3],
}

impl Block {
    /// `value` is given a plane and a pixel's number in it, and returns one that `sample_type` holds.
    pub fn computed(
        sample_type: SampleType,
        [planes, rows, cols]: [usize; 3],
        value: impl Fn(usize, usize) -> f64,
    ) -> Result<Self, Fault> {
        let (line, encoder) = (cols * sample_type.bytes(), Encoder::new(sample_type));
        let (mut bytes, mut values, mut room) =
            (room_for(planes * rows * line)?, Vec::new(), Vec::new());
        for (plane, row) in (0..planes).flat_map(|plane| (0..rows).map(move |row| (plane, row))) {
            values.clear();
            values.extend((row * cols..(row + 1) * cols).map(|at| value(plane, at)));
            bytes.extend(encoder.encode(Samples::F64(&values), &mut room).0);
        }
        let axes = [(planes, rows * cols), (rows, cols), (cols, 1)];
        Ok(Self { first: [0, 0], bytes, sample_type, axes })
    }

    /// Its samples times a slope and plus an intercept, as `sample_type`.
    pub fn rescaled(
        self,
        [slope, intercept]: [f64; 2],
        sample_type: SampleType,
    ) -> Result<Self, Fault> {
        let dims @ [planes, rows, cols] = self.axes.map(|axis| axis.0);
        let mut stored = zeros::<f64>(planes * rows * cols)?;
        self.raw().unpack(SamplesMut::F64(&mut stored))?;
        let value = |plane, at| slope * stored[plane * rows * cols + at] + intercept;
        Ok(Self { first: self.first, ..Self::computed(sample_type, dims, value)? })
    }

    pub fn raw(&self) -> Raw<'_> {
        Raw { bytes: &self.bytes, sample_type: self.sample_type, axes: self.axes }
    }

    fn holds(&self, place: [usize; 2]) -> bool {
        (0..2).all(|axis| place[axis].wrapping_sub(self.first[axis]) < self.axes[axis].0)
    }

    /// Fills `samples` with `rows`. `decode` makes the block that holds a plane's row, unless `kept` does.
    pub fn read(
        kept: &mut Option<Self>,
        Rows { plane, rows, .. }: &Rows,
        mut samples: SamplesMut<'_>,
        decode: &mut dyn FnMut(usize, usize) -> Result<Self, Fault>,
    ) -> Result<(), Fault> {
        let mut row = rows.start;
        while row < rows.end {
            let block = match kept.take().filter(|block| block.holds([*plane, row])) {
                Some(block) => kept.insert(block),
                None => kept.insert(decode(*plane, row)?),
            };
            let ([first_plane, top], cols) = (block.first, block.axes[2].0);
            let end = rows.end.min(top + block.axes[1].0);
            let room = samples.slice((row - rows.start) * cols..(end - rows.start) * cols);
            block.raw().part(plane - first_plane, row - top..end - top).unpack(room)?;
            row = end;
        }
        Ok(())
    }
}
