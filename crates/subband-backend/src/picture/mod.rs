//! Images: their shapes, how they were stored, and where their rows come from and go to.

pub(crate) mod alpha;
pub(crate) mod described;
pub(crate) mod holes;
pub(crate) mod in_memory;
pub(crate) mod limit;
pub(crate) mod metadata;
pub(crate) mod origin;
pub(crate) mod packed;
pub(crate) mod place;
pub(crate) mod ports;
pub(crate) mod residual;
pub(crate) mod rows;
pub(crate) mod samples;
pub(crate) mod shape;
pub mod survey;
pub(crate) mod volumes;
