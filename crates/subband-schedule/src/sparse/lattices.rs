//! The directional bank's lifting. A task is a run of results along an axis of the stencil, which share their loads.

use subband_backend::op::{Direction, Lift, Node};
use subband_signal::Point;

use super::builder::{Builder, Grid, Sample};

/// The most results of a task.
const RUN: usize = 8;

/// Cuts the cycles of the permutation `next` into runs of about one length.
fn runs(next: &[usize]) -> Vec<Vec<usize>> {
    let (mut seen, mut runs) = (vec![false; next.len()], Vec::new());
    for first in 0..next.len() {
        let chain = std::iter::successors(Some(first), |&at| Some(next[at]));
        let chain = Vec::from_iter(chain.take_while(|&at| !std::mem::replace(&mut seen[at], true)));
        if !chain.is_empty() {
            let length = chain.len().div_ceil(chain.len().div_ceil(RUN));
            runs.extend(chain.chunks(length).map(<[usize]>::to_vec));
        }
    }
    runs
}

/// A node's even samples, numbered as its children store them.
struct Lattice {
    /// For each axis of the stencil, the sample before each one and the sample after it.
    neighbours: [[Vec<usize>; 2]; 2],
    /// For each coset, where the parent has each sample.
    in_parent: [Vec<usize>; 2],
}

impl Lattice {
    fn of(node: &Node) -> Self {
        let (grid, wrap, sampling) = (node.grid(), node.wrap, node.sampling);
        let mut evens = vec![[0; 2]; node.children[0].samples()];
        for point in (0..grid[0]).flat_map(|r| (0..grid[1]).map(move |c| [r, c])) {
            if sampling.is_even(point) {
                // A wrap rule takes its points from the piece of the plane where `0 ≤ u < X`.
                let ([x, y], [length, _]) = (wrap.along_axis(point), wrap.along_axis(grid));
                let x = (x - wrap.shear * y).rem_euclid(length) + wrap.shear * y;
                evens[sampling.child().index(point, grid)] = wrap.along_axis([x, y]);
            }
        }
        let moved = |[down, across]: Point| {
            evens.iter().map(move |[r, c]| wrap.locate([r + down, c + across], grid))
        };
        let evens_at = |by| moved(by).map(|point| sampling.child().index(point, grid)).collect();
        Self {
            neighbours: node.axes().map(|axis| [axis.map(|n| -n), axis].map(evens_at)),
            in_parent: [[0, 0], node.p]
                .map(|by| moved(by).map(|point| sampling.parent().index(point, grid)).collect()),
        }
    }
}

/// A coset during the lifting: its samples, and the factor that makes them its true values.
#[derive(Clone)]
struct Coset {
    samples: Vec<Sample>,
    scale: f64,
}

impl Builder {
    pub(super) fn lift(&mut self, op: &Lift) {
        let (splits, lifting) = (op.direction == Direction::Split, &op.lifting);
        let mut steps = Vec::from_iter(lifting.steps.iter().copied());
        if !splits {
            steps = steps.into_iter().rev().map(|(target, factor)| (target, -factor)).collect();
        }
        // A step with no effect takes a coset that no other changes to its place.
        for coset in [subband_signal::Coset::Even, subband_signal::Coset::Odd] {
            if steps.iter().all(|step| step.0 != coset) {
                steps.push((coset, 0.0));
            }
        }
        let first_stage = self.add_stages(2 * steps.len());
        for node in &op.nodes {
            let (lattice, parent) = (Lattice::of(node), self.grid(node.parent));
            let sign = |negate: bool| if negate { -1.0 } else { 1.0 };
            let gains = [lifting.gains[0], lifting.gains[1] * sign(node.negate_odd)];
            let whole =
                |grid: Grid| (0..grid.rows * grid.cols).map(|n| grid.first.plus(n)).collect();
            let in_parent = lattice.in_parent.each_ref().map(|places| Coset {
                samples: places.iter().map(|&at| parent.first.plus(at)).collect(),
                scale: 1.0,
            });
            let in_children = [0, 1].map(|k| Coset {
                samples: whole(self.grid(node.children[k])),
                scale: 1.0 / gains[k],
            });
            let (mut cosets, results) =
                if splits { (in_parent, in_children) } else { (in_children, in_parent) };
            let (rows, cols) = node.children[0].size();
            for (number, &(target, factor)) in steps.iter().enumerate() {
                let (stage, own) = (first_stage + 2 * number, target as usize);
                let [middle, between] = [(); 2]
                    .map(|()| Coset { samples: whole(self.temporary(rows, cols)), scale: 1.0 });
                let is_last = steps[number + 1..].iter().all(|step| step.0 != target);
                let result = if is_last { results[own].clone() } else { between };
                let (source, lead) = (&cosets[1 - own], lifting.lead(target));
                let weight = sign(node.negate_steps) * factor * source.scale / result.scale;
                let taps = Vec::from_iter(lifting.taps.iter().map(|tap| weight * tap));
                let [first, second] = &lattice.neighbours;
                self.filter_runs(stage, first, (&lifting.taps, lead), source, None, &middle);
                self.filter_runs(
                    stage + 1,
                    second,
                    (&taps, lead),
                    &middle,
                    Some(&cosets[own]),
                    &result,
                );
                cosets[own] = result;
            }
        }
    }

    /// Filters the samples of `source` along one axis, from `lead` samples back, and adds `base`.
    fn filter_runs(
        &mut self,
        stage: usize,
        [before, after]: &[Vec<usize>; 2],
        (taps, lead): (&[f64], usize),
        source: &Coset,
        base: Option<&Coset>,
        result: &Coset,
    ) {
        for run in runs(after) {
            let row = |&at: &usize| {
                let start = (0..lead).fold(at, |at, _| before[at]);
                let line = std::iter::successors(Some(start), |&at| Some(after[at]));
                let terms = line.zip(taps).map(|(at, tap)| (source.samples[at], *tap));
                terms
                    .chain(base.map(|base| (base.samples[at], base.scale / result.scale)))
                    .collect()
            };
            let (matrix, columns) = self.matrix(false, run.iter().map(row));
            let results = run.iter().map(|&at| result.samples[at]);
            self.task(stage, matrix, columns.into_iter().chain(results));
        }
    }
}
