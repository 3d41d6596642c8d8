//! The directories of a TIFF whose samples follow them. They follow Adobe's TIFF 6.0, and the BigTIFF design.

use std::io::Cursor;

use subband_backend::AxisKind::{self, Channel, Depth, Other, Sample, Time};
use subband_backend::{Description, FileKind, Holes, Metadata};
use tiff::encoder::{TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard};
use tiff::tags::{Tag, Type};

use super::photo::profile;
use super::rows::places;
use crate::formats::encoder::Encoder;
use crate::formats::tiff::shaped::Shaped;
use crate::formats::tiff::{
    DESCRIPTION, Field, Fields, ICC_PROFILE, RESOLUTION_UNIT, RESOLUTIONS, geo, imagej, ome,
};
use crate::formats::units;
use crate::fs::file::Fault;

/// The size of a strip, which a reader may have to hold.
const STRIP_BYTES: usize = 1 << 20;

pub(super) struct Directories {
    /// The place of each plane among the file's, with any alpha as the last.
    pub places: Vec<usize>,
    page: ome::Page,
    /// The tags of every page, and those of the first.
    common: Fields,
    first: Fields,
    /// The holes, if a mask marks them.
    pub mask: Option<Holes>,
}

/// The holes of a page on the map whose type cannot hold its nodata, if it has one. Any of its integers may be data, so they are left to a mask.
fn mask(Description { shape, origin, .. }: &Description, encoder: &Encoder) -> Option<Holes> {
    let (metadata, holes) = (origin.metadata(), origin.holes()?);
    let mapped = metadata.geo.is_some() && metadata.kind == Some(FileKind::Tiff);
    let axes = metadata.axes_of(origin.pages(shape.batch()));
    let is_page = axes.iter().all(|axis| axis.0 == Sample || axis.1 == 1);
    if !mapped || !is_page || origin.nodata() == encoder.marker || encoder.sample_type.is_float() {
        return None;
    }
    let pixels = holes.merged(&[(0..shape.batch()).collect()], false)?;
    (pixels.count() * shape.batch() == holes.count()).then_some(pixels)
}

/// The axis of a hyperstack that each of `axes` goes to. One that says nothing becomes the depth, or else part of the time.
fn as_hyperstack(axes: &[(AxisKind, usize)]) -> Vec<AxisKind> {
    let has_depth = axes.iter().any(|axis| axis.0 == Depth);
    let depth = axes.iter().rposition(|axis| axis.0 == Other).filter(|_| !has_depth);
    let kind = |(number, &(kind, _))| match kind {
        Time | Depth | Channel => kind,
        _ if Some(number) == depth => Depth,
        _ => Time,
    };
    axes.iter().enumerate().map(kind).collect()
}

/// The nearest fraction of 32-bit numbers, by its continued fraction.
fn rational(number: f64) -> [u32; 2] {
    let (mut rest, [mut before, mut last]) = (number.clamp(1e-9, 4e9), [[0.0, 1.0], [1.0, 0.0]]);
    loop {
        let next = [0, 1].map(|part| rest.floor() * last[part] + before[part]);
        if !next.iter().all(|part| *part <= u32::MAX.into()) {
            return last.map(|part| part as u32);
        }
        (before, last, rest) = (last, next, rest.fract().recip());
    }
}

