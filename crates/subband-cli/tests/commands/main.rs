//! The binary, run as a user runs it.

mod apps;
mod desk;
mod stream;
mod transforms;
