use serde::{Deserialize, Serialize};

use crate::Plane;
use crate::ir::definition::{Definition, Reach};
use crate::picture::shape::MAX_LINE;

/// What a [`Regional`] finds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Summary {
    /// The sum of the samples, each rounded down to a multiple of [`Regional::UNIT`], so that their order
    /// does not matter. It wraps at 2⁶⁴ units.
    Total,
    /// The least sample. Of none, [`Regional::CEILING`].
    Least,
}

/// One number for each label, from the samples that have it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Regional {
    /// What is found.
    pub summary: Summary,
    /// The samples, which are clipped to between 0 and [`Self::CEILING`]. There are fewer than 2³¹.
    pub input: Plane,
    /// The labels have the same size. Each is rounded towards 0, and brought inside the output.
    pub labels: Plane,
    /// One row, with a sample for each label.
    pub output: Plane,
}

impl Regional {
    /// The most that a sample counts for: 2²⁴.
    pub const CEILING: f64 = 16_777_216.0;
    /// The resolution of a total: 2⁻²⁰.
    pub const UNIT: f64 = 1.0 / 1_048_576.0;

    /// Writes `output`.
    pub fn new(summary: Summary, input: Plane, labels: Plane, output: Plane) -> Self {
        Self { summary, input, labels, output }
    }
}

impl Definition for Regional {
    fn name(&self) -> &'static str {
        "regional"
    }

    fn reads(&self) -> Vec<Plane> {
        vec![self.input, self.labels]
    }

    fn writes(&self) -> Vec<Plane> {
        vec![self.output]
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        vec![&mut self.input, &mut self.labels, &mut self.output]
    }

    fn longest_side(&self) -> usize {
        MAX_LINE
    }

    fn check(&self) -> Result<(), String> {
        if self.input.size() != self.labels.size() || self.output.rows != 1 {
            return Err("it needs a label for each sample, and one row of results".into());
        }
        super::check_countable(self.input)
    }

    fn reach(&self) -> Reach {
        Reach::Global("a region may span the whole image")
    }
}
