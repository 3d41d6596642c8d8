//! Writes images, with what their origins say about them.

pub(crate) mod dicom;
pub(crate) mod format;
pub(crate) mod photo;
pub(crate) mod rows;
mod tiff;
pub(crate) mod written;
