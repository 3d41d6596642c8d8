//! A [`Tabulate`] on the host, for the CPU device and between the stages of strips.

mod blocks;
mod calmest;
mod formula;

use bytemuck::cast_slice_mut;
use fearless_simd::{Level, dispatch};

use super::{BlockGrid, TableStep, Tabulate};
use crate::Samples;
use crate::op::map::MAX_TERMS;

/// So many numbers are worked on side by side.
const LANES: usize = 16;
/// Rows go in pieces of this length, which stay in L1.
const PIECE: usize = 256;

type Lanes = [f32; LANES];

/// The stores, with the constants and what is given as copies.
struct Stores<'a> {
    all: [&'a mut [f32]; 4],
    blocks: usize,
}

impl Tabulate {
    fn workspace_parts(&self) -> [usize; 5] {
        let blocks = self.grid().count();
        let given = self.given.map_or(0, |plane| plane.samples());
        let spare = (MAX_TERMS * PIECE).max(self.blocks().cols.of(blocks));
        [self.work.of(blocks), self.constants.len(), given, self.output.samples(), spare]
    }

    /// The length of the workspace of [`Self::run`].
    #[doc(hidden)]
    pub fn workspace(&self) -> usize {
        self.workspace_parts().iter().sum()
    }

    /// Returns the output. `grid` says where its blocks lie in each of `planes`.
    #[doc(hidden)]
    pub fn run<'a>(
        &self,
        planes: Samples<'_>,
        grid: BlockGrid,
        given: Samples<'_>,
        mut workspace: &'a mut [f32],
    ) -> &'a [f32] {
        let [work, constants, copy, output, spare] =
            self.workspace_parts().map(|len| workspace.split_off_mut(..len).unwrap_or_default());
        constants.iter_mut().zip(&self.constants).for_each(|(to, from)| *to = *from as f32);
        copy.iter_mut().enumerate().for_each(|(at, to)| *to = given.get(at) as f32);
        let level = Level::new();
        let pitch = self.input.len() * grid.count();
        self.measure_blocks(level, planes, grid, work);
        let mut stores = Stores { all: [work, constants, copy, output], blocks: grid.count() };
        for step in &self.steps {
            match step {
                TableStep::Formula(formula) => {
                    dispatch!(level, _ => stores.formula(formula, spare))
                }
                TableStep::Calmest(calmest) => {
                    dispatch!(level, _ => stores.calmest(calmest, pitch, cast_slice_mut(spare)))
                }
            }
        }
        let [.., output] = stores.all;
        output
    }
}

#[inline(always)]
fn each(a: &Lanes, b: &Lanes, function: impl Fn(f32, f32) -> f32) -> Lanes {
    let mut result = *a;
    result.iter_mut().zip(b).for_each(|(a, &b)| *a = function(*a, b));
    result
}

#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if b < a { b } else { a }
}

#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    if b > a { b } else { a }
}
