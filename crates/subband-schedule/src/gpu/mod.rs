//! Turns each step into a launch of a kernel that exists in both CUDA and WGSL. Only `lift_pair` is for CUDA alone,
//! since it needs more shared memory than WGSL has.
//!
//! A backend writes a launch's constants, buffers and records as a preamble in its own language, so
//! a kernel sees the names that are given here. Each block works on one image of the batch, except in `sparse`
//! and `spectral`.

mod axial;
mod cascade;
mod cluster;
mod collaborate;
pub(crate) mod connect;
mod dense;
mod diffuse;
mod fourier;
mod gather;
mod halves;
mod hysteresis;
mod ladder;
mod lift;
mod map;
mod march;
mod pair;
mod parts;
mod pixels;
mod power;
mod quadrature;
mod record;
mod reduce;
mod refold;
mod regional;
mod resize;
mod reversible;
mod separable;
mod sparse;
mod spectral;
mod stationary;
mod superpixels;
mod tabulate;
mod volume;
mod window;

pub use record::{Constant, Field, Record, Table, Widths};

use subband_backend::op::Op;
use subband_backend::{DType, Error, Half, Program, Result, Value};

use crate::{FftCosts, LiftPair, Placement, Policy, Schedule, Step, fuse};

/// What the launches must fit.
#[derive(Debug, Clone, Copy)]
pub struct Hardware {
    /// The most threads in a block.
    pub threads: usize,
    /// The most shared memory of a block.
    pub shared_bytes: usize,
    /// Whether a processor's blocks have so little shared memory together that a few large ones leave it idle.
    pub shared_is_scarce: bool,
    /// How many neighbouring threads can exchange registers, if any can.
    pub lanes: Option<usize>,
    /// The block of a kernel whose warps work alone: a whole number of them.
    pub march_threads: usize,
    /// Multiprocessors or compute units, as far as is known.
    pub processors: usize,
    /// Whether independent launches run side by side.
    pub overlap: bool,
    /// Whether a kernel can limit its registers, so as to keep more blocks resident.
    pub caps_registers: bool,
    /// Whether it has [`Table::baked`].
    pub bakes_tables: bool,
    /// Whether a thread can have samples copied into shared memory without waiting for them.
    pub copies_async: bool,
    /// Whether its `ladder` is the form that needs no such copies, and little shared memory.
    pub lockstep_ladder: bool,
    /// Whether steps are fused wherever they can be, even if that is slower. Tests reach those kernels so.
    pub always_fuses: bool,
    pub fft: FftCosts,
    /// Whether the backend runs a [`LibraryFft`], in place of the kernel `fft_butterflies`.
    pub fft_library: bool,
    /// Whether kernels are chosen by the image's size and alignment. If not, one set of them serves every size.
    pub tuned: bool,
}

/// Complex 2-D transforms of the arrays in a launch's one buffer, in place and not scaled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LibraryFft {
    pub sides: [usize; 2],
    /// It is the number for each image.
    pub count: usize,
    pub inverse: bool,
}

/// A buffer of a launch.
#[derive(Debug, Clone, Copy)]
pub struct Binding {
    pub name: &'static str,
    pub value: Value,
    pub writes: bool,
    /// The samples in each access.
    pub width: usize,
    /// Whether every access is contiguous and starts on a multiple of its width.
    pub aligned: bool,
    /// Whether its accesses are atomic.
    pub atomic: bool,
    /// The type in memory, if it is not that of the value.
    pub half: Option<Half>,
}

impl Binding {
    fn new(name: &'static str, value: Value, writes: bool) -> Self {
        Self { name, value, writes, width: 1, aligned: true, atomic: false, half: None }
    }

    /// The size of one image's share.
    pub fn bytes(&self) -> usize {
        self.value.samples * self.half.map_or(self.value.dtype.bytes(), |_| Half::BYTES)
    }

