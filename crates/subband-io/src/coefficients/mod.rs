//! Coefficient files, and images of coefficients.

pub(crate) mod cells;
pub(crate) mod file;
mod layers;
pub(crate) mod meta;
pub(crate) mod mosaic;
pub(crate) mod npz;
pub(crate) mod npz_writer;
pub(crate) mod parameters;
