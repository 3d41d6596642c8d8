//! What the applications estimate from a picture: its noise, its outliers and its range.

pub(crate) mod noise;
pub(crate) mod outliers;
pub(crate) mod range;
pub(crate) mod valid;
