//! File formats, apart from what their samples mean to a job.

pub(crate) mod dicom;
pub(crate) mod encoder;
pub(crate) mod gzip;
pub(crate) mod jpeg;
pub(crate) mod jpeg_ls;
pub(crate) mod mat;
pub(crate) mod nifti;
pub(crate) mod npy;
pub(crate) mod npy_rows;
pub(crate) mod png;
pub(crate) mod raw;
pub(crate) mod tiff;
pub(crate) mod units;
