//! The lookup tables of `PALETTE COLOR`.

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::dataset::Dataset;
use crate::SampleType;
use crate::fs::file::{Fault, damaged};

pub(super) struct Palette {
    pub sample_type: SampleType,
    /// For red, green and blue: the first index, and the levels from there.
    tables: [(f64, Vec<u16>); 3],
}

impl Palette {
    pub fn of(dataset: &Dataset, signed: bool) -> Result<Self, Fault> {
        let table = |channel: u16| {
            let shorts = |red: Tag| dataset.shorts(Tag(red.0, red.1 + channel));
            let [count, first, _] = shorts(tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR)?[..]
            else {
                return None;
            };
            let count = usize::from(count.wrapping_sub(1)) + 1;
            let mut levels = match shorts(tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DATA) {
                // Levels of 8 bits are two to a word.
                Some(words) if words.len() < count => {
                    words.iter().flat_map(|word| [word & 0xFF, word >> 8]).collect()
                }
                Some(words) => words,
                None => {
                    expand(&shorts(tags::SEGMENTED_RED_PALETTE_COLOR_LOOKUP_TABLE_DATA)?, count)?
                }
            };
            levels.truncate(count);
            let first = if signed { first.cast_signed().into() } else { first.into() };
            (!levels.is_empty()).then_some((first, levels))
        };
        let [Some(red), Some(green), Some(blue)] = [0, 1, 2].map(table) else {
            return Err(damaged(
                "its palette is missing, or has indirect segments, which are not supported",
            ));
        };
        let tables = [red, green, blue];
        let narrow = tables.iter().flat_map(|table| &table.1).all(|&level| level < 256);
        Ok(Self {
            sample_type: if narrow { SampleType::Uint8 } else { SampleType::Uint16 },
            tables,
        })
    }

    /// An index beyond the table takes its nearest end.
    pub fn level(&self, channel: usize, index: f64) -> f64 {
        let (first, levels) = &self.tables[channel];
        levels[((index - first) as usize).min(levels.len() - 1)].into()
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
