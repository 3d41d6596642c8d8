//! The first two levels of a directional bank as one [`Pipeline`], lifted in place.
//!
//! The parent is cut into cells of 2x2, which hold one sample of each of the four bands. Each place in a cell is a signal.

use subband_backend::op::{Direction, Node, Sampling};
use subband_schedule::{LiftPair, offset};
use subband_signal::{Coset, Point};

use crate::pipeline::chain::{Pipeline, Signal, Term};
use crate::pipeline::lower::{Lowered, Phases, load_phases, store_phases, subtract_lowpass, whole};
use crate::pipeline::port::Port;

/// The signal that has `point` of the parent's grid.
fn at(phases: &Phases, point: Point) -> Signal {
    phases[(point[0] & 1) as usize][(point[1] & 1) as usize].shifted(point.map(|n| n >> 1))
}

fn set(phases: &mut Phases, point: Point, signal: Signal) {
    phases[(point[0] & 1) as usize][(point[1] & 1) as usize] =
        signal.shifted(point.map(|n| -(n >> 1)));
}

/// A node on the parent's grid.
struct Placed<'a> {
    node: &'a Node,
    origin: Point,
    /// Where the even samples of a cell are, from the origin.
    evens: Vec<Point>,
}

impl Placed<'_> {
    /// Where the first sample of a coset is.
    fn start(&self, coset: usize) -> Point {
        offset([1, coset as i64], [self.origin, self.node.p])
    }

    fn gain(&self, pair: &LiftPair, coset: usize) -> f64 {
        pair.lifting.gains[coset] * if coset == 1 && self.node.negate_odd { -1.0 } else { 1.0 }
    }
}

/// Whether [`lower`] takes `pair`, which it does for the long filters. The steep stencils of later levels would
/// need rings too long for the cache.
pub(crate) fn suits(pair: &LiftPair) -> bool {
    pair.lifting.taps.len() > 2 && pair.trees[0][0].sampling == Sampling::Quincunx
}

pub(crate) fn lower(pair: &LiftPair, [root, children @ ..]: &[Node; 3]) -> Lowered {
    let upper = Placed { node: root, origin: [0, 0], evens: vec![[0, 0], [1, 1]] };
    let lower =
        [0, 1].map(|k| Placed { node: &children[k], origin: upper.start(k), evens: vec![[0, 0]] });
    let bands = [[0, 0], [0, 1], [1, 0], [1, 1]].map(|[k, j]| {
        let gain = upper.gain(pair, k) * lower[k].gain(pair, j);
        (Port::plain(children[k].children[j]), lower[k].start(j), gain)
    });
    let image = pair.pyramid.as_ref().map_or(root.parent, |march| march.fine);

    let mut pipeline = Pipeline::default();
    if pair.direction == Direction::Split {
        let mut phases = load_phases(&mut pipeline, image);
        if let Some(march) = &pair.pyramid {
            let coarse = subtract_lowpass(&mut pipeline, march, &mut phases, None);
            pipeline.store(Port::plain(march.coarse), &[(1.0, coarse)]);
        }
        for node in [&upper, &lower[0], &lower[1]] {
            lift(&mut pipeline, &mut phases, pair, node);
        }
        for (port, start, gain) in bands {
            pipeline.store(port, &[(gain, at(&phases, start))]);
        }
    } else {
        let loaded = bands.map(|(mut port, start, gain)| {
            port.gain = gain.recip();
            (start, pipeline.load(port)[0])
        });
        let mut phases = [[loaded[0].1; 2]; 2];
        for (start, signal) in loaded {
            set(&mut phases, start, signal);
        }
        for node in [&lower[0], &lower[1], &upper] {
            lift(&mut pipeline, &mut phases, pair, node);
        }
        if let Some(march) = &pair.pyramid {
            let [coarse, _] = pipeline.load(Port::plain(march.coarse));
            subtract_lowpass(&mut pipeline, march, &mut phases, Some(coarse));
        }
        store_phases(&mut pipeline, image, phases);
    }
    (pipeline.finish(), whole(children[0].children[0]))
}

/// Does a node's steps, or undoes them. The gains are left to the bands.
fn lift(pipeline: &mut Pipeline, phases: &mut Phases, pair: &LiftPair, placed: &Placed<'_>) {
    let mut steps = pair.lifting.steps.clone();
    if pair.direction == Direction::Merge {
        steps.reverse();
    }
    let negated = placed.node.negate_steps != (pair.direction == Direction::Merge);
    let mut axes = placed.node.axes();
    axes.sort_by_key(|axis| axis[0] == 0);
    for (coset, factor) in steps {
        let lead = pair.lifting.lead(coset) as i64;
        let filter = |source: &Phases, centre: Point, axis: Point, factor: f64| {
            let term =
                |(n, tap): (i64, &f64)| (factor * tap, at(source, offset([1, n], [centre, axis])));
            let mut terms: Vec<Term> = (-lead..).zip(&pair.lifting.taps).map(term).collect();
            if axis < [0, 0] {
                terms.reverse();
            }
            terms
        };
        let (source, factor) = (
            placed.start(usize::from(coset == Coset::Even)),
            if negated { -factor } else { factor },
        );
        let mut filtered = *phases;
        for &even in &placed.evens {
            let terms = filter(phases, offset([1, 1], [source, even]), axes[0], factor);
            set(&mut filtered, even, pipeline.sum(terms));
        }
        for &even in &placed.evens {
            let target = offset([1, 1], [placed.start(coset as usize), even]);
            let lifted = pipeline.add(at(phases, target), filter(&filtered, even, axes[1], 1.0));
            set(phases, target, lifted);
        }
    }
}
