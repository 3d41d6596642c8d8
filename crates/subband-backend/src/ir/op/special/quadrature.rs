use serde::{Deserialize, Serialize};

use crate::Plane;
use crate::ir::definition::{Definition, Reach, Tie};

/// Complex filters that are short sums of separable ones, each with its mirror image.
///
/// Sample `[r, c]` of a response is centred on the input's `[first + r·stride, first + c·stride]`,
/// with the input mirrored (`b a | a b c`). With a stride of 1 its magnitude is written. Otherwise it is
/// turned by its filter's [`turns`](Mirrored::turns), and written as a real and an imaginary sample.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quadrature {
    /// What is read.
    pub input: Plane,
    /// The responses of each filter in turn, in one value. They have one size, with a multiple of 8
    /// responses in each row.
    pub outputs: Vec<Plane>,
    /// The filters.
    pub filters: Vec<Mirrored>,
    /// Taps run from `-radius` to `radius` on both axes. It is at most [`Self::MAX_RADIUS`].
    pub radius: usize,
    /// 1, 2, 4 or 8.
    pub stride: usize,
    /// The centre of the first response, on both axes.
    pub first: i64,
}

/// The filter `even + odd`, and perhaps also `even - odd`, which is the same upside down.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mirrored {
    /// The products whose taps above the centre equal those below.
    pub even: Vec<Product>,
    /// Those whose taps above are the negatives, with 0 at the centre.
    pub odd: Vec<Product>,
    /// Whether the mirror image is wanted too.
    pub twin: bool,
    /// Sample `[r, c]` is multiplied by `exp(2πi (turns[0]·r + turns[1]·c))`, and the twin's with `-r`.
    pub turns: [f64; 2],
}

/// A real column times a complex row, as weights of the samples around the centre.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Product {
    /// From the centre downwards.
    pub down: Vec<f64>,
    /// The real and the imaginary parts, from left to right.
    pub across: [Vec<f64>; 2],
}

impl Product {
    /// The product of `down` and `across`.
    pub fn new(down: Vec<f64>, across: [Vec<f64>; 2]) -> Self {
        Self { down, across }
    }

    /// Whether each part of the row has a tap that is not 0.
    pub fn parts(&self) -> [bool; 2] {
        self.across.each_ref().map(|taps| taps.iter().any(|&tap| tap != 0.0))
    }
}

impl Mirrored {
    /// The even products, and then the odd ones.
    pub fn products(&self) -> impl Iterator<Item = &Product> {
        self.even.iter().chain(&self.odd)
    }
}

impl Quadrature {
    /// The longest reach of a filter.
    pub const MAX_RADIUS: usize = 511;

    /// With a stride of 1, from the input's first sample on.
    pub fn new(input: Plane, outputs: Vec<Plane>, filters: Vec<Mirrored>, radius: usize) -> Self {
        Self { input, outputs, filters, radius, stride: 1, first: 0 }
    }

    /// Samples the responses every `stride`, from `first` on.
    pub fn sampled(self, stride: usize, first: i64) -> Self {
        Self { stride, first, ..self }
    }

    /// The rows and the columns of each response.
    pub fn size(&self) -> (usize, usize) {
        self.outputs
            .first()
            .map_or((0, 0), |plane| (plane.rows, plane.cols / self.stride.clamp(1, 2)))
    }
}

impl Definition for Quadrature {
    fn name(&self) -> &'static str {
        "quadrature"
    }

    fn reads(&self) -> Vec<Plane> {
        vec![self.input]
    }

    fn writes(&self) -> Vec<Plane> {
        self.outputs.clone()
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.outputs.iter_mut().chain([&mut self.input]).collect()
    }

    fn check(&self) -> Result<(), String> {
        let sound = |product: &Product| {
            product.down.len() == self.radius + 1
                && product.across.iter().all(|taps| taps.len() == 2 * self.radius + 1)
                && product
                    .across
                    .iter()
                    .flatten()
                    .chain(&product.down)
                    .all(|&tap| (tap as f32).is_finite())
        };
        let complete = |filter: &Mirrored| {
            filter.products().next().is_some()
                && filter.products().all(sound)
                && filter.turns.iter().all(|turns| turns.is_finite())
        };
        if self.radius > Self::MAX_RADIUS
            || self.filters.is_empty()
            || !self.filters.iter().all(complete)
        {
            return Err(format!(
                "it needs filters with finite taps, of one radius up to {}",
                Self::MAX_RADIUS
            ));
        }
        if ![1, 2, 4, 8].contains(&self.stride) || self.first.unsigned_abs() > 1024 {
            return Err("its stride is 1, 2, 4 or 8, and its offset at most 1024".into());
        }
        let (rows, cols) = self.size();
        if rows * self.stride > self.input.rows + 1024
            || cols * self.stride > self.input.cols + 1024
        {
            return Err("its responses may overhang the input by at most 1024 samples".into());
        }
        let count: usize = self.filters.iter().map(|filter| 1 + usize::from(filter.twin)).sum();
        let in_turn = |first: &Plane| {
            self.outputs == first.value.planes(&vec![first.size(); count])
                && first.cols.is_multiple_of(8 * self.stride.min(2))
        };
        if !self.outputs.first().is_some_and(in_turn) {
            return Err(format!(
                "it needs {count} outputs of one size end to end, with a multiple of 8 responses in a row"
            ));
        }
        Ok(())
    }

    fn reach(&self) -> Reach {
        let outputs = self.outputs.iter().map(|&plane| (plane, self.stride.ilog2() as i32));
        let planes = [(self.input, 0)].into_iter().chain(outputs).collect();
        Reach::Local(vec![Tie { planes, reach: self.radius + self.first.unsigned_abs() as usize }])
    }
}
