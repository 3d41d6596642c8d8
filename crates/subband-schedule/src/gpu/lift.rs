//! A block lifts one tile of one node in shared memory.
//!
//! The tile is a rectangle in the node's [`Frame`], where the stencil is separable and the same for
//! every node. Shears, transposes and twisted borders then touch only its loads and stores, which
//! the tables made here describe. Indices in the tables are doubled, because a step along a
//! diagonal of a quincunx array moves half a sample sideways.

use subband_backend::op::{Direction, Lift, Node, Packing, Sampling};
use subband_backend::{Error, Result};
use subband_signal::Point;

use super::{Binding, Constant, Field, Launch, Record, Table, Target, tuned};
use crate::{Frame, Pass, Patch, cover, offset};

/// A block's tile: its core, and a halo on every side.
#[derive(Debug, Clone, Copy)]
struct Geometry {
    rows: usize,
    cols: usize,
    taps: usize,
    halo: usize,
}

impl Geometry {
    /// Twice an odd number, so that neither a sloping row nor a column meets a bank twice.
    fn pitch(self) -> usize {
        (self.cols + 2 * self.halo + 2).next_multiple_of(4) - 2
    }

    /// Both cosets, the one that is lifted first being shorter, and a wide stencil's first pass.
    fn shared_samples(self) -> usize {
        let full = self.rows + 2 * self.halo;
        let short = full - (self.taps - 1);
        (full + short + if self.taps > 2 { short } else { 0 }) * self.pitch()
    }

    /// A thread for each column of each coset, as many times over as is useful.
    fn threads(self, most: usize) -> usize {
        let columns = 2 * (self.cols + 2 * self.halo);
        ((most.min(tuned("THREADS", 384)) / columns).max(1) * columns).next_multiple_of(32)
    }

    /// The largest tile that fits and still gives every processor several blocks.
    fn choose(op: &Lift, target: &Target<'_>) -> Self {
        let taps = op.lifting.taps.len();
        let halo = (taps - 1) * op.lifting.steps.len() / 2;
        let pairs =
            op.nodes.iter().map(|node| node.children[0].samples()).sum::<usize>() * target.batch;
        let room =
            target.hardware.shared_bytes.min(tuned("SHARED", 75) << 10) / target.dtype.bytes();
        let sizes = [(tuned("TR", 56), tuned("TC", 64)), (32, 64), (32, 32), (16, 32)];
        let fitting = sizes.map(|(rows, cols)| Self { rows, cols, taps, halo });
        let fills = |tile: &Self| {
            pairs >= tuned("FILL", 1) * target.hardware.processors * tile.rows * tile.cols
        };
        let smallest = Self { rows: if taps > 8 { 12 } else { 16 }, cols: 24, taps, halo };
        fitting
            .into_iter()
            .find(|tile| tile.shared_samples() <= room && fills(tile))
            .unwrap_or(smallest)
    }
}

