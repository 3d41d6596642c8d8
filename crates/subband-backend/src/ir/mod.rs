//! Programs, and what follows from their ops alone.

pub(crate) mod adjoint;
pub mod op;
pub(crate) mod program;
