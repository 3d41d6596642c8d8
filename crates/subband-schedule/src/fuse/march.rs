//! Finds the ops that run as one kernel.

use std::cmp::Reverse;
use std::ops::Range;

use subband_backend::op::{Direction, Lift, Node, Op, Sampling, Separable};
use subband_backend::{Plane, Program, Role, Value};
use subband_signal::{Bank, Coset, Extension, Point, Wrap};

use crate::fuse::compose::composed;
use crate::{Cascade, Policy, Step, VolumeLevel};

/// A pyramid step, and up to two levels of four-point lifting on its bandpass, on the plain torus.
///
/// It runs down the image two rows at a time: an odd row `2i - 1` and the even row `2i`.
#[derive(Debug, Clone)]
pub struct March {
    pub direction: Direction,
    pub fine: Plane,
    pub coarse: Plane,
    /// The bandpass if `levels` is 0, and otherwise the first of the bands.
    pub detail: Plane,
    /// Taps from the centre outwards, padded to an even reach.
    pub down: Vec<f64>,
    /// Taps from the centre outwards, padded to an odd reach.
    pub up: Vec<f64>,
    pub levels: usize,
    /// The steps of each level, in the order and with the sign that `direction` gives them.
    pub steps: Vec<(Coset, f64)>,
    /// Where the samples go, by `2·(row parity) + (column parity)`. Of rows `2i - 1` and `2i`,
    /// phase 0 is row `i` of its band and the others are row `i - 1`. Unused if `levels` is 0.
    pub phases: [Phase; 4],
    /// The distance between those rows.
    pub pitch: usize,
    /// If level 2 is really on another torus, how to mend the result.
    pub seam: Option<Seam>,
}

/// A twisted torus differs from the plain one only near its cuts. So a split stores level 1 there
/// too, and level 2 is then done again on those parts alone.
#[derive(Debug, Clone)]
pub struct Seam {
    /// Where level 1 goes, in the value that `lift` reads. Its pitch is the image's width.
    pub phases: [Phase; 4],
    pub lift: Lift,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Phase {
    /// Within the value of [`March::detail`].
    pub offset: usize,
    /// The factor on the way to memory in a split, and from it in a merge.
    pub gain: f64,
}

impl March {
    /// How many rows the output trails the input by, which is also the halo. It is odd.
    pub fn lag(&self) -> usize {
        self.down.len() + self.up.len() - 2 + self.levels * self.steps.len()
    }
}

pub(crate) fn fuse(program: &Program, policy: Policy) -> Vec<Step> {
    let ops = program.ops();
    let mut steps: Vec<Option<Step>> = ops.iter().cloned().map(|op| Some(Step::Op(op))).collect();
    let mut replace = |range: Range<usize>, step: Step| {
        let rest = ops[..range.start].iter().chain(&ops[range.end..]);
        let free = steps[range.clone()].iter().all(|step| matches!(step, Some(Step::Op(_))))
            && hides_only_its_own(&step, &ops[range.clone()], rest);
        if free {
            steps[range.clone()].fill(None);
            steps[range.start] = Some(step);
        }
        free
    };
    for at in 0..ops.len() {
        let short = |march: &March| {
            march.down.len() - 1 <= policy.march_reach[0]
                && march.up.len() - 1 <= policy.march_reach[1]
        };
        let Some(pyramid) = pyramid_step(&ops[at..]).filter(short) else { continue };
        for levels in (0..=2).rev() {
            let range = match pyramid.direction {
                Direction::Split => at..at + 2 + levels,
                Direction::Merge => at.wrapping_sub(levels)..at + 2,
            };
            let Some(group) = ops.get(range.clone()) else { continue };
            let march = with_levels(pyramid.clone(), group)
                .or_else(|| with_seam(&pyramid, group).filter(|_| policy.mend_seams));
            let Some(march) = march.filter(|march| march.lag() <= policy.march_halo) else {
                continue;
            };
            if replace(range, Step::March(Box::new(march))) {
                break;
            }
        }
    }
    // The finest levels gain most. They come first in a split, and last in a merge.
    let cascades =
        ops.windows(3).enumerate().filter_map(|(at, group)| Some((at, Cascade::of(group)?)));
    let mut cascades: Vec<_> = cascades.filter(|_| policy.fuse_levels).collect();
    cascades.sort_by_key(|(_, cascade)| Reverse(cascade.image.samples()));
    for (at, cascade) in cascades {
        replace(at..at + 3, Step::Cascade(Box::new(cascade)));
    }
    for (at, pair) in ops.windows(2).enumerate().filter(|_| policy.fuse_levels) {
        if let Some(both) = composed(pair) {
            replace(at..at + 2, Step::Op(both.into()));
        }
    }
    for (at, group) in ops.windows(3).enumerate() {
        if let Some(level) = VolumeLevel::of(group, &policy) {
            replace(at..at + 3, Step::Volume(Box::new(level)));
        }
    }
    steps.into_iter().flatten().collect()
}

/// Whether nothing outside `group` needs a value that `step` no longer stores.
fn hides_only_its_own<'a>(step: &Step, group: &[Op], rest: impl Iterator<Item = &'a Op>) -> bool {
    let [reads, stored] = step.values();
    let written = group.iter().flat_map(Op::writes).map(|plane| plane.value);
    let hidden: Vec<Value> = written.filter(|value| !stored.contains(value)).collect();
    let mut needed = rest.flat_map(Op::reads).map(|plane| plane.value).chain(reads);
    hidden.iter().all(|value| value.role == Role::Temporary)
        && !needed.any(|value| hidden.contains(&value))
}

