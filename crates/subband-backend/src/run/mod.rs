//! The ways to run a program: planned, frame by frame, or in strips.

pub(crate) mod operator;
pub(crate) mod plan;
pub(crate) mod routine;
pub(crate) mod runner;
pub(crate) mod stream;
pub(crate) mod strips;