impl Directories {
    pub fn of(
        description @ Description { shape, origin, .. }: &Description,
        encoder: &Encoder,
        ome: bool,
    ) -> Self {
        let (metadata, pages) = (origin.metadata(), origin.pages(shape.batch()));
        let (mut axes, colour, alpha) =
            (metadata.axes_of(pages), pages < shape.batch(), origin.alpha().is_some());
        let bands =
            if colour { 3 } else { axes.pop_if(|axis| axis.0 == Sample).map_or(1, |axis| axis.1) };
        let (samples, layout) = (bands + usize::from(alpha), &metadata.samples);
        let interleaved = colour || alpha || layout.interleaved || samples == 1;
        let rgb = colour || (layout.rgb && bands > 3);
        let page = ome::Page {
            size: [shape.rows(), shape.cols()],
            sample_type: encoder.sample_type,
            samples,
            interleaved,
        };

        let (mut common, mut first) = (Fields::default(), Fields::default());
        let mut extra = if layout.extra.len() + if rgb { 3 } else { 1 } == samples {
            layout.extra.clone()
        } else {
            Vec::new()
        };
        extra.resize(samples - if rgb { 3 } else { 1 }, 2 * u16::from(alpha));
        let inverted = metadata.kind == Some(FileKind::Imagej)
            && metadata.items.contains_key(imagej::INVERTED)
            && !ome;
        let format =
            if encoder.sample_type.is_float() { 3 } else { 1 + u16::from(encoder.limits[0] < 0.0) };
        for (tag, shorts) in [
            (Tag::BitsPerSample, vec![8 * encoder.sample_type.bytes() as u16; samples]),
            (Tag::Compression, vec![1]),
            (Tag::PhotometricInterpretation, vec![if rgb { 2 } else { (!inverted).into() }]),
            (Tag::SamplesPerPixel, vec![samples as u16]),
            (Tag::PlanarConfiguration, vec![if interleaved { 1 } else { 2 }]),
            (Tag::ExtraSamples, extra),
            (Tag::SampleFormat, vec![format; samples]),
        ] {
            common.all.extend((!shorts.is_empty()).then(|| (tag.to_u16(), Field::Shorts(shorts))));
        }
        common.set(Tag::ImageWidth.to_u16(), Field::Longs(vec![shape.cols() as u32]));
        common.set(Tag::ImageLength.to_u16(), Field::Longs(vec![shape.rows() as u32]));
        let mask = mask(description, encoder).filter(|_| !ome);
        geo::write_place(
            metadata.geo.as_ref(),
            encoder.marker.filter(|_| mask.is_none()),
            &mut common,
        );
        first
            .all
            .extend(profile(metadata, rgb).map(|icc| (ICC_PROFILE, Field::Undefined(icc.into()))));

        let (kinds, mut order) = (as_hyperstack(&axes), Vec::from_iter(0..axes.len()));
        let length = |kind| {
            kinds.iter().zip(&axes).filter(|own| *own.0 == kind).map(|own| own.1.1).product()
        };
        let is_ome = ome || metadata.kind == Some(FileKind::Ome);
        let is_imagej = !is_ome
            && matches!(
                metadata.kind,
                Some(FileKind::Imagej | FileKind::Nifti | FileKind::NiftiGz | FileKind::Dicom)
            );
        if is_ome {
            let (series, own) = ome_axes(metadata, &axes, &kinds);
            if series == 1 {
                order.sort_by_key(|&axis| own.iter().position(|own| own.0 == kinds[axis]));
            }
            first.set(DESCRIPTION, Field::Ascii(ome::write(metadata, series, own, &page).into()));
        } else if is_imagej {
            order.sort_by_key(|&axis| imagej::AXES.iter().position(|own| own.0 == kinds[axis]));
            imagej::write(
                metadata,
                imagej::AXES.map(|own| length(own.0)),
                samples == 1,
                &mut first,
            );
        } else {
            if metadata.fits(pages) && !axes.is_empty() {
                first.set(
                    DESCRIPTION,
                    Field::Ascii(Shaped::write(&axes, page.size, samples, interleaved).into()),
                );
            }
        }
        if metadata.kind == Some(FileKind::Tiff) || metadata.geo.is_some() || !(is_ome || is_imagej)
        {
            geo::write_items(metadata, bands, &mut first);
        }
        write_resolution(metadata, is_imagej, &mut common);
        order.push(axes.len());
        axes.push((Sample, samples));
        Self { places: places(&axes, &order), page, common, first, mask }
    }

    pub fn interleaved_samples(&self) -> usize {
        if self.page.interleaved { self.page.samples } else { 1 }
    }

