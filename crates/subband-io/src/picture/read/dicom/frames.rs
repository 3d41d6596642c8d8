//! Pixel data, decompressed into words.

use dicom_dictionary_std::tags;
use hayro_jpeg2000::{DecodeSettings, DecoderContext, Image};
use jpeg_decoder::{CodingProcess, ColorTransform};

use crate::formats::dicom::{Compression, Dataset, Item};
use crate::formats::jpeg_ls;
use crate::fs::file::{
    Fault, check_jpeg_length, check_room_to_decode, damaged, room_for, storable_samples, zeros,
};

#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    pub frames: usize,
    pub rows: usize,
    pub cols: usize,
    /// The samples in a pixel.
    pub samples: usize,
    /// The bits in a word.
    pub bits: usize,
}

impl Geometry {
    pub fn of(dataset: &Item) -> Result<Self, Fault> {
        let needed = |tag, name: &str| {
            dataset
                .short(tag)
                .map(usize::from)
                .ok_or_else(|| damaged(format_args!("it has no {name}")))
        };
        let frames = dataset.text(tags::NUMBER_OF_FRAMES).map_or(Ok(1), str::parse::<u32>);
        let geometry = Self {
            frames: frames.map_err(|_| damaged("its number of frames is no number"))?.max(1)
                as usize,
            rows: needed(tags::ROWS, "Rows")?,
            cols: needed(tags::COLUMNS, "Columns")?,
            samples: dataset.short(tags::SAMPLES_PER_PIXEL).map_or(1, usize::from),
            bits: needed(tags::BITS_ALLOCATED, "Bits Allocated")?,
        };
        storable_samples(&[geometry.frames, geometry.rows, geometry.cols, geometry.samples])?;
        Ok(geometry)
    }

    fn words_of_frame(&self) -> usize {
        self.rows * self.cols * self.samples
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Interleaved,
    Planar,
    /// Two pixels' lumas, and then the two chromas that they share.
    Paired,
}

pub(super) struct Frames {
    /// Little-endian.
    bytes: Vec<u8>,
    order: Order,
    geometry: Geometry,
    /// Whether colour is YCbCr, if the compressed data itself tells.
    pub has_chroma: Option<bool>,
}

impl Frames {
    pub fn decode(dataset: &mut Dataset, geometry: Geometry, paired: bool) -> Result<Self, Fault> {
        let mut pixels = std::mem::take(&mut dataset.pixels);
        let mut frames =
            Self { bytes: Vec::new(), order: Order::Interleaved, geometry, has_chroma: None };
        match dataset.compression {
            Compression::None | Compression::Deflate => {
                frames.bytes = pixels.pop().filter(|_| pixels.is_empty()).unwrap_or_default();
                frames.arrange(dataset, paired)
            }
            _ if geometry.bits == 1 => Err("compressed samples of 1 bit are not supported".into()),
            Compression::Rle => frames.run_lengths(&pixels),
            Compression::JpegLs => frames.each_stream(&pixels, Self::jpeg_ls),
            Compression::Jpeg2000 => frames.each_stream(&pixels, Self::jpeg_2000),
            Compression::Jpeg => frames.each_stream(&pixels, Self::jpeg).map_err(|fault| match fault.downcast_ref() {
                Some(jpeg_decoder::Error::Unsupported(what)) => {
                    let (name, uid) = (dataset.syntax.name(), dataset.syntax.uid());
                    format!("the transfer syntax {name} ({uid}) is not supported with {what:?}: decompress the file first").into()
                }
                Some(error) => damaged(error),
                None => fault,
            }),
        }?;
        Ok(frames)
    }

    pub fn word(&self, frame: usize, pixel: usize, channel: usize) -> u64 {
        let Geometry { rows, cols, samples, bits, .. } = self.geometry;
        let before = frame * rows * cols;
        let index = match self.order {
            Order::Interleaved => (before + pixel) * samples + channel,
            Order::Planar => before * samples + channel * rows * cols + pixel,
            Order::Paired => {
                2 * before + pixel / 2 * 4 + if channel == 0 { pixel % 2 } else { channel + 1 }
            }
        };
        match bits {
            1 => (self.bytes[index / 8] >> (index % 8) & 1).into(),
            _ => self.bytes[index * (bits / 8)..][..bits / 8]
                .iter()
                .rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        }
    }

