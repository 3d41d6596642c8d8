//! How one page's samples are stored, and what they mean.

use std::ops::Range;
use std::sync::Arc;

use subband_backend::SampleLayout;
use tiff::TiffResult;
use tiff::tags::Tag;

use super::describe::{Description, numbers};
use super::{Reader, Retagged};
use crate::SampleType;
use crate::fs::file::{Fault, check_jpeg_length, damaged, storable_samples};

const ZSTANDARD: u32 = 50000;

#[derive(Clone, PartialEq)]
pub(super) enum Meaning {
    /// Gray, or several bands.
    Levels,
    Inverted,
    Rgb,
    /// With the codes of black and white in each channel, and the weights of red, green and blue in the luma.
    YCbCr([f64; 6], [f64; 3]),
    /// All the reds, then the greens, then the blues.
    Palette(Arc<[u16]>),
}

#[derive(Clone)]
pub(super) struct Form {
    pub rows: usize,
    pub cols: usize,
    /// The rows that are decoded.
    pub height: usize,
    /// The samples of a pixel in the file, and those that are planes of the image.
    pub stored: usize,
    pub kept: Range<usize>,
    pub layout: SampleLayout,
    pub bits: usize,
    pub sample_type: SampleType,
    pub meaning: Meaning,
    /// Whether ImageJ shows it with black and white exchanged, though it measures the samples as they are.
    pub shown_inverted: bool,
    /// Where each strip or tile starts, and its length. One of no length is all `nodata`, or zeros.
    pub chunks: Arc<[[u64; 2]]>,
    pub nodata: Option<f64>,
    /// Whether its samples lie in strips just as they are.
    pub plain: bool,
    pub zstandard: bool,
}

fn chroma(tags: &mut Reader, jpeg: bool) -> Result<Meaning, Fault> {
    let mut given = |tag| {
        Ok::<_, Fault>(
            tags.find_tag(Tag::from_u16_exhaustive(tag))?
                .filter(|_| !jpeg)
                .map(numbers)
                .unwrap_or_default(),
        )
    };
    let codes = given(532)?.try_into().unwrap_or([0.0, 255.0, 128.0, 255.0, 128.0, 255.0]);
    Ok(Meaning::YCbCr(codes, given(529)?.try_into().unwrap_or([0.299, 0.587, 0.114])))
}

