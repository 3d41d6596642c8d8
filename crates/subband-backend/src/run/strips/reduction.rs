//! The reductions of a whole image, from its rows in any order and with little memory.

use std::ops::Range;

use subband_signal::robust;

use super::blocks::Blocks;
use super::hysteresis::Marks;
use crate::op::{Op, Reduce, Statistic};
use crate::{DType, Error, Plane, Program, Result, Samples, with_samples};

/// The bits of a rank's sample that one pass decides.
const DIGIT: u32 = 16;

pub(super) struct Reduction {
    pub input: Plane,
    state: State,
}

enum State {
    /// A sum or an extreme so far.
    Folding(Statistic, f64),
    Selecting(Selection),
    /// The rank, and the places and the values of the probes.
    Probing(usize, Vec<usize>, Vec<f64>),
    Marking(Marks),
    Collecting(Box<Blocks>),
    Found(Vec<f64>),
}

/// The host memory that the reductions of one image hold, apart from small tables.
pub(super) fn held_bytes(program: &Program) -> usize {
    let bytes = |op: &Op| match op {
        Op::Hysteresis(op) => Marks::bytes(op.input),
        Op::Tabulate(op) => Blocks::bytes(op),
        _ => 0,
    };
    program.ops().iter().map(bytes).sum()
}

impl Reduction {
    /// `earlier` finds the reduction that wrote a plane.
    pub fn new<'a>(op: &Op, earlier: impl Fn(Plane) -> Option<&'a Self>) -> Result<Self> {
        use Statistic::*;
        let mut input = op.reads()[0];
        let state = match *op {
            Op::Hysteresis(_) => State::Marking(Marks::new(input)?),
            Op::Tabulate(ref op) => {
                let given = match op.given.map(|given| earlier(given).map(|one| &one.state)) {
                    None => Vec::new(),
                    Some(Some(State::Found(table))) => table.clone(),
                    _ => {
                        return Err(Error::Unsupported(
                            "strips give 'tabulate' only its own tables".into(),
                        ));
                    }
                };
                input = Plane::stacked(&op.input);
                State::Collecting(Box::new(Blocks::new(op, given)?))
            }
            Op::Reduce(Reduce { statistic, .. }) => match statistic {
                Mean | MeanSquare | Peak => State::Folding(statistic, 0.0),
                Least => State::Folding(statistic, f64::INFINITY),
                Greatest => State::Folding(statistic, f64::NEG_INFINITY),
                Ranked(_) | Median | UpperMedian => {
                    State::Selecting(Selection::new(statistic, input.value.dtype))
                }
                Bulk(rank) => {
                    let places = Vec::from_iter(robust::probes(input.samples()));
                    let values = vec![0.0; places.len()];
                    State::Probing(rank, places, values)
                }
            },
            _ => return Err(Error::Unsupported(format!("strips have no op '{}'", op.name()))),
        };
        Ok(Self { input, state })
    }

    pub fn takes_passes(&self) -> bool {
        matches!(self.state, State::Selecting(_))
    }

    /// The part of these samples of its input's value that is in its input, counted from that plane's start.
    fn own(&self, samples: &Range<usize>) -> Range<usize> {
        let inside = |at: usize| at.saturating_sub(self.input.offset).min(self.input.samples());
        inside(samples.start)..inside(samples.end)
    }

    pub fn wants(&self, samples: &Range<usize>) -> bool {
        let own = self.own(samples);
        match &self.state {
            State::Probing(_, places, _) => !probes_within(places, &own).is_empty(),
            _ => !own.is_empty(),
        }
    }

    /// Takes the samples of its input's value from `first` on.
    pub fn take(&mut self, first: usize, samples: Samples<'_>) {
        let own = self.own(&(first..first + samples.len()));
        if own.is_empty() {
            return;
        }
        let skipped = self.input.offset + own.start - first;
        let samples = samples.slice(skipped..skipped + own.len());
        match &mut self.state {
            State::Folding(statistic, so_far) => {
                *so_far = with_samples!(samples, |samples| match statistic {
                    Statistic::Mean => *so_far + fold(samples, 0.0, |x| x, |a, b| a + b),
                    Statistic::MeanSquare => *so_far + fold(samples, 0.0, |x| x * x, |a, b| a + b),
                    Statistic::Peak => fold(samples, *so_far, f64::abs, greater),
                    Statistic::Least => -fold(samples, -*so_far, |x| -x, greater),
                    _ => fold(samples, *so_far, |x| x, greater),
                });
            }
            State::Selecting(selection) => selection.count(samples),
            State::Probing(_, places, values) => {
                for probe in probes_within(places, &own) {
                    values[probe] = samples.get(places[probe] - own.start);
                }
            }
            State::Marking(marks) => marks.set(own.start, samples),
            State::Collecting(blocks) => blocks.take(own, samples),
            State::Found(_) => {}
        }
    }

    /// Is called once it has taken every sample. Returns whether it is done, or needs them all again.
    pub fn end_pass(&mut self) -> bool {
        let found = match &mut self.state {
            State::Folding(Statistic::Mean | Statistic::MeanSquare, sum) => {
                vec![*sum / self.input.samples() as f64]
            }
            State::Folding(_, extreme) => vec![*extreme],
            State::Selecting(selection) => match selection.end_pass() {
                Some(sample) => vec![sample],
                None => return false,
            },
            State::Probing(rank, _, values) => robust::bulk(values, *rank).into(),
            State::Collecting(blocks) => blocks.tabulate(),
            State::Marking(marks) => {
                marks.flood();
                return true;
            }
            State::Found(_) => return true,
        };
        self.state = State::Found(found);
        true
    }

    /// A sample of the op's output, once it is done.
    pub fn result(&self, at: usize) -> f64 {
        match &self.state {
            State::Marking(marks) => marks.is_marked(at).into(),
            State::Found(found) => found[at],
            _ => unreachable!("a stage runs after the reductions that feed it"),
        }
    }
}

