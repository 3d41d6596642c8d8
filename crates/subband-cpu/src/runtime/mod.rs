//! Memory, threads, and the running of a program's kernels.

pub(crate) mod buffer;
pub(crate) mod executable;
pub(crate) mod kernel;
pub(crate) mod mapping;
pub(crate) mod memory;
pub(crate) mod pool;
mod queue;
