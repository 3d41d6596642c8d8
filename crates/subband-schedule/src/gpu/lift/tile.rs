//! A block lifts one tile in shared memory. The tile lies along the stencil's own axes, where the
//! stencil is separable and the same for every node.

use subband_backend::Result;
use subband_backend::op::Lift;
use subband_signal::Point;

use super::{Walk, common, pairs};
use crate::Patch;
use crate::gpu::{Constant, Field, Launch, Target};

/// A tile's core, and the halo on each side of it.
#[derive(Debug, Clone, Copy)]
struct Tile {
    rows: usize,
    cols: usize,
    taps: usize,
    halo: usize,
    /// How much less is loaded of the coset that is lifted first. Cosets that share rows of memory
    /// load best alike.
    trim: usize,
}

impl Tile {
    /// Twice an odd number, so that neither a sloping row nor a column meets a bank twice.
    fn pitch(self) -> usize {
        (self.cols + 2 * self.halo + 2).next_multiple_of(4) - 2
    }

    /// Both cosets, and a wide stencil's first pass.
    fn shared_samples(self) -> usize {
        let full = self.rows + 2 * self.halo;
        let short = full - (self.taps - 1);
        (2 * full - self.trim + if self.taps > 2 { short } else { 0 }) * self.pitch()
    }

    /// A thread for each column of each coset, as many times over as is useful.
    fn threads(self, most: usize) -> usize {
        let columns = 2 * (self.cols + 2 * self.halo);
        ((most.min(384) / columns).max(1) * columns).next_multiple_of(32)
    }

    /// The largest tile that leaves room for three on a processor, unless it leaves most processors idle.
    fn choose(op: &Lift, walks: &[Walk<'_>], pairs: usize, target: &Target<'_>) -> Self {
        let taps = op.lifting.taps.len();
        let halo = (taps - 1) * op.lifting.steps.len() / 2;
        let trim = if walks.iter().any(|walk| walk.interleaves(false)) { 0 } else { taps - 1 };
        let room = target.hardware.shared_bytes.min(75 << 10) / target.dtype.bytes();
        let sizes = [(52, 64), (32, 64), (32, 32), (16, 32)];
        let tiles = sizes.map(|(rows, cols)| Self { rows, cols, taps, halo, trim });
        let fills = |tile: &Self| match target.hardware.tuned {
            true => 3 * pairs >= target.hardware.processors * tile.rows * tile.cols,
            false => pairs > 0 && tile.cols == 32,
        };
        let smallest =
            Self { rows: if taps > 8 { 12 } else { 16 }, cols: 24, taps, halo, trim: taps - 1 };
        tiles
            .into_iter()
            .find(|tile| tile.shared_samples() <= room && fills(tile))
            .unwrap_or(smallest)
    }
}

pub(super) fn launch(op: &Lift, walks: &[Walk<'_>], target: &Target<'_>) -> Result<Launch> {
    launch_some(
        op,
        walks,
        Tile::choose(op, walks, pairs(walks, target), target),
        target,
        |_, _, _| true,
    )
}

/// Small tiles follow a cut most closely.
pub(super) fn near_cuts(
    op: &Lift,
    walks: &[Walk<'_>],
    target: &Target<'_>,
    mut reads: impl FnMut(usize, Point),
) -> Result<Launch> {
    launch_some(op, walks, Tile::choose(op, walks, 0, target), target, |node, loaded, cut| {
        if cut {
            walks[node].points(loaded).for_each(|point| reads(node, point));
        }
        cut
    })
}

/// `wanted` is told each tile's node, what it loads, and whether a cut crosses that.
fn launch_some(
    op: &Lift,
    walks: &[Walk<'_>],
    tile: Tile,
    target: &Target<'_>,
    mut wanted: impl FnMut(usize, Patch, bool) -> bool,
) -> Result<Launch> {
    let (size, halo) = ([tile.rows as i64, tile.cols as i64], tile.halo as i64);
    let span = size.map(|side| side + halo);
    let mut blocks = Vec::new();
    for (node, walk) in walks.iter().enumerate() {
        for core in walk.blocks(size) {
            let load_at = walk.corner_index(false, core.origin, -halo, span);
            let loaded = Patch {
                origin: core.origin.map(|at| at - halo),
                size: core.size.map(|side| side + 2 * halo),
            };
            if wanted(node, loaded, load_at.is_none()) {
                let store_at = walk.corner_index(true, core.origin, 0, core.size);
                let mut record = walk.block_record(node, core, span);
                record.0.extend(
                    [("load_at", load_at), ("store_at", store_at)]
                        .map(|(name, at)| (name, Field::Offset(at.unwrap_or(-1)))),
                );
                blocks.push(record);
            }
        }
    }
    let mut launch = common("lift_tile", op, walks, blocks, span)?;
    launch.threads = tile.threads(target.hardware.threads);
    launch.shared_samples = tile.shared_samples();
    let resident = (227 << 10) / (launch.shared_samples * target.dtype.bytes() + 1024);
    launch.constants.extend([
        ("ROWS", Constant::Int(tile.rows)),
        ("COLS", Constant::Int(tile.cols)),
        ("HALO", Constant::Int(tile.halo)),
        ("TRIM", Constant::Int(tile.trim)),
        ("PITCH", Constant::Int(tile.pitch())),
        ("RESIDENT", Constant::Int(resident.clamp(1, 1280 / launch.threads))),
    ]);
    Ok(launch)
}
