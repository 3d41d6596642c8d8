//! The binary, run as a user runs it.

mod apps;
mod desk;
mod lfad;
mod stream;
mod texture;
mod transforms;