    fn row_bytes(&self) -> usize {
        self.page.size[1] * self.interleaved_samples() * self.page.sample_type.bytes()
    }

    /// All that comes before the samples.
    pub fn encoded(&self) -> Result<Vec<u8>, Fault> {
        if self.page.samples > u16::MAX.into() {
            return Err(format!("a page holds up to 65535 bands, not {}", self.page.samples).into());
        }
        // The directories have one length wherever the samples start, and are longest with 64-bit offsets.
        let start = self.with::<TiffKindBig>(0)?.len().next_multiple_of(64);
        let rows = self.places.len() / self.interleaved_samples() * self.page.size[0];
        // Plain TIFF has 32-bit offsets, and the command's mark needs some of that range.
        let mut bytes = match start as u64 + rows as u64 * self.row_bytes() as u64 > 7 << 29 {
            true => self.with::<TiffKindBig>(start as u64),
            false => self.with::<TiffKindStandard>(start as u64),
        }?;
        bytes.resize(start, 0);
        Ok(bytes)
    }

    fn with<K: TiffKind>(&self, mut offset: u64) -> Result<Vec<u8>, Fault> {
        let (rows, mut bytes) = (self.page.size[0], Cursor::new(Vec::new()));
        let (each, mut encoder) = (
            STRIP_BYTES.div_ceil(self.row_bytes()).min(rows),
            TiffEncoder::<_, K>::new_generic(&mut bytes)?,
        );
        for page in 0..self.places.len() / self.page.samples {
            let (mut offsets, mut lengths) = (Vec::new(), Vec::new());
            for top in (0..self.page.samples / self.interleaved_samples())
                .flat_map(|_| (0..rows).step_by(each))
            {
                let length = each.min(rows - top) as u64 * self.row_bytes() as u64;
                offsets.push(K::convert_offset(offset)?);
                lengths.push(K::convert_offset(length)?);
                offset += length;
            }
            let mut tags = encoder.image_directory()?;
            tags.write_tag(Tag::StripOffsets, K::convert_slice(&offsets))?;
            tags.write_tag(Tag::RowsPerStrip, each as u32)?;
            tags.write_tag(Tag::StripByteCounts, K::convert_slice(&lengths))?;
            for (&tag, field) in
                self.common.all.iter().chain(self.first.all.iter().filter(|_| page == 0))
            {
                let (kind, value) = match field {
                    Field::Ascii(text) => (Type::ASCII, [text, &[0][..]].concat()),
                    Field::Bytes(bytes) => (Type::BYTE, bytes.clone()),
                    Field::Undefined(bytes) => (Type::UNDEFINED, bytes.clone()),
                    Field::Shorts(numbers) => (Type::SHORT, bytemuck::cast_slice(numbers).into()),
                    Field::Longs(numbers) => (Type::LONG, bytemuck::cast_slice(numbers).into()),
                    Field::Rational(number) => {
                        (Type::RATIONAL, bytemuck::cast_slice(&rational(*number)).into())
                    }
                    Field::Doubles(numbers) => (Type::DOUBLE, bytemuck::cast_slice(numbers).into()),
                };
                let entry = tags.write_entry_bytes(kind, &value)?;
                // Whatever follows must start on a word.
                tags.write_data(
                    &[0u8]
                        [..value.len() % 2 * usize::from(value.len() > size_of::<K::OffsetType>())],
                )?;
                tags.extend_from(&[(Tag::from_u16_exhaustive(tag), entry)].into_iter().collect());
            }
            tags.finish()?;
        }
        self.mask.as_ref().map(|holes| write_mask(holes, &mut encoder)).transpose()?;
        Ok(bytes.into_inner())
    }
}

