//! ImageJ's description, which has a setting on each line, and its block of labels and colour tables.

use std::collections::BTreeMap;

use subband_backend::AxisKind::{self, Channel, Depth, Time};
use subband_backend::{BandInfo, FileKind, Metadata};

use super::{COLOUR_MAP, DESCRIPTION, Field, Fields, RESOLUTION_UNIT, RESOLUTIONS};
use crate::formats::units::{finite, positive};

/// The lengths of the block's parts, and the block.
pub(crate) const TAGS: [u16; 2] = [50838, 50839];
/// The order of its pages, from the slowest.
pub(crate) const AXES: [(AxisKind, &str); 3] =
    [(Time, "frames"), (Depth, "slices"), (Channel, "channels")];
/// The settings that are only carried.
const CARRIED: [&str; 7] = ["mode", "loop", "fps", "vunit", "xorigin", "yorigin", "zorigin"];
/// The item of an image that is shown with black and white exchanged.
pub(crate) const INVERTED: &str = "inverted";
const UNITS: [&str; 3] = ["unit", "yunit", "zunit"];
const MAGIC: u32 = u32::from_be_bytes(*b"IJIJ");
const LABELS: u32 = u32::from_be_bytes(*b"labl");
const TABLES: u32 = u32::from_be_bytes(*b"luts");

pub(crate) struct Settings(BTreeMap<String, String>);

/// Java's escapes, such as `\u00B5`, as letters.
fn unescaped(text: &str) -> String {
    let mut parts = text.split("\\u");
    let mut units = Vec::from_iter(parts.next().unwrap_or_default().encode_utf16());
    for part in parts {
        match part.get(..4).and_then(|digits| u16::from_str_radix(digits, 16).ok()) {
            Some(unit) => units.extend([unit].into_iter().chain(part[4..].encode_utf16())),
            None => units.extend("\\u".encode_utf16().chain(part.encode_utf16())),
        }
    }
    String::from_utf16_lossy(&units)
}

/// Text that stays one value on one line.
fn escaped(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') if !b"\\=".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04X}"),
    };
    text.encode_utf16().map(escape).collect()
}

impl Settings {
    pub fn of(description: &str) -> Option<Self> {
        let lines = description.lines().filter_map(|line| line.split_once('='));
        let settings = lines.map(|(name, value)| (name.into(), unescaped(value.trim())));
        description.starts_with("ImageJ").then(|| Self(settings.collect()))
    }

    fn number(&self, name: &str) -> Option<f64> {
        finite(self.0.get(name)?)
    }

    /// The number of pages that it claims.
    pub fn images(&self) -> usize {
        self.number("images").map_or(1, |count| count as usize)
    }

    /// The slope and the intercept of its calibration, which is how it stores signed samples too.
    pub fn line(&self) -> Option<[f64; 2]> {
        let line = [self.number("c1")?, self.number("c0")?];
        (self.number("cf")? == 0.0 && line[0] != 0.0 && line != [1.0, 0.0]).then_some(line)
    }

    pub fn read(&self, fields: &Fields, pages: usize, metadata: &mut Metadata) {
        let length = |name| self.number(name).map_or(1, |length| length as usize);
        let axes = AXES.into_iter().map(|(kind, name)| (kind, length(name)));
        (metadata.kind, metadata.axes) =
            (Some(FileKind::Imagej), axes.filter(|x| x.1 > 1).collect());
        metadata.axes = metadata.axes_of(pages);
        let carried = self.0.iter().filter(|setting| CARRIED.contains(&setting.0.as_str()));
        metadata.items = carried.map(|(name, value)| (name.clone(), value.clone())).collect();
        if self.number("cf").is_some_and(|function| function != 0.0) {
            metadata.remarks.push("its calibration is a curve, and is left out".into());
            metadata.items.remove("vunit");
        }

        let text = |name: &str| self.0.get(name).cloned();
        let tagged = match fields.numbers(RESOLUTION_UNIT) {
            [2.0] => "inch",
            [3.0] => "cm",
            _ => "",
        };
        let (spacing, unit) = (&mut metadata.spacing, text("unit").unwrap_or(tagged.into()));
        let [x, y] = RESOLUTIONS.map(|tag| positive(fields.numbers(tag).first()?.recip()));
        if !unit.is_empty() || [x, y].into_iter().flatten().any(|length| length != 1.0) {
            spacing.lengths = [x, y, None];
            spacing.units = UNITS.map(|name| text(name).unwrap_or(unit.clone()));
        }
        spacing.lengths[2] = self.number("spacing").and_then(|length| positive(length.abs()));
        spacing.interval = self.number("finterval").and_then(positive);
        spacing.time_unit =
            spacing.interval.map(|_| text("tunit").unwrap_or("sec".into())).unwrap_or_default();
        metadata.resolution = None;

        let (labels, mut tables) = block(fields).unwrap_or_default();
        let map = fields.numbers(COLOUR_MAP).iter().map(|&level| (level as u16 >> 8) as u8);
        tables
            .extend(Some(Vec::from_iter(map)).filter(|map| map.len() == 768 && tables.is_empty()));
        let count = metadata.axes.last().filter(|axis| axis.0 == Channel).map_or(1, |axis| axis.1);
        metadata.labels = if labels.len() == pages { labels } else { Vec::new() };
        let named =
            count > 1 && metadata.labels.chunks(count).all(|own| own == &metadata.labels[..count]);
        let bands = (0..count).map(|number| {
            let mut band = BandInfo::default();
            band.name = metadata.labels.get(number).filter(|_| named).cloned().unwrap_or_default();
            band.lut =
                tables.get(number).filter(|table| table.len() == 768).cloned().unwrap_or_default();
            band
        });
        let bands = Vec::from_iter(bands);
        if bands.iter().any(|band| *band != BandInfo::default()) {
            metadata.bands = bands;
        }
    }
}

