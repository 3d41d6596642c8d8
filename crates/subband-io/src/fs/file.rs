//! What all readers and writers share: errors that name the file, and allocations that may fail.

use std::fmt::Display;
use std::fs::File;
use std::io::BufReader;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use subband_backend::{Error, Limit, Result, check_room};

/// Why a file could not be used. [`about`] adds which file it was.
pub(crate) type Fault = Box<dyn std::error::Error>;

pub(crate) fn about<T>(path: &Path, action: impl FnOnce() -> Result<T, Fault>) -> Result<T> {
    action().map_err(|fault| match fault.downcast_ref::<Error>() {
        Some(Error::OutOfMemory(why)) => Error::OutOfMemory(format!("{}: {why}", path.display())),
        Some(
            error @ (Error::Device(_)
            | Error::Unsupported(_)
            | Error::Cancelled
            | Error::File { .. }),
        ) => error.clone(),
        _ => Error::file(path, fault),
    })
}

/// The file and its length.
pub(crate) fn open(path: &Path) -> Result<(BufReader<File>, u64), Fault> {
    // Asked first, because opening a pipe would wait for its other end.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err("it is not a regular file".into());
    }
    if metadata.len() == 0 {
        return Err("the file is empty".into());
    }
    Ok((BufReader::new(File::open(path)?), metadata.len()))
}

pub(crate) fn check_not_empty(dims: &[usize]) -> Result<(), Fault> {
    if dims.contains(&0) {
        return Err(format!("the image is empty: its shape is {dims:?}").into());
    }
    Ok(())
}

/// The number of samples in an array of `dims` that a file's header claims. Its bytes cannot overflow.
pub(crate) fn storable_samples(dims: &[usize]) -> Result<usize, Fault> {
    check_not_empty(dims)?;
    let samples = dims.iter().try_fold(1usize, |product, &side| product.checked_mul(side));
    let samples = samples.filter(|samples| samples.checked_mul(16).is_some());
    Ok(samples.ok_or_else(|| format!("a shape of {dims:?} is too large for any machine"))?)
}

/// The same for an image, which must be within the limit.
pub(crate) fn claimed_samples(dims: &[usize]) -> Result<usize, Fault> {
    let samples = storable_samples(dims)?;
    Limit::Pixels.check(samples as u64, format_args!("a shape of {dims:?}"))?;
    Ok(samples)
}

pub(crate) fn damaged(why: impl Display) -> Fault {
    format!("the file is truncated or damaged: {}", why.to_string().trim()).into()
}

/// A progressive JPEG's decoder fills memory for the whole image before it finds that the data is missing.
pub(crate) fn check_jpeg_length([rows, cols]: [usize; 2], bytes: u64) -> Result<(), Fault> {
    // Each block of 8x8 takes at least a bit, and subsampling leaves at least half as many blocks as the image has.
    if (rows / 8) as u64 * (cols / 8) as u64 > 16 * bytes {
        return Err(damaged(format_args!("{bytes} bytes cannot hold a JPEG of {rows}x{cols}")));
    }
    Ok(())
}

/// Runs a decoder from another crate, which may not have foreseen every fault.
pub(crate) fn guarded<T>(decode: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(damaged("its decoder gave up")))
}

/// An empty vector with room for `len`, or an error in place of an abort.
pub(crate) fn room_for<T>(len: usize) -> Result<Vec<T>, Fault> {
    check_room(len.saturating_mul(size_of::<T>())).map_err(|_| too_large(len))?;
    let mut vector = Vec::new();
    vector.try_reserve_exact(len).map_err(|_| too_large(len))?;
    Ok(vector)
}

/// Decoders abort if memory runs out, so the room for their work is tried first.
pub(crate) fn check_room_to_decode(samples: usize) -> Result<(), Fault> {
    // The image will need this much anyway.
    check_room(samples.saturating_mul(size_of::<f32>())).map_err(|_| too_large(samples))
}

pub(crate) fn zeros<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>, Fault> {
    check_room(len.saturating_mul(size_of::<T>())).map_err(|_| too_large(len))?;
    bytemuck::try_zeroed_vec(len).map_err(|()| too_large(len))
}

fn too_large(len: usize) -> Fault {
    Error::OutOfMemory(format!("{len} samples are too large for this machine's memory")).into()
}
