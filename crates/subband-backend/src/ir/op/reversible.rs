use serde::{Deserialize, Serialize};

use super::{Direction, share_a_value};
use crate::Plane;
use crate::ir::definition::{Definition, Reach, Tie};

/// One level of JPEG 2000's reversible 5/3 transform, on `i32` with wrapping sums.
///
/// A split does this down the columns and then along the rows, with reflected ends. A merge undoes it.
///
/// ```text
/// odd -= (left + right) >> 1        even += (left + right + 2) >> 2
/// ```
///
/// A side of 1 counts as 2, with its sample repeated, so that no band is empty.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reversible {
    /// Whether `image` is read or written.
    pub direction: Direction,
    /// The full-size array.
    pub image: Plane,
    /// Band `k` has the rows of parity `k % 2` and the columns of parity `k / 2`. All but the first
    /// share a value.
    pub bands: [Plane; 4],
}

impl Reversible {
    /// Splits `image` into `bands`, or merges them into it.
    pub fn new(direction: Direction, image: Plane, bands: [Plane; 4]) -> Self {
        Self { direction, image, bands }
    }

    /// The sizes of the bands of an array of `(rows, cols)`.
    pub fn band_sizes((rows, cols): (usize, usize)) -> [(usize, usize); 4] {
        let half = |side: usize, parity: usize| (side.max(2) - parity).div_ceil(2);
        [0, 1, 2, 3].map(|k| (half(rows, k % 2), half(cols, k / 2)))
    }

    fn side(&self, bands: bool) -> Vec<Plane> {
        if bands { self.bands.to_vec() } else { vec![self.image] }
    }
}

impl Definition for Reversible {
    fn name(&self) -> &'static str {
        "reversible"
    }

    fn reads(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Merge)
    }

    fn writes(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Split)
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.bands.iter_mut().chain([&mut self.image]).collect()
    }

    fn integers(&self) -> Vec<Plane> {
        [self.reads(), self.writes()].concat()
    }

    fn check(&self) -> Result<(), String> {
        let sizes = Self::band_sizes(self.image.size());
        if self.bands.map(Plane::size) != sizes {
            return Err(format!("its bands must be {sizes:?}"));
        }
        let [low, details @ ..] = &self.bands;
        if !share_a_value(details) || details[0].value == low.value {
            return Err("the detail bands must share a value, and the lowpass have another".into());
        }
        Ok(())
    }

    fn reach(&self) -> Reach {
        let planes = self.bands.iter().map(|&band| (band, 1)).chain([(self.image, 0)]).collect();
        Reach::Local(vec![Tie { planes, reach: 3 }])
    }
}
