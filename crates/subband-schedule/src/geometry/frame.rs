//! A lifting op in the form that kernels run it.

use subband_backend::op::{Direction, Lift, Node, Sampling};
use subband_signal::{Coset, Point};

/// A lifting scheme in the order of execution. The gains come last in both directions, so that
/// samples can be loaded as they are.
#[derive(Debug, Clone)]
pub struct Pass {
    pub steps: Vec<(Coset, f64)>,
    pub gains: [f64; 2],
}

impl Pass {
    pub fn new(op: &Lift) -> Self {
        let (steps, gains) = (&op.lifting.steps, op.lifting.gains);
        if op.direction == Direction::Split {
            return Self { steps: steps.clone(), gains };
        }
        let undo = |&(target, factor): &(Coset, f64)| {
            (target, -factor * gains[target as usize] / gains[1 - target as usize])
        };
        Self { steps: steps.iter().rev().map(undo).collect(), gains: gains.map(f64::recip) }
    }
}

/// A node's two stencil axes, sorted by how they lie in memory.
#[derive(Debug, Clone, Copy)]
pub struct Frame {
    /// The axis that moves to the next row of even samples.
    pub down: Point,
    /// The other axis. `across + slope·down` stays in its row.
    pub across: Point,
    pub slope: i64,
    /// From an even sample to the next in its row.
    pub along_row: Point,
    /// The factor of every step of the [`Pass`].
    pub step_sign: f64,
    /// The factor of its odd gain.
    pub odd_sign: f64,
}

impl Frame {
    pub fn new(node: &Node, direction: Direction) -> Self {
        let row_step =
            if matches!(node.sampling, Sampling::Rows | Sampling::Diagonal) { 2 } else { 1 };
        let mut axes = node.axes();
        axes.sort_by_key(|axis| (axis[0].abs() != row_step, axis[1].abs()));
        let [down, across] = axes;
        let sign = |negate: bool| if negate { -1.0 } else { 1.0 };
        Self {
            down,
            across,
            slope: -across[0] / down[0],
            along_row: [0, if node.sampling == Sampling::Rows { 1 } else { 2 }],
            // Deferring the gains of a merge moves the odd one's sign into the steps.
            step_sign: sign(
                node.negate_steps != (node.negate_odd && direction == Direction::Merge),
            ),
            odd_sign: sign(node.negate_odd),
        }
    }
}

/// `at[0]·basis[0] + at[1]·basis[1]`.
#[inline]
pub fn offset(at: Point, basis: [Point; 2]) -> Point {
    [0, 1].map(|axis| at[0] * basis[0][axis] + at[1] * basis[1][axis])
}

/// The inverse of [`offset`], for a point of the lattice.
pub fn coordinates(point: Point, [a, b]: [Point; 2]) -> Point {
    let cross = |u: Point, v: Point| u[0] * v[1] - u[1] * v[0];
    [cross(point, b) / cross(a, b), cross(a, point) / cross(a, b)]
}