/// The pages' labels and the channels' tables.
fn block(fields: &Fields) -> Option<(Vec<String>, Vec<Vec<u8>>)> {
    let (mut rest, mut labels, mut tables) = (fields.bytes(TAGS[1]), Vec::new(), Vec::new());
    let mut parts =
        fields.numbers(TAGS[0]).iter().map_while(|&length| rest.split_off(..length as usize));
    let long = if fields.big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    let short = if fields.big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
    let head = Vec::from_iter(parts.next()?.as_chunks().0.iter().copied().map(long));
    for &[kind, count] in head.strip_prefix(&[MAGIC])?.as_chunks().0 {
        for part in parts.by_ref().take(count as usize) {
            if kind == LABELS {
                let units = Vec::from_iter(part.as_chunks().0.iter().copied().map(short));
                // Further lines hold the header of the file that a page was imported from, with any patient's name.
                labels.push(
                    String::from_utf16_lossy(&units).lines().next().unwrap_or_default().into(),
                );
            } else if kind == TABLES {
                tables.push(part.to_vec());
            }
        }
    }
    Some((labels, tables))
}

/// The first page's tags, for an image with these `lengths` of [`AXES`].
pub(crate) fn write(metadata: &Metadata, lengths: [usize; 3], gray: bool, fields: &mut Fields) {
    let (pages, spacing): (usize, _) = (lengths.iter().product(), &metadata.spacing);
    let mut lines = vec![("ImageJ", "1.11a".to_string()), ("images", pages.to_string())];
    let axes = AXES.into_iter().zip(lengths).rev().filter(|axis| axis.1 > 1);
    lines.extend(axes.map(|((_, name), length)| (name, length.to_string())));
    let hyperstack = lengths.iter().filter(|&&length| length > 1).count() > 1;
    lines.extend(hyperstack.then(|| ("hyperstack", "true".into())));
    let own =
        |name: &str| metadata.items.get(name).filter(|_| metadata.kind == Some(FileKind::Imagej));
    lines.extend(CARRIED.into_iter().filter_map(|name| Some((name, own(name)?.clone()))));
    lines.extend((lengths[2] > 1 && own("mode").is_none()).then(|| ("mode", "grayscale".into())));
    for (axis, (name, unit)) in UNITS.into_iter().zip(&spacing.units).enumerate() {
        lines.extend(
            (!unit.is_empty() && (axis == 0 || *unit != spacing.units[0]))
                .then(|| (name, unit.clone())),
        );
    }
    lines.extend(spacing.lengths[2].map(|length| ("spacing", format!("{length:?}"))));
    lines.extend(spacing.interval.map(|interval| ("finterval", format!("{interval:?}"))));
    lines.extend(
        (!["", "sec"].contains(&spacing.time_unit.as_str()))
            .then(|| ("tunit", spacing.time_unit.clone())),
    );
    let text =
        String::from_iter(lines.iter().map(|(name, value)| format!("{name}={}\n", escaped(value))));
    fields.set(DESCRIPTION, Field::Ascii(text.into()));

    let bands = if metadata.bands.len() == lengths[2] && gray { &metadata.bands[..] } else { &[] };
    let names = bands.iter().map(|band| &band.name).cycle().take(pages);
    let labels = match metadata.labels.len() == pages {
        true => Vec::from_iter(&metadata.labels),
        false => names.filter(|_| bands.iter().any(|band| !band.name.is_empty())).collect(),
    };
    let labels =
        labels.iter().map(|label| label.encode_utf16().flat_map(u16::to_ne_bytes).collect());
    let tables = bands.iter().map(|band| Some(band.lut.clone()).filter(|table| table.len() == 768));
    let mut tables = tables.collect::<Option<Vec<_>>>().unwrap_or_default();
    if let [table] = &tables[..] {
        fields.set(
            COLOUR_MAP,
            Field::Shorts(table.iter().map(|&level| u16::from(level) << 8).collect()),
        );
        tables.clear();
    }
    let (mut head, mut parts) = (vec![MAGIC], Vec::<Vec<u8>>::new());
    for (kind, own) in [(LABELS, labels.collect()), (TABLES, tables)] {
        head.extend([kind, own.len() as u32].into_iter().filter(|_| !own.is_empty()));
        parts.extend(own);
    }
    if !parts.is_empty() {
        parts.insert(0, bytemuck::cast_slice(&head).to_vec());
        fields.set(TAGS[0], Field::Longs(parts.iter().map(|part| part.len() as u32).collect()));
        fields.set(TAGS[1], Field::Bytes(parts.concat()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_stays_one_value() {
        let mut random = fastrand::Rng::with_seed(0);
        let letters = Vec::from_iter("\\u0aF=\n\r\0µ𝄞<&".chars());
        for _ in 0..500 {
            let text = String::from_iter(
                (0..random.usize(..12)).map(|_| letters[random.usize(..letters.len())]),
            );
            let settings = Settings::of(&format!("ImageJ=1\nunit={}\n", escaped(&text))).unwrap();
            assert_eq!((settings.0.len(), &settings.0["unit"]), (2, &text));
            assert!(unescaped(&text).chars().count() <= text.chars().count());
        }
    }
}