fn pyramid_step(ops: &[Op]) -> Option<March> {
    let [Op::Separable(down), Op::Separable(up), ..] = ops else { return None };
    let base = |op: &Separable| op.base.map(|base| (base.plane, base.factor));
    let chained = (down.direction, up.direction) == (Direction::Split, Direction::Merge)
        && down.bands == up.bands
        && [down, up].iter().all(|op| {
            let half = op.bands[0];
            op.extension == Extension::Periodic && op.image.size() == (2 * half.rows, 2 * half.cols)
        });
    let (direction, fine, coarse, detail) = match (base(down), base(up)?) {
        (None, (fine, -1.0)) if fine == down.image => {
            (Direction::Split, fine, down.bands[0], up.image)
        }
        (Some((coarse, -1.0)), (detail, 1.0)) if detail == down.image => {
            (Direction::Merge, up.image, coarse, detail)
        }
        _ => return None,
    };
    chained.then_some(March {
        direction,
        fine,
        coarse,
        detail,
        down: half_taps(&down.bank, 0)?,
        up: half_taps(&up.bank, 1)?,
        levels: 0,
        steps: Vec::new(),
        phases: Default::default(),
        pitch: 0,
        seam: None,
    })
}

/// The taps of a centred symmetric filter, with a reach of the given parity.
fn half_taps(bank: &Bank, parity: usize) -> Option<Vec<f64>> {
    let [taps] = bank.filters() else { return None };
    let reach = taps.len() / 2;
    let centred = taps.len() % 2 == 1 && bank.first() == -(reach as i32);
    let mut half = taps[reach..].to_vec();
    half.extend((reach % 2 != parity).then_some(0.0));
    (centred && taps.iter().eq(taps.iter().rev())).then_some(half)
}

/// Adds the lifts of `group`, if they are the first levels of a McClellan tree on the bandpass.
fn with_levels(mut march: March, group: &[Op]) -> Option<March> {
    let mut lifts: Vec<&Lift> = group
        .iter()
        .filter_map(|op| if let Op::Lift(lift) = op { Some(lift) } else { None })
        .collect();
    if march.direction == Direction::Merge {
        lifts.reverse();
    }
    march.levels = group.len() - 2;
    let Some(&first) = lifts.first() else { return (march.levels == 0).then_some(march) };
    let lifting = &first.lifting;
    let alike =
        lifts.iter().all(|lift| lift.direction == march.direction && lift.lifting == *lifting);
    let [root] = &first.nodes[..] else { return None };
    if lifts.len() != march.levels || !alike || lifting.taps != [-1.0, 1.0] {
        return None;
    }
    if !is_plain(root, march.detail, Sampling::Quincunx, [1, 0], [0, 1]) {
        return None;
    }
    let ([even, odd], half) = (lifting.gains, march.fine.cols / 2);
    let phases = match lifts.get(1).map(|lift| &lift.nodes[..]) {
        None => {
            let [a, b] = root.children.map(|child| child.offset);
            (march.detail, march.pitch) = (root.children[0], 2 * half);
            [(a, even), (b + half, odd), (b, odd), (a + half, even)]
        }
        Some([upper, lower]) => {
            let mut halves = [upper, lower].into_iter().zip(root.children);
            if !halves
                .all(|(node, parent)| is_plain(node, parent, Sampling::Diagonal, [1, 1], [-1, 1]))
            {
                return None;
            }
            let [[a, b], [c, d]] =
                [upper, lower].map(|node| node.children.map(|child| child.offset));
            (march.detail, march.pitch) = (upper.children[0], half);
            [(a, even * even), (d, odd * odd), (c, odd * even), (b, even * odd)]
        }
        Some(_) => return None,
    };
    let split = march.direction == Direction::Split;
    march.phases = phases
        .map(|(offset, gain)| Phase { offset, gain: if split { gain } else { gain.recip() } });
    march.steps = if split {
        lifting.steps.clone()
    } else {
        lifting.steps.iter().rev().map(|&(target, factor)| (target, -factor)).collect()
    };
    Some(march)
}

/// A split of two levels whose second would fuse if it were on the plain torus.
fn with_seam(pyramid: &March, group: &[Op]) -> Option<March> {
    let [_, _, _, Op::Lift(lift)] = group else { return None };
    // Most of a thinner image is near a cut.
    if pyramid.fine.rows.min(pyramid.fine.cols) < 128 {
        return None;
    }
    let mut plain = lift.clone();
    plain.nodes.iter_mut().for_each(|node| node.wrap = Wrap::PLAIN);
    let march = with_levels(pyramid.clone(), &[&group[..3], &[Op::Lift(plain)]].concat())?;
    let phases = with_levels(pyramid.clone(), &group[..3])?.phases;
    Some(March { seam: Some(Seam { phases, lift: lift.clone() }), ..march })
}

fn is_plain(node: &Node, parent: Plane, sampling: Sampling, p: Point, q: Point) -> bool {
    (node.parent, node.sampling, node.p, node.q, node.wrap) == (parent, sampling, p, q, Wrap::PLAIN)
        && !node.negate_steps
        && !node.negate_odd
}
