//! A block takes a strip through all the lifting steps of a [`Ladder`], with warps of its own for each.
//!
//! A strip takes some thirty lines to warm up. So the strips of a level, from all scales, are laid end to end and cut
//! into one share for each processor.

use subband_backend::Plane;
use subband_backend::op::{Branch, Direction, Polynomial};
use subband_signal::Extension;

use super::parts::{LEAST_LINE, SECTOR};
use super::{Binding, Constant, Field, Launch, Record, Table, Target};
use crate::RowStencil;
use crate::fuse::ladder::{Ladder, MOST_ALIKE};

const BUFFERS: [&str; 3 * MOST_ALIKE] = [
    "buffer0", "buffer1", "buffer2", "buffer3", "buffer4", "buffer5", "buffer6", "buffer7",
    "buffer8", "buffer9", "buffer10", "buffer11",
];
/// Columns to a thread, and threads to a step. Without tuning, the first that fits serves every size.
const SHAPES: [[usize; 2]; 4] = [[6, 128], [4, 128], [6, 64], [2, 128]];
/// Without tuning, pictures of so many samples take this kernel.
const LARGE: usize = 1 << 20;

/// Whether the kernel can run `branch`.
pub(super) fn fits(op: &Polynomial, branch: &Branch, target: &Target<'_>) -> bool {
    let usable = |stencil: RowStencil| {
        stencil.side > 1
            && [1, 2, 4, 8].contains(&stencil.dilation)
            && Ladder::of(op, stencil.sign).is_some()
            && Kernel::all(op, &stencil, target).next().is_some()
    };
    target.hardware.copies_async
        && branch.parent.cols >= LEAST_LINE
        && RowStencil::of(&op.quadrant, branch).is_some_and(usable)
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
    cycles < op.degree() * (8000 + all * (140 + 5 * taps) / 128)
}

