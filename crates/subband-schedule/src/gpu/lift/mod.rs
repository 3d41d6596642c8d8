//! Lifting has two kernels: strips are the faster where they fit, and tiles take any node.

mod strip;
mod tile;
mod walk;

use subband_backend::Result;
use subband_backend::op::{Direction, Lift};
use subband_signal::{Coset, Point};

use self::walk::Walk;
use super::{Binding, Constant, Launch, Record, Table, Target};
use crate::Pass;

/// The most nodes of one launch, so that their tables fit among a CUDA kernel's 4 KiB of arguments.
const MAX_NODES: usize = 16;

/// The launches write disjoint parts of one value.
pub(super) fn launches(op: &Lift, target: &Target<'_>) -> Result<Vec<Launch>> {
    let (mut launches, mut rest) = (Vec::new(), Vec::new());
    let walks: Vec<Walk<'_>> = op.nodes.iter().map(|node| Walk::new(node, op.direction)).collect();
    for steepness in 0..3 {
        let group = walks.iter().filter(|walk| walk.frame.slope.abs().min(2) == steepness);
        let group: Vec<Walk<'_>> = group.copied().collect();
        for group in group.chunks(MAX_NODES) {
            match strip::launch(op, group, target)? {
                Some(launch) => launches.push(launch),
                None => rest.extend(group),
            }
        }
    }
    for group in rest.chunks(MAX_NODES) {
        launches.push(tile::launch(op, group, target)?);
    }
    Ok(launches)
}

/// The launch of `op` only where a cut of the torus is in reach. `reads` is told each node, and each
/// point of its grid, that the launch reads.
pub(super) fn near_cuts(
    op: &Lift,
    target: &Target<'_>,
    reads: impl FnMut(usize, Point),
) -> Result<Launch> {
    let walks: Vec<Walk<'_>> = op.nodes.iter().map(|node| Walk::new(node, op.direction)).collect();
    tile::near_cuts(op, &walks, target, reads)
}

/// What both kernels' launches have in common. `blocks` has a record for each, and `span` bounds
/// how far a block reaches from its corner.
fn common(
    kernel: &'static str,
    op: &Lift,
    walks: &[Walk<'_>],
    blocks: Vec<Record>,
    span: Point,
) -> Result<Launch> {
    let pass = Pass::new(op);
    let of_steps = |of: &dyn Fn(Coset) -> usize| {
        Constant::Ints(pass.steps.iter().map(|step| of(step.0)).collect())
    };
    let mut values = [op.nodes[0].parent.value, op.nodes[0].children[0].value];
    if op.direction == Direction::Merge {
        values.reverse();
    }
    let half_steps =
        [false, true].map(|store| walks.iter().any(|walk| walk.takes_half_steps(store)).into());
    let nodes = walks.iter().map(|walk| walk.node_record(span)).collect::<Result<_>>()?;
    let sides =
        walks.iter().flat_map(|walk| [false, true].map(|store| walk.side_record(store))).collect();
    Ok(Launch {
        kernel,
        constants: vec![
            ("TAPS", Constant::Int(op.lifting.taps.len())),
            ("WEIGHTS", Constant::Reals(op.lifting.taps.clone())),
            ("STEPS", Constant::Int(pass.steps.len())),
            ("TARGETS", of_steps(&|coset| coset as usize)),
            ("LEADS", of_steps(&|coset| op.lifting.lead(coset))),
            ("FACTORS", Constant::Reals(pass.steps.iter().map(|step| step.1).collect())),
            ("GAINS", Constant::Reals(pass.gains.to_vec())),
            ("HALF_STEPS", Constant::Ints(half_steps.to_vec())),
            ("SHEARED", Constant::Flag(walks.iter().any(|walk| walk.node.wrap.shear != 0))),
            ("ZIGZAG", Constant::Flag(walks.iter().any(Walk::zigzags))),
        ],
        blocks: blocks.len(),
        bindings: vec![
            Binding::new("input", values[0], false),
            Binding::new("output", values[1], true),
        ],
        tables: vec![
            Table::stored("blocks", "Block", blocks),
            Table { capacity: Some(MAX_NODES), ..Table::constant("nodes", "Node", nodes) },
            Table { capacity: Some(2 * MAX_NODES), ..Table::constant("sides", "Side", sides) },
        ],
        ..Launch::default()
    })
}

/// The pairs of samples in `walks`, for the whole batch.
fn pairs(walks: &[Walk<'_>], target: &Target<'_>) -> usize {
    walks.iter().map(|walk| walk.node.children[0].samples()).sum::<usize>() * target.batch
}
