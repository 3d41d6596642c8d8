//! Trees of polynomials on small images, as a gain for each frequency and leaf.
//!
//! A fan filter reaches across most of such an image, so a marching kernel would spend its time on halos. But every
//! stencil is even. On the torus it is then diagonal in Hartley's basis, and between mirrors in that of the DCT-II.

use std::f64::consts::{PI, TAU};

use subband_backend::op::{Branch, Direction, Op, Polynomial};
use subband_backend::{Plane, Role, Value};
use subband_signal::{Extension, Point};

use crate::Step;
use crate::step::values;

/// The most values that the leaves of a tree lie in. A kernel binds each of them.
const MOST_VALUES: usize = 6;
/// The leaves' places are arguments of the kernel, which may have 4 KiB.
const MOST_LEAVES: usize = 64;

/// A split writes each leaf as the root through that leaf's filter. A merge writes the root as the sum of the leaves
/// through theirs.
#[derive(Debug, Clone)]
pub struct Spectral {
    pub direction: Direction,
    pub extension: Extension,
    pub root: Plane,
    pub leaves: Vec<Leaf>,
}

#[derive(Debug, Clone)]
pub struct Leaf {
    pub plane: Plane,
    /// The filter's gain at each frequency, row by row.
    pub gains: Vec<f64>,
}

impl Spectral {
    /// The tree of one node.
    fn of(op: &Polynomial, branch: &Branch) -> Self {
        let leaves = children(op, branch, &vec![1.0; branch.parent.samples()]).into();
        Self { direction: op.direction, extension: op.extension, root: branch.parent, leaves }
    }

    /// Takes in `op` if its parents are just the leaves in their value, and says whether it did.
    fn graft(&mut self, op: &Polynomial) -> bool {
        let value = op.branches[0].parent.value;
        let (inner, kept): (Vec<_>, Vec<_>) =
            self.leaves.iter().partition(|leaf| leaf.plane.value == value);
        let parents = op.branches.iter().map(|branch| branch.parent);
        let new = op.branches.iter().flat_map(|branch| branch.children);
        let fits = (op.direction, op.extension) == (self.direction, self.extension)
            && inner.iter().map(|leaf| leaf.plane).eq(parents)
            && self.leaves.len() + inner.len() <= MOST_LEAVES
            && values(kept.iter().map(|leaf| leaf.plane).chain(new)).len() <= MOST_VALUES;
        if fits {
            let nodes = op.branches.iter().zip(inner);
            let new = nodes.flat_map(|(branch, leaf)| children(op, branch, &leaf.gains));
            self.leaves = kept.into_iter().cloned().chain(new).collect();
        }
        fits
    }

    /// The planes that it reads, and those that it writes.
    pub fn planes(&self) -> [Vec<Plane>; 2] {
        let leaves = self.leaves.iter().map(|leaf| leaf.plane).collect();
        match self.direction {
            Direction::Split => [vec![self.root], leaves],
            Direction::Merge => [leaves, vec![self.root]],
        }
    }
}

/// The children of `branch`, whose parent has `gains`.
fn children(op: &Polynomial, branch: &Branch, gains: &[f64]) -> [Leaf; 2] {
    let (rows, cols) = branch.parent.size();
    let turn = if op.extension == Extension::Symmetric { PI } else { TAU };
    let responses = Vec::from_iter((0..rows * cols).map(|at| {
        let frequency = [(at / cols) as f64 / rows as f64, (at % cols) as f64 / cols as f64];
        let angle = |[down, across]: Point| {
            turn * (down as f64 * frequency[0] + across as f64 * frequency[1])
        };
        Polynomial::responses(
            &op.quadrant,
            &op.polynomials,
            [branch.p, branch.q].map(angle),
            branch.negated,
        )
    }));
    [0, 1].map(|k| {
        let gains = responses.iter().zip(gains).map(|(own, gain)| gain * own[k]).collect();
        Leaf { plane: branch.children[k], gains }
    })
}

/// Makes trees of the polynomials whose planes `fits` takes. Each tree runs in the place of its root's op.
pub(crate) fn fuse(steps: Vec<Step>, fits: impl Fn(Plane) -> bool) -> Vec<Step> {
    let used = Vec::from_iter(steps.iter().map(|step| step.values().concat()));
    // Only the op that writes such a value and the one that reads it will miss it.
    let is_inner = |value: Value| {
        value.role == Role::Temporary && used.iter().filter(|own| own.contains(&value)).count() == 2
    };
    let splits = (0..steps.len()).map(|n| (n, Direction::Split));
    let merges = (0..steps.len()).rev().map(|n| (n, Direction::Merge));
    let mut fused = Vec::from_iter(steps.into_iter().map(Some));
    for (n, direction) in splits.chain(merges) {
        let Some(Step::Op(Op::Polynomial(op))) = &fused[n] else { continue };
        if op.direction != direction || !fits(op.branches[0].parent) {
            continue;
        }
        let op = &op.clone();
        let grafts = |step: &mut Step| match step {
            Step::Spectral(tree) => tree.graft(op),
            _ => false,
        };
        if is_inner(op.branches[0].parent.value) && fused.iter_mut().flatten().any(grafts) {
            fused[n] = None;
        } else if let [branch] = &op.branches[..] {
            fused[n] = Some(Step::Spectral(Spectral::of(op, branch)));
        }
    }
    fused.into_iter().flatten().collect()
}