pub(super) fn launch(op: &Lift, target: &Target<'_>) -> Result<Launch> {
    let split = op.direction == Direction::Split;
    let (pass, tile) = (Pass::new(op), Geometry::choose(op, target));
    let (mut nodes, mut sides, mut tiles) = (Vec::new(), Vec::new(), Vec::new());
    let mut half_steps = [false; 2];
    for (index, node) in op.nodes.iter().enumerate() {
        let walk = Walk::new(node, op.direction, tile);
        nodes.push(walk.node_record()?);
        for (store, half_steps) in [false, true].into_iter().zip(&mut half_steps) {
            *half_steps |= walk.side(store).index(walk.frame.down) % 2 != 0;
            sides.push(walk.side_record(store));
        }
        let size = [tile.rows, tile.cols].map(|side| side as i64);
        let count = |patch: Point| {
            ((patch[0] + size[0] - 1) / size[0]) * ((patch[1] + size[1] - 1) / size[1])
        };
        let cores = cover(node, walk.basis, count).into_iter().flat_map(|patch| patch.tiles(size));
        tiles.extend(cores.map(|core| walk.tile_record(index, core)));
    }
    let (parent, child) = (op.nodes[0].parent.value, op.nodes[0].children[0].value);
    let (input, output) = if split { (parent, child) } else { (child, parent) };
    let threads = tile.threads(target.hardware.threads);
    let ints = |of: &dyn Fn(subband_signal::Coset) -> usize| {
        Constant::Ints(pass.steps.iter().map(|step| of(step.0)).collect())
    };
    Ok(Launch {
        kernel: "lift",
        constants: vec![
            ("TAPS", Constant::Int(tile.taps)),
            ("WEIGHTS", Constant::Reals(op.lifting.taps.clone())),
            ("STEPS", Constant::Int(pass.steps.len())),
            ("TARGETS", ints(&|coset| coset as usize)),
            ("LEADS", ints(&|coset| op.lifting.lead(coset))),
            ("FACTORS", Constant::Reals(pass.steps.iter().map(|step| step.1).collect())),
            ("GAINS", Constant::Reals(pass.gains.to_vec())),
            ("ROWS", Constant::Int(tile.rows)),
            ("COLS", Constant::Int(tile.cols)),
            ("HALO", Constant::Int(tile.halo)),
            ("PITCH", Constant::Int(tile.pitch())),
            (
                "RESIDENT",
                Constant::Int(
                    ((227 << 10) / (tile.shared_samples() * target.dtype.bytes() + 1024))
                        .clamp(1, 1280 / threads),
                ),
            ),
            ("HALF_STEPS", Constant::Ints(half_steps.map(usize::from).to_vec())),
            ("SHEARED", Constant::Flag(op.nodes.iter().any(|node| node.wrap.shear != 0))),
            ("ZIGZAG", Constant::Flag(op.nodes.iter().any(|node| node.sampling.child().zigzag))),
        ],
        threads,
        blocks: tiles.len(),
        shared_samples: tile.shared_samples(),
        bindings: vec![Binding::new("input", input, false), Binding::new("output", output, true)],
        args: Record::default(),
        tables: vec![
            Table { name: "tiles", type_name: "Tile", rows: tiles },
            Table { name: "nodes", type_name: "Node", rows: nodes },
            Table { name: "sides", type_name: "Side", rows: sides },
        ],
    })
}

/// The parent or the children of a node.
struct Side {
    packing: Packing,
    grid: Point,
    /// Of the arrays that hold the even and the odd coset.
    offsets: [usize; 2],
    /// From an even sample to where its partner is stored.
    partner: Point,
}

impl Side {
    /// Twice the index of a point or the distance of a step.
    fn index(&self, [r, c]: Point) -> i64 {
        let [down, across] = self.packing.shifts;
        r * (((2 * self.grid[1]) >> across) >> down) + c * (2 >> across)
    }
}

/// How tiles walk through the memory of one node.
struct Walk<'a> {
    node: &'a Node,
    frame: Frame,
    basis: [Point; 2],
    split: bool,
    tile: Geometry,
}

impl<'a> Walk<'a> {
    fn new(node: &'a Node, direction: Direction, tile: Geometry) -> Self {
        let frame = Frame::new(node, direction);
        Self {
            node,
            frame,
            basis: [frame.down, frame.across],
            split: direction == Direction::Split,
            tile,
        }
    }

    fn side(&self, store: bool) -> Side {
        let (node, grid) = (self.node, self.node.grid());
        if store == self.split {
            Side {
                packing: node.sampling.child(),
                grid,
                offsets: node.children.map(|child| child.offset),
                partner: [0, 0],
            }
        } else {
            Side {
                packing: node.sampling.parent(),
                grid,
                offsets: [node.parent.offset; 2],
                partner: node.p,
            }
        }
    }

    /// `[u, y]` of the node's [`Wrap`](subband_signal::Wrap).
    fn unsheared(&self, point: Point) -> Point {
        let [x, y] = self.node.wrap.along_axis(point);
        [x - self.node.wrap.shear * y, y]
    }

