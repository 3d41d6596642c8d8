//! Which planes a viewer shows as one image, and their gray.

use subband_backend::AxisKind;

use crate::{Channels, Origin};

/// The planes of a page that are gray or colours and then alpha, though a job takes them all as bands.
pub(crate) fn bands_with_alpha(origin: &Origin) -> Option<usize> {
    let (metadata, samples) = (origin.metadata(), &origin.metadata().samples);
    let count = if samples.rgb { 4 } else { 2 };
    let one_page = metadata.fits(count) && metadata.axes.last() == Some(&(AxisKind::Sample, count));
    (one_page && matches!(samples.extra[..], [1 | 2])).then_some(count)
}

/// The origin of an image's gray, if it has colours.
pub(crate) fn gray(origin: &Origin) -> Option<Origin> {
    if bands_with_alpha(origin) != Some(4) {
        return origin.channels().is_colour().then(|| origin.clone().gray());
    }
    let mut metadata = origin.metadata().clone().without_axes(|_| true);
    metadata.remarks.push("its fourth band is tagged as alpha, and is no part of its gray".into());
    let holes =
        origin.holes().and_then(|holes| holes.merged(&[0, 1, 2].map(|plane| vec![plane]), false));
    Some(origin.alike(Channels::Rgb).with_holes(holes).with_metadata(metadata).gray())
}

/// What gives the brightness of red, green and blue, or a hole if any is one.
pub(crate) fn luma(origin: &Origin) -> impl Fn([f64; 3]) -> f64 + use<> {
    let (is_hole, nodata) = (origin.hole_test(), origin.nodata());
    move |colours| match nodata {
        Some(nodata) if colours.into_iter().any(&is_hole) => nodata,
        _ => Channels::luma(colours),
    }
}
