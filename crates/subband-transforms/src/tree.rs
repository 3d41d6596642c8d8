//! The binary tree of Bamberger and Smith's directional filter bank (1992): one lifting op for each level.
//!
//! The phases, the order of the children and the twisted borders are those of the MATLAB
//! Contourlet Toolbox. `docs/contourlet.md` has them as tables.

use subband_backend::op::{ConvolutionMethod, Direction, Lift, Node, Sampling};
use subband_backend::{DType, Error, Limit, Plane, Program, Result};
use subband_signal::{Axis, Boundary, DirectionalFilter, Point, Wrap};

use crate::fan::{self, ContourletMethod};
use crate::padding::Size;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Tree {
    pub depth: usize,
    pub filter: DirectionalFilter,
    pub boundary: Boundary,
    pub method: ContourletMethod,
}

/// A node's geometry as the toolbox has it: the partner is `p`, `q` or `-q`.
struct Fan {
    p: Point,
    q: Point,
    partner: Point,
    wrap: Wrap,
}

pub(crate) fn check_depth(depth: usize, least: usize) -> Result<()> {
    let most = Limit::Depth.get() as usize;
    if (least..=most).contains(&depth) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "depth {depth} is out of range: choose {least} to {most}, where depth n gives 2^n directions{}",
        Limit::Depth.advice(depth as u64)
    )))
}

impl Tree {
    pub fn check(self, least: usize) -> Result<()> {
        if self.method != ContourletMethod::Lifting && self.depth > 0 {
            fan::prototypes(self.filter, Direction::Split)?;
        }
        check_depth(self.depth, least)
    }

    /// What both sides must be multiples of.
    pub fn multiple(self) -> usize {
        1 << (self.depth.max(2) - 1)
    }

    /// What the sides must be congruent modulo, or the diagonal wrap would mix the cosets.
    pub fn modulus(self) -> usize {
        let seam = self.boundary == Boundary::Toolbox && !self.filter.is_ladder();
        if seam && self.depth == 2 { 4 } else { 1 }
    }

    pub fn band_sizes(self, size: Size) -> Vec<Size> {
        self.sizes_after(self.depth, size)
    }

    fn sizes_after(self, level: usize, (rows, cols): Size) -> Vec<Size> {
        let half = 1 << (level - 1);
        match level {
            1 if self.depth == 1 => vec![(rows / 2, cols); 2],
            1 => vec![(rows, cols / 2); 2],
            _ => {
                [vec![(rows / half, cols / 2); half], vec![(rows / 2, cols / half); half]].concat()
            }
        }
    }

    /// Appends the ops that split `image` into `bands`, or merge them into it.
    pub fn push(
        self,
        program: &mut Program,
        direction: Direction,
        image: Plane,
        bands: &[Plane],
    ) -> Result<()> {
        let mut levels = Vec::new();
        let mut parents = vec![image];
        for level in 1..=self.depth {
            let children = if level == self.depth {
                // The bands run once round the frequency plane, so the second half is reversed.
                let (first, second) = bands.split_at(bands.len() / 2);
                first.iter().chain(second.iter().rev()).copied().collect()
            } else {
                program.temporary(image.samples()).planes(&self.sizes_after(level, image.size()))
            };
            let pairs = parents.iter().zip(children.chunks(2)).enumerate();
            let nodes =
                pairs.map(|(k, (parent, pair))| self.node(level, k, *parent, [pair[0], pair[1]]));
            levels.push(Lift::new(direction, self.filter.lifting(), nodes.collect()));
            parents = children;
        }
        if direction == Direction::Merge {
            levels.reverse();
        }
        levels.into_iter().try_for_each(|level| match self.method {
            ContourletMethod::Lifting => program.push(level),
            ContourletMethod::Direct => {
                fan::push(program, level, self.filter, ConvolutionMethod::Direct)
            }
            ContourletMethod::Fft => fan::push(program, level, self.filter, ConvolutionMethod::Fft),
        })
    }

