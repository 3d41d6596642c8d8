//! Pictures on one scale, as brightness and colour.

use ndarray::{Array2, ArrayD, ArrayView2, ArrayViewD, Axis, Zip};
use subband_backend::{Error, Real, Result, Shape, check_room};
use subband_signal::named;

/// Whether pictures are brought to the range of the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum FusionScale {
    /// `auto`: those that are unlike it. Two are alike if their ranges overlap by three quarters, or if
    /// they have nearly one mean and deviation, as blurred copies do.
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

struct Spread {
    ends: [f64; 2],
    mean: f64,
    deviation: f64,
}

impl Spread {
    fn of(picture: &ArrayD<f64>) -> Self {
        let ends = picture.fold([f64::INFINITY, f64::NEG_INFINITY], |[least, most], &x| {
            [least.min(x), most.max(x)]
        });
        Self { ends, mean: picture.mean().unwrap_or_default(), deviation: picture.std(0.0) }
    }

    fn width(&self) -> f64 {
        self.ends[1] - self.ends[0]
    }

    fn is_like(&self, other: &Self) -> bool {
        let ([a, b], [c, d]) = (self.ends, other.ends);
        let [less, more] = [f64::min, f64::max].map(|pick| pick(self.deviation, other.deviation));
        b.min(d) - a.max(c) >= 0.75 * (b.max(d) - a.min(c))
            || ((self.mean - other.mean).abs() <= 0.1 * more && more <= 3.0 * less)
    }
}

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
        let first = Spread::of(&pictures[0]);
        for picture in &mut pictures[1..] {
            let own = Spread::of(picture);
            let unlike = self == Self::Normalise || (self == Self::Auto && !own.is_like(&first));
            if unlike && own.width().min(first.width()) > 0.0 {
                picture.mapv_inplace(|x| {
                    first.ends[0] + (x - own.ends[0]) / own.width() * first.width()
                });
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
