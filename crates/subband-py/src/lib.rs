//! `subband._native`: the library's sessions, programs that run on the caller's tensors, and what only the host does.
//!
//! The Python half arranges the arrays and allocates the results, with the caller's own library.

mod arrays;
mod axis;
mod bands;
mod bound;
mod device;
mod error;
mod exported;
mod files;
mod host;
mod jobs;
mod kernel;
mod limits;
mod pictures;
mod samples;
mod session;
mod transform;

/// Its stubs are in `python/subband/_native.pyi`.
#[pyo3::pymodule(name = "_native", gil_used = true)]
mod native {
    #[pymodule_export]
    use crate::axis::{AxisStep, extension_terms, pyramid_filters};
    #[pymodule_export]
    use crate::bands::{histogram, keep_largest, statistics};
    #[pymodule_export]
    use crate::device::{Device, devices};
    #[pymodule_export]
    use crate::files::{describe, load, mosaic, save};
    #[pymodule_export]
    use crate::host::{all_finite, check_noise, convolution_method, probes, regions};
    #[pymodule_export]
    use crate::jobs::Job;
    #[pymodule_export]
    use crate::kernel::Kernel;
    #[pymodule_export]
    use crate::limits::limits;
    #[pymodule_export]
    use crate::pictures::{Read, metadata, read, write};
    #[pymodule_export]
    use crate::session::{Cancellation, Session, precision_for_squares};
    #[pymodule_export]
    use crate::transform::{Layout, wavelet_filters, wavelet_names};

    /// Runs the `subband` command, and returns its exit status.
    #[pyo3::pyfunction]
    fn command(py: pyo3::Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
        subband::Cuda::load_libraries_by(crate::device::load_nvidia_wheels);
        // Another of its threads may be the one to start CUDA, and then needs the interpreter.
        py.detach(|| subband_cli::main(arguments))
    }

    #[pymodule_export]
    const LEAST_DEPTH: usize = subband::Denoiser::LEAST_DEPTH;
    #[pymodule_export]
    const MOST_SELECTED: usize = subband::backend::MOST_SELECTED;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