    fn atomic(name: &'static str, value: Value) -> Self {
        Self { atomic: true, ..Self::new(name, value, true) }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// Launches with the same number write disjoint samples, and may run at once.
    pub step: usize,
    /// The source file, without its extension.
    pub kernel: &'static str,
    /// What runs in place of a kernel.
    pub library: Option<LibraryFft>,
    /// What the kernel is specialised on. Only `sparse` and `spectral` have sizes among them, though a size
    /// may choose among a few kernels.
    pub constants: Vec<(&'static str, Constant)>,
    /// What the source includes as `formula`.
    pub formula: String,
    /// Whether the kernel itself waits for the launch before, so that it may start while that still runs.
    pub starts_early: bool,
    pub threads: usize,
    /// It is the number for each image.
    pub blocks: usize,
    /// The images of each block, if it takes several. A buffer's stride is then that of such a group.
    pub pictures: Option<usize>,
    pub shared_samples: usize,
    pub bindings: Vec<Binding>,
    pub args: Record,
    pub tables: Vec<Table>,
}

/// The launches of `program`, in order.
pub fn launches(program: &Program, hardware: &Hardware) -> Result<(Vec<Launch>, Placement)> {
    if hardware.threads < parts::THREADS {
        return Err(unsupported(format_args!(
            "in blocks of fewer than {} threads",
            parts::THREADS
        )));
    }
    program.check_complete()?;
    let target = Target { hardware, dtype: program.dtype(), batch: program.batch() };
    let (mut launches, placement) = match sparse::launch(program, &target) {
        Some(launch) => (vec![launch], Placement::without_scratch(program)),
        None => step_by_step(program, target)?,
    };
    halves::apply(program, &mut launches)?;
    Ok((launches, placement))
}

fn step_by_step(program: &Program, target: Target<'_>) -> Result<(Vec<Launch>, Placement)> {
    let hardware = target.hardware;
    // A lane can only reach the lanes beside it, and a strip must be wider than its halo.
    let march_halo = hardware.lanes.map_or(0, |lanes| 2 * lanes - 4);
    let schedule = Schedule::new(
        program,
        Policy {
            march_reach: [4, 3],
            march_halo,
            mend_seams: true,
            fuse_levels: true,
            volume_taps: volume::most_taps(&target),
            overlap: hardware.overlap,
            fft: hardware.fft,
            gpu: true,
        },
        |steps| {
            let steps = fuse::spectral::fuse(steps, |plane| spectral::fits(plane, &target));
            let fits = |op: &_, branch: &_| ladder::fits(op, branch, &target);
            // WebGPU binds too few buffers for the planes of several scales.
            let across_scales = !hardware.lockstep_ladder;
            let steps =
                fuse::ladder::fuse(steps, across_scales, fits, |ops| ladder::pays(ops, &target));
            LiftPair::fuse(steps, |pair| pair::pays(pair, &target))
        },
    )?;
    let mut launches = Vec::new();
    for step in &schedule.steps {
        // Each inner list may run at once.
        let in_turn =
            |launches: Vec<Launch>| launches.into_iter().map(|launch| vec![launch]).collect();
        let stages: Vec<Vec<Launch>> = match step {
            Step::March(march) => {
                let (main, mend) = march::launches(march, &target)?;
                in_turn([main].into_iter().chain(mend).collect())
            }
            Step::Cascade(cascade) => vec![vec![cascade::launch(cascade)]],
            Step::Volume(level) => vec![vec![volume::launch(level, &target)]],
            Step::Power(step) => vec![vec![power::launch(step, &target)]],
            Step::Spectral(tree) => vec![vec![spectral::launch(tree, &target)]],
            Step::Ladders(ops) => vec![ladder::launches(ops, &target)],
            Step::LiftPairs(pairs) => {
                vec![pair::launches(pairs, &schedule, &target)]
            }
            Step::Fourier(op, tiling, tiles) => {
                let tiles = tiles.expect("the policy asks for them");
                in_turn(fourier::launches(op, tiling, tiles, &target))
            }
            Step::Passes(Op::Reduce(op), shared) => in_turn(reduce::launches(op, *shared)?),
            Step::Passes(Op::Hysteresis(op), shared) => in_turn(hysteresis::launches(op, *shared)),
            Step::Passes(Op::LocalMeans(op), work) => {
                in_turn(superpixels::local_means(op, *work, &target))
            }
            Step::Passes(Op::Connect(op), work) => in_turn(connect::launches(op, *work, &target)),
            Step::Passes(Op::Regional(op), work) => in_turn(regional::launches(op, *work)),
            Step::Passes(Op::Tabulate(op), work) => {
                in_turn(tabulate::launches(op, *work, &target)?)
            }
            Step::Passes(Op::Collaborate(op), work) => {
                in_turn(collaborate::launches(op, *work, &target))
            }
            Step::Op(Op::Quadrature(op)) => quadrature::launches(op, None, &target),
            Step::Passes(Op::Quadrature(op), filtered) => {
                quadrature::launches(op, Some(*filtered), &target)
            }
            Step::Op(op) | Step::Passes(op, _) => vec![side_by_side(op, &target)?],
        };
        for stage in stages {
            let step = launches.len();
            launches.extend(stage.into_iter().map(|launch| Launch { step, ..launch }));
        }
    }
    Ok((launches, schedule.placement))
}

fn side_by_side(op: &Op, target: &Target<'_>) -> Result<Vec<Launch>> {
    Ok(match op {
        Op::Lift(op) => lift::launches(op, target)?,
        Op::Separable(op) => vec![separable::launch(op, target)],
        Op::Axial(op) => axial::launches(op, target),
        Op::Resize(op) => vec![resize::launch(op)],
        Op::Stationary(op) => vec![stationary::launch(op, target)?],
        Op::Dense(op) => vec![dense::launch(op, target)],
        Op::Gather(op) => op.sheets.iter().map(gather::launch).collect(),
        Op::Refold(op) => op.planes.iter().map(refold::launch).collect(),
        Op::Window(op) => window::launches(op, target),
        Op::Nearest(op) => vec![cluster::nearest(op)],
        Op::Centroids(op) => vec![cluster::centroids(op)],
        Op::Lab(op) => vec![superpixels::lab(op)],
        Op::Diffuse(op) => vec![diffuse::launch(op, target)],
        Op::Reversible(op) => vec![reversible::launch(op)],
        Op::Reduce(op) => vec![reduce::bulk(op)?],
        Op::Map(op) => vec![map::launch(op)?],
        Op::Pixels(op) => vec![pixels::launch(op)],
        _ => return Err(unsupported(format_args!("the op '{}'", op.name()))),
    })
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::Unsupported(format!("no GPU kernel runs {what}"))
}

struct Target<'a> {
    hardware: &'a Hardware,
    dtype: DType,
    batch: usize,
}

impl Target<'_> {
    /// Whether a block can have this many samples in shared memory.
    fn fits(&self, samples: usize) -> bool {
        samples * self.dtype.bytes() <= self.hardware.shared_bytes
    }

    /// The blocks that run at once, if each takes a whole processor. Tests get several, so that strips are cut.
    fn slots(&self) -> usize {
        if self.hardware.always_fuses { 7 } else { self.hardware.processors }
    }

    /// [`Self::is_busy`], for a choice between kernels.
    fn wants_large_blocks(&self, blocks: usize) -> bool {
        !self.hardware.tuned || self.is_busy(blocks)
    }

    /// Whether this many blocks for each image fill the device.
    fn is_busy(&self, blocks: usize) -> bool {
        blocks * self.batch >= 8 * self.hardware.processors
    }
}
