//! What the tags of a file's main page say about its whole image.

use subband_backend::{AxisKind, FileKind, Metadata};
use tiff::decoder::ifd::Value;
use tiff::tags::{ByteOrder, Tag, Type};

use super::Reader;
use super::form::{Form, Meaning};
use crate::formats::jpeg::per_inch;
use crate::formats::tiff::shaped::Shaped;
use crate::formats::tiff::{
    COLOUR_MAP, DESCRIPTION, Field, Fields, ICC_PROFILE, RESOLUTION_UNIT, RESOLUTIONS, geo, imagej,
    ome,
};
use crate::formats::units::positive;
use crate::fs::file::{Fault, zeros};
use crate::{Channels, Origin, SampleType};

/// MetaMorph's tag has an entry for each plane, which starts with its distance from the last.
const METAMORPH: u16 = 33629;

pub(super) struct Description {
    fields: Fields,
    pub imagej: Option<imagej::Settings>,
    pub shaped: Option<Shaped>,
    /// The tags that could not be read.
    unread: Vec<u16>,
}

pub(super) fn numbers(value: Value) -> Vec<f64> {
    match value {
        Value::List(values) => values.into_iter().flat_map(numbers).collect(),
        Value::Rational(above, below) => vec![f64::from(above) / f64::from(below)],
        Value::Double(number) => vec![number],
        Value::Float(number) => vec![number.into()],
        other => other.into_u64().map(|number| number as f64).into_iter().collect(),
    }
}

fn field(tags: &mut Reader, tag: Tag, file_bytes: u64) -> Result<Option<Field>, Fault> {
    let mut directory = tags.image_ifd();
    let Some(entry) = directory.find_entry(tag) else { return Ok(None) };
    if entry.count() > file_bytes {
        return Err("it is longer than its file".into());
    }
    if ![Type::BYTE, Type::ASCII, Type::UNDEFINED].contains(&entry.field_type()) {
        return Ok(directory.find_tag(tag)?.map(|value| Field::Doubles(numbers(value))));
    }
    let mut bytes = zeros(entry.count() as usize)?;
    directory.find_tag_bytes(tag, &mut bytes, 0)?;
    Ok(Some(Field::Bytes(bytes)))
}

impl Description {
    pub fn read(tags: &mut Reader, directory: usize) -> Result<Self, Fault> {
        tags.seek_to_image(directory)?;
        let (big_endian, length) =
            (tags.byte_order() == ByteOrder::BigEndian, tags.inner().length()?);
        let (mut fields, mut unread) = (Fields { big_endian, ..Fields::default() }, Vec::new());
        let own = [DESCRIPTION, RESOLUTION_UNIT, COLOUR_MAP, ICC_PROFILE, METAMORPH];
        for tag in [&own[..], &RESOLUTIONS, &imagej::TAGS, &geo::TAGS.concat()].concat() {
            match field(tags, Tag::from_u16_exhaustive(tag), length) {
                Ok(field) => fields.all.extend(field.map(|field| (tag, field))),
                Err(_) => unread.push(tag),
            }
        }
        let text = fields.text(DESCRIPTION);
        Ok(Self { imagej: imagej::Settings::of(&text), shaped: Shaped::of(&text), fields, unread })
    }

    pub fn is_mapped(&self) -> bool {
        geo::is_mapped(&self.fields)
    }

    pub fn nodata(&self) -> Option<f64> {
        geo::nodata(&self.fields)
    }

    /// The pages of a stack that may have a header for its first only. A pixel has so many `samples`.
    pub fn claimed_pages(&self, samples: usize) -> Option<usize> {
        let shaped = self.shaped.as_ref().filter(|shaped| shaped.truncated);
        let shaped = shaped.map(|own| {
            own.leading(samples).iter().fold(1usize, |all, axis| all.saturating_mul(axis.1))
        });
        let metamorph = self.fields.numbers(METAMORPH).len();
        self.imagej.as_ref().map(imagej::Settings::images).or(shaped).or(Some(metamorph))
    }

    /// ImageJ's calibration, and a type that holds what it makes of the samples.
    pub fn line(&self, form: &Form) -> Option<([f64; 2], SampleType)> {
        let line = self
            .imagej
            .as_ref()?
            .line()
            .filter(|_| !form.is_colour() && !form.sample_type.is_float())?;
        let signed = form.sample_type == SampleType::Uint16 && line == [1.0, -32768.0];
        Some((line, if signed { SampleType::Int16 } else { form.sample_type.precision().into() }))
    }

    /// That of so many `pages`, and their order if it is not the file's.
    pub fn origin(
        &self,
        form: &Form,
        pages: usize,
        left_out: usize,
    ) -> (Origin, Option<Vec<usize>>) {
        let (fields, mut metadata, mut order) = (&self.fields, Metadata::default(), None);
        let first = |tag, default| fields.numbers(tag).first().copied().unwrap_or(default);
        metadata.kind = Some(FileKind::Tiff);
        metadata.resolution =
            per_inch(RESOLUTIONS.map(|tag| first(tag, 0.0)), first(RESOLUTION_UNIT, 2.0));
        metadata.icc = fields.bytes(ICC_PROFILE).into();
        let mut faults = Vec::from_iter(
            self.unread.iter().map(|tag| format!("its tag {tag} is damaged, and is left out")),
        );
        if let Err(why) = geo::read(fields, form.kept.len(), &mut metadata) {
            faults.push(format!("GDAL's description of it is damaged, and is left out: {why}"));
        }
        let text = fields.text(DESCRIPTION);
        if let Some(settings) = &self.imagej {
            settings.read(fields, pages, &mut metadata);
            metadata
                .items
                .extend(form.shown_inverted.then(|| (imagej::INVERTED.into(), String::new())));
        } else if ome::is_described(&text) {
            order = ome::read(&text, pages, &mut metadata).unwrap_or_else(|why| {
                faults.push(format!("its OME-XML gives no axes: {why}"));
                None
            });
        } else if let [distance, _, ..] = *fields.numbers(METAMORPH) {
            metadata.spacing.lengths[2] = positive(distance.abs());
            let kind = metadata.spacing.lengths[2].map_or(AxisKind::Time, |_| AxisKind::Depth);
            (metadata.kind, metadata.axes) = (Some(FileKind::Imagej), vec![(kind, pages)]);
        } else if let Some(shaped) = &self.shaped {
            metadata.axes = shaped.leading(form.stored);
        }
        if !metadata.fits(pages) {
            let has_more = metadata.is_placed() || (form.kept.len() > 1 && !form.is_colour());
            metadata.axes = if has_more { metadata.axes_of(pages) } else { Vec::new() };
        }
        if !form.is_colour() && form.kept.len() > 1 {
            metadata.axes.push((AxisKind::Sample, form.kept.len()));
        }
        metadata.samples = form.layout.clone();
        metadata.samples.rgb &= form.meaning == Meaning::Levels;
        metadata.remarks.extend(faults);
        metadata.remarks.extend((left_out > 0).then(|| {
            format!(
                "{left_out} page(s) differ in size or type from its main image, and are left out"
            )
        }));

        let channels = Channels::of(
            form.is_colour(),
            pages * if form.is_colour() { 1 } else { form.kept.len() },
        );
        let sample_type = self.line(form).map_or(form.result_type(), |line| line.1);
        // A palette's nodata is an index, and no colour.
        let nodata = self.nodata().filter(|_| !matches!(form.meaning, Meaning::Palette(_)));
        (Origin::new(sample_type, channels).with_metadata(metadata).with_nodata(nodata), order)
    }
}
