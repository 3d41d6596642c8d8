//! Writes a result as DICOM that is derived from its input's, as in section C.7.6.1.1.2 of PS3.3.

mod storage;

use std::io::Write;

use dicom_core::{Tag, VR};
use dicom_dictionary_std::{tags, uids};
use sha2::{Digest, Sha256};
use subband_backend::{Description, Rows, Samples, Source};

use self::storage::{Values, decimal};
use crate::formats::dicom::{Element, Item};
use crate::formats::encoder::Encoder;
use crate::fs::file::{Fault, zeros};
use crate::picture::read::dicom::Header;
use crate::{Origin, SampleType};

/// What describes the old pixel data, or shows it.
const STALE: [Tag; 19] = [
    tags::SMALLEST_IMAGE_PIXEL_VALUE,
    tags::LARGEST_IMAGE_PIXEL_VALUE,
    tags::SMALLEST_PIXEL_VALUE_IN_SERIES,
    tags::LARGEST_PIXEL_VALUE_IN_SERIES,
    tags::PIXEL_PADDING_VALUE,
    tags::PIXEL_PADDING_RANGE_LIMIT,
    tags::PLANAR_CONFIGURATION,
    tags::MODALITY_LUT_SEQUENCE,
    tags::RESCALE_SLOPE,
    tags::RESCALE_INTERCEPT,
    tags::PIXEL_VALUE_TRANSFORMATION_SEQUENCE,
    tags::ICON_IMAGE_SEQUENCE,
    tags::HISTOGRAM_SEQUENCE,
    tags::DVH_SEQUENCE,
    tags::EXTENDED_OFFSET_TABLE,
    tags::EXTENDED_OFFSET_TABLE_LENGTHS,
    tags::MAC_PARAMETERS_SEQUENCE,
    tags::INSTANCE_CREATION_DATE,
    tags::INSTANCE_CREATION_TIME,
];
/// What shows values on the input's scale.
const WINDOWS: [Tag; 8] = [
    tags::WINDOW_CENTER,
    tags::WINDOW_WIDTH,
    tags::WINDOW_CENTER_WIDTH_EXPLANATION,
    tags::VOILUT_FUNCTION,
    tags::VOILUT_SEQUENCE,
    tags::FRAME_VOILUT_SEQUENCE,
    tags::PRESENTATION_LUT_SHAPE,
    tags::RESCALE_TYPE,
];

/// A UID in the arc of UUIDs, which is always the same for the same `parts`.
fn uid(parts: &[&[u8]]) -> String {
    let digest =
        parts.iter().fold(Sha256::new(), |digest, part| digest.chain_update(Sha256::digest(part)));
    let mut bytes: [u8; 16] = digest.finalize()[..16].try_into().expect("a digest is longer");
    // These are the version and the variant of RFC 9562's UUIDs that are made by a hash.
    (bytes[6], bytes[8]) = (bytes[6] & 0x0F | 0x80, bytes[8] & 0x3F | 0x80);
    format!("2.25.{}", u128::from_be_bytes(bytes))
}

/// The headers that a result can be written with.
pub(crate) fn headers(Description { shape, origin, .. }: &Description) -> Result<&[Header], Fault> {
    let headers = Header::all(origin).ok_or(
        "DICOM is written only straight from DICOM of one patient and the same size, whose header it needs: choose .nii or .tif",
    )?;
    let geometry = headers[0].meaning.geometry;
    let own = [headers.len() * geometry.frames, geometry.rows, geometry.cols];
    if own != [origin.pages(shape.batch()), shape.rows(), shape.cols()] {
        return Err(format!(
            "its DICOM header is for frames of {own:?}, and not {shape}: choose .nii or .tif"
        )
        .into());
    }
    Ok(headers)
}

/// A result, ready to be written with each of its headers.
pub(crate) struct Derived<'a> {
    picture: &'a dyn Source,
    origin: &'a Origin,
    pub headers: &'a [Header],
    /// There is one for each header.
    encoders: Vec<Encoder>,
    series: String,
}

