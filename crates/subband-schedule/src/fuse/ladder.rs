//! Pairs of polynomials as lifting steps, and the ops of several scales that can share their launches.

use subband_backend::op::{Branch, Direction, Op, Polynomial};

use crate::Step;

/// The most ops of one step. Each binds up to three buffers.
pub(crate) const MOST_ALIKE: usize = 4;

/// An op's polynomials as `s[k+1] = weights[k]·s[k-1] + Y s[k]`, with a step for each degree.
///
/// A split starts with the parent as `s[-1]` and `s[0]`, and its children are the last two of `s`. A merge starts with
/// the child of the higher degree, adds the other in its first two steps, and ends with the parent.
#[derive(Debug, Clone)]
pub(crate) struct Ladder {
    pub weights: [f64; 3],
    /// The weights of a merge's other child.
    pub seconds: [f64; 2],
    /// The factors of the last two of `s`.
    pub gains: [f64; 2],
}

impl Ladder {
    /// The child of the lower degree, and then the other.
    pub fn by_degree(op: &Polynomial) -> [usize; 2] {
        if op.polynomials[1].len() > op.polynomials[0].len() { [0, 1] } else { [1, 0] }
    }

    /// The ladder of `op` in the stencil `sign·Y`, if it has one. The NSCT's filters do, except for `pyrexc`.
    pub fn of(op: &Polynomial, sign: f64) -> Option<Self> {
        let signed = |terms: &[f64]| {
            Vec::from_iter(terms.iter().zip(0..).map(|(term, power)| term * sign.powi(power)))
        };
        let [lower, upper] = Self::by_degree(op).map(|k| signed(&op.polynomials[k]));
        let gains = [*lower.last()?, *upper.last()?];
        let over = |terms: &[f64], gain: f64| Vec::from_iter(terms.iter().map(|term| term / gain));
        let (lower_monic, monic) = (over(&lower, gains[0]), over(&upper, gains[1]));
        // The polynomials have more coefficients than there are weights. `spare` has the others, and what they become.
        let (weights, spare) = match (op.direction, &lower_monic[..], &monic[..]) {
            (Direction::Split, &[l0, _], &[h0, h1, _]) => ([l0, h0, 0.0], vec![[h1, l0]]),
            (Direction::Merge, [_, _], &[h0, h1, _]) => ([h1, h0, 0.0], Vec::new()),
            (Direction::Split, &[l0, l1, _], &[h0, h1, h2, _]) => {
                ([l1, l0, h1 - l0], vec![[h0, (h1 - l0) * l1], [h2, l1]])
            }
            (Direction::Merge, &[l0, _, _], &[h0, h1, h2, _]) => {
                ([h2, h1 - l0, l0], vec![[h0, l0 * h2]])
            }
            _ => return None,
        };
        let exact = spare
            .iter()
            .all(|[wanted, made]| (wanted - made).abs() <= 32.0 * f64::EPSILON * wanted.abs());
        let seconds = [1, 2].map(|back| lower[lower.len() - back] / gains[1]);
        // Large weights would cancel, and lose digits that the plain powers keep.
        let tame = weights.iter().chain(&seconds).all(|weight| weight.abs() <= 8.0);
        (exact && tame).then_some(Self { weights, seconds, gains })
    }
}

/// Makes ladders of the branches that `fits` takes, where `pays` says so of all that would run together.
///
/// With `across_scales`, the ops of one level run together.
pub(crate) fn fuse(
    steps: Vec<Step>,
    across_scales: bool,
    fits: impl Fn(&Polynomial, &Branch) -> bool,
    pays: impl Fn(&[Polynomial]) -> bool,
) -> Vec<Step> {
    let mut fused = Vec::new();
    for run in steps.chunk_by(|a, b| polynomial(a).and(polynomial(b)).is_some()) {
        let ops = Vec::from_iter(run.iter().filter_map(polynomial));
        let mut regrouped = Vec::new();
        let groups = if across_scales {
            by_level(ops)
        } else {
            ops.into_iter().map(|op| vec![op]).collect()
        };
        for group in groups {
            let part = |taken: bool| {
                let ops = group.iter().map(|&op| {
                    let mut part = op.clone();
                    part.branches.retain(|branch| fits(op, branch) == taken);
                    part
                });
                Vec::from_iter(ops.filter(|op| !op.branches.is_empty()))
            };
            let (taken, mut rest) = (part(true), part(false));
            if !taken.is_empty() && pays(&taken) {
                regrouped.push(Step::Ladders(taken));
            } else {
                rest = group.into_iter().cloned().collect();
            }
            regrouped.extend(rest.into_iter().map(|op| Step::Op(op.into())));
        }
        // The program's own order needs less scratch.
        let gains = regrouped.iter().any(|step| matches!(step, Step::Ladders(_)));
        fused.extend(if gains { regrouped } else { run.to_vec() });
    }
    fused
}

fn polynomial(step: &Step) -> Option<&Polynomial> {
    if let Step::Op(Op::Polynomial(op)) = step { Some(op) } else { None }
}

/// Groups of independent ops that differ only in their planes, in an order that keeps every dependency.
fn by_level(mut ops: Vec<&Polynomial>) -> Vec<Vec<&Polynomial>> {
    let mut groups = Vec::new();
    while !ops.is_empty() {
        let ready = Vec::from_iter(
            (0..ops.len()).map(|n| !ops[..n].iter().any(|earlier| feeds(earlier, ops[n]))),
        );
        let peers = |n: usize| Vec::from_iter((0..ops.len()).filter(|&m| alike(ops[n], ops[m])));
        let whole = (0..ops.len()).map(peers).find(|peers| peers.iter().all(|&n| ready[n]));
        let mut group = whole.unwrap_or(vec![0]);
        group.truncate(MOST_ALIKE);
        groups.push(group.iter().rev().map(|&n| ops.remove(n)).collect());
    }
    groups
}

fn feeds(earlier: &Polynomial, later: &Polynomial) -> bool {
    let (written, read) = (Op::from(earlier.clone()).writes(), Op::from(later.clone()).reads());
    written.iter().any(|one| read.iter().any(|other| one.value == other.value))
}

fn alike(one: &Polynomial, other: &Polynomial) -> bool {
    let shapes = |op: &Polynomial| {
        Vec::from_iter(op.branches.iter().map(|branch| (branch.parent.size(), branch.p, branch.q)))
    };
    (one.direction, one.extension) == (other.direction, other.extension)
        && (&one.quadrant, &one.polynomials) == (&other.quadrant, &other.polynomials)
        && shapes(one) == shapes(other)
}
