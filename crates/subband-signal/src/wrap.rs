use serde::{Deserialize, Serialize};

/// A position or an offset, as `[row, column]`.
pub type Point = [i64; 2];

/// An axis of an image.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Axis {
    /// The row index.
    Row = 0,
    /// The column index.
    Column = 1,
}

/// A torus, possibly sheared and twisted, that maps every point of the plane into an array.
///
/// Let `x` be the coordinate along `axis`, of length `X`, and `y` the other one, of length `Y`.
/// The point is stored at
///
/// ```text
/// u = x - shear·y      y' = (y + twist·floor(u / X)) mod Y      x' = (u + shear·y') mod X
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wrap {
    /// The axis of `x`.
    pub axis: Axis,
    /// The slope of the cut.
    pub shear: i64,
    /// How far `y` moves on crossing the cut.
    pub twist: i64,
}

impl Wrap {
    /// The ordinary torus.
    pub const PLAIN: Self = Self::new(Axis::Row, 0, 0);

    /// A torus with the given cut.
    pub const fn new(axis: Axis, shear: i64, twist: i64) -> Self {
        Self { axis, shear, twist }
    }

    /// The same rule for the transposed array.
    #[doc(hidden)]
    pub fn transposed(self) -> Self {
        Self { axis: if self.axis == Axis::Row { Axis::Column } else { Axis::Row }, ..self }
    }

    /// Turns `[row, column]` into `[x, y]`, and back.
    #[inline]
    pub fn along_axis(self, [a, b]: Point) -> Point {
        if self.axis == Axis::Row { [a, b] } else { [b, a] }
    }

    /// Where `point` is stored in an array of `size`, whose sides are positive.
    ///
    /// # Panics
    /// If a side is 0. A program's ops are checked for that.
    #[inline]
    #[doc(hidden)]
    pub fn locate(self, point: Point, size: Point) -> Point {
        let ([x, y], [x_len, y_len]) = (self.along_axis(point), self.along_axis(size));
        let u = x - self.shear * y;
        // Most points need no division, which is slow.
        let reduce = |n: i64, len: i64| {
            if (0..len).contains(&n) { (0, n) } else { (n.div_euclid(len), n.rem_euclid(len)) }
        };
        let (turns, u) = reduce(u, x_len);
        let (_, y) = reduce(y + self.twist * turns, y_len);
        self.along_axis([reduce(u + self.shear * y, x_len).1, y])
    }

    /// Two offsets that generate all those which lead back to the same sample.
    #[doc(hidden)]
    pub fn periods(self, size: Point) -> [Point; 2] {
        let [x_len, y_len] = self.along_axis(size);
        [[self.shear * y_len, y_len], [x_len - self.shear * self.twist, -self.twist]]
            .map(|period| self.along_axis(period))
    }
}

/// Reflects `index` into `0..len` with the edge sample repeated: NumPy's `symmetric`.
/// An empty range gives 0.
pub fn mirror(index: usize, len: usize) -> usize {
    let (Some(turns), Some(rest)) = (index.checked_div(len), index.checked_rem(len)) else {
        return 0;
    };
    if turns % 2 == 0 { rest } else { len - 1 - rest }
}
