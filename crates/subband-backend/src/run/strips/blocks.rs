//! The blocks of a [`Tabulate`], collected from an image's rows as they come.

use std::ops::Range;

use crate::op::{BlockGrid, Sections, Tabulate};
use crate::{Result, Samples};

const SIDE: usize = BlockGrid::SIDE;

/// The input's planes without the rows and the columns between their blocks.
pub(super) struct Blocks {
    op: Tabulate,
    grid: BlockGrid,
    given: Vec<f64>,
    samples: Vec<f32>,
}

/// Where the blocks lie in a plane of those that are kept.
fn kept(grid: BlockGrid) -> BlockGrid {
    let step = grid.step.min(SIDE);
    let [rows, cols] = [grid.down, grid.across].map(|count| (count - 1) * step + SIDE);
    BlockGrid { step, first: 0, layer_pitch: rows * cols, pitch: cols, ..grid }
}

fn kept_samples(op: &Tabulate) -> usize {
    op.input.len() * op.grid().layers * kept(op.grid()).layer_pitch
}

impl Blocks {
    /// The host memory that it takes.
    pub fn bytes(op: &Tabulate) -> usize {
        size_of::<f32>() * (kept_samples(op) + op.workspace())
    }

    pub fn new(op: &Tabulate, given: Vec<f64>) -> Result<Self> {
        crate::check_room(Self::bytes(op))?;
        Ok(Self { op: op.clone(), grid: op.grid(), given, samples: vec![0.0; kept_samples(op)] })
    }

    /// The layer and the row in it that start at this sample of a plane, if its section is one.
    fn locate(&self, start: usize) -> Option<[usize; 2]> {
        let BlockGrid { first, layer_pitch, pitch, .. } = self.grid;
        let (section, row) = match self.op.sections {
            Sections::Whole => return Some([0, start / pitch]),
            Sections::Slices(_) => {
                (start - start % self.op.input[0].cols, start % self.op.input[0].cols / pitch)
            }
            Sections::Upright(_) => (start % pitch, start / pitch),
        };
        let after = section.checked_sub(first).filter(|after| after.is_multiple_of(layer_pitch))?;
        Some([after / layer_pitch, row])
    }

    /// Where a row or a column is kept, if it is one of the `len` that are.
    fn place(&self, at: usize, len: usize) -> Option<usize> {
        let (block, inside) = (at / self.grid.step, at % self.grid.step);
        Some(block * self.grid.step.min(SIDE) + inside)
            .filter(|&place| inside < SIDE && place < len)
    }

    /// Takes `samples`, which are those of the planes in `range`.
    pub fn take(&mut self, range: Range<usize>, samples: Samples<'_>) {
        let (plane, kept) = (self.op.input[0], kept(self.grid));
        let (rows, cols) = (kept.layer_pitch / kept.pitch, kept.pitch);
        let width = match self.op.sections {
            Sections::Whole => plane.cols,
            Sections::Slices(width) | Sections::Upright(width) => width,
        };
        for line in range.start / width..range.end.div_ceil(width) {
            let Some([layer, row]) = self.locate(line * width % plane.samples()) else { continue };
            let Some(row) = self.place(row, rows) else { continue };
            let first =
                ((line * width / plane.samples() * kept.layers + layer) * rows + row) * cols;
            for at in range.start.max(line * width)..range.end.min((line + 1) * width) {
                if let Some(col) = self.place(at - line * width, cols) {
                    self.samples[first + col] = samples.get(at - range.start) as f32;
                }
            }
        }
    }

    /// The op's output.
    pub fn tabulate(&self) -> Vec<f64> {
        let mut workspace = vec![0.0; self.op.workspace()];
        let (planes, given) = (Samples::F32(&self.samples), Samples::F64(&self.given));
        self.op
            .run(planes, kept(self.grid), given, &mut workspace)
            .iter()
            .map(|&x| x.into())
            .collect()
    }
}
