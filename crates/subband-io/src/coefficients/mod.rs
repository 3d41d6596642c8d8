//! Coefficient files, and pictures of coefficients.

pub(crate) mod cells;
pub(crate) mod meta;
pub(crate) mod mosaic;
pub(crate) mod npz;
pub(crate) mod parameters;
pub(crate) mod reader;
