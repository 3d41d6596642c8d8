//! Deals the lines that each turn loads and stores out to the warps that move them.

use super::network::{Array, Network, Stage, Work};
use super::rings::{Rings, VECTOR};
use super::{MOVERS, Shape, integers};
use crate::fuse::cascade::Alignment;
use crate::gpu::{Field, Record};

/// What the loads of a launch have in common, or its stores. Their arrays have one size.
pub(super) struct Side {
    stores: bool,
    array: Array,
    spacing: i64,
    /// The samples of an access.
    pub vector: i64,
    /// The most samples of a line.
    width: i64,
    /// The lines that a warp moves in a turn.
    pub each: i64,
}

impl Side {
    /// A strip has at most `cols` columns.
    pub fn new(networks: &[Network], stores: bool, cols: i64, shape: Shape) -> Self {
        let all = Vec::from_iter(networks.iter().flat_map(|network| transfers(network, stores)));
        let (stage, array) = all[0];
        let spacing = stage.lattice.spacing;
        let vector = if all.iter().all(|(_, array)| array.plane.lies_on(VECTOR as usize)) {
            VECTOR
        } else {
            1
        };
        let widths = all.iter().map(|(stage, _)| cols + stage.bounds[1][1] - stage.bounds[0][1]);
        // A load starts on a vector. The bounds of a store already allow for its rounding.
        let width = widths.max().unwrap_or(0) / spacing + if stores { 1 } else { vector };
        let lines = (all.len() / networks.len()) as i64 * shape.turn / stage.lattice.gap;
        Self { stores, array, spacing, vector, width, each: (lines + MOVERS - 1) / MOVERS }
    }

    /// The accesses of each lane to a line.
    pub fn vectors(&self) -> i64 {
        (self.width - 1) / (32 * self.vector) + 1
    }

    /// The samples of a line in shared memory that a warp touches.
    pub fn touched(&self) -> i64 {
        if self.stores { 32 * self.vector * self.vectors() } else { self.width + self.vector }
    }

    /// Where a transfer starts before it is rounded.
    pub fn first_column(&self, stage: &Stage) -> i64 {
        if self.stores { 0 } else { stage.bounds[0][1] }
    }

    pub fn record(&self, shape: Shape) -> Record {
        let Array { plane, row_shift, .. } = self.array;
        integers([
            ("rows", plane.rows as i64),
            ("cols", plane.cols as i64),
            ("row_shift", row_shift.into()),
            ("col_shift", self.spacing.ilog2().into()),
            ("rise", (shape.turn >> row_shift) % plane.rows as i64),
            ("width", self.width),
        ])
    }

    /// The lines of one warp, as they are in the turn that starts at `front`.
    pub fn moves(
        &self,
        network: &Network,
        rings: &Rings,
        shape: Shape,
        front: i64,
        mover: i64,
    ) -> Vec<Record> {
        let lines = transfers(network, self.stores).flat_map(|(stage, array)| {
            let rows = front - stage.lag..front - stage.lag + shape.turn;
            rows.filter(|row| row % stage.lattice.gap == 0).map(move |row| (stage, array, row))
        });
        let lines = Vec::from_iter(lines);
        let record = |number: usize| {
            let (stage, array, row) = lines[number % lines.len()];
            let ring = &rings.all[stage.write.unwrap_or_else(|| stage.reads[0]).ring];
            let ([first, last], col) =
                (stage.bounds.map(|point| point[0]), self.first_column(stage));
            let mut record = integers([
                ("idle", (number >= lines.len()).into()),
                ("done", row - first),
                ("extra", last + 1 - first),
                ("ring_start", 4 * ring.start),
                ("ring_first", 4 * (ring.line(row) + (col - ring.left) / self.spacing)),
                ("ring_step", 4 * ring.line(shape.turn)),
                ("ring_length", 4 * ring.samples()),
                ("row", (row + array.origin[0]) >> array.row_shift),
                ("col", (col + array.origin[1] + row / 2 * network.shear) / self.spacing),
                ("shear", network.shear),
            ]);
            record.0.push(("at", Field::offset(array.plane.offset)));
            record
        };
        (0..self.each).map(|n| record((mover + n * MOVERS) as usize)).collect()
    }
}

fn transfers(network: &Network, stores: bool) -> impl Iterator<Item = (&Stage, Array)> {
    network.stages.iter().filter_map(move |stage| match (stage.work, stores) {
        (Work::Load(array), false) | (Work::Store(array), true) => Some((stage, array)),
        _ => None,
    })
}
