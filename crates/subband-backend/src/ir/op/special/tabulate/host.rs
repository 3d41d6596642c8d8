//! A [`Tabulate`] on the host, for the CPU device and between the stages of strips.

use bytemuck::cast_slice_mut;
use fearless_simd::{Level, dispatch};
use subband_signal::fourier::dct_basis;

use super::{BlockGrid, Calmest, Fold, Formula, Store, TableStep, Tabulate, View};
use crate::op::map::MAX_TERMS;
use crate::op::{Binary, Term, Unary};
use crate::{Samples, with_samples};

const SIDE: usize = BlockGrid::SIDE;
/// So many blocks are measured side by side.
const LANES: usize = 16;
/// A formula runs a term at a time on pieces of this length, which stay in L1.
const PIECE: usize = 256;

type Lanes = [f32; LANES];

/// The stores, with the constants and what is given as copies.
struct Stores<'a> {
    all: [&'a mut [f32]; 4],
    blocks: usize,
}

impl Tabulate {
    fn workspace_parts(&self) -> [usize; 5] {
        let blocks = self.grid().count();
        let given = self.given.map_or(0, |plane| plane.samples());
        let spare = (MAX_TERMS * PIECE).max(self.blocks().cols.of(blocks));
        [self.work.of(blocks), self.constants.len(), given, self.output.samples(), spare]
    }

    /// The length of the workspace of [`Self::run`].
    #[doc(hidden)]
    pub fn workspace(&self) -> usize {
        self.workspace_parts().iter().sum()
    }

    /// Returns the output. `planes` have rows of `cols` samples, and a block every `step` of them.
    #[doc(hidden)]
    pub fn run<'a>(
        &self,
        planes: Samples<'_>,
        [cols, step]: [usize; 2],
        given: Samples<'_>,
        mut workspace: &'a mut [f32],
    ) -> &'a [f32] {
        let [work, constants, copy, output, spare] =
            self.workspace_parts().map(|len| workspace.split_off_mut(..len).unwrap_or_default());
        constants.iter_mut().zip(&self.constants).for_each(|(to, from)| *to = *from as f32);
        copy.iter_mut().enumerate().for_each(|(at, to)| *to = given.get(at) as f32);
        let (grid, level) = (self.grid(), Level::new());
        let (pitch, basis) = (self.input.len() * grid.count(), dct_basis::<SIDE>());
        let basis = basis.map(|row| row.map(|weight| weight as f32));
        let samples = planes.len() / self.input.len();
        let corner = |number: usize| {
            let (plane, block) = (number / grid.count(), number % grid.count());
            plane * samples + (block / grid.across * cols + block % grid.across) * step
        };
        for first in (0..pitch).step_by(LANES) {
            let corners = std::array::from_fn(|lane| corner((first + lane).min(pitch - 1)));
            let blocks = with_samples!(planes, |planes| gather(planes, corners, cols));
            let rows = dispatch!(level, _ => measure(&blocks, &basis));
            for (row, lanes) in work.chunks_exact_mut(pitch).zip(&rows) {
                match row[first..].first_chunk_mut() {
                    Some(whole) => *whole = *lanes,
                    None => row[first..].copy_from_slice(&lanes[..pitch - first]),
                }
            }
        }
        let mut stores = Stores { all: [work, constants, copy, output], blocks: grid.count() };
        for step in &self.steps {
            match step {
                TableStep::Formula(formula) => {
                    dispatch!(level, _ => stores.formula(formula, spare))
                }
                TableStep::Calmest(calmest) => {
                    stores.calmest(calmest, pitch, cast_slice_mut(spare))
                }
            }
        }
        let [.., output] = stores.all;
        output
    }
}

fn gather<T: Copy + Into<f64>>(planes: &[T], corners: [usize; LANES], cols: usize) -> [Lanes; 64] {
    let mut blocks = [[0.0; LANES]; 64];
    for (lane, corner) in corners.into_iter().enumerate() {
        for (row, line) in blocks.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
            let samples = &planes[corner + row * cols..][..SIDE];
            line.iter_mut().zip(samples).for_each(|(to, &from)| to[lane] = from.into() as f32);
        }
    }
    blocks
}

