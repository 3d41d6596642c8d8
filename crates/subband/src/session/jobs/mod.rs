//! What each transform and application needs of a session.

mod denoise;
mod filters;
mod fuse;
mod labels;
mod transforms;

pub use denoise::Oracle;
pub use filters::Apply;
pub use fuse::Fuse;
use ndarray::Array2;
pub use transforms::{Forward, Inverse};

use crate::{Real, Result, Rows, Source, read_checked, zeros};

/// One plane of an image, for an application that needs it whole.
fn plane<T: Real>(picture: &dyn Source, number: usize) -> Result<Array2<T>> {
    let shape = picture.description()?.shape;
    let mut plane = zeros::<T>((shape.rows(), shape.cols()).into())?;
    let samples = plane.as_slice_mut().expect("it is in row-major order");
    read_checked(picture, &Rows::new(None, number, 0..shape.rows()), samples.into())?;
    Ok(plane.into_dimensionality().expect("it has two axes"))
}
