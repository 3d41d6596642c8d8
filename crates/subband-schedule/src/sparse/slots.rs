//! Gives each array its place in fast memory, and adds the stages that copy.

use std::cmp::Reverse;
use std::ops::Range;

use subband_backend::Role;

use super::builder::{Builder, Draft, Sample, Storage};
use super::{Array, Pass, Sparse, Stage};

/// Two slots then fit a signed word.
pub(super) const MOST_SLOTS: usize = 1 << 15;

impl Storage {
    /// The samples before each empty slot.
    fn run(&self) -> usize {
        if self.cols.is_multiple_of(2) { self.cols } else { self.samples }
    }

    fn slots(&self) -> usize {
        super::slot(0, self.run(), self.samples - 1) + 1
    }

    fn role(&self) -> Role {
        self.value.map_or(Role::Temporary, |value| value.role)
    }
}

/// The first stage and the last that use an array, and the last that writes it.
#[derive(Clone, Copy)]
struct Life {
    first: usize,
    last: usize,
    written: usize,
}

/// `None` if an image needs more than [`MOST_SLOTS`].
pub(super) fn assign(Builder { arrays, matrices, stages, .. }: Builder) -> Option<Sparse> {
    let mut lives = vec![None::<Life>; arrays.len()];
    for (stage, drafts) in stages.iter().enumerate() {
        for Draft { matrix, samples } in drafts {
            let matrix = &matrices[*matrix];
            for (n, sample) in samples.iter().enumerate() {
                let fresh = Life { first: stage, last: stage, written: 0 };
                let life = lives[sample.array as usize].get_or_insert(fresh);
                life.last = stage;
                if n % matrix.width() >= matrix.columns {
                    life.written = stage;
                }
            }
        }
    }

    // The largest choose first, and take the lowest place that is free throughout their lives.
    let mut order = Vec::from_iter((0..arrays.len()).filter_map(|n| Some((n, lives[n]?))));
    order.sort_by_key(|(n, _)| Reverse(arrays[*n].slots()));
    let (mut starts, mut taken) = (vec![0; arrays.len()], Vec::<(Range<usize>, Life)>::new());
    for &(n, life) in &order {
        let mut start = 0;
        for (place, other) in &taken {
            let meets = other.first <= life.last && life.first <= other.last;
            if meets && place.start < start + arrays[n].slots() {
                start = start.max(place.end);
            }
        }
        let at = taken.partition_point(|(place, _)| place.start < start);
        taken.insert(at, (start..start + arrays[n].slots(), life));
        starts[n] = start;
    }
    let slots = taken.iter().map(|(place, _)| place.end).max().filter(|&end| end <= MOST_SLOTS)?;

    let slot = |Sample { array, index }: Sample| {
        let (array, index) = (array as usize, index as usize);
        super::slot(starts[array], arrays[array].run(), index) as u16
    };
    let copies = |is_due: &dyn Fn(Role, Life) -> bool| {
        let due = order.iter().filter(|(n, life)| is_due(arrays[*n].role(), *life));
        let placed = |&(n, _): &(usize, Life)| {
            Some(Array { value: arrays[n].value?, start: starts[n], run: arrays[n].run() })
        };
        Some(Vec::from_iter(due.filter_map(placed))).filter(|due| !due.is_empty())
    };
    let mut all = Vec::new();
    for (stage, drafts) in stages.into_iter().enumerate() {
        let loads = copies(&|role, life| matches!(role, Role::Input(_)) && life.first == stage);
        let stores = copies(&|role, life| matches!(role, Role::Output(_)) && life.written == stage);
        let passes = drafts.into_iter().map(|Draft { matrix, samples }| Pass {
            matrix,
            slots: samples.into_iter().map(slot).collect(),
        });
        all.extend(loads.map(Stage::Load));
        all.push(Stage::Multiply(passes.collect()));
        all.extend(stores.map(Stage::Store));
    }
    Some(Sparse { stages: all, matrices, slots })
}