    fn arrange(&mut self, dataset: &Dataset, paired: bool) -> Result<(), Fault> {
        let Geometry { frames, cols, bits, .. } = self.geometry;
        let bytes = |words: usize| (words * bits).div_ceil(8);
        let mut words = frames * self.geometry.words_of_frame();
        // Decompressors often leave the old name on full data.
        if paired && cols.is_multiple_of(2) && self.bytes.len() < bytes(words) {
            (self.order, words) = (Order::Paired, words / 3 * 2);
        } else if dataset.elements.short(tags::PLANAR_CONFIGURATION) == Some(1) {
            self.order = Order::Planar;
        }
        if self.bytes.len() < bytes(words) {
            return Err(damaged(format_args!(
                "its pixels need {} bytes, but have {}",
                bytes(words),
                self.bytes.len()
            )));
        }
        if dataset.is_big_endian() {
            let width = (bits / 8).max(if dataset.in_words { 2 } else { 1 });
            self.bytes.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    fn check_count(&self, found: usize) -> Result<(), Fault> {
        match self.geometry.frames {
            frames if frames == found => Ok(()),
            frames => Err(damaged(format_args!("it has {found} of its {frames} frames"))),
        }
    }

    /// Each byte of each channel is a segment of its own, the most significant first.
    fn run_lengths(&mut self, fragments: &[Vec<u8>]) -> Result<(), Fault> {
        self.check_count(fragments.len())?;
        let Geometry { frames, rows, cols, samples, bits } = self.geometry;
        let (width, frame_bytes) = (bits / 8, self.geometry.words_of_frame() * bits / 8);
        (self.bytes, self.order) = (zeros(frames * frame_bytes)?, Order::Planar);
        for (fragment, frame) in fragments.iter().zip(self.bytes.chunks_mut(frame_bytes)) {
            let table = fragment.as_chunks().0.iter().take(16);
            let table = Vec::from_iter(table.map(|&word| u32::from_le_bytes(word) as usize));
            if table.len() < 16 || table[0] != samples * width || table[0] > 15 {
                return Err(damaged("a frame's table of segments is malformed"));
            }
            for (segment, &start) in table[1..=table[0]].iter().enumerate() {
                let plane =
                    &mut frame[segment / width * rows * cols * width..][..rows * cols * width];
                let places = plane[width - 1 - segment % width..].iter_mut().step_by(width);
                let end = if segment + 1 < table[0] { table[segment + 2] } else { fragment.len() };
                fragment
                    .get(start..end)
                    .and_then(|runs| expand(runs, places))
                    .ok_or_else(|| damaged("a segment ends early"))?;
            }
        }
        Ok(())
    }

    /// Has `decode` append each frame, whose stream may be in several fragments.
    fn each_stream(
        &mut self,
        fragments: &[Vec<u8>],
        decode: fn(&mut Self, &[u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        const STARTS: [&[u8]; 3] = [&[0xFF, 0xD8, 0xFF], &CODESTREAM, b"\0\0\0\x0CjP"];
        let Geometry { frames, bits, .. } = self.geometry;
        // A start may also lie within a frame, as after a SPIFF header, so the one before must have ended.
        let has_ended = |last: &[u8]| {
            fragments.len() == frames
                || last[last.len().saturating_sub(8)..].windows(2).any(|pair| pair == [0xFF, 0xD9])
        };
        let goes_on = |last: &Vec<u8>, next: &Vec<u8>| {
            frames == 1 || !has_ended(last) || !STARTS.iter().any(|start| next.starts_with(start))
        };
        self.check_count(fragments.chunk_by(goes_on).count())?;
        self.bytes = room_for(frames * self.geometry.words_of_frame() * bits / 8)?;
        fragments.chunk_by(goes_on).try_for_each(|parts| decode(self, &parts.concat()))
    }

    fn append(&mut self, words: impl Iterator<Item = i64>) {
        let width = self.geometry.bits / 8;
        words.for_each(|word| self.bytes.extend(&word.to_le_bytes()[..width]));
    }

    fn jpeg(&mut self, stream: &[u8]) -> Result<(), Fault> {
        let (Geometry { rows, cols, .. }, words) = (self.geometry, self.geometry.words_of_frame());
        let mut decoder = jpeg_decoder::Decoder::new(stream);
        // This leaves the channels as they are.
        decoder.set_color_transform(ColorTransform::RGB);
        decoder.read_info()?;
        let info = decoder
            .info()
            .filter(|info| [info.height, info.width].map(usize::from) == [rows, cols]);
        let info = info.ok_or_else(|| damaged("a frame does not have the image's size"))?;
        if info.coding_process != CodingProcess::Lossless && stream.get(6..10) == Some(b"JFIF") {
            self.has_chroma = Some(true);
        }
        check_jpeg_length([rows, cols], stream.len() as u64)?;
        check_room_to_decode(words)?;
        let decoded = decoder.decode()?;
        let width = decoded.len() / words;
        if !matches!(width, 1 | 2) || decoded.len() != width * words {
            return Err(damaged("a frame does not have the image's channels"));
        }
        self.append(decoded.chunks(width).map(|word| match *word {
            [first, second] => u16::from_ne_bytes([first, second]).into(),
            _ => word[0].into(),
        }));
        Ok(())
    }

    fn jpeg_ls(&mut self, stream: &[u8]) -> Result<(), Fault> {
        let Geometry { rows, cols, samples, .. } = self.geometry;
        self.order = Order::Planar;
        self.append(jpeg_ls::decode(stream, [samples, rows, cols])?.into_iter().map(i64::from));
        Ok(())
    }

    fn jpeg_2000(&mut self, stream: &[u8]) -> Result<(), Fault> {
        let Geometry { rows, cols, samples, .. } = self.geometry;
        // Some writers wrap the codestream in a JP2 file, whose colours DICOM's header overrules.
        let start = stream.windows(4).position(|four| four == CODESTREAM);
        let stream = &stream[start.ok_or_else(|| damaged("a frame is no JPEG 2000"))?..];
        let sizes = stream.get(8..42 + 3 * samples).ok_or_else(|| damaged("a frame ends early"))?;
        let long = |n: usize| u32::from_be_bytes(sizes.as_chunks().0[n]) as usize;
        let size = [long(1).wrapping_sub(long(3)), long(0).wrapping_sub(long(2))];
        if size != [rows, cols] || sizes[32..34] != [0, samples as u8] {
            return Err(damaged("a frame does not have the image's size"));
        }
        // Each tile has a header of 14 bytes.
        if rows.div_ceil(long(5).max(1)) * cols.div_ceil(long(4).max(1)) > stream.len() / 14 {
            return Err(damaged("a frame is too short for its tiles"));
        }
        // The decoder holds a few copies, in floats.
        check_room_to_decode(4 * self.geometry.words_of_frame())?;
        let settings = DecodeSettings { strict: true, ..DecodeSettings::default() };
        let image = Image::new(stream, &settings).map_err(damaged)?;
        let mut context = DecoderContext::default();
        let decoded = image.decode(&mut context).map_err(damaged)?;
        self.order = Order::Planar;
        for (component, depth) in decoded.components().iter().zip(sizes[34..].iter().step_by(3)) {
            if component.samples().len() != rows * cols || component.bit_depth() > 24 {
                return Err(
                    "JPEG 2000 that is subsampled, or of over 24 bits, is not supported".into()
                );
            }
            // The decoder moves signed samples up as it does the others.
            let count = 1 << component.bit_depth();
            let shift = if depth & 0x80 == 0 { 0 } else { count / 2 };
            let words = component.samples().iter().map(|&x| ((x + 0.5) as i64).clamp(0, count - 1));
            self.append(words.map(|word| word - shift));
        }
        Ok(())
    }
}

/// The first two markers of JPEG 2000.
const CODESTREAM: [u8; 4] = [0xFF, 0x4F, 0xFF, 0x51];

/// PackBits. None if the runs end before the places do.
fn expand<'a>(
    mut runs: &[u8],
    mut places: impl ExactSizeIterator<Item = &'a mut u8>,
) -> Option<()> {
    while places.len() > 0 {
        let (&code, rest) = runs.split_first()?;
        let (taken, made) = match usize::from(code) {
            code @ ..128 => ((code + 1).min(places.len()), code + 1),
            128 => (0, 0),
            code => (1, 257 - code),
        };
        let (bytes, rest) = rest.split_at_checked(taken)?;
        bytes.iter().cycle().take(made).zip(&mut places).for_each(|(byte, place)| *place = *byte);
        runs = rest;
    }
    Some(())
}
