//! Files as such: errors that name them, and writes that are all or nothing.

pub(crate) mod atomic;
pub(crate) mod file;
pub(crate) mod shared;
pub(crate) mod signature;
pub(crate) mod unnamed;
