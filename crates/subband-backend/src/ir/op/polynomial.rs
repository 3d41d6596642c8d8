use serde::{Deserialize, Serialize};
use subband_signal::{Extension, Point};

use super::{Direction, share_a_value};
use crate::Plane;
use crate::ir::adjoint::Reverse;
use crate::ir::definition::{Definition, Reach, Tie};

/// Two filters with no sampling, both polynomials in one stencil `Y`, on each of several branches.
///
/// `Y[x](n) = Σ quadrant[|a|][|b|] · x(n + a·p + b·q)`. A split writes child `k` as `Pₖ(Y)` of the parent,
/// and a merge writes the parent as the sum of `Pₖ(Y)` of child `k`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Polynomial {
    /// Whether the parents are read or written.
    pub direction: Direction,
    /// A square table with a side of 1 to 16.
    pub quadrant: Vec<Vec<f64>>,
    /// Each one's coefficients, from the constant up. The higher degree is 1, 2 or 3.
    pub polynomials: [Vec<f64>; 2],
    /// `periodic`, or `symmetric` if every `p` and `q` lies along an axis.
    pub extension: Extension,
    /// Their planes have one size. The parents share a value, and so do the first children and the second.
    pub branches: Vec<Branch>,
}

/// One array of a [`Polynomial`], and its two children.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Branch {
    /// What is split.
    pub parent: Plane,
    /// What it is split into.
    pub children: [Plane; 2],
    /// The stencil's first axis. It goes down by at least a row.
    pub p: Point,
    /// Its second axis.
    pub q: Point,
    /// Whether `Y` changes sign.
    pub negated: bool,
}

impl Branch {
    /// With no change of sign.
    pub fn new(parent: Plane, children: [Plane; 2], p: Point, q: Point) -> Self {
        Self { parent, children, p, q, negated: false }
    }
}

impl Polynomial {
    /// Splits the parents of `branches`, or merges their children, on the torus.
    pub fn new(
        direction: Direction,
        quadrant: Vec<Vec<f64>>,
        polynomials: [Vec<f64>; 2],
        branches: Vec<Branch>,
    ) -> Self {
        Self { direction, quadrant, polynomials, extension: Extension::Periodic, branches }
    }

    /// Reads past the borders by `extension`.
    pub fn extended(self, extension: Extension) -> Self {
        Self { extension, ..self }
    }

    /// The highest power of `Y`.
    pub fn degree(&self) -> usize {
        self.polynomials[0].len().max(self.polynomials[1].len()).saturating_sub(1)
    }

    /// The gains of both `polynomials` for a wave whose phase turns by `angles` along the stencil's axes.
    /// `negated` is as in a [`Branch`]. It is for subband's own crates.
    #[doc(hidden)]
    #[inline]
    pub fn responses(
        quadrant: &[Vec<f64>],
        polynomials: &[Vec<f64>; 2],
        angles: [f64; 2],
        negated: bool,
    ) -> [f64; 2] {
        // These are borrowed, since a copy for each row of taps slows planning.
        let (down, across) =
            (&cosines(angles[0], quadrant.len()), &cosines(angles[1], quadrant.len()));
        let line = |taps: &[f64]| taps.iter().zip(across).map(|(tap, by)| tap * by).sum::<f64>();
        let sum: f64 = quadrant.iter().zip(down).map(|(taps, by)| by * line(taps)).sum();
        let y = if negated { -sum } else { sum };
        let at_y = |terms: &[f64]| terms.iter().rfold(0.0, |sum, term| sum * y + term);
        [at_y(&polynomials[0]), at_y(&polynomials[1])]
    }

    fn side(&self, children: bool) -> Vec<Plane> {
        let planes =
            |branch: &Branch| if children { branch.children.to_vec() } else { vec![branch.parent] };
        self.branches.iter().flat_map(planes).collect()
    }
}

/// The response of two taps that are `n` steps either way, or of one at 0, for each `n` below `count`.
#[inline(always)]
fn cosines(angle: f64, count: usize) -> [f64; 16] {
    let first = 2.0 * angle.cos();
    let (mut sums, mut before, mut current) = ([1.0; 16], 2.0, first);
    for sum in &mut sums[1..count] {
        *sum = current;
        (before, current) = (current, first * current - before);
    }
    sums
}

impl Definition for Polynomial {
    fn name(&self) -> &'static str {
        "polynomial"
    }

    fn reads(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Merge)
    }

    fn writes(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Split)
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.branches
            .iter_mut()
            .flat_map(|branch| branch.children.iter_mut().chain([&mut branch.parent]))
            .collect()
    }

    fn check(&self) -> Result<(), String> {
        let (side, mut numbers) =
            (self.quadrant.len(), self.quadrant.iter().chain(&self.polynomials).flatten());
        if !(1..=16).contains(&side)
            || self.quadrant.iter().any(|row| row.len() != side)
            || self.polynomials.iter().any(Vec::is_empty)
            || !(1..=3).contains(&self.degree())
            || !numbers.all(|number| number.is_finite())
        {
            return Err(
                "it needs a square of up to 16x16 taps and a degree of 1 to 3, all finite".into()
            );
        }
        let group = |pick: fn(&Branch) -> Plane| Vec::from_iter(self.branches.iter().map(pick));
        let groups =
            [group(|one| one.parent), group(|one| one.children[0]), group(|one| one.children[1])];
        let alike = |plane: &Plane| plane.size() == groups[0][0].size();
        if self.branches.is_empty()
            || !groups.iter().all(|planes| share_a_value(planes) && planes.iter().all(alike))
        {
            return Err("it needs branches of one size, whose parents, first and second children each share a value".into());
        }
        let sound = |&Branch { p, q, .. }: &Branch| {
            let upright = self.extension == Extension::Symmetric && p[1] == 0 && q[0] == 0;
            p[0] > 0
                && p.iter().chain(&q).all(|by| by.unsigned_abs() <= 1 << 16)
                && (upright || self.extension == Extension::Periodic)
        };
        if !self.branches.iter().all(sound) {
            return Err("p must go down, p and q must be within 2^16, and only upright ones can be symmetric".into());
        }
        Ok(())
    }

    fn reach(&self) -> Reach {
        let tie = |branch: &Branch| {
            let step = (branch.p[0] + branch.q[0].abs()) as usize;
            let planes = [branch.parent].into_iter().chain(branch.children);
            Tie::level(planes, self.degree() * (self.quadrant.len() - 1) * step)
        };
        Reach::Local(self.branches.iter().map(tie).collect())
    }

    fn push_adjoint(&self, reverse: &mut Reverse) -> crate::Result<()> {
        let mut op = Self { direction: self.direction.reversed(), ..self.clone() };
        for plane in op.planes_mut() {
            *plane = reverse.mirror(*plane);
        }
        reverse.program.push(op)
    }
}
