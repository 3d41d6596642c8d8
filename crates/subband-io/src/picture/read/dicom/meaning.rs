//! From stored numbers to the image's values, as in sections C.7.6.3 and C.11.1 of PS3.3.

use dicom_dictionary_std::tags;

use super::frames::{Frames, Geometry};
use super::numbers::Numbers;
use super::tables::Table;
use crate::SampleType;
use crate::formats::dicom::{Dataset, Item};
use crate::formats::raw::Block;
use crate::formats::units::finite;
use crate::fs::file::{Fault, claimed_samples, damaged};
use crate::picture::read::{rgb_of, widened};

#[derive(Clone)]
enum Kind {
    Gray(Option<Table>),
    Palette([Table; 3]),
    Rgb,
    Chroma { paired: bool },
}

/// What a file's header says that its pixel data means.
#[derive(Clone)]
pub(crate) struct Meaning {
    pub geometry: Geometry,
    pub numbers: Numbers,
    kind: Kind,
    /// The slope and the intercept of each frame, or one pair for all.
    lines: Vec<[f64; 2]>,
    /// Whether it is stored with white as its minimum.
    pub inverted: bool,
    /// The stored number that marks padding, and the other end of their range.
    padding: Option<[f64; 2]>,
}

fn lines(elements: &Item, frames: usize) -> Result<Vec<[f64; 2]>, Fault> {
    let number = |item: &Item, tag, default| {
        let Some(text) = item.text(tag) else { return Ok(default) };
        finite(text).ok_or_else(|| damaged(format_args!("its rescale value {text:?} is no number")))
    };
    let dose = number(elements, tags::DOSE_GRID_SCALING, 1.0)?;
    let line = |frame| -> Result<_, Fault> {
        let item = elements.of_frame(frame, tags::PIXEL_VALUE_TRANSFORMATION_SEQUENCE);
        Ok([
            dose * number(item, tags::RESCALE_SLOPE, 1.0)?,
            number(item, tags::RESCALE_INTERCEPT, 0.0)?,
        ])
    };
    let listed = elements.items(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE).len();
    (0..frames.min(listed + 1)).map(line).collect()
}

impl Meaning {
    pub fn of(Dataset { elements, has_floats, .. }: &Dataset) -> Result<Self, Fault> {
        let geometry @ Geometry { frames, rows, cols, samples, .. } = Geometry::of(elements)?;
        let numbers = Numbers::of(elements, &geometry, *has_floats)?;
        let name = elements.text(tags::PHOTOMETRIC_INTERPRETATION).unwrap_or("MONOCHROME2");
        let signed = numbers.is_signed();
        let kind = match (name, samples) {
            ("MONOCHROME1" | "MONOCHROME2", 1) => Kind::Gray(Table::of_modality(elements, signed)?),
            ("PALETTE COLOR", 1) => Kind::Palette(Table::of_palette(elements, signed)?),
            // JPEG 2000's decoder undoes its own two.
            ("RGB" | "YBR_RCT" | "YBR_ICT", 3) => Kind::Rgb,
            ("YBR_FULL" | "YBR_FULL_422", 3) => Kind::Chroma { paired: name != "YBR_FULL" },
            _ => {
                let name = name.escape_debug();
                return Err(format!(
                    "the photometric interpretation {name} with {samples} samples is not supported"
                )
                .into());
            }
        };
        let inverted = name == "MONOCHROME1";
        if inverted && numbers.is_float() {
            return Err(
                "float samples marked MONOCHROME1 have no white to be inverted about".into()
            );
        }
        let number = |tag| {
            let word = elements.short(tag).filter(|_| !numbers.is_float() && numbers.bits > 1)?;
            Some(if signed { word.cast_signed().into() } else { f64::from(word) })
        };
        let padding = number(tags::PIXEL_PADDING_VALUE).filter(|_| matches!(kind, Kind::Gray(_)));
        let padding =
            padding.map(|own| [own, number(tags::PIXEL_PADDING_RANGE_LIMIT).unwrap_or(own)]);
        let lines =
            if let Kind::Gray(None) = kind { lines(elements, frames)? } else { vec![[1.0, 0.0]] };
        let meaning = Self { geometry, numbers, kind, lines, inverted, padding };
        claimed_samples(&[meaning.planes(), rows, cols][usize::from(meaning.planes() == 1)..])?;
        Ok(meaning)
    }