impl<'a> Derived<'a> {
    /// Results of one series with the same `derivation` make one new series. Without one, each result is a series.
    pub fn new(
        picture: &'a dyn Source,
        description: &'a Description,
        chosen: Option<SampleType>,
        derivation: Option<&str>,
    ) -> Result<Self, Fault> {
        let (headers, origin) = (headers(description)?, &description.origin);
        let mut derived =
            Self { picture, origin, headers, encoders: Vec::new(), series: String::new() };
        // Where each slice has its own slope, as in PET, one for all would flatten the faint ones.
        let alike = headers.iter().all(|own| own.meaning.line() == headers[0].meaning.line());
        let together = if alike || origin.metadata().measured { headers.len() } else { 1 };
        let (planes, mut digest) =
            (description.shape.batch() / headers.len() * together, Sha256::new());
        for (number, headers) in headers.chunks(together).enumerate() {
            let (first, mut values) =
                (number * planes, Values { ends: [f64::MAX, f64::MIN], whole: true });
            for plane in first..first + planes {
                let samples = derived.plane(plane)?;
                if derivation.is_none() {
                    digest.update(bytemuck::cast_slice(&samples));
                }
                for sample in samples.into_iter().filter(|sample| !sample.is_nan()) {
                    values.ends = [values.ends[0].min(sample), values.ends[1].max(sample)];
                    values.whole &= sample == sample as i64 as f64;
                }
            }
            if values.ends.iter().any(|end| end.is_infinite()) {
                return Err("DICOM holds no sample that is not finite".into());
            }
            values.ends = if values.ends[0] <= values.ends[1] { values.ends } else { [0.0; 2] };
            let nodata = origin
                .nodata()
                .map(|nodata| derived.mirror(first).map_or(nodata, |sum| sum - nodata));
            let encoder = storage::choose(headers, origin, &values, chosen);
            let marked =
                origin.clone().with_nodata(nodata.filter(|_| !encoder.sample_type.is_float()));
            derived.encoders.extend(vec![encoder.marking(&marked); together]);
        }
        digest.update(derivation.unwrap_or_default());
        derived.series = uid(&[
            headers[0].elements.bytes(tags::SERIES_INSTANCE_UID).unwrap_or_default(),
            &digest.finalize(),
        ]);
        Ok(derived)
    }

    /// What a plane's values were subtracted from when it was read, if it was inverted.
    fn mirror(&self, plane: usize) -> Option<f64> {
        let (meaning, frames) = (&self.headers[0].meaning, self.headers[0].meaning.geometry.frames);
        (meaning.inverted && !self.origin.metadata().measured)
            .then(|| self.headers[plane / frames].meaning.mirror(plane % frames))
    }

    /// Its values as the modality has them, with NaN in the holes.
    fn plane(&self, plane: usize) -> Result<Vec<f64>, Fault> {
        let geometry = self.headers[0].meaning.geometry;
        let (rows, mut samples) =
            (Rows::new(None, plane, 0..geometry.rows), zeros(geometry.rows * geometry.cols)?);
        self.picture.read(&rows, samples.as_mut_slice().into())?;
        self.origin
            .holes()
            .inspect(|holes| holes.mark(&rows, samples.as_mut_slice().into(), f64::NAN));
        self.mirror(plane)
            .inspect(|sum| samples.iter_mut().for_each(|sample| *sample = sum - *sample));
        Ok(samples)
    }

