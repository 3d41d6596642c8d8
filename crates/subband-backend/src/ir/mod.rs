//! Programs, and what follows from their ops alone.

pub(crate) mod adjoint;
pub(crate) mod definition;
pub(crate) mod geometry;
pub mod op;
pub(crate) mod program;
pub(crate) mod stages;
