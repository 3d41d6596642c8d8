//! Host arrays on their way to and from a device.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::cast_slice_mut;
use ndarray::{ArrayD, ArrayRef, ArrayViewMut, Axis, Dimension, IxDyn};

use crate::device::threads::{copy_on, share};
use crate::{Buffer, Device, Element, Error, Result, Shape, Span};

/// The samples in row-major order, all finite. They are copied only if their strides demand it.
pub(crate) fn checked_samples<'a, T: Element, D: Dimension>(
    array: &'a ArrayRef<T, D>,
    device: &Device,
) -> Result<Cow<'a, [T]>> {
    let samples = match array.as_slice() {
        Some(samples) => Cow::Borrowed(samples),
        None => Cow::Owned(in_row_order(array, device)?),
    };
    check_finite(&samples, array.shape(), |parts, work| device.backend().share_out(parts, work))?;
    Ok(samples)
}

fn in_row_order<T: Element, D: Dimension>(
    array: &ArrayRef<T, D>,
    device: &Device,
) -> Result<Vec<T>> {
    let across = Axis(array.ndim() - 1);
    // Of a transposed picture, the next row finds a narrow block's lines still in the cache.
    let transposed = array.stride_of(across).unsigned_abs() * size_of::<T>() >= 64;
    let width = if transposed { 64 } else { array.len_of(across) };
    let ordered = filled(device, Shape::from_dims(array.shape())?, |samples| {
        let mut ordered =
            ArrayViewMut::from_shape(array.raw_dim(), samples).expect("they are as many");
        let blocks = ordered.axis_chunks_iter_mut(across, width);
        for (mut to, from) in blocks.zip(array.axis_chunks_iter(across, width)) {
            to.rows_mut().into_iter().zip(from.rows()).for_each(|(mut to, from)| to.assign(&from));
        }
        Ok(())
    })?;
    Ok(ordered.into_raw_vec_and_offset().0)
}

/// Names the first of the `samples`, of an array of `dims`, that is NaN or infinite.
pub(crate) fn check_finite<T: Element>(
    samples: &[T],
    dims: &[usize],
    share_out: impl FnOnce(usize, &(dyn Fn(usize) + Sync)),
) -> Result<()> {
    let (share, sound) = (share::<T>(samples.len()), AtomicBool::new(true));
    let check = |part| {
        sound.fetch_and(samples.chunks(share).nth(part).is_none_or(all_finite), Ordering::Relaxed);
    };
    match samples.len().div_ceil(share) {
        1 => check(0),
        parts => share_out(parts, &check),
    }
    if sound.into_inner() {
        return Ok(());
    }
    let at = samples.iter().position(|sample| !sample.is_finite()).unwrap_or(0);
    let cols = dims.last().copied().unwrap_or(1);
    let place = match *dims {
        [_, rows, _] => format!("plane {}, row {}", at / (rows * cols), at / cols % rows),
        _ => format!("row {}", at / cols),
    };
    Err(Error::NotFinite(format!(
        "the sample at {place}, column {} is {:?}, which is not finite: replace or mask it first",
        at % cols,
        samples[at]
    )))
}

/// Whether no sample is NaN or infinite.
pub fn all_finite<T: Element>(samples: &[T]) -> bool {
    // With no early exit inside a chunk, the check vectorises.
    samples.chunks(4096).all(|chunk| chunk.iter().fold(true, |all, one| all & one.is_finite()))
}

pub(crate) fn zeros<T: bytemuck::Zeroable>(samples: usize) -> Result<Vec<T>> {
    check_available(samples.saturating_mul(size_of::<T>()))?;
    bytemuck::try_zeroed_vec(samples).map_err(|()| {
        Error::OutOfMemory(format!("the host has too little memory for {samples} samples"))
    })
}

/// Tries the room for work that would abort if it were refused.
pub fn check_room(bytes: usize) -> Result<()> {
    check_available(bytes)?;
    let mut room = Vec::<u8>::new();
    let tried = room.try_reserve_exact(bytes);
    // Without this, the allocation may be left out.
    std::hint::black_box(room);
    tried.map_err(|_| too_little(bytes))
}

/// Linux grants more than it has, and kills the process that fills it. Asking costs too much for small amounts.
fn check_available(bytes: usize) -> Result<()> {
    if bytes >= 64 << 20 && bytes > crate::available_memory() {
        return Err(too_little(bytes));
    }
    Ok(())
}

fn too_little(bytes: usize) -> Error {
    let more = bytes.div_ceil(1 << 20);
    Error::OutOfMemory(format!("the host has too little memory for {more} MiB more"))
}

/// A picture of zeros, or an error in place of an abort.
pub fn array<T: Element>(shape: Shape) -> Result<ArrayD<T>> {
    ArrayD::from_shape_vec(shape.dims(), zeros(shape.samples())?)
        .map_err(|error| Error::Invalid(error.to_string()))
}

/// `mapv` of a picture into row-major order, or an error in place of an abort.
pub fn mapped<A: Copy, T: Element>(
    picture: &ArrayRef<A, IxDyn>,
    map: impl Fn(A) -> T,
) -> Result<ArrayD<T>> {
    let mut mapped = array(Shape::from_dims(picture.shape())?)?;
    mapped.zip_mut_with(picture, |to, &from| *to = map(from));
    Ok(mapped)
}

/// A new array for a result of `device`.
pub(crate) fn filled<T: Element>(
    device: &Device,
    shape: Shape,
    fill: impl FnOnce(&mut [T]) -> Result<()>,
) -> Result<ArrayD<T>> {
    let mut array = array(shape)?;
    let samples = array.as_slice_mut().expect("it is in row-major order");
    device.backend().expect_to_fill(cast_slice_mut(samples));
    fill(samples).map(|()| array)
}

pub(crate) fn download<T: Element>(
    device: &Device,
    buffer: &dyn Buffer,
    span: Span,
    shape: Shape,
) -> Result<ArrayD<T>> {
    filled(device, shape, |samples| {
        let data = cast_slice_mut(samples);
        let Some(stored) = buffer.on_host() else { return buffer.read(span, data) };
        let runs = span.runs(stored.len(), data.len())?;
        runs.for_each(|(own, host)| copy_on(device, &mut data[host], &stored[own]));
        Ok(())
    })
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
