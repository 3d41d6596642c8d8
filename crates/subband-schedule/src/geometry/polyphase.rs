use std::collections::BTreeMap;
use std::ops::Range;

use subband_backend::op::{Axial, AxisBank, Direction};
use subband_signal::Extension;

/// An [`Axial`] in the form that its splits and its merges share.
///
/// *Unit* `u` makes one or two results from samples `step·u + first + dilation·t` of one or two sources. In a split the results
/// are sample `u` of each band. In a merge they are the `stride` samples of the array from `stride·u` on.
#[derive(Debug, Clone)]
pub struct Polyphase {
    pub splits: bool,
    pub stride: usize,
    /// For each result, the taps on each source.
    pub weights: Vec<Vec<Vec<f64>>>,
    /// The factor on every result. With it Haar's weights are ±1, so equal samples cancel to 0 even in a fused multiply-add.
    pub gain: f64,
    pub first: i64,
    pub dilation: usize,
    /// Whether the sources are periodic. `first` is then less than their length, and `dilation` no more.
    pub wraps: bool,
    /// The lengths of a source and of a result's array.
    pub lengths: [usize; 2],
    pub units: usize,
    /// The units that the weights describe.
    pub interior: Range<usize>,
    /// The terms of each other unit, in order.
    pub borders: Vec<Vec<BorderTerm>>,
}

/// A sample of a source, with its weight in each result.
#[derive(Debug, Clone, Copy)]
pub struct BorderTerm {
    pub source: usize,
    pub index: usize,
    pub weights: [f64; 2],
}

impl Polyphase {
    pub fn of(op: &Axial) -> Self {
        let (mut own, bank) = Self::without_borders(op);
        let [length, band_len] = op.lengths();
        if bank.extension == Extension::Periodic && bank.stride == 1 && length == band_len {
            own.wraps = true;
            own.first = own.first.rem_euclid(length as i64);
            own.dilation = (own.dilation - 1) % length + 1;
        } else {
            own.find_borders(&bank, length, band_len);
        }
        own
    }

    /// It comes with the op's filters over the gain.
    pub fn without_borders(op: &Axial) -> (Self, AxisBank) {
        let (mut bank, [length, band_len]) = (op.bank.clone(), op.lengths());
        let size = bank.filters[0][0].abs();
        let is_level = |tap: &f64| (tap.abs() - size).abs() <= 4.0 * f64::EPSILON * size;
        let gain =
            if size > 0.0 && bank.filters.iter().flatten().all(is_level) { size } else { 1.0 };
        if gain != 1.0 {
            bank.filters.iter_mut().flatten().for_each(|tap| *tap = tap.signum());
        }
        let (splits, stride) = (op.direction == Direction::Split, bank.stride);
        let (weights, first) = match (splits, stride) {
            (true, _) => (bank.filters.iter().map(|taps| vec![taps.clone()]).collect(), bank.first),
            (false, 1) => {
                let reversed = |taps: &Vec<f64>| taps.iter().rev().copied().collect();
                (vec![bank.filters.iter().map(reversed).collect()], -bank.last())
            }
            _ => {
                let offsets = -bank.last().div_euclid(2)..=(1 - bank.first).div_euclid(2);
                let phase = |phase: i64, taps: &Vec<f64>| {
                    let tap =
                        |offset: i64| taps.get((phase - bank.first - 2 * offset) as usize).copied();
                    offsets.clone().map(|offset| tap(offset).unwrap_or(0.0)).collect()
                };
                let result = |own| bank.filters.iter().map(|taps| phase(own, taps)).collect();
                (vec![result(0), result(1)], *offsets.start())
            }
        };
        let (lengths, units) = if splits {
            ([length, band_len], band_len)
        } else {
            ([band_len, length], length.div_ceil(stride))
        };
        let (dilation, interior, borders) = (bank.dilation, 0..units, Vec::new());
        (
            Self {
                splits,
                stride,
                weights,
                gain,
                first,
                dilation,
                wraps: false,
                lengths,
                units,
                interior,
                borders,
            },
            bank,
        )
    }

    /// The samples of a source from one unit to the next.
    pub fn step(&self) -> usize {
        if self.splits { self.stride } else { 1 }
    }

    pub fn taps(&self) -> usize {
        self.weights[0][0].len()
    }

    /// The units that `borders` describes.
    pub fn border_units(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.interior.start).chain(self.interior.end..self.units)
    }

    fn find_borders(&mut self, bank: &AxisBank, length: usize, band_len: usize) {
        // Of so many units with such steps and taps, those that stay within `len` samples.
        let within = |count: usize, step: usize, [first, last]: [i64; 2], len: usize| {
            let [start, end] = [-first, len as i64 - last]
                .map(|at| (at.max(0) as usize).div_ceil(step).min(count));
            start..end.max(start)
        };
        let last = self.first + (self.dilation * (self.taps() - 1)) as i64;
        let mut interior = within(self.units, self.step(), [self.first, last], self.lengths[0]);
        let mut terms = BTreeMap::<[usize; 3], [f64; 2]>::new();
        let inside = within(band_len, bank.stride, [bank.first, bank.last()], length);
        for index in (0..inside.start).chain(inside.end..band_len) {
            for tap in 0..bank.filters[0].len() {
                let position = (bank.stride * index + bank.dilation * tap) as i64 + bank.first;
                let beyond = !(0..length as i64).contains(&position);
                for (at, share) in bank.terms(position, length).filter(|_| beyond) {
                    for (band, taps) in bank.filters.iter().enumerate() {
                        let (key, result) = if self.splits {
                            ([index, 0, at], band)
                        } else {
                            ([at / self.stride, band, index], at % self.stride)
                        };
                        terms.entry(key).or_default()[result] += share * taps[tap];
                    }
                }
            }
        }
        // The last unit of a merge may have only one result.
        interior.end = interior.end.min(self.lengths[1] * self.step() / self.stride);
        for &[unit, ..] in terms.keys() {
            if unit < self.units / 2 {
                interior.start = interior.start.max(unit + 1);
            } else {
                interior.end = interior.end.min(unit);
            }
        }
        self.interior = if interior.is_empty() { 0..0 } else { interior };

        for unit in self.border_units() {
            for tap in 0..self.taps() {
                let position = (self.step() * unit + self.dilation * tap) as i64 + self.first;
                for (result, sources) in self.weights.iter().enumerate() {
                    for (source, taps) in sources.iter().enumerate() {
                        if (0..self.lengths[0] as i64).contains(&position) {
                            terms.entry([unit, source, position as usize]).or_default()[result] +=
                                taps[tap];
                        }
                    }
                }
            }
        }
        let term = |(&[_, source, index], &weights): (&[usize; 3], &[f64; 2])| BorderTerm {
            source,
            index,
            weights,
        };
        let own = |unit: usize| terms.range([unit, 0, 0]..[unit + 1, 0, 0]).map(term).collect();
        self.borders = self.border_units().map(own).collect();
    }
}
