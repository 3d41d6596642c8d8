//! A step as a chain of weighted sums of shifted lines, each held in a small ring of rows.
//!
//! Every op here is such a chain on its polyphase components. The builder works out how far each
//! stage must trail the loads and how much halo it needs, so that `sweep` can run any of them.

use subband_signal::Point;

use crate::pipeline::port::Port;
use crate::simd::loops::MAX_TERMS;

/// The result of a stage, read at an offset of `[lines, samples]`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Signal {
    stage: usize,
    pub ring: usize,
    pub at: Point,
}

impl Signal {
    pub fn shifted(self, by: Point) -> Self {
        Self { at: [self.at[0] + by[0], self.at[1] + by[1]], ..self }
    }
}

pub(crate) type Term = (f64, Signal);

#[derive(Debug, Clone)]
pub(crate) enum Action {
    /// Into this ring, and the next one if the port is paired.
    Load(Port, usize),
    /// The terms are summed into this ring.
    Sum(usize),
    /// The term, or two if the port is paired.
    Store(Port),
}

#[derive(Debug, Clone)]
pub(crate) struct Stage {
    pub action: Action,
    pub terms: Vec<Term>,
    /// How many lines it trails the sweep by.
    pub lag: i64,
    /// What it computes of a patch of `size`: from `from` to `size + to`, along both axes.
    pub from: Point,
    pub to: Point,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Pipeline {
    pub stages: Vec<Stage>,
    /// The lag of each ring's first writer, and that of its oldest line that is still read.
    rings: Vec<(i64, i64)>,
}

impl Pipeline {
    /// The port's samples, and those to their right if it is paired.
    pub fn load(&mut self, port: Port) -> [Signal; 2] {
        let ring = self.rings.len();
        self.rings.extend(vec![(0, 0); 1 + usize::from(port.paired)]);
        let stage = self.push(Action::Load(port, ring), Vec::new(), 0);
        [ring, self.rings.len() - 1].map(|ring| Signal { stage, ring, at: [0, 0] })
    }

    /// A new signal.
    pub fn sum(&mut self, terms: impl IntoIterator<Item = Term>) -> Signal {
        let mut terms: Vec<Term> = terms.into_iter().collect();
        let spare = terms[0];
        terms.retain(|term| term.0 != 0.0);
        if terms.is_empty() {
            terms.push(spare);
        }
        let rest = terms.split_off(terms.len().min(MAX_TERMS));
        let ring = self.rings.len();
        let stage = self.push(Action::Sum(ring), terms, i64::MIN);
        self.rings.push((self.stages[stage].lag, self.stages[stage].lag));
        self.add(Signal { stage, ring, at: [0, 0] }, rest)
    }

    /// Adds to `target` in place. No later stage may read its old value, nor may the terms.
    pub fn add(&mut self, mut target: Signal, terms: impl IntoIterator<Item = Term>) -> Signal {
        let back = target.at.map(|n| -n);
        let terms: Vec<Term> = terms.into_iter().filter(|term| term.0 != 0.0).collect();
        for some in terms.chunks(MAX_TERMS - 1) {
            let terms = [(1.0, target)].into_iter().chain(some.iter().copied());
            let terms = terms.map(|(weight, signal)| (weight, signal.shifted(back))).collect();
            // It must not overwrite a line before every earlier stage has read it.
            target.stage = self.push(Action::Sum(target.ring), terms, self.rings[target.ring].1);
        }
        target
    }

    pub fn store(&mut self, port: Port, terms: &[Term]) {
        self.push(Action::Store(port), terms.to_vec(), i64::MIN);
    }

    fn push(&mut self, action: Action, terms: Vec<Term>, least_lag: i64) -> usize {
        let ready = terms.iter().map(|(_, signal)| self.stages[signal.stage].lag + signal.at[0]);
        let lag = ready.fold(least_lag, i64::max);
        for (_, signal) in &terms {
            let oldest = &mut self.rings[signal.ring].1;
            *oldest = (*oldest).max(lag - signal.at[0]);
        }
        // A stage that no store depends on keeps this empty range.
        let (from, to) =
            if matches!(action, Action::Store(_)) { (0, 0) } else { (1 << 40, -1 << 40) };
        self.stages.push(Stage { action, terms, lag, from: [from; 2], to: [to; 2] });
        self.stages.len() - 1
    }

    /// Spreads what the stores need back to the loads, and drops what they do not.
    pub fn finish(mut self) -> Self {
        for index in (0..self.stages.len()).rev() {
            let (earlier, [stage, ..]) = self.stages.split_at_mut(index) else { continue };
            for (_, signal) in &stage.terms {
                let source = &mut earlier[signal.stage];
                for axis in 0..2 {
                    source.from[axis] = source.from[axis].min(stage.from[axis] + signal.at[axis]);
                    source.to[axis] = source.to[axis].max(stage.to[axis] + signal.at[axis]);
                }
            }
        }
        self.stages.retain(|stage| stage.from[0] <= stage.to[0]);
        self
    }

    /// How many lines each ring must keep besides the newest.
    pub fn ring_spans(&self) -> impl Iterator<Item = usize> {
        self.rings.iter().map(|(first, oldest)| (oldest - first) as usize)
    }

    /// The most that any stage goes beyond a patch, along each axis.
    pub fn halo(&self) -> Point {
        [0, 1].map(|axis| {
            self.stages.iter().map(|stage| stage.to[axis].max(-stage.from[axis])).fold(0, i64::max)
        })
    }
}
