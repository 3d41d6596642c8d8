use serde::{Deserialize, Serialize};
use subband_signal::{Axis, Point, Wrap};

use super::{Sampling, share_a_value};
use crate::Plane;
use crate::ir::definition::{Definition, Reach, Tie};
use crate::picture::shape::{MAX_LINE, MAX_SIDE};

/// Copies samples from sheared and twisted tori, so that ordinary filters can work on them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gather {
    /// Their outputs share a value.
    pub sheets: Vec<Sheet>,
}

/// One array of a [`Gather`].
///
/// The sample at a point of the output's grid is found from `[u, y]`, which is that point plus
/// `first` [along the wrap's axis](Wrap::along_axis). It is the input's at `[u + shear·y, y]`, by `wrap`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sheet {
    /// What the even and the odd points of the output's grid read. They have one size.
    pub inputs: [Plane; 2],
    /// What is written. It may have any size.
    pub output: Plane,
    /// Which points of the output's grid are even.
    pub sampling: Sampling,
    /// The torus that the inputs' grid lies on.
    pub wrap: Wrap,
    /// Where the output starts.
    pub first: Point,
    /// Whether the inputs keep point `[r, c]` at `[r, c / 2]`.
    pub packed_inputs: bool,
    /// Whether the output keeps only the points with `r + c` even, at `[r, c / 2]`.
    pub packed_output: bool,
}

impl Sheet {
    /// From the origin on, with nothing packed.
    pub fn new(inputs: [Plane; 2], output: Plane, sampling: Sampling, wrap: Wrap) -> Self {
        Self {
            inputs,
            output,
            sampling,
            wrap,
            first: [0, 0],
            packed_inputs: false,
            packed_output: false,
        }
    }

    /// The size of the inputs' grid.
    pub fn grid(&self) -> Point {
        [self.inputs[0].rows as i64, (self.inputs[0].cols as i64) << u32::from(self.packed_inputs)]
    }

    /// Whether a GPU can follow the wrap in 32 bits.
    fn fits(&self) -> bool {
        let (Wrap { shear, axis, .. }, grid) = (self.wrap, self.grid());
        let along = if axis == Axis::Row {
            self.output.rows
        } else {
            self.output.cols << u32::from(self.packed_output)
        };
        shear.unsigned_abs() <= 16
            && self.first.iter().all(|first| first.unsigned_abs() <= 32)
            && along as i64 <= grid[axis as usize] + 64
            && grid[1] <= if self.wrap == Wrap::PLAIN { MAX_LINE } else { MAX_SIDE } as i64
    }
}

impl Gather {
    /// Writes each of `sheets`.
    pub fn new(sheets: Vec<Sheet>) -> Self {
        Self { sheets }
    }

    /// Copies each plane to one of its size.
    pub fn copying(pairs: impl IntoIterator<Item = (Plane, Plane)>) -> Self {
        Self::new(
            pairs
                .into_iter()
                .map(|(from, to)| Sheet::new([from; 2], to, Sampling::Rows, Wrap::PLAIN))
                .collect(),
        )
    }

    fn side(&self, written: bool) -> Vec<Plane> {
        let planes =
            |sheet: &Sheet| if written { vec![sheet.output] } else { sheet.inputs.to_vec() };
        self.sheets.iter().flat_map(planes).collect()
    }
}

impl Definition for Gather {
    fn name(&self) -> &'static str {
        "gather"
    }

    fn reads(&self) -> Vec<Plane> {
        self.side(false)
    }

    fn writes(&self) -> Vec<Plane> {
        self.side(true)
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.sheets
            .iter_mut()
            .flat_map(|sheet| sheet.inputs.iter_mut().chain([&mut sheet.output]))
            .collect()
    }

    fn longest_side(&self) -> usize {
        if self.sheets.iter().all(|sheet| sheet.wrap == Wrap::PLAIN) { MAX_LINE } else { MAX_SIDE }
    }

    fn check(&self) -> Result<(), String> {
        let alike = |sheet: &Sheet| sheet.inputs[0].size() == sheet.inputs[1].size();
        if self.sheets.is_empty()
            || !share_a_value(&self.side(true))
            || !self.sheets.iter().all(alike)
        {
            return Err(
                "it needs sheets, whose outputs share a value and whose inputs have one size"
                    .into(),
            );
        }
        if !self.sheets.iter().all(Sheet::fits) {
            return Err(
                "a shear is at most 16, an offset 32, and an overhang along the axis 64".into()
            );
        }
        Ok(())
    }

    fn reach(&self) -> Reach {
        if self.sheets.iter().any(|sheet| sheet.wrap != Wrap::PLAIN) {
            return Reach::TWISTED;
        }
        let tie = |sheet: &Sheet| {
            Tie::level(
                sheet.inputs.into_iter().chain([sheet.output]),
                sheet.first[0].unsigned_abs() as usize,
            )
        };
        Reach::Local(self.sheets.iter().map(tie).collect())
    }
}
