//! A formula, a term at a time.

use super::{LANES, PIECE, Stores, each, greater, lesser};
use crate::op::{Along, Binary, Fold, Formula, Term, Unary, View};

impl Stores<'_> {
    /// A view's entries from a place of a formula on, and their distance along `axis`.
    #[inline(always)]
    fn entries(&mut self, view: View, place: [usize; 3], axis: usize) -> (&mut [f32], usize) {
        let strides = view.strides.map(|stride| stride.of(self.blocks));
        let offset = strides[0] * place[0] + strides[1] * place[1] + strides[2] * place[2];
        (&mut self.all[view.store as usize][view.start.of(self.blocks) + offset..], strides[axis])
    }

    /// The longest axis goes along the pieces.
    #[inline(always)]
    pub fn formula(&mut self, formula: &Formula, terms: &mut [f32]) {
        let lengths = formula.lengths().map(|length| length.of(self.blocks));
        let axis = (0..3).max_by_key(|&axis| lengths[axis]).unwrap_or_default();
        let [outer, middle] = [(axis + 1) % 3, (axis + 2) % 3];
        let output = formula.output.view(Along::Rows, Along::Columns);
        for first in (0..lengths[axis]).step_by(PIECE) {
            let len = PIECE.min(lengths[axis] - first);
            for turn in 0..lengths[outer] * lengths[middle] {
                let mut place = [first; 3];
                place[outer] = turn / lengths[middle];
                place[middle] = turn % lengths[middle];
                for (number, &term) in formula.terms.iter().enumerate() {
                    let (earlier, rest) = terms.split_at_mut(number * PIECE);
                    if turn == 0 || !matches!(term, Term::Constant(_)) {
                        self.term(term, (place, axis), earlier, &mut rest[..len]);
                    }
                }
                let results = &terms[(formula.terms.len() - 1) * PIECE..][..len];
                let (entries, stride) = self.entries(output, place, axis);
                let starts = place[2] == 0;
                match formula.fold {
                    Fold::Sum => join(entries, stride, results, starts, 0.0, |a, b| a + b),
                    Fold::Least => join(entries, stride, results, starts, f32::MAX, lesser),
                }
            }
        }
    }

    #[inline(always)]
    fn term(&mut self, term: Term, at: ([usize; 3], usize), earlier: &[f32], results: &mut [f32]) {
        let len = results.len();
        let operand = |number: usize| &earlier[number * PIECE..][..len];
        macro_rules! fill {
            (|$($name:ident),+| $result:expr) => {{
                $(let $name = operand($name);)+
                for (n, result) in results.iter_mut().enumerate() {
                    $(let $name = $name[n];)+
                    *result = $result;
                }
            }};
        }
        match term {
            Term::Constant(value) => results.fill(value as f32),
            Term::Entry(view) => match self.entries(view, at.0, at.1) {
                (entries, 0) => results.fill(entries[0]),
                (entries, 1) => results.copy_from_slice(&entries[..len]),
                (entries, stride) => {
                    results.iter_mut().enumerate().for_each(|(n, to)| *to = entries[n * stride]);
                }
            },
            Term::Lookup(view, count, a) => {
                let last = count.of(self.blocks) - 1;
                let (entries, stride) = self.entries(view, at.0, at.1);
                for (n, (result, &col)) in results.iter_mut().zip(operand(a)).enumerate() {
                    *result = entries[n * stride + last.min(col as usize)];
                }
            }
            Term::Unary(Unary::Abs, a) => fill!(|a| a.abs()),
            Term::Unary(Unary::Sqrt, a) => fill!(|a| a.sqrt()),
            Term::Unary(Unary::Floor, a) => fill!(|a| a.floor()),
            Term::Unary(Unary::Exp, a) => fill!(|a| a.exp()),
            Term::Unary(Unary::Log, a) => fill!(|a| a.ln()),
            Term::Binary(Binary::Add, a, b) => fill!(|a, b| a + b),
            Term::Binary(Binary::Subtract, a, b) => fill!(|a, b| a - b),
            Term::Binary(Binary::Multiply, a, b) => fill!(|a, b| a * b),
            Term::Binary(Binary::Divide, a, b) => fill!(|a, b| a / b),
            Term::Binary(Binary::Min, a, b) => fill!(|a, b| lesser(a, b)),
            Term::Binary(Binary::Max, a, b) => fill!(|a, b| greater(a, b)),
            Term::Binary(Binary::Less, a, b) => fill!(|a, b| f32::from(a < b)),
            Term::Choose(a, b, c) => fill!(|a, b, c| if a != 0.0 { b } else { c }),
            Term::Sample(..) | Term::At(..) | Term::Index(_) | Term::Coin => {
                unreachable!("the op's check refuses them")
            }
        }
    }
}

/// Folds a piece of results into `entries`, or into the first alone if their `stride` is 0.
#[inline(always)]
fn join(
    entries: &mut [f32],
    stride: usize,
    results: &[f32],
    starts: bool,
    neutral: f32,
    fold: impl Fn(f32, f32) -> f32 + Copy,
) {
    let joined = |entry: f32, result: f32| if starts { result } else { fold(entry, result) };
    match stride {
        0 => {
            let (chunks, rest) = results.as_chunks::<LANES>();
            let lanes = chunks.iter().fold([neutral; LANES], |all, chunk| each(&all, chunk, fold));
            entries[0] = joined(entries[0], lanes.iter().chain(rest).copied().fold(neutral, fold));
        }
        1 => entries.iter_mut().zip(results).for_each(|(to, &from)| *to = joined(*to, from)),
        _ => {
            let entries = entries.iter_mut().step_by(stride);
            entries.zip(results).for_each(|(to, &from)| *to = joined(*to, from));
        }
    }
}
