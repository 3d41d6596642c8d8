use crate::Plane;

/// Finds the 8-connected groups of positive samples that hold one above 1.
///
/// The output is 1 in those groups, and 0 elsewhere.
#[derive(Debug, Clone, PartialEq)]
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

    pub(super) fn check(&self) -> Result<(), String> {
        if self.input.size() != self.output.size() {
            return Err("its input and output must have one size".into());
        }
        super::check_countable(self.input)
    }
}
