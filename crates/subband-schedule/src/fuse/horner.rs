//! Polynomials of a stencil, as one pass for each power. The sums ride along with the passes.

use subband_backend::op::{Branch, Direction, Polynomial};
use subband_backend::{Plane, Program};
use subband_signal::Extension;

/// One application of the stencil, on every branch.
#[derive(Debug, Clone)]
pub struct Power {
    pub quadrant: Vec<Vec<f64>>,
    pub extension: Extension,
    /// Their geometry and signs.
    pub branches: Vec<Branch>,
    /// What is filtered, and then up to three addends: each a plane for every branch, in one value.
    pub inputs: Vec<Vec<Plane>>,
    /// One or two, likewise.
    pub outputs: Vec<Vec<Plane>>,
    /// For each output: the weight of the filtered input, and then of each addend.
    pub weights: Vec<Vec<f64>>,
}

pub(crate) fn powers(op: &Polynomial, program: &mut Program) -> Vec<Power> {
    let (count, size) = (op.branches.len(), op.branches[0].parent.size());
    let parents = Vec::from_iter(op.branches.iter().map(|branch| branch.parent));
    let children =
        [0, 1].map(|k| Vec::from_iter(op.branches.iter().map(|branch| branch.children[k])));
    let terms = |power: usize| {
        op.polynomials.each_ref().map(|terms| terms.get(power).copied().unwrap_or(0.0))
    };
    let mut temporary = || program.temporary(count * size.0 * size.1).planes(&vec![size; count]);
    let mut passes = Vec::new();
    let mut push = |inputs, outputs, weights| {
        let (quadrant, branches) = (op.quadrant.clone(), op.branches.clone());
        passes.push(Power {
            quadrant,
            extension: op.extension,
            branches,
            inputs,
            outputs,
            weights,
        });
    };
    if op.direction == Direction::Split {
        let mut powers = vec![parents];
        for last in 0..op.degree() - 1 {
            powers.push(temporary());
            push(vec![powers[last].clone()], vec![powers[last + 1].clone()], vec![vec![1.0]]);
        }
        let weights = [0, 1].map(|k| {
            [op.degree()].into_iter().chain(0..op.degree()).map(|power| terms(power)[k]).collect()
        });
        push([&powers[op.degree() - 1..], &powers[..]].concat(), children.into(), weights.into());
        return passes;
    }
    // The highest power usually has one child, which then needs no pass to weight it.
    let (mut sum, mut weight, lower) = match terms(op.degree()) {
        [weight, 0.0] => (children[0].clone(), weight, op.degree()),
        [0.0, weight] => (children[1].clone(), weight, op.degree()),
        _ => (children[0].clone(), 0.0, op.degree() + 1),
    };
    for power in (0..lower).rev() {
        let next = if power == 0 { parents.clone() } else { temporary() };
        push(
            [&[sum], &children[..]].concat(),
            vec![next.clone()],
            vec![[&[weight], &terms(power)[..]].concat()],
        );
        (sum, weight) = (next, 1.0);
    }
    passes
}