/// The launches write disjoint planes.
pub(super) fn launches(ops: &[Polynomial], target: &Target<'_>) -> Vec<Launch> {
    kinds(ops).iter().map(|nodes| launch(&ops[0], nodes, plan(&ops[0], nodes, target))).collect()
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

#[derive(Clone, Copy)]
struct Kernel {
    width: usize,
    group: usize,
    threads: usize,
    /// The samples between a line's residues in shared memory.
    plane: usize,
    shared_samples: usize,
    /// The most columns that a strip makes.
    cols: usize,
}

impl Kernel {
    /// The shapes that fit the registers and the shared memory.
    fn all(
        op: &Polynomial,
        stencil: &RowStencil,
        target: &Target<'_>,
    ) -> impl Iterator<Item = Self> {
        let (steps, reach, dilation) = (op.degree(), stencil.side - 1, stencil.dilation);
        let arrays = steps + if op.direction == Direction::Merge { 4 } else { 2 };
        SHAPES.into_iter().filter_map(move |[width, group]| {
            let (span, threads) = (group * width, steps * group + 128);
            // A warp's neighbouring columns then fall in different banks.
            let plane =
                (span / dilation + reach - 32 / dilation).next_multiple_of(32) + 32 / dilation;
            let shared_samples = arrays * 8 * dilation * plane;
            let cols = span.checked_sub(steps * reach * dilation)? / SECTOR * SECTOR;
            let registers = reach * (width + 1) * target.dtype.bytes() / 4 + 18;
            let fits = registers <= ((1 << 16) / threads.next_multiple_of(128)).min(255)
                && target.fits(shared_samples)
                && 2 * cols >= span;
            fits.then_some(Self { width, group, threads, plane, shared_samples, cols })
        })
    }
}

/// Lines of one strip, which start at `[top, left]`.
#[derive(Clone, Copy)]
struct Run {
    node: usize,
    top: i64,
    left: i64,
    lines: usize,
    width: usize,
}

struct Plan {
    kernel: Kernel,
    /// Each block's runs.
    shares: Vec<Vec<Run>>,
    /// About how long the launch takes.
    cycles: usize,
}

fn plan(op: &Polynomial, nodes: &[Node<'_>], target: &Target<'_>) -> Plan {
    let (stencil, (rows, cols)) = (&nodes[0].1, nodes[0].0.parent.size());
    // The later steps start later, and the lines take four turns to get in and out.
    let warm_up = (op.degree() + 1) * (stencil.side - 1) / 2 + 8;
    let with = |kernel: Kernel, waves: usize| {
        let width = cols.div_ceil(cols.div_ceil(kernel.cols)).next_multiple_of(SECTOR);
        let mut strips = Vec::new();
        for (node, (_, stencil)) in nodes.iter().enumerate() {
            let rise = stencil.down[0] as usize;
            for left in (0..cols).step_by(width) {
                strips.extend((0..rise.min(rows)).map(|top| Run {
                    node,
                    top: top as i64,
                    left: left as i64,
                    lines: (rows - top).div_ceil(rise),
                    width: width.min(cols - left),
                }));
            }
        }
        let slots = target.slots();
        let shares = deal(&strips, nodes, warm_up, (waves * slots / target.batch).max(1));
        let lines = |share: &Vec<Run>| share.iter().map(|run| run.lines + warm_up).sum::<usize>();
        let longest = shares.iter().map(lines).max().unwrap_or(0);
        // The busiest of a processor's four schedulers issues in seven cycles of eight.
        let warps = (op.degree() * kernel.group / 32).div_ceil(4);
        let instructions = kernel.width * (stencil.operations() + 4) + stencil.side;
        let line = 150 + instructions * warps * target.dtype.bytes() * 2 / 7;
        let cycles = 4000 + (shares.len() * target.batch).div_ceil(slots) * longest * line;
        Plan { kernel, shares, cycles }
    };
    let tried = if target.hardware.tuned { usize::MAX } else { 1 };
    let waves = if target.batch > 1 { 1..=4 } else { 1..=1 };
    let kernels = Kernel::all(op, stencil, target).take(tried);
    let plans = kernels.flat_map(|kernel| waves.clone().map(move |waves| with(kernel, waves)));
    plans.min_by_key(|plan| plan.cycles).expect("each branch fits some kernel")
}

/// Cuts `strips` into at most `blocks` shares of about the same cost.
fn deal(strips: &[Run], nodes: &[Node<'_>], warm_up: usize, blocks: usize) -> Vec<Vec<Run>> {
    let cut = |cost: usize| {
        let (mut shares, mut room) = (Vec::<Vec<Run>>::new(), 0);
        for mut rest in strips.iter().copied() {
            while rest.lines > 0 {
                if room <= warm_up {
                    shares.push(Vec::new());
                    room = cost;
                }
                let (lines, last) = (rest.lines.min(room - warm_up), shares.len() - 1);
                shares[last].push(Run { lines, ..rest });
                let [rise, shear] = nodes[rest.node].1.down.map(|step| step * lines as i64);
                (rest.top, rest.left) = (rest.top + rise, rest.left + shear);
                rest.lines -= lines;
                room -= lines + warm_up;
            }
        }
        shares
    };
    let total: usize = strips.iter().map(|strip| strip.lines).sum();
    let mut cost = warm_up + total.div_ceil(blocks);
    loop {
        let shares = cut(cost);
        if shares.len() <= blocks {
            return shares;
        }
        cost += 1 + cost / 100;
    }
}

fn launch(op: &Polynomial, nodes: &[Node<'_>], Plan { kernel, shares, .. }: Plan) -> Launch {
    let (stencil, (rows, cols)) = (&nodes[0].1, nodes[0].0.parent.size());
    let merge = op.direction == Direction::Merge;
    // The lists are filled up with repeats, so that the number of scales makes no new kernel.
    let values = |planes: &dyn Fn(&Branch) -> Vec<Plane>, count: usize| {
        let all = nodes.iter().flat_map(|node| planes(node.0)).map(|plane| plane.value);
        let mut values = Vec::from_iter(all);
        values.sort_by_key(|value| value.index);
        values.dedup();
        values.into_iter().cycle().take(count)
    };
    let parents = values(&|branch| vec![branch.parent], MOST_ALIKE);
    let buffers =
        Vec::from_iter(parents.chain(values(&|branch| branch.children.into(), 2 * MOST_ALIKE)));
    let buffer = |plane: Plane| {
        Field::int(buffers.iter().take_while(|&&value| value != plane.value).count())
    };
    let node = |(branch, stencil): &Node<'_>| {
        let ladder = Ladder::of(op, stencil.sign).expect("the branch fits");
        let [low, high] = [1 - ladder.high, ladder.high].map(|k| branch.children[k]);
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
    let nodes = nodes.iter().map(node).collect();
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
    let bind = |(n, name): (usize, &'static str)| {
        Binding::new(name, buffers[n], merge == (n < MOST_ALIKE))
    };
    Launch {
        kernel: "ladder",
        constants: vec![
            ("SIDE", Constant::Int(stencil.side)),
            ("TAPS", Constant::Reals(stencil.taps.concat())),
            ("DILATION", Constant::Int(stencil.dilation)),
            ("STEPS", Constant::Int(op.degree())),
            ("MIRRORED", Constant::Flag(op.extension == Extension::Symmetric)),
            ("MERGE", Constant::Flag(merge)),
            ("WIDTH", Constant::Int(kernel.width)),
            ("GROUP", Constant::Int(kernel.group)),
            ("PLANE", Constant::Int(kernel.plane)),
            ("STORED", Constant::Int(kernel.cols.next_multiple_of(32))),
        ],
        threads: kernel.threads,
        blocks: shares.len(),
        shared_samples: kernel.shared_samples,
        bindings: BUFFERS.into_iter().enumerate().map(bind).collect(),
        args: Record(vec![("rows", Field::int(rows)), ("cols", Field::int(cols))]),
        tables: vec![
            Table::stored("shares", "Share", ranges.collect()),
            Table::stored("runs", "Run", shares.iter().flatten().map(run).collect()),
            Table::stored("nodes", "Node", nodes),
        ],
        ..Launch::default()
    }
}
