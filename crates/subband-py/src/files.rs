//! Coefficient files. Bands come and go as a list: the scales from the finest, then the lowpass.

use std::path::PathBuf;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use subband::io::{self, CoefficientFile};
use subband::{Coefficients, Cpu, DType, Description, Element, Volumes};

use crate::error::Result;
use crate::pictures::{layer, page_axes};
use crate::samples::Samples;
use crate::transform::Layout;

pub type Arrays<'py> = Vec<Bound<'py, PyAny>>;

/// Evaluates `$body` with a list of [`Samples`] as coefficients on the CPU, whatever their type.
macro_rules! coefficients_of {
    ($py:expr, $layout:expr, $bands:expr, |$name:ident| $body:expr) => {
        coefficients_of!($py, $layout, $bands, |$name| $body, F32 F64 I32)
    };
    ($py:expr, $layout:expr, $bands:expr, |$name:ident| $body:expr, $($variant:ident)+) => {
        match $bands.first() {
            $(Some(Samples::$variant(_)) => {
                let layout = &$layout.layout;
                let mut $name = subband::Coefficients::zeros(&subband::Cpu::new().open()?, layout)?;
                for (band, samples) in layout.bands().zip(&$bands) {
                    let Samples::$variant(array) = samples else {
                        return Err($crate::error::invalid("the bands differ in type").into());
                    };
                    let view = array.as_array();
                    $py.detach(|| $name.set_band(band, &view))?;
                }
                $body
            })+
            _ => return Err($crate::error::invalid("this takes bands of floats").into()),
        }
    };
}

pub(crate) use coefficients_of;

fn bands_of<'py, T: Element + numpy::Element>(
    py: Python<'py>,
    coefficients: &Coefficients<T>,
) -> Result<Arrays<'py>> {
    let bands = coefficients.layout().bands();
    bands.map(|band| Ok(coefficients.band(band)?.into_pyarray(py).into_any())).collect()
}

#[pyfunction]
pub fn save(py: Python<'_>, path: PathBuf, layout: &Layout, bands: Vec<Samples<'_>>) -> Result<()> {
    coefficients_of!(py, layout, bands, |coefficients| {
        Ok(py.detach(|| io::write_coefficients(&path, &coefficients, &layout.origin))?)
    })
}

#[pyfunction]
pub fn mosaic(py: Python<'_>, layout: &Layout, bands: Vec<Samples<'_>>) -> Result<Py<PyAny>> {
    let mosaic = coefficients_of!(py, layout, bands, |coefficients| {
        py.detach(|| io::mosaic(&coefficients, &layout.origin))?
    });
    Ok(mosaic.into_pyarray(py).into_any().unbind())
}

/// A file's `meta`, the [`page_axes`] of its image, and how many of its volumes are interleaved there.
type Described = (String, Vec<usize>, usize);

fn described(file: &CoefficientFile) -> Result<Described> {
    let picture = Description::picture(file.layout().shape(), file.origin());
    let meta = io::describe(file.layout(), &picture.origin)?;
    Ok((meta, page_axes(&picture), Volumes::of(&picture).interleaved()))
}

/// It comes with what was assumed about the file.
#[pyfunction]
pub fn describe(py: Python<'_>, path: PathBuf) -> Result<(Described, Option<String>)> {
    let file = py.detach(|| CoefficientFile::open(path))?;
    Ok((described(&file)?, file.assumption().map(Into::into)))
}

/// A file's mask and its alpha, where it has them.
type Layers<'py> = [Option<Bound<'py, PyAny>>; 2];

/// The file's description, its bands, its layers, and what was assumed about it.
#[pyfunction]
pub fn load<'py>(
    py: Python<'py>,
    path: PathBuf,
    pyramid: Option<&str>,
    directional: Option<&str>,
) -> Result<(Described, Arrays<'py>, Layers<'py>, Option<String>)> {
    let file = py.detach(|| CoefficientFile::open_with_filters(path, pyramid, directional))?;
    let cpu = Cpu::new().open()?;
    let bands = match file.precision() {
        DType::F32 => bands_of(py, &py.detach(|| file.load::<f32>(&cpu))?),
        DType::I32 => bands_of(py, &py.detach(|| file.load::<i32>(&cpu))?),
        _ => bands_of(py, &py.detach(|| file.load::<f64>(&cpu))?),
    }?;
    let origin = file.origin();
    let mask = origin.holes().map(|holes| layer(py, &**holes)).transpose()?;
    let alpha = origin.alpha().map(|alpha| layer(py, &*alpha.0)).transpose()?;
    Ok((described(&file)?, bands, [mask, alpha], file.assumption().map(Into::into)))
}
