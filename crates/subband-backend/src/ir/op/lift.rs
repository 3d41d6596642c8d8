use serde::{Deserialize, Serialize};
use subband_signal::{Axis, Coset, Lifting, Point, Wrap};

use super::{Direction, share_a_value};
use crate::Plane;
use crate::ir::adjoint::Reverse;
use crate::ir::definition::{Definition, Reach, Tie};
use crate::picture::shape::MAX_SIDE;

/// Runs one [`Lifting`] scheme on each of several independent nodes.
///
/// A split lifts each parent and stores its cosets as the children. A merge is the exact inverse.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lift {
    /// Whether the parents are read or written.
    pub direction: Direction,
    /// The steps of a split.
    pub lifting: Lifting,
    /// The nodes. Their parents share one value, and their children another.
    pub nodes: Vec<Node>,
}

/// One two-channel split of a grid of samples.
///
/// In the terms of [`Lifting`], `even[a, b]` is the sample at `n = a(p + q) + b(p - q)` and
/// `odd[a, b]` is the one at `n + p`, both found by `wrap`. Both children are indexed by where `n`
/// is found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node {
    /// The array that is split.
    pub parent: Plane,
    /// Its even and its odd samples.
    pub children: [Plane; 2],
    /// Which samples are even, and how the arrays hold them.
    pub sampling: Sampling,
    /// From an even sample to its odd partner.
    pub p: Point,
    /// From an even sample to its odd neighbour across `p`.
    pub q: Point,
    /// The torus that the grid lies on.
    pub wrap: Wrap,
    /// Whether every step's factor changes sign.
    pub negate_steps: bool,
    /// Whether the odd gain changes sign.
    pub negate_odd: bool,
}

/// The even samples `[r, c]` of a node's grid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Sampling {
    /// `r` is even.
    Rows,
    /// `c` is even.
    Columns,
    /// `r + c` is even. The children have half the columns.
    Quincunx,
    /// `r + c` is even. The children have half the rows.
    QuincunxZigzag,
    /// `r` and `c` are even, on a grid that only has the samples with `r + c` even: the parent is a
    /// child of [`Sampling::Quincunx`].
    Diagonal,
}

/// Where an array keeps sample `[r, c]` of a grid: at `[r >> shifts[0], c >> shifts[1]]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Packing {
    /// 1 for an axis that is halved, and 0 otherwise.
    pub shifts: [u32; 2],
    /// Whether `r` first becomes `(r + c % 2) % rows`.
    pub zigzag: bool,
}

impl Packing {
    /// The index of `[r, c]`, which lies within a grid of `size`.
    #[inline]
    pub fn index(self, [r, c]: Point, [rows, cols]: Point) -> usize {
        let r = if self.zigzag { (r + c % 2) % rows } else { r };
        ((r >> self.shifts[0]) * (cols >> self.shifts[1]) + (c >> self.shifts[1])) as usize
    }
}

impl Sampling {
    /// How the parent holds the grid.
    pub fn parent(self) -> Packing {
        Packing { shifts: [0, u32::from(self == Self::Diagonal)], zigzag: false }
    }

    /// How each child holds the even samples.
    pub fn child(self) -> Packing {
        let shifts = match self {
            Self::Rows | Self::QuincunxZigzag => [1, 0],
            Self::Columns | Self::Quincunx => [0, 1],
            Self::Diagonal => [1, 1],
        };
        Packing { shifts, zigzag: self == Self::QuincunxZigzag }
    }

    /// Whether the sample at `[r, c]` is even.
    pub fn is_even(self, [r, c]: Point) -> bool {
        match self {
            Self::Rows => r % 2 == 0,
            Self::Columns => c % 2 == 0,
            Self::Quincunx | Self::QuincunxZigzag => (r + c) % 2 == 0,
            Self::Diagonal => r % 2 == 0 && c % 2 == 0,
        }
    }

    /// The size of the children of a parent of `size`.
    fn child_size(self, (rows, cols): (usize, usize)) -> (usize, usize) {
        let [down, across] = self.child().shifts;
        (rows >> down, cols << self.parent().shifts[1] >> across)
    }
}

impl Node {
    /// A node on the ordinary torus, with no change of sign.
    pub fn new(
        parent: Plane,
        children: [Plane; 2],
        sampling: Sampling,
        p: Point,
        q: Point,
    ) -> Self {
        let wrap = Wrap::PLAIN;
        Self { parent, children, sampling, p, q, wrap, negate_steps: false, negate_odd: false }
    }

    /// The size of the grid.
    pub fn grid(&self) -> Point {
        [self.parent.rows as i64, (self.parent.cols as i64) << self.sampling.parent().shifts[1]]
    }

    /// `p + q` and `p - q`, which generate the even samples.
    pub fn axes(&self) -> [Point; 2] {
        [1, -1].map(|sign| [self.p[0] + sign * self.q[0], self.p[1] + sign * self.q[1]])
    }

