//! The tags of OGC's GeoTIFF 1.1, and GDAL's for nodata, bands and a satellite's camera.

use std::fmt::Write;

use subband_backend::{BandInfo, FileKind, Geo, Metadata};

use super::{Field, Fields, escaped, xml};
use crate::formats::units::finite;

const KEYS: u16 = 34735;
const TEXT: u16 = 34737;
/// The doubles of keys, the pixel's scale, the tiepoints, the matrix and the camera.
const NUMBERS: [u16; 5] = [34736, 33550, 33922, 34264, 50844];
const ITEMS: u16 = 42112;
const NODATA: u16 = 42113;

pub(crate) const TAGS: [&[u16]; 2] = [&NUMBERS, &[KEYS, TEXT, ITEMS, NODATA]];

/// Whether GDAL or its like wrote these tags.
pub(crate) fn is_mapped(fields: &Fields) -> bool {
    TAGS.concat().iter().any(|tag| fields.all.contains_key(tag))
}

pub(crate) fn nodata(fields: &Fields) -> Option<f64> {
    // Under some locales, GDAL once wrote a decimal comma.
    fields.text(NODATA).trim().replace(',', ".").parse().ok()
}

/// Fills in the place of an image that has so many `bands`, and what is said about those.
pub(crate) fn read(fields: &Fields, bands: usize, metadata: &mut Metadata) -> Result<(), String> {
    let mut geo = Geo::default();
    geo.keys = fields.numbers(KEYS).iter().map(|&key| key as u16).collect();
    geo.text = fields.ascii(TEXT).into();
    let numbers = NUMBERS.map(|tag| fields.numbers(tag).to_vec());
    if !numbers.iter().flatten().all(|number| number.is_finite()) {
        return Err("a number is not finite".into());
    }
    [geo.doubles, geo.pixel_scale, geo.tiepoints, geo.matrix, geo.rpc] = numbers;
    metadata.geo = Some(geo).filter(|geo| *geo != Geo::default());

    let text = fields.text(ITEMS);
    if text.is_empty() {
        return Ok(());
    }
    for item in xml(&text)?.descendants().filter(|node| node.has_tag_name("Item")) {
        let name = item.attribute("name").unwrap_or_default();
        // GDAL escapes a value once more than XML needs.
        let once = item.text().unwrap_or_default();
        let inner = format!("<a>{once}</a>");
        let twice = xml(&inner).ok().filter(|_| !once.contains('<'));
        let value = twice.as_ref().and_then(|twice| twice.root_element().text()).unwrap_or(once);
        // Statistics do not outlast a job, and other domains describe the file's storage.
        if name.starts_with("STATISTICS_")
            || item.attribute("domain").is_some_and(|x| !x.is_empty())
        {
            continue;
        }
        let Some(sample) = item.attribute("sample") else {
            metadata.items.insert(name.into(), value.into());
            continue;
        };
        metadata.bands.resize(bands, BandInfo::default());
        let Some(band) = sample.parse().ok().and_then(|n: usize| metadata.bands.get_mut(n)) else {
            continue;
        };
        match (item.attribute("role"), finite(value)) {
            (Some("scale"), Some(scale)) => band.scale.get_or_insert([1.0, 0.0])[0] = scale,
            (Some("offset"), Some(offset)) => band.scale.get_or_insert([1.0, 0.0])[1] = offset,
            (Some("description"), _) => band.name = value.into(),
            (Some("unittype"), _) => band.unit = value.into(),
            (Some("colorinterp"), _) | (None, _) => {
                drop(band.items.insert(name.into(), value.into()))
            }
            _ => {}
        }
    }
    Ok(())
}

/// The tags that every page has.
pub(crate) fn write_place(geo: Option<&Geo>, nodata: Option<f64>, fields: &mut Fields) {
    if let Some(nodata) = nodata {
        let plain = nodata.fract() == 0.0 && nodata.abs() < 1e15;
        let text = if plain { nodata.to_string() } else { format!("{nodata:?}").to_lowercase() };
        fields.set(NODATA, Field::Ascii(text.into()));
    }
    let Some(geo) = geo else { return };
    let lists = [&geo.doubles, &geo.pixel_scale, &geo.tiepoints, &geo.matrix, &geo.rpc];
    for (tag, numbers) in NUMBERS.into_iter().zip(lists).filter(|list| !list.1.is_empty()) {
        fields.set(tag, Field::Doubles(numbers.clone()));
    }
    fields.all.extend((!geo.keys.is_empty()).then(|| (KEYS, Field::Shorts(geo.keys.clone()))));
    fields.all.extend((!geo.text.is_empty()).then(|| (TEXT, Field::Ascii(geo.text.clone()))));
}

/// GDAL's items, for a page that has so many `bands`.
pub(crate) fn write_items(metadata: &Metadata, bands: usize, fields: &mut Fields) {
    let mut text = String::new();
    let mut item = |name: &str, value: &str, attributes: String| {
        let (name, value) = (escaped(name), escaped(&escaped(value)));
        let _ = writeln!(text, "  <Item name=\"{name}\"{attributes}>{value}</Item>");
    };
    let is_gdals = metadata.kind == Some(FileKind::Tiff)
        || (metadata.kind == Some(FileKind::Ome) && metadata.geo.is_some());
    for (name, value) in metadata.items.iter().filter(|_| is_gdals) {
        item(name, value, String::new());
    }
    for (number, band) in
        metadata.bands.iter().enumerate().filter(|_| metadata.bands.len() == bands)
    {
        let [scale, offset] =
            band.scale.map(|line| line.map(|x| format!("{x:?}"))).unwrap_or_default();
        let roles = [
            ("DESCRIPTION", &band.name),
            ("SCALE", &scale),
            ("OFFSET", &offset),
            ("UNITTYPE", &band.unit),
        ];
        let items =
            band.items.iter().map(|(name, value)| (name.as_str(), value, name == "COLORINTERP"));
        let roles = roles.into_iter().map(|(name, value)| (name, value, true));
        for (name, value, is_role) in items.chain(roles).filter(|item| !item.1.is_empty()) {
            let role =
                if is_role { format!(" role=\"{}\"", name.to_lowercase()) } else { String::new() };
            item(name, value, format!(" sample=\"{number}\"{role}"));
        }
    }
    if !text.is_empty() {
        fields.set(ITEMS, Field::Ascii(format!("<GDALMetadata>\n{text}</GDALMetadata>").into()));
    }
}
