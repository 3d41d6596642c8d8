//! Host arrays on their way to and from a device.

use std::borrow::Cow;
use std::ops::BitOr;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::Level;
use ndarray::{ArrayD, ArrayRef, ArrayViewMut, Axis, Dimension, IxDyn};

use crate::device::threads::{copy_on, inspect};
use crate::{Buffer, DType, Device, Element, Error, Result, Shape, Span};

/// The samples in row-major order, all finite. They are copied only if their strides demand it.
pub(crate) fn checked_samples<'a, T: Element, D: Dimension>(
    array: &'a ArrayRef<T, D>,
    device: &Device,
) -> Result<Cow<'a, [T]>> {
    let samples = row_major(array, device)?;
    check_finite(&samples, array.shape(), device)?;
    Ok(samples)
}

/// [`checked_samples`] without the check.
pub(crate) fn row_major<'a, T: Element, D: Dimension>(
    array: &'a ArrayRef<T, D>,
    device: &Device,
) -> Result<Cow<'a, [T]>> {
    Ok(match array.as_slice() {
        Some(samples) => Cow::Borrowed(samples),
        None => Cow::Owned(in_row_order(array, device)?),
    })
}

fn in_row_order<T: Element, D: Dimension>(
    array: &ArrayRef<T, D>,
    device: &Device,
) -> Result<Vec<T>> {
    let across = Axis(array.ndim() - 1);
    // Of a transposed image, the next row finds a narrow block's lines still in the cache.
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
    device: &Device,
) -> Result<()> {
    let check = |part: &[u8]| check_part(part, samples, dims);
    inspect(cast_slice(samples), &check, |parts, work| device.backend().share_out(parts, work))
}

/// [`check_finite`], which passes if this `part` of the samples is finite.
pub(crate) fn check_part<T: Element>(part: &[u8], samples: &[T], dims: &[usize]) -> Result<()> {
    if all_finite::<T>(cast_slice(part)) {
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
    match T::DTYPE {
        DType::F32 => {
            none_carries(cast_slice(samples), |bits: u32| (bits & 0xFF << 23) + (1 << 23), 1 << 31)
        }
        DType::F64 => {
            none_carries(cast_slice(samples), |bits: u64| (bits & 0x7FF << 52) + (1 << 52), 1 << 63)
        }
        DType::I32 => true,
    }
}

/// Only the exponent of NaN and infinity carries into the `sign` when it is `incremented`.
fn none_carries<W: Copy + Default + PartialOrd + BitOr<Output = W>>(
    words: &[W],
    incremented: impl Fn(W) -> W,
    sign: W,
) -> bool {
    // With no early exit inside a chunk, the check vectorises.
    words.chunks(4096).all(|chunk| {
        fearless_simd::dispatch!(Level::new(), _ => {
            // Four pages are read side by side, since a processor fetches ahead in each of them.
            let quarter = chunk.len() / 4;
            let [a, b, c, d] = [0, 1, 2, 3].map(|n| &chunk[n * quarter..][..quarter]);
            let mut any = W::default();
            for (((&a, &b), &c), &d) in a.iter().zip(b).zip(c).zip(d) {
                any = any | incremented(a) | incremented(b) | incremented(c) | incremented(d);
            }
            for &word in &chunk[4 * quarter..] {
                any = any | incremented(word);
            }
            any < sign
        })
    })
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

/// An image of zeros, or an error in place of an abort.
pub fn array<T: Element>(shape: Shape) -> Result<ArrayD<T>> {
    ArrayD::from_shape_vec(shape.dims(), zeros(shape.samples())?)
        .map_err(|error| Error::Invalid(error.to_string()))
}

/// `mapv` of an image into row-major order, or an error in place of an abort.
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
    let both_have_depths = [found, expected].iter().all(|shape| shape.stacked() != *shape);
    if axes(found) == axes(expected) && (!both_have_depths || found == expected) {
        return Ok(());
    }
    Err(Error::Invalid(format!("{what} is {found}, but must be {expected}")))
}
