//! Sampling on rectangular and quincunx lattices, and shears. All of it only moves samples.
//!
//! ```
//! use ndarray::array;
//! use subband_signal::sampling::{quincunx_merge, quincunx_split};
//!
//! let image = array![[1, 2, 3, 4], [5, 6, 7, 8]];
//! let [even, odd] = quincunx_split(&image)?;
//! assert_eq!(even, array![[1, 3], [6, 8]]);
//! assert_eq!(quincunx_merge(&even, &odd)?, image);
//! # Ok::<(), subband_signal::Error>(())
//! ```

use ndarray::{Array, Array2, ArrayRef, ArrayRef2, Dimension, Slice};

use crate::{Axis, Error, Result};

/// Every `factor`th sample along `axis`, from sample `phase` on.
pub fn downsample<T: Clone, D: Dimension>(
    array: &ArrayRef<T, D>,
    axis: usize,
    factor: usize,
    phase: usize,
) -> Result<Array<T, D>> {
    let len = check(array.shape(), axis, factor, phase)?;
    Ok(array.slice_axis(ndarray::Axis(axis), lattice(len, factor, phase)).to_owned())
}

/// The transpose of [`downsample`]: `axis` grows `factor` times, with `T::default()` in the gaps.
pub fn upsample<T: Clone + Default, D: Dimension>(
    array: &ArrayRef<T, D>,
    axis: usize,
    factor: usize,
    phase: usize,
) -> Result<Array<T, D>> {
    let (len, mut size) = (check(array.shape(), axis, factor, phase)?, array.raw_dim());
    size[axis] = len.saturating_mul(factor);
    let too_large =
        || Error::OutOfMemory(format!("upsampling {:?} by {factor} is too large", array.shape()));
    let (count, mut samples) = (array.len().saturating_mul(factor), Vec::new());
    samples.try_reserve_exact(count).map_err(|_| too_large())?;
    samples.resize(count, T::default());
    let kept = lattice(size[axis], factor, phase);
    let mut result = Array::from_shape_vec(size, samples).map_err(|_| too_large())?;
    result.slice_axis_mut(ndarray::Axis(axis), kept).assign(array);
    Ok(result)
}

/// The length of `axis`.
fn check(shape: &[usize], axis: usize, factor: usize, phase: usize) -> Result<usize> {
    if phase >= factor {
        return Err(Error::Invalid(format!(
            "the phase, {phase}, must be less than the factor, {factor}"
        )));
    }
    let missing = || Error::Invalid(format!("an array of shape {shape:?} has no axis {axis}"));
    shape.get(axis).copied().ok_or_else(missing)
}

fn lattice(len: usize, factor: usize, phase: usize) -> Slice {
    Slice::from(phase.min(len)..).step_by(factor.clamp(1, len.max(1)) as isize)
}

/// The samples where `row + column` is even, and those where it is odd, each packed to half the width.
pub fn quincunx_split<T: Clone>(image: &ArrayRef2<T>) -> Result<[Array2<T>; 2]> {
    let (rows, cols) = image.dim();
    if cols % 2 == 1 {
        return Err(Error::Invalid(format!("quincunx sampling needs an even width, not {cols}")));
    }
    Ok([0, 1].map(|coset| {
        Array2::from_shape_fn((rows, cols / 2), |(r, c)| {
            image[[r, 2 * c + (r + coset) % 2]].clone()
        })
    }))
}

/// The inverse of [`quincunx_split`]. With zeros for `odd`, it is quincunx upsampling.
pub fn quincunx_merge<T: Clone>(even: &ArrayRef2<T>, odd: &ArrayRef2<T>) -> Result<Array2<T>> {
    if even.dim() != odd.dim() {
        return Err(Error::Invalid(format!(
            "the cosets must have one size, not {:?} and {:?}",
            even.dim(),
            odd.dim()
        )));
    }
    let size = (even.nrows(), 2 * even.ncols());
    Ok(Array2::from_shape_fn(size, |(r, c)| [even, odd][(r + c) % 2][[r, c / 2]].clone()))
}

/// Slides each line round the torus along `axis`: for [`Axis::Column`] the result's `[r, c]` is
/// `image[r, c + slope·r]`, and for [`Axis::Row`] it is `image[r + slope·c, c]`. `-slope` undoes it.
pub fn shear<T: Clone>(image: &ArrayRef2<T>, axis: Axis, slope: i64) -> Array2<T> {
    let (moved, len) = (axis as usize, image.len_of(ndarray::Axis(axis as usize)) as i128);
    Array2::from_shape_fn(image.dim(), |(r, c)| {
        let mut at = [r, c];
        at[moved] = (at[moved] as i128 + i128::from(slope) * at[1 - moved] as i128).rem_euclid(len)
            as usize;
        image[at].clone()
    })
}
