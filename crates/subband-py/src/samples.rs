//! Host arrays of any working type.

use numpy::PyReadonlyArrayDyn;
use pyo3::prelude::*;

pub enum Samples<'py> {
    F32(PyReadonlyArrayDyn<'py, f32>),
    F64(PyReadonlyArrayDyn<'py, f64>),
    I32(PyReadonlyArrayDyn<'py, i32>),
}

/// A derived one would word an error for each type that it tries, which takes longer than a small transform.
impl<'a, 'py> FromPyObject<'a, 'py> for Samples<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(array) = object.extract() {
            return Ok(Self::F32(array));
        }
        if let Ok(array) = object.extract() {
            return Ok(Self::F64(array));
        }
        Ok(Self::I32(object.extract()?))
    }
}

/// An array of either real type.
#[derive(FromPyObject)]
pub enum Reals<'py> {
    F32(PyReadonlyArrayDyn<'py, f32>),
    F64(PyReadonlyArrayDyn<'py, f64>),
}

/// Evaluates `$body` with a view of [`Samples`], whatever its type.
macro_rules! with_samples {
    ($samples:expr, |$view:ident| $body:expr) => {
        $crate::samples::with_samples!($samples, |$view| $body, F32 F64 I32)
    };
    ($samples:expr, |$view:ident| $body:expr, $($variant:ident)+) => {
        match &$samples {
            $($crate::samples::Samples::$variant(array) => {
                let $view = array.as_array();
                $body
            })+
        }
    };
}

/// Evaluates `$body` with a view of [`Reals`], whatever its type.
macro_rules! with_reals {
    ($reals:expr, |$view:ident| $body:expr) => {
        with_reals!($reals, |$view| $body, F32 F64)
    };
    ($reals:expr, |$view:ident| $body:expr, $($variant:ident)+) => {
        match &$reals {
            $($crate::samples::Reals::$variant(array) => {
                let $view = array.as_array();
                $body
            })+
        }
    };
}

pub(crate) use {with_reals, with_samples};
