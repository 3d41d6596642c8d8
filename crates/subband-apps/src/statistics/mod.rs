//! What the applications estimate from an image: its outliers, its range and tables of its blocks.

pub(crate) mod outliers;
pub(crate) mod range;
pub(crate) mod tables;
pub(crate) mod valid;
