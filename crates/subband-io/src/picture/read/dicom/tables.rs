//! Lookup tables: a modality's, and the three of `PALETTE COLOR`.

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use crate::formats::dicom::Item;
use crate::fs::file::{Fault, damaged};

#[derive(Clone)]
pub(super) struct Table {
    first: f64,
    pub levels: Vec<u16>,
}

impl Table {
    /// The tags are of its descriptor, its data, and that in segments.
    fn of(item: &Item, [descriptor, data, segmented]: [Tag; 3], signed: bool) -> Option<Self> {
        let [count, first, _] = item.shorts(descriptor)?[..] else { return None };
        let count = usize::from(count.wrapping_sub(1)) + 1;
        let mut levels = match item.shorts(data) {
            // Levels of 8 bits are two to a word.
            Some(words) if words.len() < count => {
                words.iter().flat_map(|word| [word & 0xFF, word >> 8]).collect()
            }
            Some(words) => words,
            None => expand(&item.shorts(segmented)?, count)?,
        };
        levels.truncate(count);
        let first = if signed { first.cast_signed().into() } else { first.into() };
        (!levels.is_empty()).then_some(Self { first, levels })
    }

    pub fn of_modality(elements: &Item, signed: bool) -> Result<Option<Self>, Fault> {
        let table = |item| {
            Self::of(item, [tags::LUT_DESCRIPTOR, tags::LUT_DATA, tags::LUT_DATA], signed)
                .ok_or_else(|| damaged("its modality's lookup table is malformed"))
        };
        elements.items(tags::MODALITY_LUT_SEQUENCE).first().map(table).transpose()
    }

    pub fn of_palette(elements: &Item, signed: bool) -> Result<[Self; 3], Fault> {
        let reds = [
            tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR,
            tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DATA,
            tags::SEGMENTED_RED_PALETTE_COLOR_LOOKUP_TABLE_DATA,
        ];
        let table =
            |channel| Self::of(elements, reds.map(|red| Tag(red.0, red.1 + channel)), signed);
        match [0, 1, 2].map(table) {
            [Some(red), Some(green), Some(blue)] => Ok([red, green, blue]),
            _ => Err(damaged(
                "its palette is missing, or has indirect segments, which are not supported",
            )),
        }
    }

    /// An index beyond it takes its nearest end.
    pub fn level(&self, index: f64) -> f64 {
        self.levels[((index - self.first) as usize).min(self.levels.len() - 1)].into()
    }
}

/// A segment lists its levels, or goes straight to one.
fn expand(mut segments: &[u16], count: usize) -> Option<Vec<u16>> {
    let mut levels = Vec::new();
    while levels.len() < count && segments.len() > 1 {
        segments = match *segments {
            [0, length, ref rest @ ..] => {
                let (listed, rest) = rest.split_at_checked(length.into())?;
                levels.extend(listed);
                rest
            }
            [1, length, end, ref rest @ ..] => {
                let start = f64::from(*levels.last()?);
                let step = (f64::from(end) - start) / f64::from(length);
                levels.extend(
                    (1..=length).map(|n| (start + f64::from(n) * step).round_ties_even() as u16),
                );
                rest
            }
            _ => return None,
        };
    }
    Some(levels)
}
