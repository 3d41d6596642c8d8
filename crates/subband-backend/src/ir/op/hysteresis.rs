use serde::{Deserialize, Serialize};

use crate::Plane;
use crate::ir::definition::{Definition, Reach};

/// Finds the 8-connected groups of positive samples that hold one above 1.
///
/// The output is 1 in those groups, and 0 elsewhere.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hysteresis {
    /// What is read. It has fewer than 2³¹ samples.
    pub input: Plane,
    /// What is written, of the same size.
    pub output: Plane,
}

impl Hysteresis {
    /// Marks the groups of `input` in `output`.
    pub fn new(input: Plane, output: Plane) -> Self {
        Self { input, output }
    }
}

impl Definition for Hysteresis {
    fn name(&self) -> &'static str {
        "hysteresis"
    }

    fn reads(&self) -> Vec<Plane> {
        vec![self.input]
    }

    fn writes(&self) -> Vec<Plane> {
        vec![self.output]
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        vec![&mut self.input, &mut self.output]
    }

    fn counted(&self) -> Option<Plane> {
        Some(self.input)
    }

    fn check(&self) -> Result<(), String> {
        if self.input.size() != self.output.size() {
            return Err("its input and output must have one size".into());
        }
        Ok(())
    }

    fn reach(&self) -> Reach {
        Reach::Reduction
    }
}