impl Form {
    /// Reads the description of the current page of `tags`, one of so many `pages`, which `samples` then shows as plain gray.
    pub fn read(
        tags: &mut Reader,
        samples: &mut Retagged,
        description: &Description,
        pages: usize,
    ) -> Result<Self, Fault> {
        let ((cols, rows), directory) = (tags.dimensions()?, tags.ifd_pointer());
        let mut either = |own: [Tag; 2]| {
            let [strips, tiles] = own.map(|tag| tags.find_tag_unsigned_vec::<u64>(tag));
            Ok::<_, Fault>(strips?.or(tiles?).unwrap_or_default())
        };
        let offsets = either([Tag::StripOffsets, Tag::TileOffsets])?.into_iter();
        let lengths = either([Tag::StripByteCounts, Tag::TileByteCounts])?;
        let chunks: Arc<[[u64; 2]]> = offsets.zip(lengths).map(Into::into).collect();
        let sparse = chunks.iter().any(|chunk| chunk[1] == 0);
        let mut list = |tag| tags.find_tag_unsigned_vec::<u32>(tag).map(Option::unwrap_or_default);
        check_supported(&mut list)?;
        let (extra, map) = (list(Tag::ExtraSamples)?, list(Tag::ColorMap)?);
        let (subsampled, tiled) =
            (list(Tag::ChromaSubsampling)? != [1, 1], !list(Tag::TileWidth)?.is_empty());
        let mut first = |tag| list(tag).map(|values| values.first().copied().unwrap_or(1));
        let (bits, stored) = (first(Tag::BitsPerSample)?, first(Tag::SamplesPerPixel)? as usize);
        let (sample_type, compression) =
            (sample_type(first(Tag::SampleFormat)?, bits)?, first(Tag::Compression)?);
        let (float, jpeg) = (sample_type.is_float(), compression == 7);
        if jpeg && !sparse {
            let bytes = chunks.iter().fold(0u64, |sum, chunk| sum.saturating_add(chunk[1]));
            check_jpeg_length([rows as usize, cols as usize], bytes.min(1 << 50))?;
        }
        let (photometric, planar) =
            (first(Tag::PhotometricInterpretation)?, first(Tag::PlanarConfiguration)? == 2);
        let (tile_width, tile_length, predictor) =
            (first(Tag::TileWidth)?, first(Tag::TileLength)?, first(Tag::Predictor)?);
        // Unless told otherwise, GDAL and tifffile tag a fourth band as alpha. They never call it premultiplied.
        let by_default = description.is_mapped() || (stored == 4 && description.shaped.is_some());
        let has_alpha = pages == 1
            && stored == if photometric == 2 { 4 } else { 2 }
            && (extra == [1] || (extra == [2] && !by_default));
        let (imagej, own) = (description.imagej.is_some(), stored - usize::from(has_alpha));
        // ImageJ's tables are only for display.
        let meaning = match (photometric, own) {
            (0, _) | (3, 1) if imagej => Meaning::Levels,
            (0, _) if float => return Err("float samples marked MinIsWhite have no white to be inverted about: save them as MinIsBlack".into()),
            (0, _) => Meaning::Inverted,
            (1, _) | (2, 4..) | (4, 1) => Meaning::Levels,
            (2, 3) => Meaning::Rgb,
            (3, _) if bits <= 16 && !float && map.len() == 3 << bits => {
                Meaning::Palette(map.into_iter().map(|level| level as u16).collect())
            }
            (6, 3) if bits == 8 && (jpeg || !subsampled) => chroma(tags, jpeg)?,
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

        let mut values = vec![(Tag::PhotometricInterpretation, 1)];
        values.extend((compression == ZSTANDARD).then_some((Tag::Compression, 1)));
        if !bits.is_multiple_of(8) {
            let wide = |width: u32| {
                width.checked_mul(bits).ok_or("it is too large: its rows are too long")
            };
            values.extend([
                (Tag::BitsPerSample, 1),
                (Tag::SampleFormat, 1),
                (Tag::ImageWidth, wide(cols)?),
                (Tag::TileWidth, wide(tile_width)?),
            ]);
        }
        // The crate mistakes the padding under the last tiles of a plane, so that is decoded too.
        let height = rows.checked_next_multiple_of(if planar { tile_length.max(1) } else { 1 });
        let height = height.ok_or("it is too large")?;
        values.push((Tag::ImageLength, height));
        samples.set(directory.ok_or("it has no page")?.0, &values)?;
        let [rows, cols, height, bits] = [rows, cols, height, bits].map(|number| number as usize);
        storable_samples(&[height, cols, stored])?;
        let mut layout = SampleLayout::default();
        if stored > 1 {
            (layout.interleaved, layout.rgb) = (!planar, photometric == 2);
            layout.extra = extra.into_iter().map(|kind| kind as u16).collect();
        }
        Ok(Self {
            rows,
            cols,
            height,
            stored,
            kept: 0..if let Meaning::Palette(_) = meaning { 3 } else { own },
            layout,
            bits,
            sample_type,
            meaning,
            shown_inverted: imagej && photometric == 0,
            chunks,
            nodata: description.nodata(),
            plain: compression == 1 && predictor == 1 && !tiled && !sparse,
            zstandard: compression == ZSTANDARD,
        })
    }

    pub fn is_colour(&self) -> bool {
        !matches!(self.meaning, Meaning::Levels | Meaning::Inverted)
    }

    pub fn is_planar(&self) -> bool {
        !self.layout.interleaved
    }

    /// What the pages of one image have in common.
    pub fn kind(&self) -> impl PartialEq + use<> {
        (self.is_colour(), self.kept.len(), self.result_type())
    }

    /// The type of the samples that it is decoded to. A palette's colours are stored in 16 bits, though most have only 8.
    pub fn result_type(&self) -> SampleType {
        let Meaning::Palette(map) = &self.meaning else { return self.sample_type };
        let narrow = map.iter().all(|&level| level < 256)
            || map.iter().all(|level| level % 257 == 0 || level % 256 == 0);
        if narrow { SampleType::Uint8 } else { SampleType::Uint16 }
    }

    /// Its last sample as a page of its own, if that is alpha and no plane of the image.
    pub fn alpha(&self) -> Option<Self> {
        let own = if let Meaning::Palette(_) = self.meaning { 1 } else { self.kept.len() };
        (own + 1 == self.stored).then(|| Self {
            kept: own..own + 1,
            meaning: Meaning::Levels,
            ..self.clone()
        })
    }

    /// A palette's indices as a page of their own, and the level that its nodata has there.
    pub fn indices(&self) -> Option<(Self, f64)> {
        let nodata = self.nodata.filter(|_| matches!(self.meaning, Meaning::Palette(_)))?;
        let widening = if self.bits < 8 { 255.0 / f64::from((1 << self.bits) - 1) } else { 1.0 };
        Some((
            Self { kept: 0..1, meaning: Meaning::Levels, ..self.clone() },
            (nodata * widening).round(),
        ))
    }

    /// The bytes of its samples, if those of `count` such pages can follow each other in a file of this `length`.
    pub fn contiguous_bytes(&self, count: usize, length: u64) -> Option<u64> {
        let bytes = ((self.cols * self.stored * self.bits).div_ceil(8) * self.rows) as u64;
        let end = bytes.checked_mul(count as u64)?.checked_add(self.chunks.first()?[0])?;
        (self.plain && end <= length).then_some(bytes)
    }
}

/// What the crate would misread, or refuse without a name.
fn check_supported(list: &mut impl FnMut(Tag) -> TiffResult<Vec<u32>>) -> Result<(), Fault> {
    const IMAGE_DEPTH: Tag = Tag::Unknown(32997);
    let what =
        match (&list(Tag::Compression)?[..], &list(Tag::FillOrder)?[..], &list(IMAGE_DEPTH)?[..]) {
            (_, [2], _) => "bits in reversed fill order",
            (_, _, [2..=u32::MAX]) => "volumetric tiles",
            ([34712 | 33003 | 33005], ..) => "JPEG 2000 compression",
            ([34887], ..) => "LERC compression",
            ([34925], ..) => "LZMA compression",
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
