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

pub(crate) fn is_described(description: &str) -> bool {
    description.trim_end().ends_with("OME>")
}

fn children<'a, 'b>(node: Node<'a, 'b>, name: &'a str) -> impl Iterator<Item = Node<'a, 'b>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

fn count(node: Node<'_, '_>, name: &str) -> Option<usize> {
    node.attribute(name)?.trim().parse().ok()
}

/// Fills in what describes so many `pages`. It returns their order, if the file lists them out of its own.
pub(crate) fn read(
    description: &str,
    pages: usize,
    metadata: &mut Metadata,
) -> Result<Option<Vec<usize>>, String> {
    let document = xml(description)?;
    let mut images = children(document.root_element(), "Image");
    let image =
        images.next().ok_or("it describes no picture, perhaps because another file does")?;
    let pixels = children(image, "Pixels").next().ok_or("its picture has no pixels")?;
    metadata.kind = Some(FileKind::Ome);
    metadata.items.extend(image.attribute("Name").map(|name| (NAME.into(), name.into())));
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

    let samples = children(pixels, "Channel").next().and_then(|one| count(one, "SamplesPerPixel"));
    let order = pixels.attribute("DimensionOrder").unwrap_or("XYCZT").chars().rev();
    let axes = Vec::from_iter(order.filter_map(|letter| {
        let kind = AXES.into_iter().find(|axis| axis.1 == letter)?.0;
        let size = count(pixels, &format!("Size{letter}")).unwrap_or(1);
        Some((kind, letter, size / samples.filter(|_| kind == Channel).unwrap_or(1).max(1)))
    }));
    metadata.axes = axes.iter().map(|axis| (axis.0, axis.2)).collect();
    // Pictures of one size, such as a plate's positions, follow each other.
    let series = 1 + images.count();
    if !metadata.fits(pages) && series > 1 {
        metadata.axes.insert(0, (Other, series));
    }
    if !metadata.fits(pages) {
        metadata.axes.clear();
        return Err(format!("its axes do not fit this file's {pages} pages"));
    }
    metadata.bands = Vec::from_iter(children(pixels, "Channel").map(|channel| {
        let mut band = BandInfo::default();
        band.name = channel.attribute("Name").unwrap_or_default().into();
        band.colour = channel.attribute("Color").and_then(|colour| colour.parse().ok());
        band
    }));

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
    let (mut channels, spacing) = (1, &metadata.spacing);
    for (kind, length) in axes {
        channels = if kind == Channel { length } else { channels };
        let size = length * if kind == Channel { samples } else { 1 };
        let _ = write!(attributes, r#" Size{}="{size}""#, letter(kind));
    }
    let _ = write!(attributes, r#" Interleaved="{interleaved}""#);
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

    let named = |name: Option<&String>| {
        name.filter(|name| !name.is_empty())
            .map(|name| format!(r#" Name="{}""#, escaped(name)))
            .unwrap_or_default()
    };
    let name = named(
        metadata.items.get(NAME).filter(|_| metadata.kind == Some(FileKind::Ome) && series == 1),
    );
    let mut text = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?><OME xmlns="{SCHEMA}" Creator="subband">"#
    );
    let pages: usize = axes.iter().map(|axis| axis.1).product();
    for image in 0..series {
        let _ = write!(
            text,
            r#"<Image ID="Image:{image}"{name}><Pixels ID="Pixels:{image}" {attributes}>"#
        );
        for number in 0..channels {
            let band = metadata.bands.get(number).filter(|_| metadata.bands.len() == channels);
            let name = named(band.map(|band| &band.name));
            let colour =
                band.and_then(|band| band.colour).map(|colour| format!(r#" Color="{colour}""#));
            let colour = colour.unwrap_or_default();
            let _ = write!(
                text,
                r#"<Channel ID="Channel:{image}:{number}" SamplesPerPixel="{samples}"{name}{colour}/>"#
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
