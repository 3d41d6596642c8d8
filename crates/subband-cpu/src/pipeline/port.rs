//! Where a pipeline's lines lie in memory.

use subband_backend::op::{Node, Packing};
use subband_backend::{Plane, Value};
use subband_schedule::offset;
use subband_signal::{Point, Wrap};

/// An array as a pipeline sees it: sample `[line, x]` is at `origin + line·basis[0] + x·basis[1]`
/// of a wrapped grid. A paired port also has the sample to the right of each.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Port {
    pub value: Value,
    start: usize,
    layout: Rows,
    grid: Point,
    wrap: Wrap,
    origin: Point,
    basis: [Point; 2],
    pub paired: bool,
    /// The factor of what is loaded, unless the port is paired.
    pub gain: f64,
}

#[derive(Debug, Clone, Copy)]
enum Rows {
    Pitched(usize),
    Packed(Packing),
}

impl Port {
    /// A plane, with a line for each row.
    pub fn plain(plane: Plane) -> Self {
        Self {
            value: plane.value,
            start: plane.offset,
            layout: Rows::Pitched(plane.cols),
            grid: [plane.rows as i64, plane.cols as i64],
            wrap: Wrap::PLAIN,
            origin: [0, 0],
            basis: [[1, 0], [0, 1]],
            paired: false,
            gain: 1.0,
        }
    }

    /// Rows `pitch` apart, the first of which is line `first_line`.
    pub fn pitched(plane: Plane, pitch: usize, first_line: i64) -> Self {
        Self { layout: Rows::Pitched(pitch), origin: [-first_line, 0], ..Self::plain(plane) }
    }

    /// The even or the odd rows of a plane, in pairs of columns.
    pub fn alternate_rows(plane: Plane, parity: i64) -> Self {
        Self { origin: [parity, 0], basis: [[2, 0], [0, 2]], paired: true, ..Self::plain(plane) }
    }

    /// The samples of `node` that lie `origin` from its even ones, as `plane` holds them.
    pub fn lattice(
        node: &Node,
        plane: Plane,
        packing: Packing,
        origin: Point,
        basis: [Point; 2],
    ) -> Self {
        let paired = basis[1][1] >> packing.shifts[1] == 2 && !packing.zigzag;
        Self {
            layout: Rows::Packed(packing),
            grid: node.grid(),
            wrap: node.wrap,
            origin,
            basis,
            paired,
            ..Self::plain(plane)
        }
    }

    /// Cuts `len` samples from `[line, x]` on into runs that are contiguous in memory, and gives
    /// each one's index in the value, position in the line and length. Pairs count as two samples.
    #[inline(always)]
    pub fn runs(
        &self,
        item: usize,
        at: Point,
        len: usize,
    ) -> impl Iterator<Item = (usize, usize, usize)> {
        let [r, c] = offset(at, self.basis);
        let (first, stride) = (
            [r + self.origin[0], c + self.origin[1]],
            if self.paired { 1 } else { self.basis[1][1] },
        );
        let mut done = 0;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                if done >= len {
                    return None;
                }
                let (index, room) = self.run([first[0], first[1] + done as i64 * stride], stride);
                let run =
                    (item * self.value.samples + self.start + index, done, room.min(len - done));
                done += run.2;
                Some(run)
            },
        )
    }

    /// The index of `point`, and how many samples of its row follow before a cut of the torus.
    /// `stride` is 1 or 2.
    #[inline(always)]
    fn run(&self, point: Point, stride: i64) -> (usize, usize) {
        let wrap = self.wrap;
        let stored = match wrap {
            Wrap::PLAIN => [reduced(point[0], self.grid[0]), reduced(point[1], self.grid[1])],
            _ => wrap.locate(point, self.grid),
        };
        let mut room = ((self.grid[1] - 1 - stored[1]) >> (stride - 1)) + 1;
        if wrap.shear != 0 {
            let [[x, y], [dx, dy], [x_len, _]] =
                [point, [0, stride], self.grid].map(|p| wrap.along_axis(p));
            let (u, du) = ((x - wrap.shear * y).rem_euclid(x_len), dx - wrap.shear * dy);
            room = room.min(if du > 0 { (x_len - 1 - u) / du } else { u / -du } + 1);
        }
        match self.layout {
            Rows::Pitched(pitch) => {
                (stored[0] as usize * pitch + stored[1] as usize, room as usize)
            }
            Rows::Packed(packing) => (packing.index(stored, self.grid), room as usize),
        }
    }

    /// Whether a run takes every other sample of memory.
    pub fn zigzags(&self) -> bool {
        matches!(self.layout, Rows::Packed(packing) if packing.zigzag)
    }

    /// The samples of memory that a run of `count` spans.
    pub fn extent(&self, count: usize) -> usize {
        if self.zigzags() { 2 * count - 1 } else { count }
    }
}

/// `at` modulo `len`. Every line needs this, and nearly all can do without a division.
#[inline(always)]
fn reduced(at: i64, len: i64) -> i64 {
    let near = at + len * (i64::from(at < 0) - i64::from(at >= len));
    if (0..len).contains(&near) { near } else { at.rem_euclid(len) }
}
