//! The tables that lead a block through the memory of its node.
//!
//! A block works on a rectangle in the coordinates of some basis of the even samples. Shears,
//! transposes and twisted borders then touch only its loads and stores. Indices in the tables are
//! doubled, because a step along a diagonal of a quincunx array moves half a sample sideways.

use subband_backend::op::{Direction, Node, Packing, Sampling};
use subband_backend::{Error, Result};
use subband_signal::Point;

use crate::cover;
use crate::gpu::{Field, Record};
use crate::{Frame, Patch, offset};

/// The parent or the children of a node.
struct Side {
    packing: Packing,
    grid: Point,
    /// The offsets of the arrays that hold the even and the odd coset.
    offsets: [usize; 2],
    /// From an even sample to where the odd one beside it in the block is stored.
    partner: Point,
}

impl Side {
    /// Twice the index of a point or the distance of a step.
    fn index(&self, [r, c]: Point) -> i64 {
        let [down, across] = self.packing.shifts;
        r * (((2 * self.grid[1]) >> across) >> down) + c * (2 >> across)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Walk<'a> {
    pub node: &'a Node,
    pub frame: Frame,
    basis: [Point; 2],
    /// From an even sample to the one whose partner is beside it in the block.
    pairing: Point,
    split: bool,
}

impl<'a> Walk<'a> {
    /// Along the stencil's own axes.
    pub fn new(node: &'a Node, direction: Direction) -> Self {
        let frame = Frame::new(node, direction);
        Self {
            node,
            frame,
            basis: [frame.down, frame.across],
            pairing: [0, 0],
            split: direction == Direction::Split,
        }
    }

    /// Forwards along the rows of memory, with axes reversed if need be so that the stencil's second
    /// one is `[0, 1]` or `[1, 1]`. That needs antisymmetric taps: reversing an axis pairs each even
    /// sample with another odd one, and negates the stencil.
    pub fn along_rows(mut self) -> Self {
        let Frame { down, across, slope, along_row, .. } = self.frame;
        let reverse_across = offset([slope, 1], [down, across]) != along_row;
        let reverse_down = slope != 0 && (slope > 0) != reverse_across;
        for (axis, reverse) in
            [(&mut self.frame.down, reverse_down), (&mut self.frame.across, reverse_across)]
        {
            if reverse {
                *axis = axis.map(|n| -n);
                self.pairing = offset([1, 1], [self.pairing, *axis]);
                self.frame.step_sign *= -1.0;
            }
        }
        (self.frame.slope, self.basis) = (-slope.abs(), [self.frame.down, along_row]);
        self
    }

    /// The blocks' rectangles, of at most `size`, that cover the node with the fewest.
    pub fn blocks(&self, size: Point) -> impl Iterator<Item = Patch> + use<> {
        let count = |patch: Point| {
            ((patch[0] + size[0] - 1) / size[0]) * ((patch[1] + size[1] - 1) / size[1])
        };
        cover(self.node, self.basis, count).into_iter().flat_map(move |patch| patch.tiles(size))
    }

    /// Where in the grid both cosets of `patch` are.
    pub fn points(&self, patch: Patch) -> impl Iterator<Item = Point> {
        let evens = patch.tiles([1, 1]).map(|sample| offset(sample.origin, self.basis));
        let both = evens.flat_map(|even| [even, offset([1, 1], [even, self.node.p])]);
        both.map(|point| self.node.wrap.locate(point, self.node.grid()))
    }

    pub fn zigzags(&self) -> bool {
        self.node.sampling.child().zigzag
    }

    /// Whether the cosets alternate along each row of memory on this side.
    pub fn interleaves(&self, store: bool) -> bool {
        store != self.split && !matches!(self.node.sampling, Sampling::Rows | Sampling::Diagonal)
    }

    pub fn takes_half_steps(&self, store: bool) -> bool {
        self.side(store).index(self.basis[0]) % 2 != 0
    }

    fn side(&self, store: bool) -> Side {
        let (node, grid, partner) = (self.node, self.node.grid(), self.pairing);
        if store == self.split {
            Side {
                packing: node.sampling.child(),
                grid,
                offsets: node.children.map(|child| child.offset),
                partner,
            }
        } else {
            let partner = offset([1, 1], [node.p, partner]);
            Side {
                packing: node.sampling.parent(),
                grid,
                offsets: [node.parent.offset; 2],
                partner,
            }
        }
    }

    /// `[u, y]` of the node's [`Wrap`](subband_signal::Wrap).
    fn unsheared(&self, point: Point) -> Point {
        let [x, y] = self.node.wrap.along_axis(point);
        [x - self.node.wrap.shear * y, y]
    }

    /// How far `[u, y]` can be from a block's corner, within `span` of it along each axis.
    fn reach(&self, span: Point) -> Point {
        let [a, b] = self.basis.map(|axis| self.unsheared(axis));
        [0, 1].map(|axis| (span[0] + 2) * a[axis].abs() + (span[1] + 2) * b[axis].abs())
    }

