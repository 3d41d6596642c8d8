//! A block marches down a strip of memory rows, a column to a thread, with two wide lifting steps.
//!
//! It reads each sample little more than once, where a tile reads it nearly twice. But it takes a
//! while to get going, and its stencil must lie along the rows or at 45 degrees to them.

use subband_backend::Result;
use subband_backend::op::{Direction, Lift};

use super::{Walk, common, pairs};
use crate::Patch;
use crate::gpu::parts::SECTOR;
use crate::gpu::{Constant, Launch, Target};

/// Samples between the buffers in shared memory, which threads in the halo may run into.
const GUARD: usize = 16;
/// About the lines of a block. More would waste less on warming up, but balance worse.
const LINES: usize = 280;
/// Below this, tiles are as fast.
const LEAST_EFFICIENCY: f64 = 0.55;

#[derive(Clone, Copy)]
struct Strip {
    threads: usize,
    resident: usize,
    size: [i64; 2],
    /// The share of the work that is not halo, warming up or an idle processor.
    efficiency: f64,
}

/// Nothing if `walks`, which are equally steep, are better done as tiles.
pub(super) fn launch(op: &Lift, walks: &[Walk<'_>], target: &Target<'_>) -> Result<Option<Launch>> {
    let (weights, taps) = (&op.lifting.taps, op.lifting.taps.len());
    let antisymmetric =
        taps % 2 == 0 && weights.iter().zip(weights.iter().rev()).all(|(a, b)| *a == -b);
    let slope = walks.first().map_or(usize::MAX, |walk| walk.frame.slope.unsigned_abs() as usize);
    if !target.hardware.tuned
        || !antisymmetric
        || taps < 4
        || op.lifting.steps.len() != 2
        || slope > 1
        || walks.iter().any(|walk| walk.zigzags() || walk.node.grid().iter().any(|&side| side < 32))
    {
        return Ok(None);
    }
    let walks: Vec<Walk<'_>> = walks.iter().map(|walk| walk.along_rows()).collect();
    let shared_samples = |threads: usize| (2 + 3 * slope) * (taps * (threads + 1) + GUARD) + GUARD;
    let warm_up = 2 * (1 + slope) * taps;

    let hardware = target.hardware;
    let pairs = pairs(&walks, target);
    let strip = |threads: usize| {
        // Each has 128 registers in `f32`.
        let resident = (2048 / target.dtype.bytes() / threads).max(1);
        let slots = hardware.processors * resident;
        let cols = (threads - 2 * (taps - 1)) / SECTOR * SECTOR;
        let count = |lines: usize| {
            walks.iter().map(|walk| walk.blocks([lines as i64, cols as i64]).count()).sum::<usize>()
                * target.batch
        };
        let waves = pairs.div_ceil(slots * cols * LINES);
        let fewest = pairs.div_ceil(waves * slots * cols).next_multiple_of(taps);
        let options = (fewest..=2 * fewest).step_by(taps * (1 + fewest / 400)).map(|lines| {
            let work = count(lines).next_multiple_of(slots) * (lines + warm_up * 2 / 3) * threads;
            Strip {
                threads,
                resident,
                size: [lines as i64, cols as i64],
                efficiency: pairs as f64 / work as f64,
            }
        });
        options.max_by(|a, b| a.efficiency.total_cmp(&b.efficiency))
    };
    let fits = |&threads: &usize| {
        threads <= hardware.threads
            && shared_samples(threads) * target.dtype.bytes() <= hardware.shared_bytes
    };
    let best = [64, 128, 192, 256]
        .into_iter()
        .filter(fits)
        .filter_map(strip)
        .max_by(|a, b| a.efficiency.total_cmp(&b.efficiency));
    let Some(strip) = best.filter(|strip| strip.efficiency >= LEAST_EFFICIENCY) else {
        return Ok(None);
    };

    let span = [strip.size[0] + (warm_up + 3 * taps) as i64, strip.threads as i64];
    // Moved over by the halo, so that warps start on a sector wherever the rows do not shear.
    let mut blocks = Vec::new();
    for (node, walk) in walks.iter().enumerate() {
        blocks.extend(walk.blocks(strip.size).map(|core| {
            walk.block_record(
                node,
                Patch { origin: [core.origin[0], core.origin[1] + taps as i64 - 1], ..core },
                span,
            )
        }));
    }
    let mut launch = common("lift_strip", op, &walks, blocks, span)?;
    (launch.threads, launch.shared_samples) = (strip.threads, shared_samples(strip.threads));
    launch.constants.extend([
        ("SLOPE", Constant::Int(slope)),
        ("SPLIT", Constant::Flag(op.direction == Direction::Split)),
        ("GUARD", Constant::Int(GUARD)),
        ("RESIDENT", Constant::Int(strip.resident)),
    ]);
    Ok(Some(launch))
}
