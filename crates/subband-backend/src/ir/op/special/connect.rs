use serde::{Deserialize, Serialize};

use super::lab::check_colours;
use crate::ir::definition::{Definition, Reach};
use crate::{DType, Plane};

/// Makes each label one 4-connected region, and numbers the regions from 0.
///
/// 1. A *piece* is a 4-connected group of one label. Pieces are ordered by their first pixels, and each has a
///    mean colour: `(sum + n/2) / n` rounded down, with a sum that wraps at 32 bits.
/// 2. The largest piece of each label, or the first of several, starts a region. Regions are in their pieces' order.
/// 3. In each round, every other piece that touches a region of the rounds before joins the one whose
///    starting piece is nearest to it in mean colour, or the first of several.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Connect {
    /// The labels are `i32`, with fewer than 2³¹ samples.
    pub labels: Plane,
    /// In step 2, labels are brought into `0..count`. It is less than 2³¹.
    pub count: usize,
    /// One or three planes of `i32` within ±2048, end to end.
    pub colours: Vec<Plane>,
    /// Where the regions' numbers go: as `i32`, or in the program's type if `count` is at most 2²⁴.
    pub output: Plane,
}

impl Connect {
    /// Writes `output`.
    pub fn new(labels: Plane, count: usize, colours: Vec<Plane>, output: Plane) -> Self {
        Self { labels, count, colours, output }
    }
}

impl Definition for Connect {
    fn name(&self) -> &'static str {
        "connect"
    }

    fn reads(&self) -> Vec<Plane> {
        [&self.colours[..], &[self.labels]].concat()
    }

    fn writes(&self) -> Vec<Plane> {
        vec![self.output]
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.colours.iter_mut().chain([&mut self.labels, &mut self.output]).collect()
    }

    fn integers(&self) -> Vec<Plane> {
        let output = Some(self.output).filter(|output| output.value.dtype == DType::I32);
        self.colours.iter().copied().chain([self.labels]).chain(output).collect()
    }

    fn check(&self) -> Result<(), String> {
        let most = if self.output.value.dtype == DType::I32 { i32::MAX as usize } else { 1 << 24 };
        if self.output.size() != self.labels.size() || !(1..=most).contains(&self.count) {
            return Err(format!("it needs an output of its input's size, and 1 to {most} labels"));
        }
        check_colours(&self.colours, self.labels.size())
    }

    fn reach(&self) -> Reach {
        Reach::Global("a region may span the whole image")
    }
}