    /// Writes the file for the header with this `number`, and returns how many samples were clipped.
    pub fn write(&self, number: usize, mut to: impl Write) -> Result<usize, Fault> {
        let (header, encoder) = (&self.headers[number], &self.encoders[number]);
        let sample_type = encoder.sample_type;
        let (frames, channels) = (
            header.meaning.geometry.frames,
            if self.origin.channels().is_colour() { 3 } else { 1 },
        );
        let (mut pixels, mut room, mut clipped) = (Vec::<u8>::new(), Vec::new(), 0);
        for frame in number * frames..(number + 1) * frames {
            let planes = (0..channels).map(|channel| self.plane(frame * channels + channel));
            let planes = planes.collect::<Result<Vec<_>, _>>()?;
            let samples = Vec::from_iter(
                (0..planes[0].len()).flat_map(|at| planes.iter().map(move |plane| plane[at])),
            );
            let (bytes, own) = encoder.encode(Samples::F64(&samples), &mut room);
            pixels.extend(bytes);
            clipped += own;
        }
        if cfg!(target_endian = "big") {
            pixels.chunks_mut(sample_type.bytes()).for_each(<[u8]>::reverse);
        }
        pixels.resize(pixels.len().next_multiple_of(2), 0);
        let length =
            u32::try_from(pixels.len()).map_err(|_| "a DICOM file holds under 4 GiB of pixels")?;

        let mut elements = self.described(header, encoder, channels);
        let class = header
            .elements
            .text(tags::SOP_CLASS_UID)
            .unwrap_or(uids::SECONDARY_CAPTURE_IMAGE_STORAGE);
        let instance = uid(&[&elements.encoded(), &pixels]);
        elements.set_text(tags::SOP_CLASS_UID, VR::UI, class);
        elements.set_text(tags::SOP_INSTANCE_UID, VR::UI, instance.as_str());
        let mut meta = Item::default();
        meta.set_text(tags::FILE_META_INFORMATION_VERSION, VR::OB, [0, 1]);
        meta.set_text(tags::MEDIA_STORAGE_SOP_CLASS_UID, VR::UI, class);
        meta.set_text(tags::MEDIA_STORAGE_SOP_INSTANCE_UID, VR::UI, instance);
        meta.set_text(tags::TRANSFER_SYNTAX_UID, VR::UI, uids::EXPLICIT_VR_LITTLE_ENDIAN);
        meta.set_text(tags::IMPLEMENTATION_CLASS_UID, VR::UI, uid(&[b"subband"]));
        meta.set_text(
            tags::FILE_META_INFORMATION_GROUP_LENGTH,
            VR::UL,
            (meta.encoded().len() as u32).to_le_bytes(),
        );
        let (tag, vr) = match sample_type {
            SampleType::Float32 => (tags::FLOAT_PIXEL_DATA, VR::OF),
            SampleType::Float64 => (tags::DOUBLE_FLOAT_PIXEL_DATA, VR::OD),
            _ => (tags::PIXEL_DATA, if sample_type.bytes() == 1 { VR::OB } else { VR::OW }),
        };
        let parts = [
            &[0; 128][..],
            b"DICM",
            &meta.encoded(),
            &elements.encoded(),
            &Item::header(tag, vr, length),
            &pixels,
        ];
        parts.into_iter().try_for_each(|part| to.write_all(part))?;
        Ok(clipped)
    }