    fn check(&self) -> Result<(), String> {
        const MAX_OFFSET: u64 = 64;
        let Self { sampling, wrap, p, q, .. } = *self;
        let size = sampling.child_size(self.parent.size());
        if self.children.iter().any(|child| child.size() != size) {
            return Err(format!("the children of {:?} must be {size:?}", self.parent.size()));
        }
        let longest = p.iter().chain(&q).chain([&wrap.shear]).map(|n| n.unsigned_abs()).max();
        if longest > Some(MAX_OFFSET) || wrap.twist.unsigned_abs() > MAX_OFFSET * MAX_SIDE as u64 {
            return Err(format!("p, q and the shear must be within ±{MAX_OFFSET}"));
        }
        let [a, b] = self.axes();
        let cell = if sampling == Sampling::Diagonal { 4 } else { 2 };
        if !sampling.is_even(a) || !sampling.is_even(b) || (a[0] * b[1] - a[1] * b[0]).abs() != cell
        {
            return Err(format!("{p:?} ± {q:?} do not generate the even samples of {sampling:?}"));
        }
        if sampling.is_even(p) || (sampling == Sampling::Diagonal && (p[0] + p[1]) % 2 != 0) {
            return Err(format!("{p:?} does not lead to an odd sample of {sampling:?}"));
        }
        // Backends walk along a row by stepping along one axis and sliding along the other.
        if a[0].abs().min(b[0].abs()) > 1 {
            return Err(format!("{p:?} + {q:?} or {p:?} - {q:?} must move by at most one row"));
        }
        if sampling.child().zigzag && wrap.axis != Axis::Row {
            return Err("a zigzag needs a wrap along the row index".into());
        }
        let [rows, cols] = self.grid();
        let jumps = wrap.periods([rows, cols]).into_iter().chain([[rows, 0], [0, cols]]);
        if !jumps.into_iter().all(|jump| sampling.is_even(jump)) {
            return Err(format!("{wrap:?} on {rows}x{cols} mixes the cosets of {sampling:?}"));
        }
        Ok(())
    }
}

impl Lift {
    /// Splits the parents of `nodes`, or merges their children.
    pub fn new(direction: Direction, lifting: Lifting, nodes: Vec<Node>) -> Self {
        Self { direction, lifting, nodes }
    }

    fn side(&self, children: bool) -> Vec<Plane> {
        if children {
            self.nodes.iter().flat_map(|node| node.children).collect()
        } else {
            self.nodes.iter().map(|node| node.parent).collect()
        }
    }
}

impl Definition for Lift {
    fn name(&self) -> &'static str {
        "lift"
    }

    fn reads(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Merge)
    }

    fn writes(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Split)
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.nodes
            .iter_mut()
            .flat_map(|node| node.children.iter_mut().chain([&mut node.parent]))
            .collect()
    }

    fn check(&self) -> Result<(), String> {
        let Lifting { taps, steps, gains, .. } = &self.lifting;
        let alternate = steps.windows(2).all(|pair| pair[0].0 != pair[1].0);
        let finite = taps.iter().chain(steps.iter().map(|step| &step.1)).all(|n| n.is_finite());
        let halo = taps.len().saturating_sub(1) * steps.len() / 2;
        if taps.is_empty() || ![2, 4].contains(&steps.len()) || !alternate || halo > 11 {
            return Err(
                "a scheme has 2 or 4 alternating steps that reach 11 samples at most".into()
            );
        }
        if !finite || !gains.iter().all(|gain| gain.is_normal()) {
            return Err("taps and factors must be finite, and gains finite and not zero".into());
        }
        if self.nodes.is_empty()
            || !share_a_value(&self.side(true))
            || !share_a_value(&self.side(false))
        {
            return Err("it needs nodes, whose parents share a value and whose children do".into());
        }
        self.nodes.iter().try_for_each(Node::check)
    }

    fn reach(&self) -> Reach {
        if self.nodes.iter().any(|node| node.wrap != Wrap::PLAIN) {
            return Reach::TWISTED;
        }
        let taps = self.lifting.taps.len();
        let tie = |node: &Node| {
            let partner = node.p[0].unsigned_abs() as usize;
            let halved = node.sampling.child().shifts[0] as i32;
            let span: usize =
                node.axes().iter().map(|axis| (taps - 1) * axis[0].unsigned_abs() as usize).sum();
            // A stencil of odd length is centred on the partner. A child keeps a sample at its even partner's row.
            let reach =
                self.lifting.steps.len() * (span.div_ceil(2) + taps % 2 * partner) + partner + 2;
            Tie {
                planes: vec![
                    (node.parent, 0),
                    (node.children[0], halved),
                    (node.children[1], halved),
                ],
                reach,
            }
        };
        Reach::Local(self.nodes.iter().map(tie).collect())
    }

    /// Each step goes the other way between the cosets.
    fn push_adjoint(&self, reverse: &mut Reverse) -> crate::Result<()> {
        let mut op = Self { direction: self.direction.reversed(), ..self.clone() };
        op.lifting.taps.reverse();
        op.lifting.gains = op.lifting.gains.map(f64::recip);
        for (target, factor) in &mut op.lifting.steps {
            (*target, *factor) =
                (if *target == Coset::Even { Coset::Odd } else { Coset::Even }, -*factor);
        }
        for node in &mut op.nodes {
            (node.parent, node.children) =
                (reverse.mirror(node.parent), node.children.map(|child| reverse.mirror(child)));
        }
        reverse.program.push(op)
    }
}
