//! Superpixels, and measures of labelled regions.

mod holes;
pub(crate) mod regions;
pub(crate) mod slic;
