//! Checks on samples, which name the first that fails.

use std::borrow::Cow;

use ndarray::ArrayD;
use subband_backend::Element;
use subband_backend::mapped;

use crate::fs::file::Fault;

/// The least and the greatest sample, all of which must be finite.
pub(crate) fn finite_extent<T: Element>(
    array: &ndarray::ArrayRef<T, ndarray::IxDyn>,
) -> Result<[f64; 2], Fault> {
    const LANES: usize = 16;
    let ordered = array
        .as_slice_memory_order()
        .map_or_else(|| Cow::Owned(array.iter().copied().collect()), Cow::Borrowed);
    let first = ordered.first().copied().unwrap_or_default();
    // Lanes that do not depend on each other vectorise.
    let (mut finite, mut least, mut greatest) = ([true; LANES], [first; LANES], [first; LANES]);
    let mut take = |lane: usize, sample: T| {
        finite[lane] &= sample.is_finite();
        least[lane] = if sample < least[lane] { sample } else { least[lane] };
        greatest[lane] = if sample > greatest[lane] { sample } else { greatest[lane] };
    };
    let (chunks, rest) = ordered.as_chunks::<LANES>();
    chunks.iter().for_each(|chunk| (0..LANES).for_each(|lane| take(lane, chunk[lane])));
    rest.iter().for_each(|&sample| take(0, sample));
    if finite.contains(&false) {
        check_each(array, "finite", T::is_finite)?;
    }
    Ok([(least, f64::min as fn(f64, f64) -> f64), (greatest, f64::max)]
        .map(|(ends, pick)| ends.into_iter().map(Into::into).fold(first.into(), pick)))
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
