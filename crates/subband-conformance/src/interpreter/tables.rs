//! Statistics of an image's blocks.

use ndarray::{Array2, ArrayView2};
use subband_backend::op::{Along, Calmest, Fold, Formula, Table, TableStep, Tabulate, Term, View};
use subband_signal::fourier::dct2;

use super::analysis::function;
use super::{Values, points};

struct Stores {
    all: [Vec<f64>; 4],
    blocks: usize,
}

impl Stores {
    fn entry(&mut self, view: View, place: [usize; 3], further: usize) -> &mut f64 {
        let steps = (0..3).map(|axis| place[axis] * view.strides[axis].of(self.blocks));
        &mut self.all[view.store as usize]
            [view.start.of(self.blocks) + steps.sum::<usize>() + further]
    }

    fn at(&mut self, table: Table, row: usize, col: usize) -> &mut f64 {
        self.entry(table.view(Along::Rows, Along::Columns), [row, col, 0], 0)
    }

    fn formula(&mut self, formula: &Formula) {
        let ([rows, cols, inner], mut t) =
            (formula.lengths().map(|len| len.of(self.blocks)), Vec::new());
        for (r, c) in points(rows, cols) {
            let results = (0..inner).map(|n| {
                t.clear();
                for &term in &formula.terms {
                    t.push(match term {
                        Term::Constant(value) => value,
                        Term::Entry(view) => *self.entry(view, [r, c, n], 0),
                        Term::Lookup(view, count, a) => *self.entry(
                            view,
                            [r, c, n],
                            (t[a] as usize).min(count.of(self.blocks) - 1),
                        ),
                        other => function(other, &t),
                    });
                }
                t[t.len() - 1]
            });
            let total =
                results.reduce(if formula.fold == Fold::Sum { |a, b| a + b } else { f64::min });
            *self.at(formula.output, r, c) = total.unwrap_or_default();
        }
    }

    fn calmest(&mut self, step: &Calmest, table: Table) {
        for (group, parity) in points(step.output.rows, 2) {
            let (own, others): (Vec<usize>, _) =
                (0..64).partition(|f| (f / 8 + f % 8) % 2 == parity);
            let mut members = Vec::new();
            for block in 0..step.groups.cols.of(self.blocks) {
                if *self.at(step.groups, 0, block) == group as f64 {
                    let terms = others.iter().filter(|&&f| f > 0);
                    let score: f64 = terms
                        .map(|&f| *self.at(step.weights, group, f) * *self.at(table, f, block))
                        .sum();
                    members.push(((score as f32).to_bits() >> (31 - Calmest::KEY_BITS), block));
                }
            }
            members.sort_unstable();
            let [calm, next] = [0, 1].map(|cut| {
                let count = (*self.at(step.counts, group, cut) as usize).max(1);
                members.iter().take(count).next_back().map_or(0, |member| member.0)
            });
            for (cut, keys) in [0..=calm, next.min(calm + 1)..=next].into_iter().enumerate() {
                let chosen =
                    Vec::from_iter(members.iter().filter(|member| keys.contains(&member.0)));
                for &f in &own {
                    let sum: f64 = chosen
                        .iter()
                        .map(|member| {
                            *self.at(if f == 0 { step.first } else { table }, f, member.1)
                        })
                        .sum();
                    *self.at(step.output, group, 64 * cut + f) = sum / chosen.len().max(1) as f64;
                }
            }
        }
    }
}

fn facts(block: ArrayView2<'_, f64>) -> Vec<f64> {
    let mut facts = Vec::from_iter(dct2(&block).pow2());
    facts[0] = block.sum() / 64.0;
    let extremes = [f64::min, f64::max].map(|pick| block.fold(block[[0, 0]], |a, &b| pick(a, b)));
    let ties = extremes.map(|end| block.iter().filter(|&&sample| sample == end).count() as f64);
    let flat = |block: ArrayView2<'_, f64>| {
        block.outer_iter().filter(|line| line.iter().all(|&x| x == line[0])).count()
    };
    let is_lone =
        |around: &ArrayView2<'_, f64>| around.iter().filter(|&&x| x == around[[1, 1]]).count() == 1;
    let counts = [
        flat(block).max(flat(block.t())),
        block.windows((3, 3)).into_iter().filter(is_lone).count(),
    ];
    [&facts[..], &extremes, &ties, &counts.map(|count| count as f64)].concat()
}

pub(super) fn tabulate(op: &Tabulate, values: &mut Values) {
    let (grid, given) = (op.grid(), op.given.map(|given| values.of(given).to_vec()));
    let [work, output] =
        [op.work.of(grid.count()), op.output.samples()].map(|len| vec![f64::NAN; len]);
    let all = [work, op.constants.clone(), given.unwrap_or_default(), output];
    let mut stores = Stores { all, blocks: grid.count() };
    for (plane, block) in points(op.input.len(), grid.count()) {
        let samples = &values.of(op.input[plane])[grid.corner(block)..];
        let block_samples = Array2::from_shape_fn((8, 8), |(r, c)| samples[r * grid.pitch + c]);
        for (row, fact) in facts(block_samples.view()).into_iter().enumerate() {
            *stores.at(op.blocks(), row, plane * grid.count() + block) = fact;
        }
    }
    for step in &op.steps {
        match step {
            TableStep::Formula(formula) => stores.formula(formula),
            TableStep::Calmest(calmest) => stores.calmest(calmest, op.blocks()),
        }
    }
    values.of(op.output).copy_from_slice(&stores.all[3]);
}
