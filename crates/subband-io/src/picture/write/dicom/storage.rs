//! The stored numbers that hold a result's values: those of its input wherever they can.

use dicom_dictionary_std::tags;

use crate::formats::encoder::Encoder;
use crate::picture::read::dicom::Header;
use crate::{Origin, SampleType};

/// What is known of a result's values, as the modality has them.
pub(super) struct Values {
    pub ends: [f64; 2],
    pub whole: bool,
}

/// A number as a decimal string, which has at most 16 characters.
pub(super) fn decimal(number: f64) -> String {
    Some(number.to_string())
        .filter(|text| text.len() <= 16)
        .unwrap_or_else(|| format!("{number:.8e}"))
}

fn encoder(signed: bool, [bits, allocated]: [u32; 2], line: [f64; 2]) -> Encoder {
    use SampleType::{Int8, Int16, Int32, Uint8, Uint16, Uint32};
    let sample_type = [[Uint8, Int8], [Uint16, Int16], [Uint32, Int32]][allocated as usize / 16]
        [usize::from(signed)];
    let count = 2f64.powi(bits as i32);
    let least = if signed { -count / 2.0 } else { 0.0 };
    let line = line.map(|number| decimal(number).parse().unwrap_or(number));
    Encoder { line, limits: [least, least + count - 1.0], ..Encoder::new(sample_type) }
}

/// One for all the files of `headers`, so that a viewer may take the first one's type for the rest.
pub(super) fn choose(
    headers: &[Header],
    origin: &Origin,
    values: &Values,
    chosen: Option<SampleType>,
) -> Encoder {
    let (Header { elements, meaning, .. }, measured) = (&headers[0], origin.metadata().measured);
    let (numbers, [low, high]) = (&meaning.numbers, values.ends);
    if numbers.is_float() {
        return Encoder::new(numbers.sample_type);
    }
    if origin.channels().is_colour() {
        let narrow = origin.sample_type().bytes() == 1;
        return Encoder::new(chosen.unwrap_or(if narrow {
            SampleType::Uint8
        } else {
            SampleType::Uint16
        }));
    }
    let own = (meaning.geometry.bits as u32).max(if meaning.has_table() { 16 } else { 8 });
    let (allocated, signed) = match chosen {
        Some(chosen) => (8 * chosen.bytes() as u32, chosen.limits()[0] < 0.0),
        None => (if measured && !values.whole { own.max(16) } else { own }, numbers.is_signed()),
    };
    let full = |signed, line| encoder(signed, [allocated; 2], line);
    let shared =
        |line: &[f64; 2]| headers.iter().all(|header| header.meaning.line() == Some(*line));
    let line = meaning.line().filter(|line| !measured && shared(line) && line[0] > 0.0);
    // A dose has a slope, and no intercept.
    let is_dose = elements.has(tags::DOSE_GRID_SCALING);
    let mut choices = Vec::new();
    if let Some(line @ [slope, intercept]) = line {
        // Each slice of a batch is written alone. With a sign, those that overshoot 0 are stored like the rest.
        let scanner = matches!(elements.text(tags::MODALITY), Some("CT" | "MR"));
        let roomy = scanner && numbers.bits < allocated && !meaning.inverted && chosen.is_none();
        let bits = if meaning.has_table() || meaning.geometry.bits == 1 {
            allocated
        } else {
            numbers.bits.min(allocated)
        };
        choices.extend([
            if roomy { full(true, line) } else { encoder(signed, [bits, allocated], line) },
            full(signed, line),
        ]);
        // Images of 8 bits are shown as they are stored, so they are clipped as a photograph is.
        if (own == 8 && chosen.is_none()) || (is_dose && high / slope <= choices[1].limits[1]) {
            return choices[1];
        }
        let steps = (choices[1].stored(low) - choices[1].limits[0]).floor() - 1.0;
        choices.push(full(signed, [slope, intercept + steps * slope]));
    }
    choices.extend(values.whole.then(|| full(signed, [1.0, 0.0])));
    let [least, greatest] = full(signed, [1.0, 0.0]).limits;
    // The ends are left for the padding, and for the rounding of the decimals.
    let slope = if high > low { (high - low) / (greatest - least - 4.0) } else { 1.0 };
    let spanning = match is_dose {
        true => full(
            signed || low < 0.0,
            [(2.02 * high.max(-low) / (greatest - least)).max(1e-30), 0.0],
        ),
        false => full(signed, [slope, low - (least + 2.0) * slope]),
    };
    choices
        .into_iter()
        .find(|choice| choice.holds(values.ends) && !(is_dose && choice.line[1] != 0.0))
        .unwrap_or(spanning)
}
