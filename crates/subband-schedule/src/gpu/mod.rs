//! Turns each step into a launch of a kernel that exists in both CUDA and WGSL.
//!
//! A backend writes a launch's constants, buffers and records as a preamble in its own language, so
//! a kernel sees the names that are given here. Each block works on one picture of the batch.

mod lift;
mod march;
mod record;
mod resize;
mod separable;

pub use record::{Constant, Field, Record, Table, Widths};

use subband_backend::op::Op;
use subband_backend::{DType, Error, Program, Result, Value};

use crate::{Placement, Policy, Schedule, Step};

/// What the launches must fit.
#[derive(Debug, Clone, Copy)]
pub struct Hardware {
    /// The most threads in a block.
    pub threads: usize,
    /// The most shared memory of a block.
    pub shared_bytes: usize,
    /// How many neighbouring threads can exchange registers, if any can.
    pub lanes: Option<usize>,
    /// The block of a kernel whose warps work alone: a whole number of them.
    pub march_threads: usize,
    /// Multiprocessors or compute units, as far as is known.
    pub processors: usize,
    /// Whether independent launches run side by side.
    pub overlap: bool,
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
}

impl Binding {
    fn new(name: &'static str, value: Value, writes: bool) -> Self {
        Self { name, value, writes, width: 1, aligned: true }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// Launches with the same number write disjoint samples, and may run at once.
    pub step: usize,
    /// The source file, without its extension.
    pub kernel: &'static str,
    /// What the kernel is specialised on. Sizes are never among them.
    pub constants: Vec<(&'static str, Constant)>,
    pub threads: usize,
    /// For each picture.
    pub blocks: usize,
    pub shared_samples: usize,
    pub bindings: Vec<Binding>,
    pub args: Record,
    pub tables: Vec<Table>,
}

/// The launches of `program`, in order.
pub fn launches(program: &Program, hardware: &Hardware) -> Result<(Vec<Launch>, Placement)> {
    // A lane can only reach the lanes beside it, and a strip must be wider than its halo.
    let march_halo = hardware.lanes.map_or(0, |lanes| 2 * lanes - 4);
    let schedule = Schedule::new(
        program,
        Policy { march_reach: [4, 3], march_halo, mend_seams: true, overlap: hardware.overlap },
    )?;
    let target = Target { hardware, dtype: program.dtype(), batch: program.batch() };
    let mut launches = Vec::new();
    for step in &schedule.steps {
        let made = match step {
            Step::March(march) => {
                let (main, mend) = march::launches(march, &target)?;
                launches.push(Launch { step: launches.len(), ..main });
                mend.into_iter().collect()
            }
            Step::Op(Op::Lift(op)) => lift::launches(op, &target)?,
            Step::Op(Op::Separable(op)) => vec![separable::launch(op)],
            Step::Op(Op::Resize(op)) => vec![resize::launch(op)],
            Step::Op(op) => {
                return Err(Error::Unsupported(format!(
                    "no GPU kernel runs the op '{}'",
                    op.name()
                )));
            }
        };
        let step = launches.len();
        launches.extend(made.into_iter().map(|launch| Launch { step, ..launch }));
    }
    Ok((launches, schedule.placement))
}

struct Target<'a> {
    hardware: &'a Hardware,
    dtype: DType,
    batch: usize,
}
