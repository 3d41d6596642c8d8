//! A block takes a strip through all the lifting steps of a [`Ladder`].

mod kernel;
mod shares;

use subband_backend::Plane;
use subband_backend::op::{Branch, Direction, Polynomial};
use subband_signal::Extension;

use self::kernel::Kernel;
use self::shares::{Plan, Run, plan};
use super::parts::LEAST_LINE;
use super::{Binding, Constant, Field, Launch, Record, Table, Target};
use crate::RowStencil;
use crate::fuse::ladder::{Ladder, MOST_ALIKE};
use crate::step::values;

const BUFFERS: [&str; 3 * MOST_ALIKE] = [
    "buffer0", "buffer1", "buffer2", "buffer3", "buffer4", "buffer5", "buffer6", "buffer7",
    "buffer8", "buffer9", "buffer10", "buffer11",
];
/// Without tuning, images of so many samples take this kernel.
const LARGE: usize = 1 << 20;

/// Whether the kernel can run `branch`.
pub(super) fn fits(op: &Polynomial, branch: &Branch, target: &Target<'_>) -> bool {
    let usable = |stencil: RowStencil| {
        stencil.side > 1
            && [1, 2, 4, 8].contains(&stencil.dilation)
            && Ladder::of(op, stencil.sign).is_some()
            && !Kernel::all(op, &stencil, target).is_empty()
    };
    branch.parent.cols >= LEAST_LINE && RowStencil::of(&op.quadrant, branch).is_some_and(usable)
}

/// Whether `ops` take less time as ladders than as a pass for each power.
pub(super) fn pays(ops: &[Polynomial], target: &Target<'_>) -> bool {
    let (hardware, op) = (target.hardware, &ops[0]);
    let samples = op.branches[0].parent.samples() * target.batch;
    if hardware.always_fuses || !hardware.tuned {
        return hardware.always_fuses || samples >= LARGE;
    }
    let cycles: usize = kinds(ops).iter().map(|nodes| plan(op, nodes, target).cycles).sum();
    // Both estimates are fitted to an H100.
    let taps = op.quadrant.iter().flatten().filter(|&&tap| tap != 0.0).count();
    let all = samples * op.branches.len() * ops.len() / hardware.processors;
    let powers = op.degree() * (8000 + all * (140 + 5 * taps) / 128);
    // The shader `power` takes longer than the kernel, since it wraps every address.
    cycles < if hardware.lockstep_ladder { powers * 29 / 20 } else { powers }
}

/// The launches write disjoint planes.
pub(super) fn launches(ops: &[Polynomial], target: &Target<'_>) -> Vec<Launch> {
    kinds(ops).iter().map(|nodes| launch(&ops[0], nodes, target)).collect()
}

type Node<'a> = (&'a Branch, RowStencil);

/// The branches that can share a kernel.
fn kinds(ops: &[Polynomial]) -> Vec<Vec<Node<'_>>> {
    let branches = ops.iter().flat_map(|op| &op.branches);
    let mut nodes = Vec::from_iter(
        branches.filter_map(|branch| Some((branch, RowStencil::of(&ops[0].quadrant, branch)?))),
    );
    let kind = |node: &Node<'_>| (node.1.side, node.1.dilation);
    nodes.sort_by_key(kind);
    nodes.chunk_by(|a, b| kind(a) == kind(b)).map(<[_]>::to_vec).collect()
}

fn launch(op: &Polynomial, nodes: &[Node<'_>], target: &Target<'_>) -> Launch {
    let Plan { kernel, shares, .. } = plan(op, nodes, target);
    let (stencil, (rows, cols)) = (&nodes[0].1, nodes[0].0.parent.size());
    let (merge, children) = (op.direction == Direction::Merge, Ladder::by_degree(op));
    // The lists are filled up with repeats, so that the number of scales makes no new kernel.
    let filled = |planes: &dyn Fn(&Branch) -> Vec<Plane>, count: usize| {
        values(nodes.iter().flat_map(|node| planes(node.0))).into_iter().cycle().take(count)
    };
    let parents = filled(&|branch| vec![branch.parent], MOST_ALIKE);
    let buffers =
        Vec::from_iter(parents.chain(filled(&|branch| branch.children.into(), 2 * MOST_ALIKE)));
    let buffer = |plane: Plane| {
        Field::int(buffers.iter().take_while(|&&value| value != plane.value).count())
    };
    let node = |(branch, stencil): &Node<'_>| {
        let ladder = Ladder::of(op, stencil.sign).expect("the branch fits");
        let [low, high] = children.map(|k| branch.children[k]);
        Record(vec![
            ("parent_at", Field::offset(branch.parent.offset)),
            ("low_at", Field::offset(low.offset)),
            ("high_at", Field::offset(high.offset)),
            ("parent", buffer(branch.parent)),
            ("low", buffer(low)),
            ("high", buffer(high)),
            ("rise", Field::Int(stencil.down[0])),
            ("shear", Field::Int(stencil.down[1])),
            ("weight0", Field::Real(ladder.weights[0])),
            ("weight1", Field::Real(ladder.weights[1])),
            ("weight2", Field::Real(ladder.weights[2])),
            ("second0", Field::Real(ladder.seconds[0])),
            ("second1", Field::Real(ladder.seconds[1])),
            ("low_gain", Field::Real(ladder.gains[0])),
            ("high_gain", Field::Real(ladder.gains[1])),
        ])
    };
    let records = nodes.iter().map(node).collect();
    let run = |run: &Run| {
        Record(vec![
            ("node", Field::int(run.node)),
            ("top", Field::Int(run.top)),
            ("left", Field::Int(run.left.rem_euclid(cols as i64))),
            ("lines", Field::int(run.lines)),
            ("width", Field::int(run.width)),
        ])
    };
    let ranges = shares.iter().scan(0, |end, share| {
        *end += share.len();
        Some(Record(vec![("first", Field::int(*end - share.len())), ("end", Field::int(*end))]))
    });
    let mut constants = vec![
        ("SIDE", Constant::Int(stencil.side)),
        ("TAPS", Constant::Reals(stencil.taps.concat())),
        ("DILATION", Constant::Int(stencil.dilation)),
        ("STEPS", Constant::Int(op.degree())),
        ("MIRRORED", Constant::Flag(op.extension == Extension::Symmetric)),
        ("MERGE", Constant::Flag(merge)),
    ];
    constants.extend(kernel.constants);
    let mut bindings = Vec::new();
    if target.hardware.lockstep_ladder {
        let branch = nodes[0].0;
        let [low, high] = children.map(|k| branch.children[k].value);
        bindings.push(Binding::new("parent", branch.parent.value, merge));
        bindings.push(Binding::new("high", high, !merge));
        // A buffer that is written may be bound only once.
        bindings.extend((merge || low != high).then(|| Binding::new("low", low, !merge)));
        constants.push(("APART", Constant::Flag(low != high)));
    } else {
        let bind = |(n, name)| Binding::new(name, buffers[n], merge == (n < MOST_ALIKE));
        bindings.extend(BUFFERS.into_iter().enumerate().map(bind));
    }
    Launch {
        kernel: "ladder",
        constants,
        threads: kernel.threads,
        blocks: shares.len(),
        shared_samples: kernel.shared_samples,
        bindings,
        args: Record(vec![("rows", Field::int(rows)), ("cols", Field::int(cols))]),
        tables: vec![
            Table::stored("shares", "Share", ranges.collect()),
            Table::stored("runs", "Run", shares.iter().flatten().map(run).collect()),
            Table::stored("nodes", "Node", records),
        ],
        ..Launch::default()
    }
}
