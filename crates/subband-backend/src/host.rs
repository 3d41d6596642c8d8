//! Host arrays on their way to and from a device.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use ndarray::{ArrayD, ArrayRef, Dimension};

use crate::threads::{in_threads, share};
use crate::{Buffer, Device, Element, Error, Result, Shape, Span};

/// The samples in row-major order, all finite. They are copied only if their strides demand it.
pub(crate) fn checked_samples<'a, T: Element, D: Dimension>(
    array: &'a ArrayRef<T, D>,
    device: &Device,
) -> Result<Cow<'a, [T]>> {
    samples_checked_by(array, |parts, work| device.backend().share_out(parts, work))
}

/// [`checked_samples`] on threads of its own. Starting them allocates.
pub(crate) fn samples_checked_in_threads<T: Element, D: Dimension>(
    array: &ArrayRef<T, D>,
) -> Result<Cow<'_, [T]>> {
    samples_checked_by(array, |parts, work| in_threads(0..parts, work))
}

fn all_finite<T: Element>(samples: &[T]) -> bool {
    // With no early exit inside a chunk, the check vectorises.
    samples.chunks(4096).all(|chunk| chunk.iter().fold(true, |all, one| all & one.is_finite()))
}

fn samples_checked_by<T: Element, D: Dimension>(
    array: &ArrayRef<T, D>,
    share_out: impl FnOnce(usize, &(dyn Fn(usize) + Sync)),
) -> Result<Cow<'_, [T]>> {
    let samples = match array.as_slice() {
        Some(samples) => Cow::Borrowed(samples),
        None => {
            let mut samples = zeros(array.len())?;
            samples.iter_mut().zip(array.iter()).for_each(|(to, from)| *to = *from);
            Cow::Owned(samples)
        }
    };
    let (share, sound) = (share::<T>(samples.len()), AtomicBool::new(true));
    let check = |part| {
        sound.fetch_and(samples.chunks(share).nth(part).is_none_or(all_finite), Ordering::Relaxed);
    };
    match samples.len().div_ceil(share) {
        1 => check(0),
        parts => share_out(parts, &check),
    }
    if sound.into_inner() {
        return Ok(samples);
    }
    let at = samples.iter().position(|sample| !sample.is_finite()).unwrap_or(0);
    let cols = array.shape().last().copied().unwrap_or(1);
    let place = match *array.shape() {
        [_, rows, _] => format!("plane {}, row {}", at / (rows * cols), at / cols % rows),
        _ => format!("row {}", at / cols),
    };
    Err(Error::NotFinite(format!(
        "the sample at {place}, column {} is {:?}, which is not finite: replace or mask it first",
        at % cols,
        samples[at]
    )))
}

pub(crate) fn zeros<T: Element>(samples: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(samples).map_err(|()| {
        Error::OutOfMemory(format!("the host has too little memory for {samples} samples"))
    })
}

pub(crate) fn download<T: Element>(
    buffer: &dyn Buffer,
    span: Span,
    shape: Shape,
) -> Result<ArrayD<T>> {
    filled(shape, |samples| buffer.read(span, bytemuck::cast_slice_mut(samples)))
}

pub(crate) fn filled<T: Element>(
    shape: Shape,
    fill: impl FnOnce(&mut [T]) -> Result<()>,
) -> Result<ArrayD<T>> {
    let mut samples = zeros(shape.samples())?;
    fill(&mut samples)?;
    ArrayD::from_shape_vec(shape.dims(), samples).map_err(|error| Error::Invalid(error.to_string()))
}

pub(crate) fn check_shape(
    what: impl std::fmt::Display,
    found: Shape,
    expected: Shape,
) -> Result<()> {
    let axes = |shape: Shape| (shape.batch(), shape.rows(), shape.cols());
    if axes(found) == axes(expected) {
        return Ok(());
    }
    Err(Error::Invalid(format!("{what} is {found}, but must be {expected}")))
}
