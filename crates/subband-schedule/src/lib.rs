//! What subband's own backends share: which ops run as one kernel, where intermediate results
//! live, and the geometry of GPU launches.
//!
//! **This crate is internal.** It has no stable interface, and the backends depend on its exact
//! version. A backend of your own needs only `subband-backend`.
#![doc(hidden)]
#![allow(missing_docs)]

mod fuse;
mod geometry;
pub mod gpu;
mod pages;
mod place;
pub mod sparse;
mod step;

pub use fuse::cascade::Cascade;
pub use fuse::horner::Power;
pub use fuse::march::{March, Phase, Seam};
pub use fuse::pair::LiftPair;
pub use fuse::spectral::Spectral;
pub use fuse::volume::VolumeLevel;
pub use geometry::channels::{Channel, channels};
pub use geometry::cover::{Patch, cover};
pub use geometry::fold::Fold;
pub use geometry::frame::{Frame, Pass, coordinates, offset};
pub(crate) use geometry::phases::Phases;
pub use geometry::polyphase::Polyphase;
pub use geometry::row_stencil::RowStencil;
pub use geometry::tiling::{FftCosts, Tiling};
pub use pages::ask_for_huge_pages;
pub use place::{Operand, Placement};
pub use step::{BINS, Parts, Reduction, Step};

use subband_backend::op::Op;
use subband_backend::{Program, Result};

/// What a backend wants of its schedule.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    /// The longest reach of a pyramid's filters, down and up, that are fused.
    pub march_reach: [usize; 2],
    /// The widest halo of a fused step, lifting included. 0 fuses nothing.
    pub march_halo: usize,
    /// Whether a fused step may have a [`Seam`].
    pub mend_seams: bool,
    /// Whether wavelet levels with short filters are one step.
    pub fuse_levels: bool,
    /// The longest filters of a [`VolumeLevel`] on a GPU.
    pub volume_taps: usize,
    /// Whether to spend scratch so that independent steps share no buffer and can overlap.
    pub overlap: bool,
    pub fft: FftCosts,
    /// Whether what a CPU thread would keep in its workspace needs a temporary.
    pub gpu: bool,
}

/// A program's kernels in order, with a buffer for each value that they store.
pub struct Schedule {
    pub steps: Vec<Step>,
    pub placement: Placement,
}

impl Schedule {
    /// `program` must be complete. `further` fuses what pays only on some devices.
    pub fn new(
        program: &Program,
        policy: Policy,
        further: impl FnOnce(Vec<Step>) -> Vec<Step>,
    ) -> Result<Self> {
        let (steps, mut program) = (further(fuse::march::fuse(program, policy)), program.clone());
        let lower = |step| match step {
            Step::Op(Op::Polynomial(op)) => {
                fuse::horner::powers(&op, &mut program).into_iter().map(Step::Power).collect()
            }
            step => vec![step.with_passes(&mut program, &policy)],
        };
        let steps: Vec<Step> = steps.into_iter().flat_map(lower).collect();
        for step in &steps {
            if let Step::Fourier(_, tiling, _) = step {
                tiling.check_room_for_spectrum()?;
            }
        }
        let placement = Placement::new(&program, &steps, policy.overlap);
        Ok(Self { steps, placement })
    }
}
