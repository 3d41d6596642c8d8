//! The OME-XML of an OME-TIFF, by the schema of 2016-06.

use std::fmt::Write;

use roxmltree::Node;
use subband_backend::AxisKind::{self, Channel, Depth, Other, Time};
use subband_backend::{BandInfo, FileKind, Metadata};

use super::{escaped, xml};
use crate::SampleType;
use crate::formats::units::{self, finite, positive};

pub(crate) const AXES: [(AxisKind, char); 3] = [(Time, 'T'), (Depth, 'Z'), (Channel, 'C')];
const MICRONS: &str = "\u{B5}m";
const NAME: &str = "name";
/// What a channel says of its light, beside its name and its colour.
const OPTICS: [&str; 11] = [
    "AcquisitionMode",
    "ContrastMethod",
    "EmissionWavelength",
    "EmissionWavelengthUnit",
    "ExcitationWavelength",
    "ExcitationWavelengthUnit",
    "Fluor",
    "IlluminationType",
    "NDFilter",
    "PinholeSize",
    "PinholeSizeUnit",
];

pub(crate) fn is_described(description: &str) -> bool {
    description.trim_end().ends_with("OME>")
}

fn children<'a, 'b>(node: Node<'a, 'b>, name: &'a str) -> impl Iterator<Item = Node<'a, 'b>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

fn count(node: Node<'_, '_>, name: &str) -> Option<usize> {
    node.attribute(name)?.trim().parse().ok()
}

/// The axes of an image's pages, from the slowest.
fn axes(pixels: Node<'_, '_>) -> Vec<(AxisKind, char, usize)> {
    let samples = children(pixels, "Channel").next().and_then(|one| count(one, "SamplesPerPixel"));
    let order = pixels.attribute("DimensionOrder").unwrap_or("XYCZT").chars().rev();
    Vec::from_iter(order.filter_map(|letter| {
        let kind = AXES.into_iter().find(|axis| axis.1 == letter)?.0;
        let size = count(pixels, &format!("Size{letter}")).unwrap_or(1);
        Some((kind, letter, size / samples.filter(|_| kind == Channel).unwrap_or(1).max(1)))
    }))
}

/// An image's name, spacing and channels.
fn described(pixels: Node<'_, '_>) -> Metadata {
    let mut metadata = Metadata::default();
    metadata.kind = Some(FileKind::Ome);
    let name = pixels.parent().and_then(|image| image.attribute("Name"));
    metadata.items.extend(name.map(|name| (NAME.into(), name.into())));
    let number = |name: &str| positive(finite(pixels.attribute(name)?)?);
    let unit = |name: &str, usual: &str| {
        number(name)
            .map_or("", |_| pixels.attribute(&*format!("{name}Unit")).unwrap_or(usual))
            .into()
    };
    let (spacing, names) =
        (&mut metadata.spacing, ["PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"]);
    (spacing.lengths, spacing.units) = (names.map(number), names.map(|name| unit(name, MICRONS)));
    (spacing.interval, spacing.time_unit) = (number("TimeIncrement"), unit("TimeIncrement", "s"));
    metadata.bands = Vec::from_iter(children(pixels, "Channel").map(|channel| {
        let mut band = BandInfo::default();
        band.name = channel.attribute("Name").unwrap_or_default().into();
        band.colour = channel.attribute("Color").and_then(|colour| colour.parse().ok());
        let own = |name: &str| Some((name.into(), channel.attribute(name)?.into()));
        band.items = OPTICS.into_iter().filter_map(own).collect();
        band
    }));
    metadata
}

/// Fills in what describes so many `pages`. It returns their order, if the file lists them out of its own.
pub(crate) fn read(
    description: &str,
    pages: usize,
    metadata: &mut Metadata,
) -> Result<Option<Vec<usize>>, String> {
    let document = xml(description)?;
    let images = children(document.root_element(), "Image");
    let mut all = Vec::from_iter(images.filter_map(|image| children(image, "Pixels").next()));
    let pixels = *all.first().ok_or("it describes no image, perhaps because another file does")?;
    let (own, axes) = (described(pixels), axes(pixels));
    (metadata.kind, metadata.spacing) = (own.kind, own.spacing);
    metadata.items.extend(own.items);
    metadata.axes = axes.iter().map(|axis| (axis.0, axis.2)).collect();
    // Images of one size, such as a plate's positions, follow each other.
    let size = |pixels| (["SizeX", "SizeY"].map(|name| count(pixels, name)), self::axes(pixels));
    all.retain(|&other| size(other) == size(pixels));
    if !metadata.fits(pages) && all.len() > 1 {
        metadata.axes.insert(0, (Other, all.len()));
        metadata.series = all.into_iter().map(described).collect();
        metadata.items.remove(NAME);
    }
    if metadata.series.iter().any(|other| other.spacing != metadata.spacing) {
        metadata.spacing = Default::default();
    }
    if !metadata.fits(pages) {
        (metadata.axes, metadata.series) = Default::default();
        return Err(format!("its axes do not fit this file's {pages} pages"));
    }
    // GDAL's own description of the bands says more.
    if metadata.bands.is_empty() && metadata.series.iter().all(|other| other.bands == own.bands) {
        metadata.bands = own.bands;
    }

    let mut order = vec![usize::MAX; pages];
    for data in children(pixels, "TiffData") {
        let first = |axis: &(_, char, usize)| count(data, &format!("First{}", axis.1)).unwrap_or(0);
        let place = axes
            .iter()
            .fold(0usize, |place, axis| (place * axis.2).saturating_add(first(axis)).min(pages));
        order.get_mut(place).into_iter().for_each(|page| *page = count(data, "IFD").unwrap_or(0));
    }
    let mut sorted = order.clone();
    sorted.sort_unstable();
    Ok(sorted.into_iter().eq(0..pages).then_some(order))
}

/// What a page holds.
pub(crate) struct Page {
    pub size: [usize; 2],
    pub sample_type: SampleType,
    pub samples: usize,
    pub interleaved: bool,
}

/// The attributes that give the distances between an image's samples.
fn distances(metadata: &Metadata) -> String {
    let (mut attributes, spacing) = (String::new(), &metadata.spacing);
    let mut distance = |name: &str, distance: Option<f64>, table, unit: &str, unknown: &str| {
        let own = Some(unit).filter(|_| metadata.kind == Some(FileKind::Ome));
        let unit = own.or(units::find(table, unit).map(|known| known.0)).unwrap_or(unknown);
        let Some(distance) = distance else { return };
        let _ = write!(attributes, r#" {name}="{distance:?}" {name}Unit="{}""#, escaped(unit));
    };
    for (axis, name) in ["PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"].into_iter().enumerate()
    {
        distance(
            name,
            spacing.lengths[axis],
            units::LENGTHS,
            &spacing.units[axis],
            "reference frame",
        );
    }
    distance("TimeIncrement", spacing.interval, units::TIMES, &spacing.time_unit, "s");
    attributes
}

/// `axes` are all of [`AXES`] from the slowest, and so many `series` of them follow each other.
pub(crate) fn write(
    metadata: &Metadata,
    series: usize,
    axes: [(AxisKind, usize); 3],
    page: &Page,
) -> String {
    let letter = |kind| AXES.into_iter().find(|axis| axis.0 == kind).map_or('Z', |axis| axis.1);
    let kind = match page.sample_type {
        SampleType::Float32 => "float",
        SampleType::Float64 => "double",
        other => other.name(),
    };
    let order = String::from_iter(axes.iter().rev().map(|axis| letter(axis.0)));
    let Page { size: [rows, cols], samples, interleaved, .. } = *page;
    let mut attributes =
        format!(r#"DimensionOrder="XY{order}" Type="{kind}" SizeX="{cols}" SizeY="{rows}""#);
    let mut channels = 1;
    for (kind, length) in axes {
        channels = if kind == Channel { length } else { channels };
        let size = length * if kind == Channel { samples } else { 1 };
        let _ = write!(attributes, r#" Size{}="{size}""#, letter(kind));
    }
    let _ = write!(attributes, r#" Interleaved="{interleaved}""#);

    let named = |name: Option<&String>| {
        name.filter(|name| !name.is_empty())
            .map(|name| format!(r#" Name="{}""#, escaped(name)))
            .unwrap_or_default()
    };
    let mut text = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?><OME xmlns="{SCHEMA}" Creator="subband">"#
    );
    let pages: usize = axes.iter().map(|axis| axis.1).product();
    for image in 0..series {
        let metadata =
            if metadata.series.len() == series { &metadata.series[image] } else { metadata };
        let is_own = metadata.kind == Some(FileKind::Ome);
        let (name, distances) =
            (named(metadata.items.get(NAME).filter(|_| is_own)), distances(metadata));
        let _ = write!(
            text,
            r#"<Image ID="Image:{image}"{name}><Pixels ID="Pixels:{image}" {attributes}{distances}>"#
        );
        for number in 0..channels {
            let band = metadata.bands.get(number).filter(|_| metadata.bands.len() == channels);
            let name = named(band.map(|band| &band.name));
            let colour =
                band.and_then(|band| band.colour).map(|colour| format!(r#" Color="{colour}""#));
            let optics = OPTICS.into_iter().filter(|_| is_own).filter_map(|name| {
                Some(format!(r#" {name}="{}""#, escaped(band?.items.get(name)?)))
            });
            let rest = String::from_iter(colour.into_iter().chain(optics));
            let _ = write!(
                text,
                r#"<Channel ID="Channel:{image}:{number}" SamplesPerPixel="{samples}"{name}{rest}/>"#
            );
        }
        let _ = write!(
            text,
            r#"<TiffData IFD="{}" PlaneCount="{pages}"/></Pixels></Image>"#,
            image * pages
        );
    }
    // A TIFF's text is ASCII.
    let ascii = |letter: char| {
        if letter.is_ascii() { letter.into() } else { format!("&#{};", u32::from(letter)) }
    };
    (text + "</OME>").chars().map(ascii).collect()
}

const SCHEMA: &str = "http://www.openmicroscopy.org/Schemas/OME/2016-06";
