//! Gabor features, and segmentation by them.

pub(crate) mod gabor;
pub(crate) mod segment;
