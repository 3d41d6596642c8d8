//! Two levels of a directional bank as one step, so that the level between them is never stored.

use subband_backend::op::{Direction, Lift, Node, Op, Sampling};
use subband_backend::{Role, Value};
use subband_signal::{Lifting, Wrap};

use crate::{March, Step};

/// Nodes of one sampling, each with the nodes of its two children.
#[derive(Debug, Clone)]
pub struct LiftPair {
    pub direction: Direction,
    pub lifting: Lifting,
    /// The finer level's node comes first.
    pub trees: Vec<[Node; 3]>,
    /// The pyramid step whose detail is the root, if that is not stored either. Only the CPU asks for this.
    pub pyramid: Option<March>,
}

impl LiftPair {
    /// Pairs the levels from the root on, where `pays` says so of every sampling.
    pub fn fuse(mut steps: Vec<Step>, pays: impl Fn(&LiftPair) -> bool) -> Vec<Step> {
        for direction in [Direction::Split, Direction::Merge] {
            // A merge ends at the root, so its steps are read backwards.
            if direction == Direction::Merge {
                steps.reverse();
            }
            let mut at = 0;
            while at + 1 < steps.len() {
                let fused = match &steps[at..] {
                    [Step::Op(Op::Lift(fine)), Step::Op(Op::Lift(coarse)), ..]
                        if [fine.direction, coarse.direction] == [direction; 2]
                            && is_private(fine.nodes[0].children[0].value, &steps) =>
                    {
                        paired(fine, coarse, &pays)
                    }
                    _ => None,
                };
                if let Some(pairs) = fused {
                    steps.splice(at..at + 2, [Step::LiftPairs(pairs)]);
                }
                at += 1;
            }
        }
        steps.reverse();
        steps
    }

    /// Joins each pyramid step to the first two levels on its detail.
    pub fn with_pyramids(mut steps: Vec<Step>) -> Vec<Step> {
        for at in (1..steps.len()).rev() {
            let ([Step::March(march), Step::LiftPairs(pairs), ..]
            | [Step::LiftPairs(pairs), Step::March(march), ..]) = &steps[at - 1..]
            else {
                continue;
            };
            let [pair] = &pairs[..] else { continue };
            let root = &pair.trees[0][0];
            let joins = (march.levels, march.direction, march.detail)
                == (0, pair.direction, root.parent)
                && (pair.trees.len(), root.sampling) == (1, Sampling::Quincunx)
                && is_private(root.parent.value, &steps);
            if joins {
                let pair = Self { pyramid: Some(March::clone(march)), ..pair.clone() };
                steps.splice(at - 1..=at, [Step::LiftPairs(vec![pair])]);
            }
        }
        steps
    }
}

/// Whether `value` is a temporary that only two steps use.
fn is_private(value: Value, steps: &[Step]) -> bool {
    let users = steps.iter().filter(|step| step.values().concat().contains(&value));
    value.role == Role::Temporary && users.count() == 2
}

/// All the nodes of both levels, or nothing: with some left over, three levels would need scratch at once.
fn paired(fine: &Lift, coarse: &Lift, pays: impl Fn(&LiftPair) -> bool) -> Option<Vec<LiftPair>> {
    if fine.lifting != coarse.lifting || coarse.nodes.len() != 2 * fine.nodes.len() {
        return None;
    }
    let tree = |node: &Node| {
        let below = |k: usize| coarse.nodes.iter().find(|next| next.parent == node.children[k]);
        Some([node.clone(), below(0)?.clone(), below(1)?.clone()])
    };
    let trees: Vec<[Node; 3]> = fine.nodes.iter().map(tree).collect::<Option<_>>()?;
    let mut pairs = Vec::new();
    for [upper, lower] in
        [[Sampling::Quincunx, Sampling::Diagonal], [Sampling::Columns; 2], [Sampling::Rows; 2]]
    {
        let regular = |tree: &&[Node; 3]| {
            tree.each_ref().map(|node| node.sampling) == [upper, lower, lower]
                && tree.iter().all(|node| node.wrap == Wrap::PLAIN)
        };
        let pair = LiftPair {
            direction: fine.direction,
            lifting: fine.lifting.clone(),
            trees: trees.iter().filter(regular).cloned().collect(),
            pyramid: None,
        };
        if !pair.trees.is_empty() && pays(&pair) {
            pairs.push(pair);
        }
    }
    let taken: usize = pairs.iter().map(|pair| pair.trees.len()).sum();
    (taken == trees.len()).then_some(pairs)
}
