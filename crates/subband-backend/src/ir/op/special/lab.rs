use serde::{Deserialize, Serialize};

use crate::Plane;
use crate::ir::definition::{Definition, Reach};

/// CIELAB colours in whole sixteenths of a unit, which are the same on every backend.
///
/// A sample first becomes the nearest of 256 levels from black to white, or the even one of two. If white
/// is not above black, that is level 0. A gray level `v` has the lightness `(1600·v + 127) / 255`. Three levels are sRGB:
/// `(x, y, z) = root[(TO_XYZ · linear[rgb] + 2048) >> 12]`, and then `L = ((116·y + 512) >> 10) − 256`,
/// `a = (500·(x − y) + 512) >> 10` and `b = (200·(y − z) + 512) >> 10`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lab {
    /// One or three planes, end to end. Each has fewer than 2³¹ samples.
    pub input: Vec<Plane>,
    /// Two samples: black and white.
    pub ends: Plane,
    /// Whether each channel then becomes `(s + 8) >> 4`, where `s` is its sum under `[1 2 1] × [1 2 1]`,
    /// with the border repeated.
    pub smooth: bool,
    /// As many planes of `i32`, end to end.
    pub output: Vec<Plane>,
}

impl Lab {
    /// From linear sRGB to shares of the white point, in 4096ths.
    pub const TO_XYZ: [[i32; 3]; 3] = [[1777, 1541, 778], [871, 2929, 296], [73, 448, 3575]];

    /// Writes `output`.
    pub fn new(input: Vec<Plane>, ends: Plane, smooth: bool, output: Vec<Plane>) -> Self {
        Self { input, ends, smooth, output }
    }

    /// The 256 entries of `linear`, and then the 16384 of `root`.
    pub fn tables() -> Vec<i32> {
        let linear = (0..256).map(|level| match f64::from(level) / 255.0 {
            v @ ..=0.04045 => 16383.0 * v / 12.92,
            v => 16383.0 * ((v + 0.055) / 1.055).powf(2.4),
        });
        let root = (0..16384).map(|share| match f64::from(share) / 16383.0 {
            t if t > 216.0 / 24389.0 => 16384.0 * t.cbrt(),
            t => 16384.0 * (t * 841.0 / 108.0 + 4.0 / 29.0),
        });
        linear.chain(root).map(|entry| entry.round() as i32).collect()
    }
}

pub(super) fn check_colours(planes: &[Plane], size: (usize, usize)) -> Result<(), String> {
    if !matches!(planes.len(), 1 | 3) || !crate::op::lie_in_turn(planes, size) {
        return Err("it needs one or three planes of the image's size, end to end".into());
    }
    crate::op::check_countable(planes[0])
}

impl Definition for Lab {
    fn name(&self) -> &'static str {
        "lab"
    }

    fn reads(&self) -> Vec<Plane> {
        [&self.input[..], &[self.ends]].concat()
    }

    fn writes(&self) -> Vec<Plane> {
        self.output.clone()
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.input.iter_mut().chain(&mut self.output).chain([&mut self.ends]).collect()
    }

    fn integers(&self) -> Vec<Plane> {
        self.output.clone()
    }

    fn check(&self) -> Result<(), String> {
        if self.ends.samples() != 2 || self.input.len() != self.output.len() {
            return Err("it needs two ends, and an output for each input".into());
        }
        let size = self.input.first().map_or((0, 0), |plane| plane.size());
        check_colours(&self.input, size).and(check_colours(&self.output, size))
    }

    fn reach(&self) -> Reach {
        Reach::within(self, self.smooth.into())
    }
}
