//! Pictures and coefficient files. Bands come and go as a list: the scales from the finest, then the lowpass.

use std::path::PathBuf;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use subband::io::{self, Channels, CoefficientFile, Origin, SampleType};
use subband::{Coefficients, Cpu, DType, Element, HostThreads, Sink};

use crate::error::Result;
use crate::samples::{Samples, with_samples};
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

pub fn bands_of<'py, T: Element + numpy::Element>(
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

/// The file's `meta`, and what was assumed about it.
#[pyfunction]
pub fn describe(py: Python<'_>, path: PathBuf) -> Result<(String, Option<String>)> {
    let file = py.detach(|| CoefficientFile::open(path))?;
    Ok((io::describe(file.layout(), &file.origin())?, file.assumption().map(Into::into)))
}

/// The file's `meta`, its bands, and what was assumed about it.
#[pyfunction]
pub fn load<'py>(
    py: Python<'py>,
    path: PathBuf,
    pyramid: Option<&str>,
    directional: Option<&str>,
) -> Result<(String, Arrays<'py>, Option<String>)> {
    let mut file = py.detach(|| CoefficientFile::open_with_filters(path, pyramid, directional))?;
    let cpu = Cpu::new().open()?;
    let bands = match file.precision() {
        DType::F32 => bands_of(py, &py.detach(|| file.load::<f32>(&cpu))?),
        DType::I32 => bands_of(py, &py.detach(|| file.load::<i32>(&cpu))?),
        _ => bands_of(py, &py.detach(|| file.load::<f64>(&cpu))?),
    }?;
    Ok((io::describe(file.layout(), &file.origin())?, bands, file.assumption().map(Into::into)))
}

/// The samples, their type in the file, and whether the planes are colours.
#[pyfunction]
pub fn read(py: Python<'_>, path: PathBuf, gray: bool) -> Result<(Py<PyAny>, String, bool)> {
    let picture = py.detach(|| io::read(path))?;
    let mixed = gray && picture.origin().channels().is_colour();
    let picture = if mixed { picture.into_gray() } else { picture };
    let (stored, colour) =
        (picture.origin().sample_type(), picture.origin().channels().is_colour());
    let (array, working) = match stored.precision() {
        DType::F32 => {
            (picture.into_array::<f32>()?.into_pyarray(py).into_any(), SampleType::Float32)
        }
        _ => (picture.into_array::<f64>()?.into_pyarray(py).into_any(), SampleType::Float64),
    };
    Ok((
        array.unbind(),
        format!("{:?}", if mixed { working } else { stored }).to_lowercase(),
        colour,
    ))
}

/// `bits` is 8 or 16 for samples that are to keep their values in PNG.
#[pyfunction]
pub fn write(
    py: Python<'_>,
    path: PathBuf,
    picture: Samples<'_>,
    bits: u8,
    colour: bool,
    stack: bool,
    range: Option<[f64; 2]>,
) -> Result<()> {
    let stored = match bits {
        8 => SampleType::Uint8,
        16 => SampleType::Uint16,
        _ => SampleType::Float32,
    };
    let channels = match (colour, stack) {
        (true, true) => Channels::RgbStack,
        (true, false) => Channels::Rgb,
        (false, _) => Channels::Stack,
    };
    let origin = Origin::new(stored, channels);
    let origin = range
        .into_iter()
        .try_fold(origin, |origin, [black, white]| origin.with_range(black, white))?;
    io::check_picture_path(&path)?;
    let mut file = io::create(&path)?;
    file.use_threads(&HostThreads::of(&Cpu::new().open()?));
    with_samples!(picture, |view| py.detach(|| file.store(&view, &origin))?);
    Ok(())
}
