//! `subband._native`: programs that run on the caller's arrays, and what only the host does.
//!
//! The Python half arranges the arrays and allocates the results, with the caller's own library.

mod bound;
mod device;
mod error;
mod exported;
mod files;
mod host;
mod kernel;
mod limits;
mod operators;
mod samples;
mod transform;

/// Its stubs are in `python/subband/_native.pyi`.
#[pyo3::pymodule(name = "_native", gil_used = true)]
mod native {
    #[pymodule_export]
    use crate::device::{Device, devices};
    #[pymodule_export]
    use crate::files::{load, mosaic, read, save, write};
    #[pymodule_export]
    use crate::host::{
        all_finite, check_noise, convolution_method, describe, edge_points, fuse, fusion_scores,
        keep_largest, oracle, probes, regions, segment,
    };
    #[pymodule_export]
    use crate::kernel::Kernel;
    #[pymodule_export]
    use crate::limits::limits;
    #[pymodule_export]
    use crate::operators::Operator;
    #[pymodule_export]
    use crate::transform::{Layout, wavelet_filters, wavelet_names};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