    pub fn node_record(&self, span: Point) -> Result<Record> {
        let wrap = self.node.wrap;
        let [x_len, y_len] = wrap.along_axis(self.node.grid());
        let [[u_down, y_down], [u_across, y_across]] = self.basis.map(|axis| self.unsheared(axis));
        let (twist, reach) = (wrap.twist.rem_euclid(y_len), self.reach(span));
        if twist * (2 * reach[0] / x_len + 2) + 2 * (reach[1] + y_len) > i64::from(u32::MAX) {
            return Err(Error::Unsupported(format!(
                "a band of {x_len} by {y_len} is too long and thin for a GPU's 32-bit arithmetic: use the CPU"
            )));
        }
        Ok(Record(vec![
            ("x_len", Field::Int(x_len)),
            ("y_len", Field::Int(y_len)),
            ("x_reciprocal", Field::Int(i64::from(u32::MAX) / x_len)),
            ("y_reciprocal", Field::Int(i64::from(u32::MAX) / y_len)),
            ("u_down", Field::Int(u_down)),
            ("y_down", Field::Int(y_down)),
            ("u_across", Field::Int(u_across)),
            ("y_across", Field::Int(y_across)),
            ("twist", Field::Int(twist)),
            ("shear", Field::Int(wrap.shear)),
            // A multiple of `x_len` that keeps `shear·y` from going negative.
            ("shear_bias", Field::Int((wrap.shear.abs() * y_len / x_len + 1) * x_len)),
            ("step_sign", Field::Real(self.frame.step_sign)),
            ("odd_sign", Field::Real(self.frame.odd_sign)),
        ]))
    }

    pub fn side_record(&self, store: bool) -> Record {
        let (side, frame) = (self.side(store), self.frame);
        let interleaved = self.interleaves(store);
        let [odd_u, odd_y] = self.unsheared(side.partner);
        let [x_step, y_step] =
            [[1, 0], [0, 1]].map(|unit| side.index(self.node.wrap.along_axis(unit)));
        let [even_at, odd_at] = side.offsets.map(|offset| 2 * offset as i64);
        Record(vec![
            ("odd_u", Field::Int(odd_u)),
            ("odd_y", Field::Int(odd_y)),
            ("x_step", Field::Int(x_step)),
            ("y_step", Field::Int(y_step)),
            ("even_at", Field::Offset(even_at)),
            ("odd_at", Field::Offset(odd_at)),
            ("down", Field::Int(side.index(self.basis[0]))),
            ("zigzag", Field::Int(side.packing.zigzag.into())),
            // The rest is for tiles, whose threads follow rows of memory that slope through them.
            ("slope", Field::Int(frame.slope)),
            ("interleaved", Field::Int(interleaved.into())),
            ("odd_lag", Field::Int(if interleaved { -side.partner[0] / frame.down[0] } else { 0 })),
            ("across", Field::Offset(side.index(self.basis[1]))),
            ("to_odd", Field::Offset(odd_at - even_at + side.index(side.partner))),
        ])
    }

    pub fn block_record(&self, node: usize, core: Patch, span: Point) -> Record {
        let wrap = self.node.wrap;
        let [x_len, y_len] = wrap.along_axis(self.node.grid());
        // The same sample as the corner, but placed so that no `u` or `y` in reach is negative.
        let ([u, y], reach) = (self.unsheared(offset(core.origin, self.basis)), self.reach(span));
        let turns = (u - reach[0]).div_euclid(x_len);
        let y = (y + turns * wrap.twist - reach[1]).rem_euclid(y_len) + reach[1];
        Record(vec![
            ("node", Field::int(node)),
            ("rows", Field::Int(core.size[0])),
            ("cols", Field::Int(core.size[1])),
            ("u", Field::Int(u - turns * x_len)),
            ("y", Field::Int(y)),
        ])
    }

    /// The doubled index of `origin`, unless a cut of the torus crosses `from..to` around it.
    pub fn corner_index(&self, store: bool, origin: Point, from: i64, to: Point) -> Option<i64> {
        let (side, wrap) = (self.side(store), self.node.wrap);
        let [x_len, y_len] = wrap.along_axis(side.grid);
        // The pieces between cuts are convex, so the corners decide.
        let piece = |point: Point| {
            let [u, y] = self.unsheared(point);
            let y = y + wrap.twist * u.div_euclid(x_len);
            [
                u.div_euclid(x_len),
                y.div_euclid(y_len),
                (u + wrap.shear * y.rem_euclid(y_len)).div_euclid(x_len),
            ]
        };
        let start = offset(origin, self.basis);
        let corners = [[from, from], [from, to[1] - 1], [to[0] - 1, from], [to[0] - 1, to[1] - 1]];
        let whole = corners
            .map(|at| offset([origin[0] + at[0], origin[1] + at[1]], self.basis))
            .into_iter()
            .all(|[r, c]| {
                [[r, c], [r + side.partner[0], c + side.partner[1]]].map(piece) == [piece(start); 2]
            });
        (whole && !side.packing.zigzag)
            .then(|| 2 * side.offsets[0] as i64 + side.index(wrap.locate(start, side.grid)))
    }
}
