//! The first two levels of a directional bank as one [`Pipeline`], lifted in place.
//!
//! The parent is cut into cells of 2x2, which hold one sample of each of the four bands. Each place in a cell is a signal.

use subband_backend::op::{Direction, Node, Sampling};
use subband_schedule::{LiftPair, offset};
use subband_signal::{Coset, Point};

use crate::pipeline::chain::{Pipeline, Signal, Term};
use crate::pipeline::lower::{Lowered, subtract_lowpass, whole};
use crate::pipeline::port::Port;

/// Samples on the parent's grid, at some places of each cell.
struct Grid {
    signals: Vec<(Point, Signal)>,
}

impl Grid {
    /// The number of the signal that has `point`, and the point's cell.
    fn find(&self, point: Point) -> (usize, Point) {
        let place = [0, 1].map(|axis| point[axis].rem_euclid(2));
        let number = self.signals.iter().take_while(|signal| signal.0 != place).count();
        (number, [0, 1].map(|axis| point[axis].div_euclid(2)))
    }

    fn get(&self, point: Point) -> Signal {
        let (number, cell) = self.find(point);
        self.signals[number].1.shifted(cell)
    }

    fn set(&mut self, point: Point, signal: Signal) {
        let (number, cell) = self.find(point);
        self.signals[number].1 = signal.shifted(cell.map(|n| -n));
    }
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
    let rows = (0..2).map(|row| (row, Port::alternate_rows(image, row)));

    let (mut pipeline, mut grid) = (Pipeline::default(), Grid { signals: Vec::new() });
    if pair.direction == Direction::Split {
        for (row, port) in rows {
            grid.signals.extend((0..2).map(|col| [row, col]).zip(pipeline.load(port)));
        }
        pyramid(&mut pipeline, &mut grid, pair);
        for node in [&upper, &lower[0], &lower[1]] {
            lift(&mut pipeline, &mut grid, pair, node);
        }
        for (port, start, gain) in bands {
            pipeline.store(port, &[(gain, grid.get(start))]);
        }
    } else {
        for (mut port, start, gain) in bands {
            port.gain = gain.recip();
            let [signal, _] = pipeline.load(port);
            grid.signals.push(([0, 1].map(|axis| start[axis].rem_euclid(2)), signal));
            grid.set(start, signal);
        }
        for node in [&lower[0], &lower[1], &upper] {
            lift(&mut pipeline, &mut grid, pair, node);
        }
        pyramid(&mut pipeline, &mut grid, pair);
        for (row, port) in rows {
            pipeline.store(port, &Vec::from_iter((0..2).map(|col| (1.0, grid.get([row, col])))));
        }
    }
    (pipeline.finish(), whole(children[0].children[0]))
}

/// Turns the picture into its detail or back, if `pair` has a pyramid step.
fn pyramid(pipeline: &mut Pipeline, grid: &mut Grid, pair: &LiftPair) {
    let Some(march) = &pair.pyramid else { return };
    let mut image = [0, 1].map(|row| [0, 1].map(|col| grid.get([row, col])));
    let port = Port::plain(march.coarse);
    if pair.direction == Direction::Split {
        let coarse = subtract_lowpass(pipeline, march, &mut image, None);
        pipeline.store(port, &[(1.0, coarse)]);
    } else {
        let [coarse, _] = pipeline.load(port);
        subtract_lowpass(pipeline, march, &mut image, Some(coarse));
    }
    for (n, signal) in (0..).zip(image.concat()) {
        grid.set([n / 2, n % 2], signal);
    }
}

/// Does a node's steps, or undoes them. The gains are left to the bands.
fn lift(pipeline: &mut Pipeline, grid: &mut Grid, pair: &LiftPair, placed: &Placed<'_>) {
    let mut steps = pair.lifting.steps.clone();
    if pair.direction == Direction::Merge {
        steps.reverse();
    }
    let negated = placed.node.negate_steps != (pair.direction == Direction::Merge);
    let mut axes = placed.node.axes();
    axes.sort_by_key(|axis| axis[0] == 0);
    for (coset, factor) in steps {
        let lead = pair.lifting.lead(coset) as i64;
        let filter = |source: &Grid, centre: Point, axis: Point, factor: f64| {
            let term =
                |(n, tap): (i64, &f64)| (factor * tap, source.get(offset([1, n], [centre, axis])));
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
        let first_pass = |&even: &Point| {
            (even, pipeline.sum(filter(grid, offset([1, 1], [source, even]), axes[0], factor)))
        };
        let filtered = Grid { signals: placed.evens.iter().map(first_pass).collect() };
        for &even in &placed.evens {
            let target = offset([1, 1], [placed.start(coset as usize), even]);
            let lifted = pipeline.add(grid.get(target), filter(&filtered, even, axes[1], 1.0));
            grid.set(target, lifted);
        }
    }
}