    pub fn is_colour(&self) -> bool {
        !matches!(self.kind, Kind::Gray(_))
    }

    pub fn planes(&self) -> usize {
        self.geometry.frames * if self.is_colour() { 3 } else { 1 }
    }

    /// The slope and the intercept, if all its frames have the same.
    pub fn line(&self) -> Option<[f64; 2]> {
        Some(self.lines[0]).filter(|first| self.lines.iter().all(|line| line == first))
    }

    /// Whether its stored numbers become values by a table.
    pub fn has_table(&self) -> bool {
        matches!(self.kind, Kind::Gray(Some(_)) | Kind::Palette(_))
    }

    /// A type that holds its values, and the one among them that marks padding.
    pub fn storage(&self) -> (SampleType, Option<f64>) {
        let sample_type = match &self.kind {
            Kind::Gray(None) => self.numbers.rescaled_type(&self.lines),
            Kind::Palette(tables) if tables.iter().flat_map(|x| &x.levels).all(|&x| x < 256) => {
                SampleType::Uint8
            }
            Kind::Gray(Some(_)) | Kind::Palette(_) => SampleType::Uint16,
            _ => self.numbers.sample_type,
        };
        let [least, greatest] = self.numbers.span();
        match self.padding.map(|[own, _]| own) {
            Some(own) if !(least..=greatest).contains(&own) => (sample_type, None),
            Some(own) if self.line().is_some() && !self.has_table() => {
                (sample_type, Some(self.gray(0, own)))
            }
            // Under a table or several rescales, the value of the padding may be that of data too.
            Some(_) => (sample_type.precision().into(), Some(f64::NAN)),
            None => (sample_type, None),
        }
    }

    /// The sum of a value of an inverted image as it is read, and as the modality has it.
    pub fn mirror(&self, frame: usize) -> f64 {
        let ([slope, intercept], [least, greatest]) =
            (self.lines[frame.min(self.lines.len() - 1)], self.numbers.span());
        match &self.kind {
            Kind::Gray(Some(table)) => table.level(least) + table.level(greatest),
            _ => slope * (least + greatest) + 2.0 * intercept,
        }
    }

    fn gray(&self, frame: usize, stored: f64) -> f64 {
        let [slope, intercept] = self.lines[frame.min(self.lines.len() - 1)];
        let value = match &self.kind {
            Kind::Gray(Some(table)) => table.level(stored),
            _ => slope * stored + intercept,
        };
        let value = if self.inverted { self.mirror(frame) - value } else { value };
        if self.geometry.bits == 1 { widened(u32::from(value > 0.0), 1).into() } else { value }
    }

    /// Its planes as `sample_type`, with `nodata` in its padding.
    pub fn decode(
        &self,
        dataset: &mut Dataset,
        (sample_type, nodata): (SampleType, Option<f64>),
    ) -> Result<Block, Fault> {
        let paired = matches!(self.kind, Kind::Chroma { paired: true });
        let frames = Frames::decode(dataset, self.geometry, paired)?;
        let stored = |frame, pixel, channel| self.numbers.value(frames.word(frame, pixel, channel));
        let dims = [self.planes(), self.geometry.rows, self.geometry.cols];
        match &self.kind {
            Kind::Gray(_) => {
                let [low, high] = self.padding.map_or([f64::NAN; 2], |[a, b]| [a.min(b), a.max(b)]);
                Block::computed(sample_type, dims, |frame, pixel| {
                    let stored = stored(frame, pixel, 0);
                    let padding = nodata.filter(|_| (low..=high).contains(&stored));
                    padding.unwrap_or_else(|| self.gray(frame, stored))
                })
            }
            Kind::Palette(tables) => Block::computed(sample_type, dims, |plane, pixel| {
                tables[plane % 3].level(stored(plane / 3, pixel, 0))
            }),
            kind => {
                let chroma = frames.has_chroma.unwrap_or(!matches!(kind, Kind::Rgb));
                let top = self.numbers.span()[1];
                Block::computed(sample_type, dims, |plane, pixel| {
                    let channel = |channel| stored(plane / 3, pixel, channel);
                    if chroma {
                        rgb_of([0, 1, 2].map(channel), top)[plane % 3]
                    } else {
                        channel(plane % 3)
                    }
                })
            }
        }
    }
}
