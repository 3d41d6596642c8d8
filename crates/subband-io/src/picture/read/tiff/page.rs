//! What one page's samples mean.

use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use tiff::TiffResult;
use tiff::decoder::Decoder;
use tiff::tags::{ByteOrder, Tag};

use super::retagged::Retagged;
use crate::SampleType;
use crate::formats::raw::{BLOCK_BYTES, Block};
use crate::fs::file::{
    Fault, check_jpeg_length, check_room_to_decode, damaged, room_for, storable_samples, zeros,
};
use crate::picture::read::{rgb_of, widened};

#[derive(Clone, PartialEq)]
enum Meaning {
    /// Gray, or several bands.
    Levels,
    Inverted,
    Rgb,
    YCbCr,
    /// All the reds, then the greens, then the blues.
    Palette(Arc<[u16]>),
}

#[derive(Clone)]
pub(super) struct Form {
    rows: usize,
    cols: usize,
    /// The rows that are decoded.
    height: usize,
    /// The samples of a pixel in the file, and how many of them are kept.
    stored: usize,
    kept: usize,
    planar: bool,
    bits: usize,
    sample_type: SampleType,
    meaning: Meaning,
    /// Where each strip starts, if its samples lie there as they are.
    plain_strips: Option<Arc<[u64]>>,
}

impl Form {
    /// Reads the description of the current page of `tags`, which `samples` then shows as plain gray. ImageJ's palettes are only for display.
    pub fn read<R: Read + Seek>(
        tags: &mut Decoder<R>,
        samples: &mut Retagged<R>,
        imagej: bool,
    ) -> Result<Self, Fault> {
        let ((cols, rows), directory) = (tags.dimensions()?, tags.ifd_pointer());
        let mut list = |tag| tags.find_tag_unsigned_vec::<u32>(tag).map(Option::unwrap_or_default);
        check_supported(&mut list)?;
        let (extra, map) = (list(Tag::ExtraSamples)?, list(Tag::ColorMap)?);
        let subsampled = list(Tag::ChromaSubsampling)? != [1, 1];
        let bytes = [list(Tag::StripByteCounts), list(Tag::TileByteCounts)];
        let mut first = |tag| list(tag).map(|values| values.first().copied().unwrap_or(1));
        let (bits, stored) = (first(Tag::BitsPerSample)?, first(Tag::SamplesPerPixel)? as usize);
        let sample_type = sample_type(first(Tag::SampleFormat)?, bits)?;
        let float =
            matches!(sample_type, SampleType::Float16 | SampleType::Float32 | SampleType::Float64);
        let jpeg = first(Tag::Compression)? == 7;
        if jpeg {
            let bytes = bytes.into_iter().flatten().flatten().map(u64::from).sum();
            check_jpeg_length([rows as usize, cols as usize], bytes)?;
        }
        let meaning = match (first(Tag::PhotometricInterpretation)?, stored) {
            (0, _) if float => return Err("float samples marked MinIsWhite have no white to be inverted about: save them as MinIsBlack".into()),
            (0, _) => Meaning::Inverted,
            (1, _) => Meaning::Levels,
            (2, 4..) if extra.contains(&0) => Meaning::Levels,
            (2, 3..) => Meaning::Rgb,
            (3, 1) if imagej => Meaning::Levels,
            (3, _) if bits <= 16 && !float && map.len() == 3 << bits => {
                Meaning::Palette(map.into_iter().map(|level| level as u16).collect())
            }
            (6, 3) if bits == 8 && (jpeg || !subsampled) => Meaning::YCbCr,
            (2 | 3, _) => return Err(damaged("its colours are incomplete")),
            (other, _) => {
                let name = match other {
                    5 => "CMYK".into(),
                    6 => "subsampled YCbCr".into(),
                    8..=10 => "Lab".into(),
                    _ => format!("the photometric interpretation {other}"),
                };
                return Err(format!("{name} is not supported: save it as gray or RGB").into());
            }
        };
        let alphas = extra.iter().rev().take_while(|&&kind| kind != 0).count();
        let kept = match meaning {
            Meaning::Levels | Meaning::Inverted => stored.saturating_sub(alphas).max(1),
            _ => 3,
        };

        let mut values = vec![(Tag::PhotometricInterpretation, 1)];
        if !bits.is_multiple_of(8) {
            let wide = |width: u32| {
                width.checked_mul(bits).ok_or("it is too large: its rows are too long")
            };
            values.extend([
                (Tag::BitsPerSample, 1),
                (Tag::SampleFormat, 1),
                (Tag::ImageWidth, wide(cols)?),
                (Tag::TileWidth, wide(first(Tag::TileWidth)?)?),
            ]);
        }
        let planar = first(Tag::PlanarConfiguration)? == 2;
        // The crate mistakes the padding under the last tiles of a plane, so that is decoded too.
        let tile = if planar { first(Tag::TileLength)?.max(1) } else { 1 };
        let height = rows.checked_next_multiple_of(tile).ok_or("it is too large")?;
        values.push((Tag::ImageLength, height));
        samples.set(directory.ok_or("it has no page")?.0, &values)?;
        let [rows, cols, height, bits] = [rows, cols, height, bits].map(|number| number as usize);
        storable_samples(&[height, cols, stored])?;
        let plain = first(Tag::Compression)? == 1 && first(Tag::Predictor)? == 1;
        let strips = tags.find_tag_unsigned_vec::<u64>(Tag::StripOffsets)?;
        let plain_strips = strips.filter(|_| plain).map(Arc::from);
        Ok(Self {
            rows,
            cols,
            height,
            stored,
            kept,
            planar,
            bits,
            sample_type,
            meaning,
            plain_strips,
        })
    }

