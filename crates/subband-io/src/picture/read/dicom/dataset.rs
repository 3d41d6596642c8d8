//! The elements that describe the picture, and its pixel data.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};

use dicom_core::{Tag, VR};
use dicom_dictionary_std::tags;
use dicom_encoding::transfer_syntax::{Endianness, TransferSyntax};
use dicom_parser::dataset::LazyDataToken;
use dicom_parser::dataset::lazy_read::LazyDataSetReader;
use dicom_parser::stateful::decode::{DynStatefulDecoder, StatefulDecode};
use flate2::bufread::DeflateDecoder;

use super::syntax::{self, Compression};
use crate::fs::file::{Fault, damaged, room_for};

const IMAGE_GROUP: u16 = 0x28;
const RESCALE: [Tag; 2] = [tags::RESCALE_SLOPE, tags::RESCALE_INTERCEPT];

pub(super) struct Dataset {
    pub syntax: &'static TransferSyntax,
    pub compression: Compression,
    /// Each belongs to one frame, or to all.
    values: HashMap<(Tag, Option<usize>), Vec<u8>>,
    /// One, or the fragments of a compressed picture.
    pub pixels: Vec<Vec<u8>>,
    pub has_floats: bool,
    /// Whether the pixel data is a run of 16-bit words, whatever the size of a sample.
    pub in_words: bool,
}

/// A sequence that is being read.
struct Sequence {
    tag: Tag,
    items: usize,
    in_item: bool,
}

impl Dataset {
    pub fn read(mut reader: impl BufRead, length: u64) -> Result<Self, Fault> {
        let (syntax, compression) = syntax::read(&mut reader)?;
        let (values, pixels) = Default::default();
        let mut dataset =
            Self { syntax, compression, values, pixels, has_floats: false, in_words: false };
        match compression {
            Compression::Deflate => dataset.parse(
                &mut BufReader::new(DeflateDecoder::new(reader)),
                length.saturating_mul(1100),
            ),
            _ => dataset.parse(&mut reader, length),
        }?;
        Ok(dataset)
    }

    /// Up to the end of the pixel data. No value is longer than `most`.
    fn parse(&mut self, reader: &mut dyn BufRead, most: u64) -> Result<(), Fault> {
        let encoding = syntax::encoding(self.syntax, reader.fill_buf()?);
        let decoder = DynStatefulDecoder::new_with_ts(reader, encoding, 0).map_err(damaged)?;
        let (mut parser, mut open) = (LazyDataSetReader::new(decoder), Vec::<Sequence>::new());
        while let Some(token) = parser.advance() {
            let token = token.map_err(damaged)?;
            let in_pixels = matches!(open[..], [Sequence { tag: tags::PIXEL_DATA, .. }]);
            let begun = |tag| Sequence { tag, items: 0, in_item: false };
            match (&token, &mut open[..]) {
                (LazyDataToken::SequenceStart { tag, .. }, open_ones) if open_ones.len() < 100 => {
                    open.push(begun(*tag))
                }
                (LazyDataToken::PixelSequenceStart, _) => open.push(begun(tags::PIXEL_DATA)),
                (LazyDataToken::ItemStart { .. }, [.., last @ Sequence { in_item: false, .. }]) => {
                    (last.items, last.in_item) = (last.items + 1, true);
                }
                (LazyDataToken::ItemEnd, [.., last @ Sequence { in_item: true, .. }]) => {
                    last.in_item = false
                }
                (LazyDataToken::SequenceEnd, [Sequence { in_item: false, .. }]) if in_pixels => {
                    return Ok(());
                }
                (LazyDataToken::SequenceEnd, [.., Sequence { in_item: false, .. }]) => {
                    open.truncate(open.len() - 1)
                }
                // The first item is a table of offsets.
                (&LazyDataToken::LazyItemValue { len, .. }, [Sequence { items: 2.., .. }])
                    if in_pixels =>
                {
                    self.pixels.push(value(token, len, most)?);
                }
                (&LazyDataToken::LazyValue { header, .. }, open) => {
                    let floats = [tags::FLOAT_PIXEL_DATA, tags::DOUBLE_FLOAT_PIXEL_DATA]
                        .contains(&header.tag);
                    let frame = match open {
                        [] if floats || header.tag == tags::PIXEL_DATA => {
                            (self.has_floats, self.in_words) = (floats, header.vr == VR::OW);
                            self.pixels.push(value(token, header.len.0, most)?);
                            return Ok(());
                        }
                        [] if header.tag.0 == IMAGE_GROUP => Some(None),
                        [outer, ..] if RESCALE.contains(&header.tag) => match outer.tag {
                            tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE => Some(None),
                            tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE => {
                                outer.items.checked_sub(1).map(Some)
                            }
                            _ => None,
                        },
                        _ => None,
                    };
                    match frame {
                        Some(frame) => drop(
                            self.values
                                .insert((header.tag, frame), value(token, header.len.0, most)?),
                        ),
                        None => token.skip().map_err(damaged)?,
                    }
                }
                (LazyDataToken::ElementHeader(_) | LazyDataToken::LazyItemValue { .. }, _) => {
                    token.skip().map_err(damaged)?;
                }
                _ => return Err(damaged("its sequences are not properly nested")),
            }
        }
        Err("it has no pixel data: it is truncated, or a DICOM file that holds no picture".into())
    }

    pub fn is_big_endian(&self) -> bool {
        self.syntax.endianness() == Endianness::Big
    }

    pub fn shorts(&self, tag: Tag) -> Option<Vec<u16>> {
        let short = if self.is_big_endian() { u16::from_be_bytes } else { u16::from_le_bytes };
        Some(self.values.get(&(tag, None))?.as_chunks().0.iter().copied().map(short).collect())
    }

    pub fn short(&self, tag: Tag) -> Option<u16> {
        self.shorts(tag)?.first().copied()
    }

    pub fn text(&self, tag: Tag) -> Option<&str> {
        self.text_of(tag, None)
    }

    /// The first of its values, unless that is empty.
    fn text_of(&self, tag: Tag, frame: Option<usize>) -> Option<&str> {
        let text = str::from_utf8(self.values.get(&(tag, frame))?).unwrap_or("?");
        text.split('\\')
            .next()
            .map(|first| first.trim_matches([' ', '\0']))
            .filter(|first| !first.is_empty())
    }

    /// The slope and the intercept of each frame, or one pair for all.
    pub fn rescales(&self, frames: usize) -> Result<Vec<[f64; 2]>, Fault> {
        let number = |tag, frame, default| {
            let Some(text) = self.text_of(tag, Some(frame)).or(self.text(tag)) else {
                return Ok(default);
            };
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| damaged(format_args!("its rescale value {text:?} is no number")))
        };
        let own = self.values.keys().any(|(_, frame)| frame.is_some());
        (0..if own { frames } else { 1 })
            .map(|frame| Ok([number(RESCALE[0], frame, 1.0)?, number(RESCALE[1], frame, 0.0)?]))
            .collect()
    }
}

/// The parser does not notice one that ends early.
fn value(
    token: LazyDataToken<impl StatefulDecode>,
    bytes: u32,
    most: u64,
) -> Result<Vec<u8>, Fault> {
    let mut value = room_for(most.min(bytes.into()) as usize)?;
    token.read_value_into(&mut value).map_err(damaged)?;
    if value.len() < bytes as usize {
        return Err(damaged(format_args!("an element of {bytes} bytes has only {}", value.len())));
    }
    Ok(value)
}
