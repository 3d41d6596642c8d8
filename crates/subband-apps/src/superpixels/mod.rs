//! Superpixels, and measures of labelled regions.

pub(crate) mod regions;
pub(crate) mod slic;
