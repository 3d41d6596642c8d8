use crate::Plane;

/// `output[r, c] = input[mirror(r), mirror(c)]`, with [`subband_signal::mirror`].
///
/// A larger output is padded at the bottom and right, and a smaller one is cropped there.
#[derive(Debug, Clone, PartialEq)]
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
