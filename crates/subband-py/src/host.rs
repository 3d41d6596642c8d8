//! What takes and makes NumPy arrays, because part of its work is on the host.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use subband::ndarray::{Array2, ArrayD, ArrayView2, ArrayViewD};
use subband::signal::robust;
use subband::{
    Convolution, EdgePoint, Edges, Fusion, Gabor, LfadOracle, Noise, Real, Region, Segmentation,
    Strips,
};

use crate::device::Device;
use crate::error::{Result, invalid};
use crate::files::{Arrays, bands_of, coefficients_of};
use crate::operators::{Operator, given};
use crate::samples::{Reals, Samples, with_reals, with_samples};
use crate::transform::{Layout, Unsized};

fn plane<'a, T>(views: &[ArrayViewD<'a, T>], index: usize) -> subband::Result<ArrayView2<'a, T>> {
    let plane = views.get(index).and_then(|view| view.clone().into_dimensionality().ok());
    plane.ok_or_else(|| invalid("this takes one gray picture"))
}

/// Of a contiguous array.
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
pub fn convolution_method(
    py: Python<'_>,
    settings: &Operator,
    pictures: Reals<'_>,
) -> Result<String> {
    let convolution: Convolution = settings.settings()?;
    let method = with_reals!(pictures, |views| py
        .detach(|| views.first().map(|view| convolution.method_for(view))));
    Ok(method.unwrap_or_default().to_string())
}

#[pyfunction]
pub fn keep_largest<'py>(
    py: Python<'py>,
    layout: &Layout,
    bands: Vec<Samples<'py>>,
    count: usize,
) -> Result<Arrays<'py>> {
    Ok(coefficients_of!(py, layout, bands, |coefficients| {
        let mut coefficients = coefficients;
        py.detach(|| coefficients.keep_largest(count))?;
        bands_of(py, &coefficients)?
    }))
}

/// A row of row, column and strength for each.
#[pyfunction]
pub fn edge_points(
    py: Python<'_>,
    edges: &Operator,
    picture: Reals<'_>,
    device: &Device,
) -> Result<Py<PyAny>> {
    let edges: Edges = edges.settings()?;
    let points = with_reals!(picture, |views| py
        .detach(|| device.with(|on| edges.points(on, &plane(&views, 0)?)))?);
    let row = |point: &EdgePoint| [point.position[0], point.position[1], point.strength];
    Ok(Array2::from(Vec::from_iter(points.iter().map(row))).into_pyarray(py).into_any().unbind())
}

#[pyfunction]
pub fn describe(
    py: Python<'_>,
    gabor: &Operator,
    picture: Reals<'_>,
    labels: PyReadonlyArray2<'_, i32>,
    device: &Device,
) -> Result<Py<PyAny>> {
    let (gabor, labels): (Gabor, _) = (gabor.settings()?, labels.as_array());
    let rows = with_reals!(picture, |views| py.detach(|| {
        device.with(|on| gabor.describe_regions(&mut Strips::new(on), &plane(&views, 0)?, &labels))
    })?);
    Ok(rows.into_pyarray(py).into_any().unbind())
}

#[pyfunction]
pub fn segment(
    py: Python<'_>,
    gabor: &Operator,
    picture: Reals<'_>,
    regions: usize,
    seed: u64,
    device: &Device,
) -> Result<Py<PyAny>> {
    let segmentation = Segmentation::new(regions).with_features(gabor.settings()?).with_seed(seed);
    let labels = with_reals!(picture, |views| {
        let picture = plane(&views, 0)?;
        py.detach(|| device.with(|on| segmentation.plan(on, picture.dim())?.run(&picture)))?
    });
    Ok(labels.into_pyarray(py).into_any().unbind())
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

/// `pictures` are the noisy and the clean one.
#[pyfunction]
pub fn oracle(
    py: Python<'_>,
    pictures: Reals<'_>,
    noise: &str,
    lambda_: Option<f64>,
    steps: Option<usize>,
    range: Option<[f64; 2]>,
    device: &Device,
) -> Result<Py<PyAny>> {
    fn run<T: Real>(
        oracle: &LfadOracle,
        on: &subband::Device,
        views: &[ArrayViewD<'_, T>],
    ) -> subband::Result<ArrayD<T>> {
        let (noisy, clean) = (plane(views, 0)?, plane(views, 1)?);
        oracle.plan(on, noisy.dim())?.run(&on.upload(&noisy)?, &on.upload(&clean)?)?.to_ndarray()
    }
    let oracle =
        given(LfadOracle::new().with_noise(noise.parse()?), lambda_, LfadOracle::with_lambda);
    let oracle = given(oracle, steps, LfadOracle::with_steps);
    let oracle = given(oracle, range, |oracle, [black, white]| oracle.with_range(black, white));
    Ok(with_reals!(pictures, |views| {
        py.detach(|| device.with(|on| run(&oracle, on, &views)))?
            .into_pyarray(py)
            .into_any()
            .unbind()
    }))
}

#[pyfunction]
pub fn fuse(
    py: Python<'_>,
    domain: &Layout,
    pictures: Reals<'_>,
    details: &str,
    lowpass: &str,
    scale: &str,
    device: &Device,
) -> Result<Py<PyAny>> {
    let fusion = Fusion::new(Unsized(domain.layout.clone())).with_details(details.parse()?);
    let fusion = fusion.with_lowpass(lowpass.parse()?).with_scale(scale.parse()?);
    Ok(with_reals!(pictures, |views| {
        let fused = py.detach(|| device.with(|on| fusion.run(&mut Strips::new(on), &views)))?;
        fused.into_pyarray(py).into_any().unbind()
    }))
}

/// The last of `pictures` is the fused one.
#[pyfunction]
pub fn fusion_scores(py: Python<'_>, pictures: Reals<'_>, scale: &str) -> Result<[f64; 4]> {
    let fusion = Fusion::default().with_scale(scale.parse()?);
    let scores = with_reals!(pictures, |views| {
        let (fused, sources) =
            views.split_last().ok_or_else(|| invalid("there are no pictures"))?;
        py.detach(|| fusion.scores(sources, fused))?
    });
    Ok([scores.entropy, scores.mutual_information, scores.edges, scores.ssim])
}
