//! Times subband against the floor that each device's memory sets, and reports the stored results.

pub mod cases;
pub mod experiments;
mod jobs;
mod machine;
pub mod peers;
pub mod report;
pub mod results;
pub mod speed;
pub mod workload;

/// Any failure, to be shown to whoever ran the harness.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