    /// The nodes of each level, on planes of one sample whose offsets are their places in their level.
    pub fn nodes(self) -> Vec<Vec<Node>> {
        let (tree, value) = (
            Self { boundary: Boundary::Periodic, ..self },
            Program::new(DType::F64, 1).temporary(1),
        );
        let node = |level, k| {
            tree.node(
                level,
                k,
                value.plane(k, 1, 1),
                [0, 1].map(|child| value.plane(2 * k + child, 1, 1)),
            )
        };
        (1..=self.depth)
            .map(|level| (0..1 << (level - 1)).map(|k| node(level, k)).collect())
            .collect()
    }

    fn node(self, level: usize, index: usize, parent: Plane, mut children: [Plane; 2]) -> Node {
        let (rows, cols) = (parent.rows as i64, parent.cols as i64);
        let per_half = 1 << level.saturating_sub(2);
        let (sampling, fan) = match level {
            1 if self.depth == 1 => (Sampling::QuincunxZigzag, self.first_fan(rows, cols)),
            1 => (Sampling::Quincunx, self.first_fan(rows, cols)),
            2 => (Sampling::Diagonal, self.second_fan(rows, 2 * cols)),
            _ if index < per_half => {
                (Sampling::Rows, self.deep_fan(level, index, false, rows, cols))
            }
            _ => (
                Sampling::Columns,
                self.deep_fan(level, index - per_half, true, cols, rows).transposed(),
            ),
        };
        if self.filter.is_ladder() && level > 1 {
            children.reverse();
        }
        // The op pairs along its `p`, and exchanging `p` and `q` negates the stencil.
        let exchanged = fan.partner != fan.p;
        let mut node = Node::new(
            parent,
            children,
            sampling,
            fan.partner,
            if exchanged { fan.p } else { fan.q },
        );
        node.negate_steps = exchanged;
        node.negate_odd = exchanged && self.filter == DirectionalFilter::Haar;
        if self.boundary == Boundary::Toolbox {
            node.wrap = fan.wrap;
        }
        node
    }

    fn first_fan(self, rows: i64, cols: i64) -> Fan {
        if self.filter.is_ladder() {
            self.shallow_fan([0, 1], [1, 0], diagonal_wrap(rows, cols))
        } else {
            self.shallow_fan([1, 0], [0, 1], Wrap::PLAIN)
        }
    }

    fn second_fan(self, rows: i64, cols: i64) -> Fan {
        let wrap = if self.filter.is_ladder() { Wrap::PLAIN } else { diagonal_wrap(rows, cols) };
        self.shallow_fan([1, 1], [-1, 1], wrap)
    }

    fn shallow_fan(self, p: Point, q: Point, wrap: Wrap) -> Fan {
        Fan { p, q, partner: if self.filter == DirectionalFilter::Haar { q } else { p }, wrap }
    }

    /// Node `k` of a half, from level 3 on. The second half is described transposed.
    fn deep_fan(self, level: usize, k: usize, second_half: bool, rows: i64, cols: i64) -> Fan {
        let t = (1 << (level - 3)) - 1 - k as i64;
        let (p, q) = ([1, t + 1], [1, t]);
        if self.filter.is_ladder() {
            return Fan {
                p,
                q,
                partner: p,
                wrap: Wrap::new(Axis::Row, 0, -(2 * t + 1) * rows / 2),
            };
        }
        let odd = k % 2;
        let partners = if second_half || self.filter == DirectionalFilter::Haar {
            [p, [-1, -t]]
        } else {
            [q, p]
        };
        let (shear, twist) = [(t, -cols), (t + 1, cols)][odd];
        // The first is the same torus as the second, and has one cut fewer.
        let wrap = if cols % rows == 0 {
            Wrap::new(Axis::Row, 0, -shear * rows)
        } else {
            Wrap::new(Axis::Column, shear, twist)
        };
        Fan { p, q, partner: partners[odd], wrap }
    }
}

impl Fan {
    fn transposed(self) -> Self {
        let [p, q, partner] = [self.p, self.q, self.partner].map(|[r, c]| [c, r]);
        Self { p, q, partner, wrap: self.wrap.transposed() }
    }
}

/// The torus cut along an anti-diagonal, which is the ordinary one on a square.
fn diagonal_wrap(rows: i64, cols: i64) -> Wrap {
    if rows == cols { Wrap::PLAIN } else { Wrap::new(Axis::Row, -1, (cols - rows) / 2) }
}
