//! Places the rings of a [`Network`] in shared memory.

use super::Shape;
use super::filters::columns;
use super::moves::Side;
use super::network::{Lattice, Network, Work};
use crate::gpu::parts::SECTOR;

/// The samples of the widest access.
pub(super) const VECTOR: i64 = 4;

pub(super) struct Ring {
    pub lattice: Lattice,
    pub start: i64,
    /// The column of a line's first sample.
    pub left: i64,
    lines: i64,
    pitch: i64,
}

impl Ring {
    /// Where the line of `row` starts in it.
    pub fn line(&self, row: i64) -> i64 {
        (row / self.lattice.gap).rem_euclid(self.lines) * self.pitch
    }

    pub fn samples(&self) -> i64 {
        self.lines * self.pitch
    }
}

pub(super) struct Rings {
    pub all: Vec<Ring>,
    pub samples: usize,
}

impl Rings {
    /// A line has room for every access, even those whose results are not used, so that none races.
    ///
    /// A ring that is loaded or stored is aligned as its array is, at any slope, so whole vectors can move.
    pub fn new(network: &Network, shape: Shape, sides: &[Side; 2]) -> Self {
        let mut extents = vec![[i64::MAX, i64::MIN]; network.rings.len()];
        let mut origins = vec![None; network.rings.len()];
        for stage in &network.stages {
            let spacing = stage.lattice.spacing;
            for (number, port) in stage.reads.iter().chain(&stage.write).enumerate() {
                let [first, end] = match stage.work {
                    Work::Filter(filter) => {
                        let left = columns(network, stage, filter, shape)[0];
                        let window = i64::from(filter.across && number == 0) * network.reach;
                        let drift = i64::from(filter.down[1] != 0) * shape.width;
                        [left, left + shape.span + (window + drift) * spacing]
                    }
                    Work::Load(array) | Work::Store(array) => {
                        origins[port.ring] = Some(array.origin[1]);
                        let side = &sides[usize::from(stage.write.is_none())];
                        let first = side.first_column(stage);
                        [first - SECTOR as i64 * spacing, first + side.touched() * spacing]
                    }
                };
                let [from, to] = &mut extents[port.ring];
                *from = (*from).min(first + port.at[1]);
                *to = (*to).max(end + port.at[1]);
            }
        }
        let mut rings = Self { all: Vec::new(), samples: 0 };
        for (number, [from, to]) in extents.into_iter().enumerate() {
            let lattice = network.rings[number];
            let origin = origins[number].unwrap_or(0);
            let left = from - (from + origin).rem_euclid(VECTOR * lattice.spacing);
            let slope = origins[number].map_or(0, |_| lattice.gap / 2 * network.shear);
            let least = (to - left) / lattice.spacing + 1;
            let pitch = least + (slope - least).rem_euclid(VECTOR);
            let mut lines = network.lines(number, shape.turn) as i64;
            while lines * pitch % VECTOR != 0 {
                lines += 1;
            }
            rings.all.push(Ring { lattice, start: rings.samples as i64, left, lines, pitch });
            rings.samples += (lines * pitch) as usize;
        }
        rings
    }
}
