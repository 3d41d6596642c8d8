//! What takes and makes NumPy arrays, because part of its work is on the host.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use subband::signal::robust;
use subband::{Noise, Region};

use crate::error::{Result, invalid};
use crate::jobs::{Job, Kind};
use crate::samples::{Reals, Samples, with_reals, with_samples};

/// It takes a contiguous array.
#[pyfunction]
pub fn all_finite(py: Python<'_>, array: Samples<'_>) -> bool {
    with_samples!(array, |view| py
        .detach(|| view.as_slice().is_none_or(subband::backend::all_finite)))
}

/// The places of the samples that a statistic looks at, among `count`.
#[pyfunction]
pub fn probes(py: Python<'_>, count: usize) -> Bound<'_, PyArray1<i64>> {
    Vec::from_iter(robust::probes(count).map(|at| at as i64)).into_pyarray(py)
}

#[pyfunction]
pub fn check_noise(noise: &str, samples: PyReadonlyArray1<'_, f64>) -> Result<()> {
    Ok(noise.parse::<Noise>()?.check(&samples.as_array())?)
}

#[pyfunction]
pub fn convolution_method(py: Python<'_>, job: &Job, picture: Reals<'_>) -> Result<String> {
    let Kind::Convolution(convolution) = &job.0 else {
        return Err(invalid("it is no convolution").into());
    };
    Ok(with_reals!(picture, |view| py.detach(|| convolution.method_for(&view))).to_string())
}

/// A row of size, centre and means for each label.
#[pyfunction]
pub fn regions(
    py: Python<'_>,
    labels: PyReadonlyArray2<'_, i32>,
    picture: Samples<'_>,
) -> Result<Vec<Vec<f64>>> {
    let labels = labels.as_array();
    let regions = with_samples!(picture, |view| py.detach(|| Region::measure(&labels, &view))?);
    Ok(Vec::from_iter(
        regions.iter().map(|one| [&[one.size as f64], &one.centre[..], &one.mean].concat()),
    ))
}
