//! The array formats that pictures and coefficients share.

pub(crate) mod mat;
pub(crate) mod npy;
pub(crate) mod npy_rows;
pub(crate) mod png;
pub(crate) mod raw;
