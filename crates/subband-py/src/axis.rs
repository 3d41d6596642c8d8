//! A wavelet's step along any one axis, which the drop-in functions compose.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use subband::backend::op::Direction::{Merge, Split};
use subband::{Dwt, Extension, PyramidFilter, Scaling, Swt, Wavelet};
use subband_transforms::axes;

use crate::device::Device;
use crate::error::{Result, invalid};
use crate::kernel::{self, Kernel};

#[derive(FromPyObject)]
enum Filters {
    Named(String),
    Own([Vec<f64>; 4]),
}

/// It samples by two, unless it is a level of the stationary transform, which has a `scale`.
#[pyclass(frozen, module = "subband._native")]
pub struct AxisStep {
    wavelet: Wavelet,
    mode: Extension,
    scale: Option<usize>,
    scaling: Scaling,
}

#[pymethods]
impl AxisStep {
    #[new]
    fn new(filters: Filters, mode: &str, scale: Option<usize>, scaling: &str) -> Result<Self> {
        if let Some(scale @ 29..) = scale {
            return Err(invalid(format_args!(
                "level {scale} of a stationary transform reaches too far"
            ))
            .into());
        }
        let wavelet = match filters {
            Filters::Named(name) => name.parse(),
            Filters::Own(filters) => Wavelet::from_filters(filters),
        }?;
        Ok(Self { wavelet, mode: mode.parse()?, scale, scaling: scaling.parse()? })
    }

    fn band_len(&self, length: usize) -> usize {
        if self.scale.is_some() { length } else { self.wavelet.band_len(length, self.mode) }
    }

    /// Between an array of `[outer, length, inner]` and its two bands.
    fn kernel(
        &self,
        shape: [usize; 3],
        inverse: bool,
        adjoint: bool,
        dtype: &str,
        device: Py<Device>,
    ) -> Result<Kernel> {
        let (direction, wavelet) = (if inverse { Merge } else { Split }, self.wavelet.clone());
        let bank = match self.scale {
            Some(scale) => {
                Swt::new(wavelet, 1).with_scaling(self.scaling).axis_bank(direction, scale)
            }
            None => Dwt::new(wavelet, 1)
                .with_mode(self.mode)
                .with_scaling(self.scaling)
                .axis_bank(direction)?,
        };
        let program =
            axes::program(kernel::dtype(dtype)?, direction, bank, shape, self.band_len(shape[1]))?;
        Ok(Kernel::new(if adjoint { program.adjoint()? } else { program }, device))
    }
}

type Terms<'py> = (Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<f64>>);

/// Three places and three weights for each of `count` samples of an extended signal, from `first` on.
#[pyfunction]
pub fn extension_terms<'py>(
    py: Python<'py>,
    mode: &str,
    len: usize,
    first: i64,
    count: usize,
) -> Result<Terms<'py>> {
    subband::backend::check_room(count.saturating_mul(48))?;
    let mode: Extension = mode.parse()?;
    let three = |index| {
        mode.terms(index, len).map(|(at, weight)| (at as i64, weight)).chain([(0, 0.0); 3]).take(3)
    };
    let (places, weights): (Vec<_>, Vec<_>) = (first..).take(count).flat_map(three).unzip();
    Ok((places.into_pyarray(py), weights.into_pyarray(py)))
}

/// The analysis taps and the synthesis taps of each pyramid filter, after its name.
#[pyfunction]
pub fn pyramid_filters(name: Option<&str>) -> Result<Vec<(String, [Vec<f64>; 2])>> {
    let filters = match name {
        Some(name) => vec![name.parse()?],
        None => PyramidFilter::ALL.to_vec(),
    };
    let taps = |filter: &PyramidFilter| {
        (
            filter.to_string(),
            [filter.analysis(), filter.synthesis()].map(|bank| bank.filters()[0].clone()),
        )
    };
    Ok(filters.iter().map(taps).collect())
}