/// A transparency mask, with a bit that is set for each pixel that is there.
fn write_mask<K: TiffKind>(
    holes: &Holes,
    encoder: &mut TiffEncoder<&mut Cursor<Vec<u8>>, K>,
) -> Result<(), Fault> {
    let (rows, cols) = (holes.shape().rows(), holes.shape().cols());
    let (width, each) = (cols.div_ceil(8), STRIP_BYTES.div_ceil(cols).min(rows));
    let (mut tags, mut offsets, mut lengths) = (encoder.image_directory()?, Vec::new(), Vec::new());
    for top in (0..rows).step_by(each) {
        let mut bits = Vec::from_iter((top * width..rows.min(top + each) * width).map(|at| {
            let cols = (0..8).map(|bit| (at % width * 8 + bit).min(cols - 1));
            cols.fold(0, |byte, col| byte << 1 | u8::from(!holes.contains(0, [at / width, col])))
        }));
        lengths.push(K::convert_offset(bits.len() as u64)?);
        bits.resize(bits.len().next_multiple_of(2), 0);
        offsets.push(K::convert_offset(tags.write_data(&bits[..])?)?);
    }
    for (tag, number) in [
        (Tag::NewSubfileType, 4),
        (Tag::ImageWidth, cols),
        (Tag::ImageLength, rows),
        (Tag::RowsPerStrip, each),
    ] {
        tags.write_tag(tag, number as u32)?;
    }
    for (tag, number) in
        [(Tag::BitsPerSample, 1u16), (Tag::Compression, 1), (Tag::PhotometricInterpretation, 4)]
    {
        tags.write_tag(tag, number)?;
    }
    tags.write_tag(Tag::StripOffsets, K::convert_slice(&offsets))?;
    tags.write_tag(Tag::StripByteCounts, K::convert_slice(&lengths))?;
    Ok(tags.finish()?)
}

/// How many images follow each other, and the three axes of each. Those of an OME file keep their order.
fn ome_axes(
    metadata: &Metadata,
    axes: &[(AxisKind, usize)],
    kinds: &[AxisKind],
) -> (usize, [(AxisKind, usize); 3]) {
    let own = metadata.kind == Some(FileKind::Ome) && axes.len() > 1 && axes[0].0 == Other;
    let (series, skipped) = if own { (axes[0].1, 1) } else { (1, 0) };
    let members = |kind| kinds.iter().zip(axes).skip(skipped).filter(move |own| *own.0 == kind);
    let mut all = ome::AXES.map(|(kind, _)| (kind, members(kind).map(|own| own.1.1).product()));
    if metadata.kind == Some(FileKind::Ome) {
        all.sort_by_key(|axis| kinds.iter().rposition(|own| *own == axis.0));
    }
    (series, all)
}

/// ImageJ has the unit in its description. Other readers know only the inch and the centimetre.
fn write_resolution(metadata: &Metadata, is_imagej: bool, fields: &mut Fields) {
    let spacing = &metadata.spacing;
    let in_centimetres = |axis: usize| {
        Some(0.01 / units::find(units::LENGTHS, &spacing.units[axis])?.1 / spacing.lengths[axis]?)
    };
    let (unit, resolution) = match (metadata.resolution, in_centimetres(0).zip(in_centimetres(1))) {
        _ if is_imagej => (1, [0, 1].map(|axis| spacing.lengths[axis].map_or(1.0, f64::recip))),
        (Some(per_inch), _) => (2, per_inch),
        (_, Some(per_centimetre)) => (3, per_centimetre.into()),
        _ => (1, [1.0; 2]),
    };
    fields.set(RESOLUTION_UNIT, Field::Shorts(vec![unit]));
    fields.all.extend(RESOLUTIONS.into_iter().zip(resolution.map(Field::Rational)));
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fraction_keeps_nine_digits_at_any_size() {
        assert_eq!([300.0, 0.5, 1.0 / 0.065].map(super::rational), [[300, 1], [1, 2], [200, 13]]);
        let mut random = fastrand::Rng::with_seed(0);
        for number in (0..1000).map(|_| 10f64.powf(12.0 * random.f64() - 6.0)) {
            let [above, below] = super::rational(number).map(f64::from);
            assert!((above / below / number - 1.0).abs() < 1e-9, "{number}");
        }
    }
}
