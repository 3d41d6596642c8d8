//! A strip takes some thirty lines to warm up. So the strips of a launch are laid end to end, and cut into one share
//! for each block that runs at once.

use subband_backend::op::Polynomial;
use subband_signal::Point;

use super::Node;
use super::kernel::Kernel;
use crate::gpu::Target;
use crate::gpu::parts::SECTOR;

/// The most lines of a block, on average. Mesa's software driver ends a shader's loops after 65,535 turns.
const MOST_LINES: usize = 4096;

/// Lines of one strip, which start at `[top, left]`.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub node: usize,
    pub top: i64,
    pub left: i64,
    pub lines: usize,
    pub width: usize,
}

pub(super) struct Plan {
    pub kernel: Kernel,
    /// Each block's runs.
    pub shares: Vec<Vec<Run>>,
    /// About how long the launch takes.
    pub cycles: usize,
}

pub(super) fn plan(op: &Polynomial, nodes: &[Node<'_>], target: &Target<'_>) -> Plan {
    let (stencil, (rows, cols)) = (&nodes[0].1, nodes[0].0.parent.size());
    let downs = Vec::from_iter(nodes.iter().map(|node| node.1.down));
    let with = |kernel: Kernel, waves: usize| {
        // The later steps start later.
        let warm_up = (op.degree() + 1) * (stencil.side - 1) / 2 + kernel.delay;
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
        let slots = target.slots() * kernel.resident;
        let shares = deal(&strips, &downs, warm_up, (waves * slots / target.batch).max(1));
        let lines = |share: &Vec<Run>| share.iter().map(|run| run.lines + warm_up).sum::<usize>();
        let longest = shares.iter().map(lines).max().unwrap_or(0);
        let cycles = 4000 + (shares.len() * target.batch).div_ceil(slots) * longest * kernel.cycles;
        Plan { kernel, shares, cycles }
    };
    let tried = if target.hardware.tuned { usize::MAX } else { 1 };
    let waves = if target.batch > 1 { 1..=4 } else { 1..=1 };
    let kernels = Kernel::all(op, stencil, target).into_iter().take(tried);
    let plans =
        kernels.flat_map(|kernel| waves.clone().map(move |waves| with(kernel.clone(), waves)));
    plans.min_by_key(|plan| plan.cycles).expect("each branch fits some kernel")
}

/// Cuts `strips` into shares of about the same cost, which fill rounds of `blocks`.
///
/// `downs` has each node's step from one line to the next.
fn deal(strips: &[Run], downs: &[Point], warm_up: usize, blocks: usize) -> Vec<Vec<Run>> {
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
                let [rise, shear] = downs[rest.node].map(|step| step * lines as i64);
                (rest.top, rest.left) = (rest.top + rise, rest.left + shear);
                rest.lines -= lines;
                room -= lines + warm_up;
            }
        }
        shares
    };
    let total: usize = strips.iter().map(|strip| strip.lines).sum();
    let blocks = blocks * (total + strips.len() * warm_up).div_ceil(blocks * MOST_LINES);
    let mut cost = warm_up + total.div_ceil(blocks);
    loop {
        let shares = cut(cost);
        if shares.len() <= blocks {
            return shares;
        }
        cost += 1 + cost / 100;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_have_every_line_and_none_is_long() {
        for (count, lines, blocks) in [(1, 70_000, 1), (3000, 1, 1), (12, 8192, 7), (3, 2048, 132)]
        {
            let strips = vec![Run { node: 0, top: 0, left: 0, lines, width: 8 }; count];
            let shares = deal(&strips, &[[1, 0]], 30, blocks);
            assert_eq!(shares.iter().flatten().map(|run| run.lines).sum::<usize>(), count * lines);
            let cost = |share: &Vec<Run>| share.iter().map(|run| run.lines + 30).sum::<usize>();
            assert!(
                shares.iter().all(|share| cost(share) <= MOST_LINES * 9 / 8),
                "{count} of {lines}"
            );
        }
    }
}
