//! What each op says about itself, in its own file.

use super::adjoint::{Reverse, no_adjoint};
use crate::Plane;
use crate::picture::shape::MAX_SIDE;

/// The facts of an op that do not depend on a device.
pub(crate) trait Definition {
    fn name(&self) -> &'static str;

    fn reads(&self) -> Vec<Plane>;

    fn writes(&self) -> Vec<Plane>;

    /// Every mention of a plane, in any order, so that the op can be moved to a strip's planes.
    fn planes_mut(&mut self) -> Vec<&mut Plane>;

    /// The planes that hold `i32`.
    fn integers(&self) -> Vec<Plane> {
        Vec::new()
    }

    /// The taps and constants that users choose, which must fit the precision.
    fn numbers(&self) -> Vec<f64> {
        Vec::new()
    }

    /// A plane whose samples a device counts in 32 bits, though strips need not.
    fn counted(&self) -> Option<Plane> {
        None
    }

    /// The most rows or columns that a plane of it may have.
    fn longest_side(&self) -> usize {
        MAX_SIDE
    }

    /// Refuses anything that could make a kernel stray.
    fn check(&self) -> Result<(), String>;

    fn reach(&self) -> Reach;

    /// A shift by a multiple of so many rows shifts its result alike.
    fn period(&self) -> usize {
        1
    }

    /// Appends its transpose.
    fn push_adjoint(&self, _reverse: &mut Reverse) -> crate::Result<()> {
        Err(no_adjoint(self.name()))
    }
}

/// Which rows an op needs for one row of its result.
pub(crate) enum Reach {
    /// It needs those nearby, and near either end those of both ends.
    Local(Vec<Tie>),
    /// It needs all of them, but the host can take them in a strip at a time.
    Reduction,
    /// It needs all of them at once, for this reason.
    Global(&'static str),
}

/// Planes whose rows line up.
pub(crate) struct Tie {
    /// Each comes with the log of the distance between its rows, over that of the finest plane.
    pub planes: Vec<(Plane, i32)>,
    /// How far a written row is from those that it needs, in rows of the finest plane.
    pub reach: usize,
}

impl Tie {
    /// Ties planes whose rows are equally far apart.
    pub fn level(planes: impl IntoIterator<Item = Plane>, reach: usize) -> Self {
        Self { planes: planes.into_iter().map(|plane| (plane, 0)).collect(), reach }
    }
}

impl Reach {
    pub const TWISTED: Self =
        Self::Global("the toolbox's boundary joins distant rows, which the periodic one does not");

    /// The reach of an op that does not sample.
    pub fn within(op: &impl Definition, rows: usize) -> Self {
        Self::Local(vec![Tie::level(op.reads().into_iter().chain(op.writes()), rows)])
    }
}
