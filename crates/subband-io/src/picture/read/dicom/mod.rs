//! DICOM: from stored numbers to the picture's values, as in sections C.7.6.3 and C.11.1 of PS3.3.
//!
//! It builds on dicom-rs's parser alone, because its higher layers allocate whatever a header claims.

mod dataset;
mod frames;
mod palette;
mod syntax;

use std::io::BufRead;

use self::dataset::Dataset;
use self::frames::{Frames, Geometry};
use self::palette::Palette;
use super::{rgb_of, widened};
use crate::fs::file::{Fault, claimed_samples, damaged};
use crate::picture::decoded::Decoded;
use crate::{Channels, Origin, SampleType};

pub(super) use self::syntax::starts;

use dicom_dictionary_std::tags;

pub(super) fn read(reader: impl BufRead, length: u64) -> Result<Decoded, Fault> {
    let mut dataset = Dataset::read(reader, length)?;
    let geometry = Geometry::of(&dataset)?;
    let Geometry { frames: count, rows, cols, samples, .. } = geometry;
    let meaning =
        dataset.text(tags::PHOTOMETRIC_INTERPRETATION).unwrap_or("MONOCHROME2").to_owned();
    let colour = match (meaning.as_str(), samples) {
        ("MONOCHROME1" | "MONOCHROME2", 1) => false,
        ("PALETTE COLOR", 1) | ("RGB" | "YBR_FULL" | "YBR_FULL_422", 3) => true,
        _ => {
            let name = meaning.escape_debug();
            return Err(format!(
                "the photometric interpretation {name} with {samples} samples is not supported"
            )
            .into());
        }
    };
    let dims = [if colour { 3 * count } else { count }, rows, cols];
    claimed_samples(&dims[usize::from(dims[0] == 1)..])?;
    let numbers = Numbers::of(&dataset, &geometry)?;
    let frames = Frames::decode(&mut dataset, geometry, meaning == "YBR_FULL_422")?;
    let stored = |frame, pixel, channel| numbers.value(frames.word(frame, pixel, channel));
    let origin = |sample_type| Origin::new(sample_type, Channels::of(colour, count));
    let [least, greatest] = numbers.span();

    if meaning == "PALETTE COLOR" {
        let palette = Palette::of(&dataset, least < 0.0)?;
        return Decoded::computed(origin(palette.sample_type), dims, |plane, pixel| {
            palette.level(plane % 3, stored(plane / 3, pixel, 0))
        });
    }
    if colour {
        let chroma = frames.has_chroma.unwrap_or(meaning != "RGB");
        return Decoded::computed(origin(numbers.sample_type), dims, |plane, pixel| {
            let channel = |channel| stored(plane / 3, pixel, channel);
            if chroma {
                rgb_of([0, 1, 2].map(channel), greatest)[plane % 3]
            } else {
                channel(plane % 3)
            }
        });
    }
    let inverted = meaning == "MONOCHROME1";
    if inverted && numbers.is_float() {
        return Err("float samples marked MONOCHROME1 have no white to be inverted about".into());
    }
    let lines = dataset.rescales(count)?;
    let bilevel = geometry.bits == 1;
    Decoded::computed(origin(numbers.rescaled_type(&lines)), dims, |frame, pixel| {
        let ([slope, intercept], value) =
            (lines[frame.min(lines.len() - 1)], stored(frame, pixel, 0));
        let value = if inverted { least + greatest - value } else { value };
        if bilevel { widened(value as u32, 1).into() } else { slope * value + intercept }
    })
}

/// Where a number lies within a stored word.
struct Numbers {
    sample_type: SampleType,
    bits: u32,
    shift: u32,
}

impl Numbers {
    fn of(dataset: &Dataset, geometry: &Geometry) -> Result<Self, Fault> {
        let (allocated, signed) =
            (geometry.bits as u32, dataset.short(tags::PIXEL_REPRESENTATION) == Some(1));
        let sample_type = match (allocated, signed, dataset.has_floats) {
            (32, _, true) => SampleType::Float32,
            (64, _, true) => SampleType::Float64,
            (1, _, false) | (8, false, false) => SampleType::Uint8,
            (8, true, false) => SampleType::Int8,
            (16, false, false) => SampleType::Uint16,
            (16, true, false) => SampleType::Int16,
            (32, false, false) => SampleType::Uint32,
            (32, true, false) => SampleType::Int32,
            _ => return Err(format!("samples of {allocated} bits are not supported").into()),
        };
        let bits = dataset.short(tags::BITS_STORED).map_or(allocated, u32::from);
        if !(1..=allocated).contains(&bits) {
            return Err(damaged(format_args!("it stores {bits} bits in {allocated}")));
        }
        // Some writers give a high bit that cannot be.
        let high = dataset.short(tags::HIGH_BIT).map(|high| u32::from(high) + 1);
        let shift =
            high.filter(|high| (bits..=allocated).contains(high)).map_or(0, |high| high - bits);
        Ok(Self { sample_type, bits, shift })
    }

    fn is_float(&self) -> bool {
        matches!(self.sample_type, SampleType::Float32 | SampleType::Float64)
    }

    fn is_signed(&self) -> bool {
        matches!(self.sample_type, SampleType::Int8 | SampleType::Int16 | SampleType::Int32)
    }

    /// The other bits of a word may hold an overlay.
    fn value(&self, word: u64) -> f64 {
        let (leading, spare) = (word << (64 - self.bits - self.shift), 64 - self.bits);
        match self.sample_type {
            SampleType::Float32 => f32::from_bits(word as u32).into(),
            SampleType::Float64 => f64::from_bits(word),
            _ if self.is_signed() => (leading.cast_signed() >> spare) as f64,
            _ => (leading >> spare) as f64,
        }
    }

    /// The least and the greatest integer.
    fn span(&self) -> [f64; 2] {
        let count = 2f64.powi(self.bits as i32);
        let least = if self.is_signed() { -count / 2.0 } else { 0.0 };
        [least, least + count - 1.0]
    }

    /// A type that holds the values after any of these slopes and intercepts.
    fn rescaled_type(&self, lines: &[[f64; 2]]) -> SampleType {
        let whole =
            !self.is_float() && lines.as_flattened().iter().all(|number| number.fract() == 0.0);
        let within = |least: f64, greatest: f64| {
            let ends = lines
                .iter()
                .flat_map(|[slope, intercept]| self.span().map(|end| slope * end + intercept));
            ends.into_iter().all(|end| (least..=greatest).contains(&end))
        };
        match () {
            () if lines.iter().all(|line| *line == [1.0, 0.0]) => self.sample_type,
            () if whole && within(0.0, 65535.0) => SampleType::Uint16,
            () if whole && within(-32768.0, 32767.0) => SampleType::Int16,
            () if self.bits <= 16 && within(-16_777_216.0, 16_777_216.0) => SampleType::Float32,
            () => SampleType::Float64,
        }
    }
}