    /// Whether it has colours, and its planes, rows and columns.
    pub fn size(&self) -> (bool, [usize; 3]) {
        (
            !matches!(self.meaning, Meaning::Levels | Meaning::Inverted),
            [self.kept, self.rows, self.cols],
        )
    }

    /// The type of the samples that it is decoded to. A palette's colours are stored in 16 bits, though most have only 8.
    pub fn result_type(&self) -> SampleType {
        let Meaning::Palette(map) = &self.meaning else { return self.sample_type };
        let narrow = map.iter().all(|&level| level < 256)
            || map.iter().all(|level| level % 257 == 0 || level % 256 == 0);
        if narrow { SampleType::Uint8 } else { SampleType::Uint16 }
    }

    pub fn decode(&self, decoder: &mut Decoder<impl Read + Seek>) -> Result<Block, Fault> {
        let mut bytes = zeros(decoder.image_buffer_layout()?.complete_len)?;
        check_room_to_decode(self.kept * self.rows * self.cols)?;
        decoder.read_image_bytes(&mut bytes)?;
        self.interpret(bytes)
    }

    /// The rows that can only be decoded together.
    pub fn block_rows(&self, decoder: &Decoder<impl Read + Seek>) -> usize {
        if self.plain_strips.is_some() { 1 } else { (decoder.chunk_dimensions().1 as usize).max(1) }
    }

    /// The strip or the row of tiles that holds a plane's row, or a few rows of a strip that is not compressed.
    pub fn decode_block(
        &self,
        decoder: &mut Decoder<impl Read + Seek>,
        plane: usize,
        row: usize,
    ) -> Result<Block, Fault> {
        // Planes that lie apart are read alone, unless each colour needs them all.
        let alone = self.planar && !matches!(self.meaning, Meaning::YCbCr | Meaning::Palette(_));
        let planes =
            if alone { plane..plane + 1 } else { 0..if self.planar { self.stored } else { 1 } };
        let line = (self.cols * if self.planar { 1 } else { self.stored } * self.bits).div_ceil(8);
        let tall = (decoder.chunk_dimensions().1 as usize).clamp(1, self.height);
        let (band, bands) = (row / tall, self.height.div_ceil(tall));
        let step = if self.plain_strips.is_some() { BLOCK_BYTES.div_ceil(line) } else { tall };
        let skipped = row % tall / step * step;
        let top = band * tall + skipped;
        let height = step.min(tall - skipped).min(self.height - top);

        let mut bytes = zeros(planes.len() * height * line)?;
        for (plane, room) in planes.clone().zip(bytes.chunks_exact_mut(height * line)) {
            let number = plane * bands + band;
            let Some(strips) = &self.plain_strips else {
                read_chunks(decoder, number, line, room)?;
                continue;
            };
            let start = strips.get(number).ok_or_else(|| damaged("a strip is missing"))?;
            decoder.inner().seek(SeekFrom::Start(start.saturating_add((skipped * line) as u64)))?;
            decoder.inner().read_exact(room)?;
            if self.bits.is_multiple_of(8) && decoder.byte_order() != ByteOrder::native() {
                room.chunks_exact_mut(self.bits / 8).for_each(<[u8]>::reverse);
            }
        }
        let (stored, kept) = if alone { (1, 1) } else { (self.stored, self.kept) };
        let part = Self { rows: height.min(self.rows - top), height, stored, kept, ..self.clone() };
        Ok(Block { first: [planes.start, top], ..part.interpret(bytes)? })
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
        let [plane, pixel] = if self.planar { [height * cols, 1] } else { [1, stored] };
        match &self.meaning {
            Meaning::Palette(map) => return self.looked_up(&bytes, pixel, map),
            Meaning::YCbCr => {
                for first in (0..rows * cols).map(|number| number * pixel) {
                    let places = [first, first + plane, first + 2 * plane];
                    let rgb = rgb_of(places.map(|at| bytes[at].into()), 255.0);
                    places.into_iter().zip(rgb).for_each(|(at, level)| bytes[at] = level as u8);
                }
            }
            _ => {}
        }
        Ok(Block {
            first: [0, 0],
            bytes,
            sample_type,
            axes: [(self.kept, plane), (rows, cols * pixel), (cols, pixel)],
        })
    }