    /// How far `[u, y]` can be from the core's corner, anywhere in a tile.
    fn reach(&self) -> Point {
        let span = (self.tile.rows.max(self.tile.cols) + self.tile.halo + 1) as i64;
        let [a, b] = self.basis.map(|axis| self.unsheared(axis));
        [0, 1].map(|axis| span * (a[axis].abs() + b[axis].abs()))
    }

    fn node_record(&self) -> Result<Record> {
        let wrap = self.node.wrap;
        let [x_len, y_len] = wrap.along_axis(self.node.grid());
        let [[u_down, y_down], [u_across, y_across]] = self.basis.map(|axis| self.unsheared(axis));
        let (twist, reach) = (wrap.twist.rem_euclid(y_len), self.reach());
        if twist * (2 * reach[0] / x_len + 2) + 2 * (reach[1] + y_len) > i64::from(u32::MAX) {
            return Err(Error::Unsupported(format!(
                "a band of {x_len} by {y_len} is too long and thin for a GPU's 32-bit arithmetic: use the CPU"
            )));
        }
        Ok(Record(vec![
            ("step_sign", Field::Real(self.frame.step_sign)),
            ("odd_sign", Field::Real(self.frame.odd_sign)),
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
        ]))
    }

    fn side_record(&self, store: bool) -> Record {
        let (side, frame) = (self.side(store), self.frame);
        let alternates = !matches!(self.node.sampling, Sampling::Rows | Sampling::Diagonal);
        let interleaved = alternates && store != self.split;
        let [odd_u, odd_y] = self.unsheared(side.partner);
        let [x_step, y_step] =
            [[1, 0], [0, 1]].map(|unit| side.index(self.node.wrap.along_axis(unit)));
        let [even_at, odd_at] = side.offsets.map(|offset| 2 * offset as i64);
        Record(vec![
            // Threads follow rows of memory, which slope through the tile.
            ("slope", Field::Int(frame.slope)),
            ("interleaved", Field::Int(interleaved.into())),
            ("odd_lag", Field::Int(if interleaved { -side.partner[0] / frame.down[0] } else { 0 })),
            ("down", Field::Int(side.index(frame.down))),
            ("across", Field::Offset(side.index(frame.across))),
            ("to_odd", Field::Offset(odd_at - even_at + side.index(side.partner))),
            ("even_at", Field::Offset(even_at)),
            ("odd_at", Field::Offset(odd_at)),
            ("odd_u", Field::Int(odd_u)),
            ("odd_y", Field::Int(odd_y)),
            ("x_step", Field::Int(x_step)),
            ("y_step", Field::Int(y_step)),
            ("zigzag", Field::Int(side.packing.zigzag.into())),
        ])
    }

    fn tile_record(&self, node: usize, core: Patch) -> Record {
        let wrap = self.node.wrap;
        let [x_len, y_len] = wrap.along_axis(self.node.grid());
        // The same sample as the corner, but placed so that no `u` or `y` in the tile is negative.
        let ([u, y], reach) = (self.unsheared(offset(core.origin, self.basis)), self.reach());
        let turns = (u - reach[0]).div_euclid(x_len);
        let y = (y + turns * wrap.twist - reach[1]).rem_euclid(y_len) + reach[1];
        let halo = self.tile.halo as i64;
        let loaded = [self.tile.rows, self.tile.cols].map(|side| side as i64 + halo);
        Record(vec![
            ("node", Field::int(node)),
            ("rows", Field::Int(core.size[0])),
            ("cols", Field::Int(core.size[1])),
            ("u", Field::Int(u - turns * x_len)),
            ("y", Field::Int(y)),
            (
                "load_at",
                Field::Offset(self.corner_index(false, core.origin, -halo, loaded).unwrap_or(-1)),
            ),
            (
                "store_at",
                Field::Offset(self.corner_index(true, core.origin, 0, core.size).unwrap_or(-1)),
            ),
        ])
    }

    /// The doubled index of `origin`, unless a cut of the torus crosses `from..to` around it.
    fn corner_index(&self, store: bool, origin: Point, from: i64, to: Point) -> Option<i64> {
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
