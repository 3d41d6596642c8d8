//! The blocks of a [`Tabulate`], collected from a picture's rows as they come.

use std::ops::Range;

use crate::op::{BlockGrid, Tabulate};
use crate::{Result, Samples};

const SIDE: usize = BlockGrid::SIDE;

/// The input's planes without the rows and the columns between their blocks.
pub(super) struct Blocks {
    op: Tabulate,
    grid: BlockGrid,
    given: Vec<f64>,
    samples: Vec<f32>,
}

/// The step between the blocks that are kept, and the size of a plane of them.
fn kept(grid: BlockGrid) -> (usize, [usize; 2]) {
    let step = grid.step.min(SIDE);
    (step, [grid.down, grid.across].map(|count| (count - 1) * step + SIDE))
}

impl Blocks {
    /// The host memory that it takes.
    pub fn bytes(op: &Tabulate) -> usize {
        let (_, [rows, cols]) = kept(op.grid());
        size_of::<f32>() * (op.input.len() * rows * cols + op.workspace())
    }

    pub fn new(op: &Tabulate, given: Vec<f64>) -> Result<Self> {
        let (grid, (_, [rows, cols])) = (op.grid(), kept(op.grid()));
        crate::check_room(Self::bytes(op))?;
        Ok(Self { op: op.clone(), grid, given, samples: vec![0.0; op.input.len() * rows * cols] })
    }

    /// Where a row or a column is kept, if it is one of the `len` that are.
    fn place(&self, at: usize, len: usize) -> Option<usize> {
        let (block, inside) = (at / self.grid.step, at % self.grid.step);
        Some(block * self.grid.step.min(SIDE) + inside)
            .filter(|&place| inside < SIDE && place < len)
    }

    /// Takes `samples`, which are those of the planes in `range`.
    pub fn take(&mut self, range: Range<usize>, samples: Samples<'_>) {
        let ((height, width), (_, [rows, cols])) = (self.op.input[0].size(), kept(self.grid));
        for line in range.start / width..range.end.div_ceil(width) {
            let Some(row) = self.place(line % height, rows) else { continue };
            let first = (line / height * rows + row) * cols;
            for at in range.start.max(line * width)..range.end.min((line + 1) * width) {
                if let Some(col) = self.place(at - line * width, cols) {
                    self.samples[first + col] = samples.get(at - range.start) as f32;
                }
            }
        }
    }

    /// The op's output.
    pub fn tabulate(&self) -> Vec<f64> {
        let (mut workspace, (step, [_, cols])) = (vec![0.0; self.op.workspace()], kept(self.grid));
        let (planes, given) = (Samples::F32(&self.samples), Samples::F64(&self.given));
        self.op.run(planes, [cols, step], given, &mut workspace).iter().map(|&x| x.into()).collect()
    }
}