fn probes_within(places: &[usize], samples: &Range<usize>) -> Range<usize> {
    let [start, end] =
        [samples.start, samples.end].map(|end| places.partition_point(|&at| at < end));
    start..end
}

fn greater(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

/// Lanes that do not depend on each other vectorise.
fn fold<T: Copy + Into<f64>>(
    samples: &[T],
    start: f64,
    term: impl Fn(f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let mut lanes = [start; 8];
    let (chunks, rest) = samples.as_chunks::<8>();
    for chunk in chunks {
        lanes = std::array::from_fn(|lane| join(lanes[lane], term(chunk[lane].into())));
    }
    lanes.into_iter().chain(rest.iter().map(|&sample| term(sample.into()))).fold(start, join)
}

/// An exact selection by radix. The bits of magnitudes rise as their values do.
struct Selection {
    statistic: Statistic,
    dtype: DType,
    /// The bits that are decided, and how many are left below them.
    prefix: u64,
    left: u32,
    /// The place among the samples that have the prefix. A median's is known after the first pass.
    rank: Option<usize>,
    counts: Vec<usize>,
    /// The union of those samples' bits. Whole numbers have no low ones, which saves the passes for them.
    union: u64,
}

impl Selection {
    fn new(statistic: Statistic, dtype: DType) -> Self {
        let rank = if let Statistic::Ranked(rank) = statistic { Some(rank) } else { None };
        let left = 8 * dtype.bytes() as u32;
        Self { statistic, dtype, prefix: 0, left, rank, counts: vec![0; 1 << DIGIT], union: 0 }
    }

    fn count(&mut self, samples: Samples<'_>) {
        let signed = matches!(self.statistic, Statistic::Ranked(_));
        let (shift, prefix, mut union) = (self.left - DIGIT, self.prefix, self.union);
        let mut count = |counts: bool, bits: u64| {
            if counts && bits >> shift >> DIGIT == prefix {
                self.counts[usize::from((bits >> shift) as u16)] += 1;
                union |= bits;
            }
        };
        match samples {
            Samples::F32(all) => {
                all.iter().for_each(|x| count(signed | (*x >= 0.0), x.abs().to_bits().into()));
            }
            Samples::F64(all) => {
                all.iter().for_each(|x| count(signed | (*x >= 0.0), x.abs().to_bits()))
            }
            Samples::I32(_) => unreachable!("a reduction takes real samples"),
        }
        self.union = union;
    }

    fn end_pass(&mut self) -> Option<f64> {
        let total: usize = self.counts.iter().sum();
        if total == 0 {
            return Some(0.0);
        }
        let lower = usize::from(self.statistic == Statistic::Median);
        let mut rank = self.rank.unwrap_or((total - lower) / 2).min(total - 1);
        let mut digit = 0;
        while rank >= self.counts[digit] {
            rank -= self.counts[digit];
            digit += 1;
        }
        self.rank = Some(rank);
        self.prefix = self.prefix << DIGIT | digit as u64;
        self.left -= DIGIT;
        self.counts.fill(0);
        if std::mem::take(&mut self.union).trailing_zeros() < self.left {
            return None;
        }
        let bits = self.prefix << self.left;
        Some(if self.dtype == DType::F32 {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits)
        })
    }
}
