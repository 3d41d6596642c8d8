//! Writes `.npy` and TIFF. Both are a header and then the plain samples, so rows can come in any order.
//!
//! The TIFF headers follow Adobe's TIFF 6.0, and the BigTIFF design for 64-bit offsets.

use std::io::{Read, Seek, SeekFrom, Write};

use subband_backend::{DType, Description, Rows, Samples, SamplesMut, Shape};
use tiff::encoder::{TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard};
use tiff::tags::Tag;

use crate::AtomicFile;
use crate::formats::npy;
use crate::fs::file::Fault;

/// The size of a TIFF's strips, which a reader may have to hold.
const STRIP_BYTES: usize = 1 << 20;

pub(crate) struct RowWriter {
    pub file: AtomicFile,
    /// Where the samples start.
    start: u64,
    shape: Shape,
    /// The samples of each pixel: 3 for colour, and otherwise 1.
    channels: usize,
    dtype: DType,
    words: Vec<f64>,
}

impl RowWriter {
    fn new(file: AtomicFile, description: &Description, dtype: DType) -> Self {
        let Description { shape, origin, .. } = description;
        let channels = if origin.channels().colours(shape.batch()) { 3 } else { 1 };
        Self { file, start: 0, shape: *shape, channels, dtype, words: Vec::new() }
    }

    fn bytes(&self) -> u64 {
        self.shape.samples() as u64 * self.dtype.bytes() as u64
    }

    fn starting_at(self, start: u64) -> Result<Self, Fault> {
        self.file.as_file().set_len(start + self.bytes())?;
        Ok(Self { start, ..self })
    }

    pub fn npy(file: AtomicFile, description: &Description) -> Result<Self, Fault> {
        let writer = Self::new(file, description, description.dtype);
        let shape = writer.shape;
        let pages = description.origin.channels().is_stack().then_some(shape.batch() / 3);
        let colour_dims = pages.into_iter().chain([shape.rows(), shape.cols(), 3]);
        let dims = if writer.channels == 3 { colour_dims.collect() } else { shape.dims() };
        npy::write_header(&mut writer.file.as_file(), npy::kind(writer.dtype), &dims)?;
        let start = writer.file.as_file().stream_position()?;
        writer.starting_at(start)
    }

    /// Its samples are stored as `dtype`.
    pub fn tiff(file: AtomicFile, description: &Description, dtype: DType) -> Result<Self, Fault> {
        let writer = Self::new(file, description, dtype);
        let strips = writer.shape.rows().div_ceil(writer.strip_rows());
        // A page's directory has under 512 bytes, beside the offset and the length of each strip.
        let start = (writer.shape.batch() / writer.channels * (512 + 16 * strips)) as u64;
        // Plain TIFF has 32-bit offsets, and the command's mark needs some of that range.
        if start + writer.bytes() > 7 << 29 {
            writer.directories::<TiffKindBig>(start)?;
        } else {
            writer.directories::<TiffKindStandard>(start)?;
        }
        writer.starting_at(start)
    }

    fn row_bytes(&self) -> usize {
        self.shape.cols() * self.channels * self.dtype.bytes()
    }

    fn strip_rows(&self) -> usize {
        STRIP_BYTES.div_ceil(self.row_bytes()).min(self.shape.rows())
    }

    /// The baseline tags of TIFF 6.0, with the sample format of its section 19.
    fn directories<K: TiffKind>(&self, start: u64) -> Result<(), Fault> {
        let (rows, each) = (self.shape.rows(), self.strip_rows());
        let format: u16 = if self.dtype == DType::I32 { 2 } else { 3 };
        self.file.buffered(|writer| {
            let mut encoder = TiffEncoder::<_, K>::new_generic(writer)?;
            for page in 0..self.shape.batch() / self.channels {
                let (mut offsets, mut lengths) = (Vec::new(), Vec::new());
                for top in (0..rows).step_by(each) {
                    let [before, own] = [page * rows + top, each.min(rows - top)]
                        .map(|rows| rows as u64 * self.row_bytes() as u64);
                    offsets.push(K::convert_offset(start + before)?);
                    lengths.push(K::convert_offset(own)?);
                }
                let mut tags = encoder.image_directory()?;
                tags.write_tag(Tag::ImageWidth, self.shape.cols() as u32)?;
                tags.write_tag(Tag::ImageLength, rows as u32)?;
                tags.write_tag(
                    Tag::BitsPerSample,
                    &[8 * self.dtype.bytes() as u16; 3][..self.channels],
                )?;
                tags.write_tag(Tag::Compression, 1u16)?;
                tags.write_tag(Tag::PhotometricInterpretation, 1 + u16::from(self.channels == 3))?;
                tags.write_tag(Tag::StripOffsets, K::convert_slice(&offsets))?;
                tags.write_tag(Tag::SamplesPerPixel, self.channels as u16)?;
                tags.write_tag(Tag::RowsPerStrip, each as u32)?;
                tags.write_tag(Tag::StripByteCounts, K::convert_slice(&lengths))?;
                for resolution in [Tag::XResolution, Tag::YResolution] {
                    tags.write_tag(resolution, tiff::encoder::Rational { n: 1, d: 1 })?;
                }
                tags.write_tag(Tag::ResolutionUnit, 1u16)?;
                tags.write_tag(Tag::SampleFormat, &[format; 3][..self.channels])?;
                tags.finish()?;
            }
            Ok(())
        })
    }

    pub fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<(), Fault> {
        let row = rows.plane / self.channels * self.shape.rows() + rows.rows.start;
        let offset = self.start + row as u64 * self.row_bytes() as u64;
        if self.channels == 1 && samples.dtype() == self.dtype {
            return Ok(self.file.write_final(offset, samples.bytes())?);
        }
        let (mut file, place) = (self.file.as_file(), SeekFrom::Start(offset));
        file.seek(place)?;
        self.words.resize(self.channels * samples.len(), 0.0);
        let count = self.words.len() * self.dtype.bytes();
        let bytes = &mut bytemuck::cast_slice_mut(&mut self.words)[..count];
        // A colour joins those of its pixels that are there already.
        file.read_exact(bytes)?;
        let (channel, step) = (rows.plane % self.channels, self.channels);
        subband_backend::with_samples!(mut SamplesMut::from_bytes(self.dtype, bytes), |pixels| {
            for (at, to) in pixels[channel..].iter_mut().step_by(step).enumerate() {
                *to = subband_backend::Element::from_f64(samples.get(at));
            }
        });
        file.seek(place)?;
        Ok(file.write_all(bytes)?)
    }
}
