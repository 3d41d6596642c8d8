use serde::{Deserialize, Serialize};

use crate::Plane;
use crate::ir::definition::{Definition, Reach};

/// A step of diffusion along links whose strength is the homogeneity of the image in their direction.
///
/// `smooth` filters both axes with taps that are scaled to sum to 1, and every plane's border is repeated.
/// For each offset `o` of `(0, 1)`, `(1, 0)`, `(1, 1)` and `(1, −1)`:
///
/// ```text
/// g = smooth(u, [1 4 1])
/// H = smooth(1 / (1 + ((g(p + o) − g(p)) / (factor · level))²), [1 2 3 2 1])
/// c = 1 / (|o| · (1 + ((1 − H) / softness)²)²)
/// ```
///
/// `c(p)` links `p` and `p + o`, if both are inside. Over the links of a sample, `u` then grows by
/// `Σ c · (neighbour − u) / (0.5 + Σ c)`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diffuse {
    /// Planes of one size, end to end. Each is diffused alone.
    pub input: Vec<Plane>,
    /// One sample: the difference at which neighbours count as half alike, but for `factor`.
    pub level: Plane,
    /// It is above 0.
    pub factor: f64,
    /// It is above 0.
    pub softness: f64,
    /// As many planes, end to end.
    pub output: Vec<Plane>,
}

impl Diffuse {
    /// Writes `output`.
    pub fn new(
        input: Vec<Plane>,
        level: Plane,
        factor: f64,
        softness: f64,
        output: Vec<Plane>,
    ) -> Self {
        Self { input, level, factor, softness, output }
    }
}

impl Definition for Diffuse {
    fn name(&self) -> &'static str {
        "diffuse"
    }

    fn reads(&self) -> Vec<Plane> {
        [&self.input[..], &[self.level]].concat()
    }

    fn writes(&self) -> Vec<Plane> {
        self.output.clone()
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.input.iter_mut().chain(&mut self.output).chain([&mut self.level]).collect()
    }

    fn check(&self) -> Result<(), String> {
        let size = self.input.first().map_or((0, 0), |plane| plane.size());
        if ![&self.input, &self.output].iter().all(|planes| crate::op::lie_in_turn(planes, size))
            || self.input.len() != self.output.len()
            || self.level.samples() != 1
        {
            return Err(
                "it needs planes of one size end to end on both sides, and one level".into()
            );
        }
        if ![self.factor, self.softness].iter().all(|number| (1e-9..=1e9).contains(number)) {
            return Err("its factor and its softness must be from 1e-9 to 1e9".into());
        }
        Ok(())
    }

    fn reach(&self) -> Reach {
        // The two smoothings reach 1 and 2 rows, and a link or a difference one more.
        Reach::within(self, 4)
    }
}
