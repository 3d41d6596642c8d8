//! The inner loops, written once for every instruction set.

pub(crate) mod loops;
pub(crate) mod prefetch;
pub(crate) mod rows;
