//! Devices, their memory, and host memory on its way to them.

pub(crate) mod array;
pub(crate) mod element;
pub(crate) mod handle;
pub(crate) mod host;
pub(crate) mod host_threads;
pub(crate) mod memory;
pub(crate) mod pinned;
pub(crate) mod shuttle;
pub(crate) mod threads;
pub(crate) mod traits;
mod watched;
