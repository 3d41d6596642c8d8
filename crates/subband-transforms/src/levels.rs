//! What all transforms of several levels share.

use subband_backend::op::Direction;
use subband_backend::{Bands, Error, Limit, Plane, Program, Result, Transform};

use crate::padding::Size;

/// `what` is the transform's word for them.
pub(crate) fn check_count(count: usize, what: &str) -> Result<()> {
    let (count, most) = (count as u64, Limit::Levels.get());
    if (1..=most).contains(&count) {
        return Ok(());
    }
    let advice = Limit::Levels.advice(count);
    Err(Error::Invalid(format!("{count} {what} are out of range: choose 1 to {most}{advice}")))
}

/// Checks that `bands` are what `transform` makes of `image`.
pub(crate) fn check_bands(
    transform: &impl Transform,
    image: Plane,
    bands: &Bands<Plane>,
) -> Result<()> {
    let sizes = transform.band_sizes(image.rows, image.cols)?;
    // The ops check the width of a volume's plane, which holds a whole slice.
    let known = |(rows, cols): Size| (rows, (transform.dims() != 3).then_some(cols));
    let found = bands.iter().map(|(band, plane)| (band, known(plane.size())));
    if bands.scales.len() == sizes.scales.len()
        && found.eq(sizes.iter().map(|(band, size)| (band, known(*size))))
    {
        return Ok(());
    }
    Err(Error::Invalid(format!("{transform:?} of {:?} has the bands {sizes:?}", image.size())))
}

/// One step between an image and its bands.
pub(crate) struct Level {
    /// From 0 at the finest.
    pub scale: usize,
    pub fine: Plane,
    /// The lowpass, then the details.
    pub bands: Vec<Plane>,
}

/// The levels in the order that `direction` runs them. The lowpass beside some details has `low_size`.
pub(crate) fn in_order(
    program: &mut Program,
    direction: Direction,
    image: Plane,
    bands: &Bands<Plane>,
    low_size: impl Fn(&[Plane]) -> Size,
) -> Vec<Level> {
    let (mut levels, mut fine) = (Vec::new(), image);
    for (scale, details) in bands.scales.iter().enumerate() {
        let (rows, cols) = low_size(details);
        let last = bands.lowpass.filter(|_| scale + 1 == bands.scales.len());
        let low = last.unwrap_or_else(|| program.temporary_plane(rows, cols));
        levels.push(Level { scale, fine, bands: [&[low], &details[..]].concat() });
        fine = low;
    }
    if direction == Direction::Merge {
        levels.reverse();
    }
    levels
}
