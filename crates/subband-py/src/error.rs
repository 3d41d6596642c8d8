use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyOverflowError, PyRuntimeError, PyValueError};
use subband::Error;

/// An ordinary Python exception, from either side's error.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        Self(match error {
            Error::NotFinite(why) if why.contains(" overflowed ") => {
                PyOverflowError::new_err(message)
            }
            Error::Invalid(_) | Error::NotFinite(_) => PyValueError::new_err(message),
            Error::OutOfMemory(_) => PyMemoryError::new_err(message),
            Error::File { kind: Some(kind), .. } => std::io::Error::new(kind, message).into(),
            Error::File { .. } => PyOSError::new_err(message),
            _ => PyRuntimeError::new_err(message),
        })
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

pub fn invalid(why: impl ToString) -> Error {
    Error::Invalid(why.to_string())
}
