use serde::{Deserialize, Serialize};
use subband_signal::Extension;

use super::{Overlay, Refold};
use crate::Plane;
use crate::ir::adjoint::Reverse;
use crate::ir::definition::{Definition, Reach};

/// `output[r, c] = input[mirror(r), mirror(c)]`, with [`subband_signal::mirror`].
///
/// A larger output is padded at the bottom and right, and a smaller one is cropped there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resize {
    /// What is read.
    pub input: Plane,
    /// What is written.
    pub output: Plane,
}

impl Resize {
    /// Pads or crops `input` to the size of `output`.
    pub fn new(input: Plane, output: Plane) -> Self {
        Self { input, output }
    }
}

impl Definition for Resize {
    fn name(&self) -> &'static str {
        "resize"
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

    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    fn reach(&self) -> Reach {
        // Padding mirrors as many rows as it adds.
        Reach::within(self, 2 * self.output.rows.saturating_sub(self.input.rows))
    }

    fn push_adjoint(&self, reverse: &mut Reverse) -> crate::Result<()> {
        let overlays = [Overlay::new(0, Extension::Symmetric); 2];
        let planes = (reverse.mirror(self.output), reverse.mirror(self.input), overlays);
        reverse.program.push(Refold::new(vec![planes]))
    }
}