    /// The elements of `header` that still hold, with those that tell of the new pixels.
    fn described(
        &self,
        Header { elements: old, meaning, .. }: &Header,
        encoder: &Encoder,
        channels: usize,
    ) -> Item {
        let measured = self.origin.metadata().measured;
        // A maker's own elements may scale the stored numbers.
        let same_numbers =
            !measured && !meaning.has_table() && meaning.line() == Some(encoder.line);
        let mut elements = old.clone();
        elements.edit_all(&|item| {
            item.0.retain(|tag @ &Tag(group, element), _| {
                let of_numbers = group % 2 == 1 || *tag == tags::REAL_WORLD_VALUE_MAPPING_SEQUENCE;
                let palette = group == 0x28 && (0x1100..0x1300).contains(&element);
                let stale =
                    STALE.contains(tag) || element == 0 || group <= 2 || group >= 0x7FE0 || palette;
                !(stale || (of_numbers && !same_numbers) || (measured && WINDOWS.contains(tag)))
            });
            if item.has(tags::FRAME_TYPE) {
                mark_derived(item, tags::FRAME_TYPE, "PRIMARY");
            }
        });
        let enhanced = old.has(tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE)
            || old.has(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE);
        mark_derived(
            &mut elements,
            tags::IMAGE_TYPE,
            if enhanced { "PRIMARY" } else { "SECONDARY" },
        );
        elements.set_text(tags::SERIES_INSTANCE_UID, VR::UI, self.series.as_str());
        elements.set_text(tags::DERIVATION_DESCRIPTION, VR::ST, "Processed by subband");
        let name = [
            old.bytes(tags::SERIES_DESCRIPTION).unwrap_or_default().trim_ascii_end(),
            b" (subband)",
        ]
        .concat();
        if name.len() <= 64 {
            elements.set_text(tags::SERIES_DESCRIPTION, VR::LO, name.trim_ascii_start());
        }
        if let Some((class, instance)) =
            old.text(tags::SOP_CLASS_UID).zip(old.text(tags::SOP_INSTANCE_UID))
        {
            let mut source = Item::default();
            source.set_text(tags::REFERENCED_SOP_CLASS_UID, VR::UI, class);
            source.set_text(tags::REFERENCED_SOP_INSTANCE_UID, VR::UI, instance);
            elements.0.insert(tags::SOURCE_IMAGE_SEQUENCE, Element::Sequence(vec![source]));
        }

        let gray = if self.mirror(0).is_some() { "MONOCHROME1" } else { "MONOCHROME2" };
        elements.set_text(
            tags::PHOTOMETRIC_INTERPRETATION,
            VR::CS,
            if channels == 3 { "RGB" } else { gray },
        );
        elements.set_short(tags::SAMPLES_PER_PIXEL, channels as u16);
        elements.set_short(tags::BITS_ALLOCATED, 8 * encoder.sample_type.bytes() as u16);
        if !encoder.sample_type.is_float() {
            let (bits, signed) = (
                (encoder.limits[1] - encoder.limits[0] + 1.0).log2().round() as u16,
                encoder.limits[0] < 0.0,
            );
            elements.set_short(tags::BITS_STORED, bits);
            elements.set_short(tags::HIGH_BIT, bits - 1);
            elements.set_short(tags::PIXEL_REPRESENTATION, signed.into());
            if let Some(marker) = encoder.marker.filter(|_| channels == 1 && bits <= 16) {
                elements.set_text(
                    tags::PIXEL_PADDING_VALUE,
                    if signed { VR::SS } else { VR::US },
                    (marker as i32 as u16).to_le_bytes(),
                );
            }
        }
        match channels {
            3 => elements.set_short(tags::PLANAR_CONFIGURATION, 0),
            _ => self.set_rescale(old, encoder.line, enhanced, &mut elements),
        }
        elements
    }

    fn set_rescale(
        &self,
        old: &Item,
        [slope, intercept]: [f64; 2],
        enhanced: bool,
        elements: &mut Item,
    ) {
        let before = old.of_frame(0, tags::PIXEL_VALUE_TRANSFORMATION_SEQUENCE);
        if old.has(tags::DOSE_GRID_SCALING) {
            return elements.set_text(tags::DOSE_GRID_SCALING, VR::DS, decimal(slope));
        }
        if [slope, intercept] == [1.0, 0.0] && !before.has(tags::RESCALE_SLOPE) {
            return;
        }
        let mut rescale = Item::default();
        rescale.set_text(tags::RESCALE_SLOPE, VR::DS, decimal(slope));
        rescale.set_text(tags::RESCALE_INTERCEPT, VR::DS, decimal(intercept));
        // Where a CT names no unit, it is Hounsfield's.
        let unit = before
            .text(tags::RESCALE_TYPE)
            .or(Some("HU").filter(|_| old.text(tags::MODALITY) == Some("CT")));
        rescale.set_text(
            tags::RESCALE_TYPE,
            VR::LO,
            unit.filter(|_| !self.origin.metadata().measured).unwrap_or("US"),
        );
        elements.0.extend(rescale.0.clone());
        if enhanced {
            let mut shared = elements
                .items(tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE)
                .first()
                .cloned()
                .unwrap_or_default();
            shared.0.insert(
                tags::PIXEL_VALUE_TRANSFORMATION_SEQUENCE,
                Element::Sequence(vec![rescale]),
            );
            elements
                .0
                .insert(tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE, Element::Sequence(vec![shared]));
        }
    }
}

/// Sets the first two values of an image's or a frame's type.
fn mark_derived(item: &mut Item, tag: Tag, second: &str) {
    let values =
        Vec::from_iter(["DERIVED", second].into_iter().chain(item.texts(tag).skip(2))).join("\\");
    item.set_text(tag, VR::CS, values);
}
