//! Decodes a page's rows into planes.

use std::io::{Read, Seek, SeekFrom};

use tiff::tags::ByteOrder;

use super::Reader;
use super::form::{Form, Meaning};
use crate::SampleType;
use crate::formats::raw::{BLOCK_BYTES, Block};
use crate::fs::file::{Fault, damaged, room_for, zeros};
use crate::picture::read::widened;

/// Red, green and blue, as in section 21 of TIFF 6.0. The codes are cut to whole numbers first, as by libtiff.
fn rgb_of(samples: [u8; 3], codes: &[f64; 6], [red, green, blue]: [f64; 3]) -> [u8; 3] {
    let [luma, cb, cr] = [(0, 255.0), (1, 127.0), (2, 127.0)].map(|(channel, span)| {
        let [black, white] = codes.as_chunks().0[channel];
        ((f64::from(samples[channel]) - black) * span / (white - black)).trunc()
    });
    let [r, b] = [luma + cr * (2.0 - 2.0 * red), luma + cb * (2.0 - 2.0 * blue)];
    [r, (luma - red * r - blue * b) / green, b].map(|level| (level + 0.5) as u8)
}

impl Form {
    /// The rows that can only be decoded together.
    pub fn block_rows(&self, decoder: &Reader) -> usize {
        if self.plain { 1 } else { (decoder.chunk_dimensions().1 as usize).max(1) }
    }

    /// The strip or the row of tiles that holds a plane's row, or a few rows of a strip that is not compressed.
    pub fn decode_block(
        &self,
        decoder: &mut Reader,
        shift: u64,
        plane: usize,
        row: usize,
    ) -> Result<Block, Fault> {
        // Planes that lie apart are read alone, unless each colour needs them all.
        let alone =
            self.is_planar() && !matches!(self.meaning, Meaning::YCbCr(..) | Meaning::Palette(_));
        let own = self.kept.start + plane;
        let planes =
            if alone { own..own + 1 } else { 0..if self.is_planar() { self.stored } else { 1 } };
        let line =
            (self.cols * if self.is_planar() { 1 } else { self.stored } * self.bits).div_ceil(8);
        let tall = (decoder.chunk_dimensions().1 as usize).clamp(1, self.height);
        let (band, bands) = (row / tall, self.height.div_ceil(tall));
        let step = if self.plain { BLOCK_BYTES.div_ceil(line) } else { tall };
        let skipped = row % tall / step * step;
        let top = band * tall + skipped;
        let height = step.min(tall - skipped).min(self.height - top);

        let mut bytes = zeros(planes.len() * height * line)?;
        for (plane, room) in planes.clone().zip(bytes.chunks_exact_mut(height * line)) {
            let number = plane * bands + band;
            if !self.plain {
                self.read_chunks(decoder, number, line, room)?;
                continue;
            }
            let [start, _] =
                self.chunks.get(number).ok_or_else(|| damaged("a strip is missing"))?;
            let start = start.saturating_add(shift + (skipped * line) as u64);
            decoder.inner().seek(SeekFrom::Start(start))?;
            decoder.inner().read_exact(room)?;
            if self.bits.is_multiple_of(8) && decoder.byte_order() != ByteOrder::native() {
                room.chunks_exact_mut(self.bits / 8).for_each(<[u8]>::reverse);
            }
        }
        let (stored, kept) = if alone { (1, 0..1) } else { (self.stored, self.kept.clone()) };
        let part = Self { rows: height.min(self.rows - top), height, stored, kept, ..self.clone() };
        Ok(Block { first: [if alone { plane } else { 0 }, top], ..part.interpret(bytes)? })
    }

    fn interpret(&self, mut bytes: Vec<u8>) -> Result<Block, Fault> {
        if self.meaning == Meaning::Inverted {
            bytes.iter_mut().for_each(|byte| *byte = !*byte);
        }
        if !self.bits.is_multiple_of(8) {
            bytes = self.unpacked(&bytes)?;
        }
        let &Self { rows, cols, height, stored, sample_type, .. } = self;
        if bytes.len() < height * cols * stored * sample_type.bytes() {
            return Err(damaged("a page is incomplete"));
        }
        let [plane, pixel] = if self.is_planar() { [height * cols, 1] } else { [1, stored] };
        match &self.meaning {
            Meaning::Palette(map) => return self.looked_up(&bytes, pixel, map),
            Meaning::YCbCr(codes, weights) => {
                for first in (0..rows * cols).map(|number| number * pixel) {
                    let places = [first, first + plane, first + 2 * plane];
                    let rgb = rgb_of(places.map(|at| bytes[at]), codes, *weights);
                    places.into_iter().zip(rgb).for_each(|(at, level)| bytes[at] = level);
                }
            }
            _ => {}
        }
        bytes.drain(..self.kept.start * plane * sample_type.bytes());
        Ok(Block {
            first: [0, 0],
            bytes,
            sample_type,
            axes: [(self.kept.len(), plane), (rows, cols * pixel), (cols, pixel)],
        })
    }

    /// Samples of an odd depth in whole bytes. Each row starts on a byte.
    fn unpacked(&self, packed: &[u8]) -> Result<Vec<u8>, Fault> {
        let (bits, line) =
            (self.bits, if self.is_planar() { self.cols } else { self.cols * self.stored });
        let (top, indices) = ((1 << bits) - 1, matches!(self.meaning, Meaning::Palette(_)));
        let mut bytes = room_for(self.height * self.cols * self.stored * self.sample_type.bytes())?;
        for row in packed.chunks_exact((line * bits).div_ceil(8)) {
            for first in (0..line * bits).step_by(bits) {
                let window =
                    [0, 1, 2, 3].map(|byte| row.get(first / 8 + byte).copied().unwrap_or(0));
                let leading = u32::from_be_bytes(window) << (first % 8);
                let (unsigned, signed) =
                    (leading >> (32 - bits), leading.cast_signed() >> (32 - bits));
                match self.sample_type {
                    SampleType::Uint8 if !indices => bytes.push(widened(unsigned, top)),
                    SampleType::Uint8 => bytes.push(unsigned as u8),
                    SampleType::Int8 => bytes.push(signed as u8),
                    SampleType::Int16 => bytes.extend((signed as i16).to_ne_bytes()),
                    _ => bytes.extend((unsigned as u16).to_ne_bytes()),
                }
            }
        }
        Ok(bytes)
    }

    fn looked_up(&self, indices: &[u8], step: usize, map: &[u16]) -> Result<Block, Fault> {
        let low = map.iter().all(|&level| level < 256);
        let sample_type = self.result_type();
        let narrow = sample_type == SampleType::Uint8;
        let pixels = self.rows * self.cols;
        let mut bytes = room_for(3 * pixels * sample_type.bytes())?;
        for levels in map.chunks(map.len() / 3) {
            for at in (0..pixels).map(|pixel| pixel * step) {
                let index = match self.bits {
                    ..=8 => indices[at].into(),
                    _ => u16::from_ne_bytes([indices[2 * at], indices[2 * at + 1]]),
                };
                match levels[usize::from(index) % levels.len()] {
                    level if low => bytes.push(level as u8),
                    level if narrow => bytes.push((level >> 8) as u8),
                    level => bytes.extend(level.to_ne_bytes()),
                }
            }
        }
        Ok(Block {
            first: [0, 0],
            bytes,
            sample_type,
            axes: [(3, pixels), (self.rows, self.cols), (self.cols, 1)],
        })
    }
}
