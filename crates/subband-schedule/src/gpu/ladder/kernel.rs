//! The two forms of the kernel `ladder`, and the shapes that their blocks can have.

use subband_backend::op::{Direction, Polynomial};

use crate::RowStencil;
use crate::gpu::parts::SECTOR;
use crate::gpu::{Constant, Target};

/// Columns to a thread, and threads to a step. Without tuning, the first that fits serves every size.
const SHAPES: [[usize; 2]; 4] = [[6, 128], [4, 128], [6, 64], [2, 128]];
/// The threads of a block in lockstep, likewise.
const LOCKSTEP_THREADS: [usize; 3] = [384, 256, 128];
/// The most unfinished samples of such a thread. More would spill from the registers of the widest block.
const MOST_SUMS: usize = 96;

#[derive(Clone)]
pub(super) struct Kernel {
    pub threads: usize,
    pub shared_samples: usize,
    /// The most columns that a strip makes.
    pub cols: usize,
    /// How many blocks a processor runs at once.
    pub resident: usize,
    /// The turns by which the results trail the loads, in lines.
    pub delay: usize,
    /// About how long a line takes.
    pub cycles: usize,
    /// Those that only its form has.
    pub constants: Vec<(&'static str, Constant)>,
}

impl Kernel {
    /// The shapes that fit the registers and the shared memory.
    pub fn all(op: &Polynomial, stencil: &RowStencil, target: &Target<'_>) -> Vec<Self> {
        let kernels: Vec<Self> = match target.hardware {
            hardware if hardware.copies_async => SHAPES
                .iter()
                .filter_map(|&shape| Self::by_roles(op, stencil, shape, target))
                .collect(),
            hardware if hardware.lockstep_ladder => LOCKSTEP_THREADS
                .iter()
                .filter(|&&threads| threads <= hardware.threads)
                .filter_map(|&threads| Self::in_lockstep(op, stencil, threads))
                .collect(),
            _ => Vec::new(),
        };
        kernels.into_iter().filter(|kernel| target.fits(kernel.shared_samples)).collect()
    }

    /// Each step has `group` threads of its own, and four more warps move the lines.
    fn by_roles(
        op: &Polynomial,
        stencil: &RowStencil,
        [width, group]: [usize; 2],
        target: &Target<'_>,
    ) -> Option<Self> {
        let (steps, reach, dilation) = (op.degree(), stencil.side - 1, stencil.dilation);
        let arrays = steps + if op.direction == Direction::Merge { 4 } else { 2 };
        let (span, threads) = (group * width, steps * group + 128);
        // A warp's neighbouring columns then fall in different banks.
        let plane = (span / dilation + reach - 32 / dilation).next_multiple_of(32) + 32 / dilation;
        let cols = own_cols(op, stencil, span)?;
        let registers = reach * (width + 1) * target.dtype.bytes() / 4 + 18;
        // The busiest of a processor's four schedulers issues in seven cycles of eight.
        let warps = (steps * group / 32).div_ceil(4);
        let instructions = width * (stencil.operations() + 4) + stencil.side;
        (registers <= ((1 << 16) / threads.next_multiple_of(128)).min(255)).then(|| Self {
            threads,
            shared_samples: arrays * 8 * dilation * plane,
            cols,
            resident: 1,
            delay: 8,
            cycles: 150 + instructions * warps * target.dtype.bytes() * 2 / 7,
            constants: vec![
                ("WIDTH", Constant::Int(width)),
                ("GROUP", Constant::Int(group)),
                ("PLANE", Constant::Int(plane)),
                ("STORED", Constant::Int(cols.next_multiple_of(32))),
            ],
        })
    }

    /// Each thread does every step for two columns.
    fn in_lockstep(op: &Polynomial, stencil: &RowStencil, threads: usize) -> Option<Self> {
        let (steps, reach, half) = (op.degree(), stencil.side - 1, stencil.side.div_ceil(2));
        let cols = own_cols(op, stencil, 2 * threads)?;
        let resident = LOCKSTEP_THREADS[0] / threads;
        let instructions = steps * (2 * stencil.operations() + stencil.side) + 80;
        (2 * steps * reach <= MOST_SUMS).then(|| Self {
            threads,
            shared_samples: 4 * (steps * threads + half * stencil.dilation),
            cols,
            resident,
            delay: steps + 1,
            cycles: 400 + instructions * resident * threads / 128 * 3 / 2,
            constants: vec![("REACH", Constant::Int(reach)), ("HALF", Constant::Int(half))],
        })
    }
}

/// The columns of `span` that are not halo, if they are at least half.
fn own_cols(op: &Polynomial, stencil: &RowStencil, span: usize) -> Option<usize> {
    let halo = op.degree() * (stencil.side - 1) * stencil.dilation;
    Some(span.checked_sub(halo)? / SECTOR * SECTOR).filter(|cols| 2 * cols >= span)
}
