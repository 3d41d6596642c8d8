//! A linear program on small images, as products with small sparse matrices.
//!
//! The other kernels spread one image over their lanes, and most of those idle on a network's feature maps.
//! Here the lanes are images. Each image stays in fast memory from the first op to the last, and the host
//! works out every border and lattice beforehand.

mod builder;
mod lattices;
mod lines;
mod slots;
mod spectra;

use subband_backend::op::Op;
use subband_backend::{DType, Program, Value};

use self::builder::Builder;
use crate::{Step, fuse};

/// With fewer images, there is not enough work to repay a kernel that serves one size.
pub(crate) const LEAST_BATCH: usize = 64;

/// Beyond this the op's own kernel is as fast.
fn longest_side(op: &Op, program: &Program) -> usize {
    match op {
        // A formula's plane may be several bands, one above the other.
        Op::Map(_) => usize::MAX,
        Op::Polynomial(_) => 48,
        Op::Stationary(_) if program.ops().len() == 1 => 48,
        // An image of 64x64 has this side once its borders are extended.
        _ => 88,
    }
}

/// The stages of a program. Each must end before the next one starts.
#[derive(Debug, Clone)]
pub struct Sparse {
    pub stages: Vec<Stage>,
    pub matrices: Vec<Matrix>,
    /// The samples of fast memory that an image needs.
    pub slots: usize,
}

#[derive(Debug, Clone)]
pub enum Stage {
    /// Copies inputs into their slots.
    Load(Vec<Array>),
    /// Copies outputs from their slots.
    Store(Vec<Array>),
    /// No task reads a slot that another one writes.
    Multiply(Vec<Pass>),
}

/// Where an input or an output lies in fast memory.
#[derive(Debug, Clone, Copy)]
pub struct Array {
    pub value: Value,
    pub start: usize,
    /// One slot is left empty after so many samples. Rows then have an odd pitch, and start in different banks.
    pub run: usize,
}

impl Array {
    #[inline]
    pub fn slot(self, index: usize) -> usize {
        slot(self.start, self.run, index)
    }
}

#[inline]
fn slot(start: usize, run: usize, index: usize) -> usize {
    start + index + index / run
}

/// The tasks that have one matrix.
#[derive(Debug, Clone)]
pub struct Pass {
    pub matrix: usize,
    /// For each task, the slot of each column and then that of each row.
    pub slots: Vec<u16>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    /// Whether its tasks are lines, whose samples lie at the same distances in each of them.
    pub is_on_lines: bool,
    pub columns: usize,
    /// The column and the weight of each entry that is not 0.
    pub rows: Vec<Vec<(usize, f64)>>,
}

impl Matrix {
    /// The slots of one task.
    pub fn width(&self) -> usize {
        self.columns + self.rows.len()
    }

    pub fn entries(&self) -> usize {
        self.rows.iter().map(Vec::len).sum()
    }
}

impl Sparse {
    /// `None` unless `program` is linear, and has many small images.
    pub fn of(program: &Program) -> Option<Self> {
        let fits = |op: &Op| {
            let planes = [op.reads(), op.writes()].concat();
            planes.iter().all(|plane| plane.rows.max(plane.cols) <= longest_side(op, program))
        };
        let suits = program.batch() >= LEAST_BATCH
            && program.ops().iter().all(fits)
            && program.ops().iter().any(|op| !matches!(op, Op::Map(_)))
            && (program.values().iter())
                .all(|value| value.dtype != DType::I32 && value.samples <= slots::MOST_SLOTS);
        if !suits {
            return None;
        }
        let (mut builder, steps) =
            (Builder::default(), program.ops().iter().cloned().map(Step::Op));
        for step in fuse::spectral::fuse(steps.collect(), |_| true) {
            match &step {
                Step::Op(Op::Separable(op)) => builder.separable(op),
                Step::Op(Op::Stationary(op)) if !op.squared => builder.stationary(op),
                Step::Op(Op::Axial(op)) => builder.axial(op),
                Step::Op(Op::Refold(op)) => builder.refold(op),
                Step::Op(Op::Resize(op)) => builder.resize(op),
                Step::Op(Op::Map(op)) => builder.map(op)?,
                Step::Op(Op::Lift(op)) => builder.lift(op),
                Step::Spectral(tree) => builder.spectral(tree),
                _ => return None,
            }
            builder.check_size()?;
        }
        slots::assign(builder)
    }

    pub fn passes(&self) -> impl Iterator<Item = &Pass> {
        self.stages.iter().flat_map(|stage| match stage {
            Stage::Multiply(passes) => &passes[..],
            _ => &[],
        })
    }

    /// The multiplications for one image.
    pub fn products(&self) -> usize {
        let of = |pass: &Pass| {
            let matrix = &self.matrices[pass.matrix];
            pass.slots.len() / matrix.width() * matrix.entries()
        };
        self.passes().map(of).sum()
    }
}
