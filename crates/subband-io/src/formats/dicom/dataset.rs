//! Parses a file into its elements and its pixel data.

use std::io::{BufRead, BufReader};

use dicom_core::{Tag, VR};
use dicom_dictionary_std::tags;
use dicom_encoding::transfer_syntax::{Endianness, TransferSyntax};
use dicom_parser::dataset::LazyDataToken;
use dicom_parser::dataset::lazy_read::LazyDataSetReader;
use dicom_parser::stateful::decode::{DynStatefulDecoder, StatefulDecode};
use flate2::bufread::DeflateDecoder;

use super::syntax::{self, Compression};
use super::{Element, Item};
use crate::fs::file::{Fault, damaged, room_for};

/// The most memory that the elements before the pixel data may take, and about what each takes beside its value.
const HEADER_BYTES: u64 = 512 << 20;
const ELEMENT_BYTES: u64 = 256;

pub(crate) struct Dataset {
    pub syntax: &'static TransferSyntax,
    pub compression: Compression,
    /// Those before the pixel data.
    pub elements: Item,
    /// One, or the fragments of a compressed image.
    pub pixels: Vec<Vec<u8>>,
    pub has_floats: bool,
    /// Whether the pixel data is a run of 16-bit words, whatever the size of a sample.
    pub in_words: bool,
}

/// A sequence that is being read.
struct Sequence {
    tag: Tag,
    items: Vec<Item>,
    in_item: bool,
}

/// The bytes of one number, which a big-endian file has in reverse.
fn number_bytes(vr: VR) -> usize {
    match vr {
        VR::US | VR::SS | VR::OW | VR::AT => 2,
        VR::UL | VR::SL | VR::FL | VR::OF | VR::OL => 4,
        VR::FD | VR::OD | VR::OV | VR::SV | VR::UV => 8,
        _ => 1,
    }
}

impl Dataset {
    /// Reads up to the pixel data, or `with_pixels` to its end. There is none of a file that has no pixel data.
    pub fn read(
        mut reader: impl BufRead,
        length: u64,
        with_pixels: bool,
    ) -> Result<Option<Self>, Fault> {
        let (syntax, compression) = syntax::read(&mut reader)?;
        let (elements, pixels) = Default::default();
        let mut dataset =
            Self { syntax, compression, elements, pixels, has_floats: false, in_words: false };
        let found = match compression {
            Compression::Deflate => dataset.parse(
                &mut BufReader::new(DeflateDecoder::new(reader)),
                length.saturating_mul(1100),
                with_pixels,
            ),
            _ => dataset.parse(&mut reader, length, with_pixels),
        }?;
        Ok(found.then_some(dataset))
    }

    /// Returns whether there is pixel data. No value is longer than `most`.
    fn parse(
        &mut self,
        reader: &mut dyn BufRead,
        most: u64,
        with_pixels: bool,
    ) -> Result<bool, Fault> {
        let encoding = syntax::encoding(self.syntax, reader.fill_buf()?);
        let decoder = DynStatefulDecoder::new_with_ts(reader, encoding, 0).map_err(damaged)?;
        let (mut parser, mut open) = (LazyDataSetReader::new(decoder), Vec::<Sequence>::new());
        let mut spent = 0;
        while let Some(token) = parser.advance() {
            let token = token.map_err(damaged)?;
            let in_pixels = matches!(open[..], [Sequence { tag: tags::PIXEL_DATA, .. }]);
            let begun = |tag| Sequence { tag, items: Vec::new(), in_item: false };
            let mut finished = None;
            match (&token, &mut open[..]) {
                (LazyDataToken::SequenceStart { tag, .. }, open_ones) if open_ones.len() < 100 => {
                    open.push(begun(*tag))
                }
                (LazyDataToken::PixelSequenceStart, []) if !with_pixels => return Ok(true),
                (LazyDataToken::PixelSequenceStart, _) => open.push(begun(tags::PIXEL_DATA)),
                (LazyDataToken::ItemStart { .. }, [.., last @ Sequence { in_item: false, .. }]) => {
                    last.items.push(Item::default());
                    last.in_item = true;
                    spent += ELEMENT_BYTES;
                }
                (LazyDataToken::ItemEnd, [.., last @ Sequence { in_item: true, .. }]) => {
                    last.in_item = false
                }
                (LazyDataToken::SequenceEnd, [Sequence { in_item: false, .. }]) if in_pixels => {
                    return Ok(true);
                }
                (LazyDataToken::SequenceEnd, [.., Sequence { in_item: false, .. }]) => {
                    finished = open.pop().map(|own| (own.tag, Element::Sequence(own.items)));
                }
                // The first item is a table of offsets.
                (&LazyDataToken::LazyItemValue { len, .. }, [Sequence { items, .. }])
                    if in_pixels && items.len() > 1 =>
                {
                    self.pixels.push(value(token, len, most)?);
                }
                (&LazyDataToken::LazyValue { header, .. }, open) => {
                    let floats = [tags::FLOAT_PIXEL_DATA, tags::DOUBLE_FLOAT_PIXEL_DATA]
                        .contains(&header.tag);
                    if open.is_empty() && (floats || header.tag == tags::PIXEL_DATA) {
                        (self.has_floats, self.in_words) = (floats, header.vr == VR::OW);
                        self.pixels.extend(
                            with_pixels.then(|| value(token, header.len.0, most)).transpose()?,
                        );
                        return Ok(true);
                    }
                    spent += most.min(header.len.0.into());
                    check_spent(spent)?;
                    let mut bytes = value(token, header.len.0, most)?;
                    if self.is_big_endian() {
                        bytes.chunks_exact_mut(number_bytes(header.vr)).for_each(<[u8]>::reverse);
                    }
                    finished = Some((header.tag, Element::Value(header.vr, bytes)));
                }
                (LazyDataToken::ElementHeader(_) | LazyDataToken::LazyItemValue { .. }, _) => {
                    token.skip().map_err(damaged)?;
                }
                _ => return Err(damaged("its sequences are not properly nested")),
            }
            spent += finished.as_ref().map_or(0, |_| ELEMENT_BYTES);
            check_spent(spent)?;
            let holder =
                open.last_mut().map_or(Some(&mut self.elements), |last| last.items.last_mut());
            holder
                .into_iter()
                .zip(finished)
                .for_each(|(item, (tag, own))| drop(item.0.insert(tag, own)));
        }
        Ok(false)
    }

    pub fn is_big_endian(&self) -> bool {
        self.syntax.endianness() == Endianness::Big
    }
}

fn check_spent(bytes: u64) -> Result<(), Fault> {
    if bytes > HEADER_BYTES {
        return Err(damaged(format_args!("its header has over {} MiB", HEADER_BYTES >> 20)));
    }
    Ok(())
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