    /// Samples of an odd depth in whole bytes. Each row starts on a byte.
    fn unpacked(&self, packed: &[u8]) -> Result<Vec<u8>, Fault> {
        let (bits, line) =
            (self.bits, if self.planar { self.cols } else { self.cols * self.stored });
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

/// Fills `room`, whose rows have `line` bytes, with the strip or the row of tiles that has this number.
fn read_chunks(
    decoder: &mut Decoder<impl Read + Seek>,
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
        decoder.read_chunk_bytes(index.try_into()?, &mut chunk)?;
        for (to, from) in room.chunks_exact_mut(line).zip(chunk.chunks_exact(width)) {
            to[left..left + width].copy_from_slice(from);
        }
        left += width;
    }
    Ok(())
}

/// What the crate would misread, or refuse without a name.
fn check_supported(list: &mut impl FnMut(Tag) -> TiffResult<Vec<u32>>) -> Result<(), Fault> {
    const IMAGE_DEPTH: Tag = Tag::Unknown(32997);
    let sparse = [Tag::TileByteCounts, Tag::StripByteCounts].map(&mut *list);
    let what =
        match (&list(Tag::Compression)?[..], &list(Tag::FillOrder)?[..], &list(IMAGE_DEPTH)?[..]) {
            _ if sparse.iter().flatten().any(|counts| counts.contains(&0)) => {
                "sparse tiles or strips"
            }
            (_, [2], _) => "bits in reversed fill order",
            (_, _, [2..=u32::MAX]) => "volumetric tiles",
            ([34712 | 33003 | 33005], ..) => "JPEG 2000 compression",
            ([34887], ..) => "LERC compression",
            ([34925], ..) => "LZMA compression",
            ([50000], ..) => "Zstandard compression",
            _ => return Ok(()),
        };
    Err(format!("a TIFF with {what} is not supported: save it as a plain one, with Deflate or LZW")
        .into())
}

/// `format` is 1 for unsigned, 2 for signed and 3 for float.
fn sample_type(format: u32, bits: u32) -> Result<SampleType, Fault> {
    Ok(match (format, bits) {
        (1 | 4, 1..=8) => SampleType::Uint8,
        (1 | 4, 9..=16) => SampleType::Uint16,
        (1 | 4, 32) => SampleType::Uint32,
        (1 | 4, 64) => SampleType::Uint64,
        (2, 1..=8) => SampleType::Int8,
        (2, 9..=16) => SampleType::Int16,
        (2, 32) => SampleType::Int32,
        (2, 64) => SampleType::Int64,
        (3, 16) => SampleType::Float16,
        (3, 32) => SampleType::Float32,
        (3, 64) => SampleType::Float64,
        (5 | 6, _) => return Err("complex samples are not supported".into()),
        _ => {
            return Err(format!(
                "these samples of {bits} bits are not supported: use 1 to 16, 32 or 64"
            )
            .into());
        }
    })
}
