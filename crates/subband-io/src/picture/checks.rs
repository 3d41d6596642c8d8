//! Checks on samples, which name the first that fails.

use ndarray::ArrayD;
use subband_backend::{Element, Error, GRAIN, HostThreads, Origin, all_finite, mapped};

use crate::fs::file::Fault;

/// Whether an array in row-major order is finite throughout. Infinity is refused, unless it is the origin's nodata.
pub(crate) fn is_finite<T: Element>(
    array: &ArrayD<T>,
    origin: &Origin,
    threads: &HostThreads,
) -> Result<bool, Fault> {
    let (parts, is_hole) = (array.as_slice().unwrap_or_default().chunks(GRAIN), origin.hole_test());
    match threads.each(parts, |part| all_finite(part).then_some(()).ok_or(Error::Cancelled)) {
        Ok(()) => Ok(true),
        Err(_) => {
            check_each(array, "finite", |x| x.is_finite() || is_hole(x.into())).map(|()| false)
        }
    }
}

/// The samples in the integer type `T`, which must hold each of them.
pub(crate) fn exactly<A: Element, T: Element>(array: &ArrayD<A>) -> Result<ArrayD<T>, Fault> {
    let cast = |sample: A| T::from_f64(sample.into());
    check_each(array, "a 32-bit integer", |sample| cast(sample).into() == sample.into())?;
    Ok(mapped(array, cast)?)
}

/// Names the first sample that fails `test`.
fn check_each<T: Element>(
    array: &ndarray::ArrayRef<T, ndarray::IxDyn>,
    what: &str,
    test: impl Fn(T) -> bool,
) -> Result<(), Fault> {
    let first = array.iter().position(|&sample| !test(sample));
    let Some((at, sample)) = first.and_then(|first| array.indexed_iter().nth(first)) else {
        return Ok(());
    };
    let axes = ["plane", "row", "column"][3 - array.ndim()..].iter().enumerate();
    let place: Vec<String> = axes.map(|(axis, name)| format!("{name} {}", at[axis])).collect();
    Err(format!("the sample at {} is {sample:?}, which is not {what}", place.join(", ")).into())
}
