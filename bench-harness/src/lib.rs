//! Times subband against the floor that each device's memory and arithmetic set, and reports the stored results.

pub mod cases;
pub mod experiments;
pub mod floor;
mod jobs;
mod machine;
pub mod peers;
pub mod report;
pub mod results;
pub mod speed;
pub mod workload;

/// Any failure, to be shown to whoever ran the harness.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
