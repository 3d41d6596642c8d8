use serde::{Deserialize, Serialize};
use subband_signal::{Extension, Point, named};

use crate::Plane;
use crate::ir::definition::{Definition, Reach};
use crate::picture::shape::MAX_SIDE;

/// How the sums of a convolution are computed. The results differ only by rounding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ConvolutionMethod {
    /// Whichever is faster on the device.
    #[default]
    Auto,
    /// Tap by tap.
    Direct,
    /// In the Fourier domain. Its rounding errors are relative to the largest sample nearby.
    Fft,
}

named!(ConvolutionMethod, "method", {
    Auto => "auto",
    Direct => "direct",
    Fft => "fft",
});

/// A filter with any taps: `output[r, c] = Σ taps[i, j] · input[r + first[0] + i, c + first[1] + j]`.
///
/// The output may have any size.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dense {
    /// What is read.
    pub input: Plane,
    /// What is written.
    pub output: Plane,
    /// Row by row, at most [`Self::MAX_TAPS`].
    pub taps: Vec<f64>,
    /// The taps in each row.
    pub width: usize,
    /// The offset of tap `[0, 0]`.
    pub first: Point,
    /// How the input continues. It must be one that [copies](Extension::copies).
    pub extension: Extension,
    /// A backend that has only one way may ignore it.
    pub method: ConvolutionMethod,
}

impl Dense {
    /// The most taps of a filter.
    pub const MAX_TAPS: usize = 1 << 24;

    /// Filters `input` directly, with zeros around it.
    pub fn new(input: Plane, output: Plane, taps: Vec<f64>, width: usize, first: Point) -> Self {
        Self {
            input,
            output,
            taps,
            width,
            first,
            extension: Extension::Zero,
            method: ConvolutionMethod::Direct,
        }
    }

    /// Reads past the borders by `extension`.
    pub fn extended(self, extension: Extension) -> Self {
        Self { extension, ..self }
    }

    /// Sums by `method`.
    pub fn by(self, method: ConvolutionMethod) -> Self {
        Self { method, ..self }
    }

    /// The rows of taps.
    pub fn height(&self) -> usize {
        self.taps.len().checked_div(self.width).unwrap_or(0)
    }
}

impl Definition for Dense {
    fn name(&self) -> &'static str {
        "dense"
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

    fn numbers(&self) -> Vec<f64> {
        self.taps.clone()
    }

    fn check(&self) -> Result<(), String> {
        let count = self.taps.len();
        if !(1..=Self::MAX_TAPS).contains(&count)
            || self.height() * self.width != count
            || !self.taps.iter().all(|tap| tap.is_finite())
        {
            return Err(format!("it needs 1 to {} finite taps, in whole rows", Self::MAX_TAPS));
        }
        if self.first.iter().any(|offset| offset.unsigned_abs() > MAX_SIDE as u64)
            || !self.extension.copies()
        {
            return Err(format!(
                "it needs an offset within {MAX_SIDE} samples, and an extension that only copies"
            ));
        }
        Ok(())
    }

    fn reach(&self) -> Reach {
        let last = self.first[0] + self.height() as i64 - 1;
        Reach::within(self, self.first[0].abs().max(last) as usize)
    }
}