#[inline(always)]
fn each(a: &Lanes, b: &Lanes, function: impl Fn(f32, f32) -> f32) -> Lanes {
    let mut result = *a;
    result.iter_mut().zip(b).for_each(|(a, &b)| *a = function(*a, b));
    result
}

#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if b < a { b } else { a }
}

#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    if b > a { b } else { a }
}

/// The columns of the table of blocks.
#[inline(always)]
fn measure(
    blocks: &[Lanes; 64],
    basis: &[[f32; SIDE]; SIDE],
) -> [Lanes; Tabulate::LONE_SAMPLES + 1] {
    let mut rows = [[0.0; LANES]; Tabulate::LONE_SAMPLES + 1];
    let (mut least, mut greatest) = (blocks[0], blocks[0]);
    for sample in blocks {
        least = each(&least, sample, lesser);
        greatest = each(&greatest, sample, greater);
    }
    for (end, extreme) in [least, greatest].into_iter().enumerate() {
        let mut ties = [0.0; LANES];
        for sample in blocks {
            ties = each(&ties, &each(sample, &extreme, |a, b| f32::from(a == b)), |a, b| a + b);
        }
        rows[Tabulate::EXTREMES + end] = extreme;
        rows[Tabulate::TIES + end] = ties;
    }
    for at in (0..36).map(|n| (n / 6 + 1) * SIDE + n % 6 + 1) {
        let mut nearest = [f32::MAX; LANES];
        for other in [at - 9, at - 8, at - 7, at - 1, at + 1, at + 7, at + 8, at + 9] {
            nearest =
                each(&nearest, &each(&blocks[at], &blocks[other], |a, b| (a - b).abs()), lesser);
        }
        let lone = &mut rows[Tabulate::LONE_SAMPLES];
        *lone = each(lone, &nearest, |count, nearest| count + f32::from(nearest > 0.0));
    }
    // Without the least sample, a large offset costs the coefficients no digits.
    for (row, sample) in rows.iter_mut().zip(blocks) {
        *row = each(sample, &least, |a, b| a - b);
    }
    for [along, across] in [[1, SIDE], [SIDE, 1]] {
        let mut flat = [0.0; LANES];
        for first in (0..SIDE).map(|line| line * across) {
            let (mut line, mut spread) = ([[0.0; LANES]; SIDE], [0.0; LANES]);
            for (n, sample) in line.iter_mut().enumerate() {
                let apart = each(&blocks[first + n * along], &blocks[first], |a, b| (a - b).abs());
                spread = each(&spread, &apart, greater);
                *sample = rows[first + n * along];
            }
            flat = each(&flat, &spread, |count, spread| count + f32::from(spread == 0.0));
            for (frequency, weights) in basis.iter().enumerate() {
                let mut sum = [0.0; LANES];
                for (sample, weight) in line.iter().zip(weights) {
                    sum = each(&sum, sample, |sum, sample| sum + weight * sample);
                }
                rows[first + frequency * along] = sum;
            }
        }
        rows[Tabulate::FLAT_LINES] = each(&rows[Tabulate::FLAT_LINES], &flat, greater);
    }
    rows[Tabulate::MEAN] = each(&rows[0], &least, |sum, least| sum / SIDE as f32 + least);
    for row in &mut rows[1..64] {
        *row = each(row, row, |a, b| a * b);
    }
    rows
}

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
    fn formula(&mut self, formula: &Formula, terms: &mut [f32]) {
        let lengths = formula.lengths().map(|length| length.of(self.blocks));
        let axis = (0..3).max_by_key(|&axis| lengths[axis]).unwrap_or_default();
        let [outer, middle] = [(axis + 1) % 3, (axis + 2) % 3];
        let output = formula.output.view(super::Along::Rows, super::Along::Columns);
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

    /// `pitch` is that of the table of blocks.
    fn calmest(&mut self, step: &Calmest, pitch: usize, spare: &mut [u32]) {
        let work = &mut *self.all[Store::Work as usize];
        let [groups, weights, counts, keys, output] =
            [step.groups, step.weights, step.counts, step.keys, step.output]
                .map(|table| table.start.of(self.blocks));
        let (len, count) = (step.groups.cols.of(self.blocks), step.output.rows);
        let group_of = |label: f32| (label >= 0.0).then(|| (label as usize).min(count - 1));
        let mut ends = [0; Calmest::GROUPS + 1];
        work[groups..][..len]
            .iter()
            .filter_map(|&label| group_of(label))
            .for_each(|g| ends[g + 1] += 1);
        (0..count).for_each(|group| ends[group + 1] += ends[group]);
        for parity in 0..2 {
            let has_parity = |frequency: &usize| (frequency / SIDE + frequency) % 2 == parity;
            for first in (0..len).step_by(PIECE) {
                let (mut scores, piece) = ([0.0; PIECE], PIECE.min(len - first));
                let labels = &work[groups + first..][..piece];
                let one = labels.iter().find_map(|&label| group_of(label)).unwrap_or(0);
                let same = labels.iter().all(|&label| group_of(label).is_none_or(|own| own == one));
                for frequency in (1..64).filter(|frequency| !has_parity(frequency)) {
                    let weight = |group: usize| work[weights + 64 * group + frequency];
                    let terms = scores.iter_mut().zip(&work[frequency * pitch + first..][..piece]);
                    // One weight for the whole piece vectorises.
                    if same || (0..count).all(|group| weight(group) == weight(one)) {
                        let weight = weight(one);
                        terms.for_each(|(score, energy)| *score += weight * energy);
                    } else {
                        for ((score, energy), &label) in terms.zip(labels) {
                            *score += weight(group_of(label).unwrap_or(0)) * energy;
                        }
                    }
                }
                for (key, score) in work[keys + first..][..piece].iter_mut().zip(scores) {
                    *key = (score.abs().to_bits() >> (31 - Calmest::KEY_BITS)) as f32;
                }
            }
            let members = || {
                let pairs = work[groups..][..len].iter().zip(&work[keys..][..len]).enumerate();
                pairs.filter_map(|(block, (&label, &key))| {
                    Some((block, group_of(label)?, key as u32))
                })
            };
            let mut next = ends;
            for (_, group, key) in members() {
                spare[next[group]] = key;
                next[group] += 1;
            }
            let mut cuts = [[0; 2]; Calmest::GROUPS];
            for group in (0..count).filter(|&group| ends[group] < ends[group + 1]) {
                let keys = &mut spare[ends[group]..ends[group + 1]];
                cuts[group] = [0, 1].map(|cut| {
                    let rank = (work[counts + 2 * group + cut] as usize).clamp(1, keys.len()) - 1;
                    *keys.select_nth_unstable(rank).1
                });
            }
            let mut means = [[0.0; 128]; Calmest::GROUPS];
            for cut in 0..2 {
                let (mut next, mut sizes) = (ends, [0; Calmest::GROUPS]);
                for (block, group, key) in members() {
                    let lowest = if cut == 0 { 0 } else { cuts[group][1].min(cuts[group][0] + 1) };
                    if (lowest..=cuts[group][cut]).contains(&key) {
                        spare[next[group]] = block as u32;
                        next[group] += 1;
                        sizes[group] += 1;
                    }
                }
                for frequency in (0..64).filter(has_parity) {
                    let start = if frequency == 0 {
                        step.first.start.of(self.blocks)
                    } else {
                        frequency * pitch
                    };
                    let row = &work[start..][..len];
                    for group in 0..count {
                        let chosen = &spare[ends[group]..next[group]];
                        let sum: f32 = chosen.iter().map(|&block| row[block as usize]).sum();
                        means[group][64 * cut + frequency] = sum / sizes[group].max(1) as f32;
                    }
                }
            }
            for entry in (0..128 * count).filter(|entry| has_parity(&(entry % 64))) {
                work[output + entry] = means[entry / 128][entry % 128];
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
