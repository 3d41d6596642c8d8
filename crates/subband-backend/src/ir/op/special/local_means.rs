use serde::{Deserialize, Serialize};

use super::lab::check_colours;
use crate::Plane;
use crate::ir::definition::{Definition, Reach};

/// k-means on colour and place, in integers, where each centre stays near its cell of a grid.
///
/// A pixel's point is its colours, then [`Self::place`] of its row and of its column. Divisions round down.
///
/// 1. Along an axis of `n` pixels and `g` cells, pixel `x` is in cell `x·g / n`, whose middle is
///    `(2·cell + 1)·n / 2g`. Cells are numbered row by row.
/// 2. A cell's centre starts as the point of least gradient in the 3x3 around its middle: the sum over the colours
///    of `(right − left)² + (below − above)²`, with the border repeated. Of equals it is the middle, or else the first.
/// 3. A pixel takes the nearest centre of the 3x3 cells around its own, among those whose places are both
///    within `weight` of its own. Of equals it takes the first, and of none its own cell's.
/// 4. Each coordinate of a centre that has `n > 0` pixels becomes `(sum + n/2) / n`, and step 3 is repeated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LocalMeans {
    /// One or three planes of `i32`, end to end. With samples past ±2048, each pixel still gets some cell's number.
    pub colours: Vec<Plane>,
    /// The side of a cell, from 2 to 256.
    pub step: usize,
    /// How far apart the places of two pixels are that lie a step apart, from 1 to 1600.
    pub weight: usize,
    /// How often step 3 is taken, from 1 to 1000.
    pub iterations: usize,
    /// Where the last step's cells go, as `i32`. It has fewer than 2³¹ samples.
    pub labels: Plane,
}

impl LocalMeans {
    /// The longest side of the image.
    pub const MAX_SIDE: usize = 65535;

    /// Writes `labels`.
    pub fn new(
        colours: Vec<Plane>,
        step: usize,
        weight: usize,
        iterations: usize,
        labels: Plane,
    ) -> Self {
        Self { colours, step, weight, iterations, labels }
    }

    /// The rows and the columns of cells.
    pub fn grid(&self) -> [usize; 2] {
        [self.labels.rows, self.labels.cols].map(|side| ((side + self.step / 2) / self.step).max(1))
    }

    /// The number of cells.
    pub fn cells(&self) -> usize {
        self.grid().iter().product()
    }

    /// The coordinate of a row or a column.
    pub fn place(&self, index: usize) -> usize {
        (index * self.weight + self.step / 2) / self.step
    }
}

impl Definition for LocalMeans {
    fn name(&self) -> &'static str {
        "local means"
    }

    fn reads(&self) -> Vec<Plane> {
        self.colours.clone()
    }

    fn writes(&self) -> Vec<Plane> {
        vec![self.labels]
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.colours.iter_mut().chain([&mut self.labels]).collect()
    }

    fn integers(&self) -> Vec<Plane> {
        [self.reads(), self.writes()].concat()
    }

    fn check(&self) -> Result<(), String> {
        let within = [(self.step, 2..=256), (self.weight, 1..=1600), (self.iterations, 1..=1000)];
        if !within.iter().all(|(number, range)| range.contains(number))
            || self.labels.rows.max(self.labels.cols) > Self::MAX_SIDE
        {
            return Err("its step, its weight, its iterations or a side is out of range".into());
        }
        check_colours(&self.colours, self.labels.size())
    }

    fn reach(&self) -> Reach {
        Reach::Global("its grid of cells follows from the whole image's size")
    }
}
