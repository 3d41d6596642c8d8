//! Pictures on one scale, as brightness and colour.

use ndarray::{Array2, ArrayD, ArrayView2, ArrayViewD, Axis, Zip};
use subband_backend::{DType, Error, Real, Result, Shape, check_room};
use subband_signal::named;

use super::modality::{Spread, modalities};

/// Whether pictures are brought to the range of the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum FusionScale {
    /// `auto`: those of another modality, which share neither its range, its background, nor its floor and about its
    /// mean. Which pictures belong together does not depend on their order.
    #[default]
    Auto,
    /// `keep`: none.
    Keep,
    /// `normalise`: all.
    Normalise,
}

named!(FusionScale, "scale", {
    Auto => "auto",
    Keep => "keep",
    Normalise => "normalise" | "normalize",
});

impl FusionScale {
    /// Checks the pictures, and returns them on one scale.
    pub(super) fn apply<T: Real>(self, pictures: &[ArrayViewD<'_, T>]) -> Result<Vec<ArrayD<f64>>> {
        if !(2..=64).contains(&pictures.len()) {
            return Err(Error::Invalid(format!(
                "fusion takes 2 to 64 pictures, not {}",
                pictures.len()
            )));
        }
        let size = |picture: &ArrayViewD<'_, T>| match *picture.shape() {
            [rows, cols] | [3, rows, cols] if rows * cols > 0 => Ok((rows, cols)),
            _ => Err(Error::Invalid(format!(
                "a picture to fuse is [rows, cols] or [3, rows, cols], not {:?}",
                picture.shape()
            ))),
        };
        for (picture, number) in pictures.iter().zip(1..) {
            let ((rows, cols), first) = (size(picture)?, size(&pictures[0])?);
            if (rows, cols) != first {
                return Err(Error::Invalid(format!(
                    "picture {number} is {rows}x{cols}, but the first is {}x{}: align them to one size",
                    first.0, first.1
                )));
            }
            Shape::from_dims(picture.shape())?.check_input()?;
            if !picture.iter().all(|sample| sample.is_finite()) {
                return Err(Error::NotFinite(format!(
                    "picture {number} holds NaN or infinity: replace or mask it first"
                )));
            }
        }
        let copies = pictures.iter().map(|picture| if picture.ndim() == 3 { 10 } else { 4 }).sum();
        check_room_for_planes(copies, size(&pictures[0])?)?;
        let mut pictures = Vec::from_iter(pictures.iter().map(|picture| picture.mapv(Into::into)));
        if self == Self::Keep {
            return Ok(pictures);
        }
        let spreads = Vec::from_iter(pictures.iter().map(Spread::of));
        let groups = match self {
            Self::Auto => modalities(&spreads),
            _ => Vec::from_iter(0..pictures.len()),
        };
        // A modality is mapped as one, so that its pictures stay comparable.
        let ends = |group: usize| {
            let members = spreads.iter().zip(&groups).filter(|member| *member.1 == group);
            members.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], (spread, _)| {
                [low.min(spread.ends[0]), high.max(spread.ends[1])]
            })
        };
        let [black, white] = ends(0);
        for (picture, &group) in pictures.iter_mut().zip(&groups).filter(|pair| *pair.1 != 0) {
            let [low, high] = ends(group);
            if low < high && black < white {
                // An outlier may be stretched past what the precision holds.
                let most = if T::DTYPE == DType::F32 { f32::MAX.into() } else { f64::MAX };
                let mapped = |x: f64| black + (x - low) / (high - low) * (white - black);
                picture.mapv_inplace(|x| mapped(x).clamp(-most, most));
            }
        }
        Ok(pictures)
    }
}

/// ndarray aborts if memory runs out, so each stage first tries the room for all its copies.
pub(super) fn check_room_for_planes(count: usize, (rows, cols): (usize, usize)) -> Result<()> {
    check_room(count.saturating_mul(rows * cols * size_of::<f64>()))
}

pub(super) fn plane(picture: &ArrayD<f64>, number: usize) -> ArrayView2<'_, f64> {
    let plane =
        if picture.ndim() == 2 { picture.view() } else { picture.index_axis(Axis(0), number) };
    plane.into_dimensionality().expect("the picture was checked")
}

/// With the BT.601 weights.
pub(super) fn brightness(picture: &ArrayD<f64>) -> Array2<f64> {
    let [red, green, blue] = [0, 1, 2].map(|number| plane(picture, number));
    Zip::from(red)
        .and(green)
        .and(blue)
        .map_collect(|red, green, blue| green + 0.299 * (red - green) + 0.114 * (blue - green))
}
