//! The lifting steps of three nodes, as stages that pass lines to each other through rings.
//!
//! Every point is one of the root's grid, with its column counted from a strip that may slope. A stencil with an axis
//! along the rows is one stage. Any other is two, one for each axis.

use subband_backend::Plane;
use subband_backend::op::{Direction, Lift, Node, Sampling};
use subband_signal::{Coset, Point};

use crate::gpu::parts::SECTOR;
use crate::{Frame, LiftPair, Pass, offset};

/// The points that an array or a stage has. They include the origin.
#[derive(Debug, Clone, Copy)]
pub(super) struct Lattice {
    /// The rows from one line to the next.
    pub gap: i64,
    /// The columns between neighbours.
    pub spacing: i64,
    /// Whether the odd rows have the odd columns.
    pub quincunx: bool,
}

/// The sample for a stage's point is in this ring, `at` further on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Port {
    pub ring: usize,
    pub at: Point,
}

impl Port {
    fn shifted(self, by: Point) -> Self {
        Self { at: offset([1, 1], [self.at, by]), ..self }
    }
}

/// A plane in memory. A stage's point is `origin` further on in it, before it is packed.
#[derive(Debug, Clone, Copy)]
pub(super) struct Array {
    pub plane: Plane,
    pub origin: Point,
    /// How often its rows were halved.
    pub row_shift: u32,
}

/// `target = gain·addend + factor·Σ taps[k]·source(k·down)`, where the source may first be filtered `across`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Filter {
    pub down: Point,
    pub across: bool,
    pub gain: f64,
    pub factor: f64,
    /// How many lines before a point is finished its addend joins the sum.
    pub early: i64,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Work {
    Load(Array),
    Filter(Filter),
    Store(Array),
}

/// The first and the last point that a strip needs. The last counts from the strip's far corner.
pub(super) type Bounds = [Point; 2];

#[derive(Debug, Clone)]
pub(super) struct Stage {
    pub work: Work,
    pub lattice: Lattice,
    /// The source and any addend, where they are read in the turn that finishes a point.
    pub reads: Vec<Port>,
    pub write: Option<Port>,
    pub bounds: Bounds,
    /// How many rows it trails the front by.
    pub lag: i64,
}

#[derive(Debug, Clone)]
pub(super) struct Network {
    pub stages: Vec<Stage>,
    pub rings: Vec<Lattice>,
    /// The columns that the strip moves in two rows.
    pub shear: i64,
    /// Whether its strips may slope. The borders between them then move onto sectors.
    pub slopes: bool,
    pub reach: i64,
}

impl Network {
    /// A turn has so many rows, and loads take `ahead` turns to arrive.
    pub fn new(pair: &LiftPair, tree: &[Node; 3], turn: i64, ahead: i64) -> Self {
        let [root, children @ ..] = tree;
        let (split, slopes) = (pair.direction == Direction::Split, root.sampling == Sampling::Rows);
        let down = Frame::new(root, pair.direction).down;
        let shear = if slopes { down[1] * down[0].signum() } else { 0 };
        let reach = pair.lifting.taps.len() as i64 - 1;
        let mut network = Self { stages: Vec::new(), rings: Vec::new(), shear, slopes, reach };
        let mut transfers = [Vec::new(), Vec::new()];

        let whole = Lattice { gap: 1, spacing: 1, quincunx: false };
        let upper = even_samples(root, [1, 1]);
        let mut transfer = |network: &mut Self, lattice, array, loads: bool| {
            let port = network.ring(lattice);
            transfers[usize::from(!loads)].push((array, lattice, port));
            port
        };
        let parent = |origin| Array { plane: root.parent, origin, row_shift: 0 };
        // Cosets in different rows are needed at different times, so each has its own ring.
        let cosets = if slopes {
            [[0, 0], root.p].map(|origin| transfer(&mut network, upper, parent(origin), split))
        } else {
            let port = transfer(&mut network, whole, parent([0, 0]), split);
            [port, port.shifted(root.p)]
        };
        let between = [(); 2].map(|()| network.ring(upper));
        let scale = if upper.quincunx { [1, 1] } else { [upper.gap, upper.spacing] };
        let mut lifts = vec![(root, [1, 1], cosets, between)];
        for (node, port) in children.iter().zip(between) {
            let lower = even_samples(node, scale);
            let bands = node.children.map(|plane| {
                let band = Array { plane, origin: [0, 0], row_shift: lower.gap.ilog2() };
                transfer(&mut network, lower, band, !split)
            });
            lifts.push((node, scale, [port, port.shifted(network.vector(node.p, scale))], bands));
        }

        for &(array, lattice, port) in &transfers[0] {
            network.push(Work::Load(array), lattice, Vec::new(), Some(port));
        }
        if !split {
            lifts.reverse();
        }
        for (node, scale, parent, children) in lifts {
            let ports = if split { [parent, children] } else { [children, parent] };
            network.lift(pair, node, scale, ports);
        }
        for &(array, lattice, port) in &transfers[1] {
            network.push(Work::Store(array), lattice, vec![port], None);
        }
        network.find_bounds();
        network.find_lags(turn, ahead);
        network
    }

    fn ring(&mut self, lattice: Lattice) -> Port {
        self.rings.push(lattice);
        Port { ring: self.rings.len() - 1, at: [0, 0] }
    }

    fn push(&mut self, work: Work, lattice: Lattice, reads: Vec<Port>, write: Option<Port>) {
        self.stages.push(Stage { work, lattice, reads, write, bounds: [[0; 2]; 2], lag: 0 });
    }

    /// A step on the grid of a node whose rows and columns are `scale` of the root's.
    fn vector(&self, step: Point, scale: Point) -> Point {
        let [rows, cols] = [step[0] * scale[0], step[1] * scale[1]];
        [rows, cols - rows / 2 * self.shear]
    }

    /// Adds a node's two steps. Each leaves its coset with its final gain.
    fn lift(&mut self, pair: &LiftPair, node: &Node, scale: Point, [mut from, to]: [[Port; 2]; 2]) {
        let pass = Pass::new(&Lift::new(pair.direction, pair.lifting.clone(), Vec::new()));
        let (frame, lattice) = (Frame::new(node, pair.direction), even_samples(node, scale));
        let gains = [pass.gains[0], pass.gains[1] * frame.odd_sign];
        let mut source_gain = 1.0;
        for (coset, factor) in pass.steps {
            let (target, lead) = (coset as usize, pair.lifting.lead(coset) as i64);
            let mut source = from[usize::from(coset == Coset::Even)];
            let mut factor = factor * frame.step_sign * gains[target] / source_gain;
            let mut axes = node.axes().map(|axis| {
                let axis = self.vector(axis, scale);
                // The taps are antisymmetric, so reversing an axis negates them.
                let reversed = axis < [0, 0];
                let first = if reversed { self.reach - lead } else { -lead };
                source = source.shifted(axis.map(|n| n * first));
                factor *= if reversed { -1.0 } else { 1.0 };
                if reversed { axis.map(|n| -n) } else { axis }
            });
            axes.sort_by_key(|axis| axis.map(i64::abs));
            // Of two passes, the steeper comes first.
            let [inner, down] = if axes[0][0] == 0 { axes } else { [axes[1], axes[0]] };
            let reach = self.reach;
            let newest = |port: Port, down: Point| port.shifted(down.map(|n| n * reach));
            if inner[0] != 0 {
                let filtered = self.ring(lattice);
                let filter =
                    Filter { down: inner, across: false, gain: 0.0, factor: 1.0, early: 0 };
                self.push(
                    Work::Filter(filter),
                    lattice,
                    vec![newest(source, inner)],
                    Some(filtered),
                );
                source = filtered;
            }
            // The addend is then due with the source's newest row, or nearly so.
            let early = if inner[0] == 0 { reach / 2 } else { reach };
            let filter = Filter { down, across: inner[0] == 0, gain: gains[target], factor, early };
            let reads = vec![newest(source, down), from[target].shifted(down.map(|n| n * early))];
            self.push(Work::Filter(filter), lattice, reads, Some(to[target]));
            (from[target], source_gain) = (to[target], gains[target]);
        }
    }

    /// Spreads what the stores need back to the loads.
    fn find_bounds(&mut self) {
        let mut needed = vec![[[i64::MAX; 2], [i64::MIN; 2]]; self.rings.len()];
        for stage in self.stages.iter_mut().rev() {
            let Lattice { gap, spacing, quincunx } = stage.lattice;
            let [first, last] = match stage.write {
                Some(port) => needed[port.ring].map(|point| offset([1, -1], [point, port.at])),
                None => [[0, if self.slopes { 1 - SECTOR as i64 } else { 0 }], [-1, -1]],
            };
            let steps = [gap, if quincunx { 1 } else { spacing }];
            stage.bounds = [
                [0, 1].map(|axis| first[axis] + (-first[axis]).rem_euclid(steps[axis])),
                [0, 1].map(|axis| last[axis] - last[axis].rem_euclid(steps[axis])),
            ];
            for (number, port) in stage.reads.iter().enumerate() {
                // The corners of what one point takes from this port.
                let corners = match stage.work {
                    Work::Filter(Filter { down, across, .. }) if number == 0 => {
                        let oldest = offset([1, -self.reach], [port.at, down]);
                        let right = i64::from(across) * self.reach * spacing;
                        let row = |at: Point| [at, [at[0], at[1] + right]];
                        [row(oldest), row(port.at)].concat()
                    }
                    Work::Filter(Filter { down, early, .. }) => {
                        vec![offset([1, -early], [port.at, down])]
                    }
                    _ => vec![port.at],
                };
                let [first, last] = &mut needed[port.ring];
                for (corner, axis) in corners.iter().flat_map(|at| [(at, 0), (at, 1)]) {
                    first[axis] = first[axis].min(stage.bounds[0][axis] + corner[axis]);
                    last[axis] = last[axis].max(stage.bounds[1][axis] + corner[axis]);
                }
            }
        }
    }

    /// The stores run as soon as they can. All else then runs as late as it can, which keeps the rings short.
    fn find_lags(&mut self, turn: i64, ahead: i64) {
        // The rows by which a stage that reads `port` must trail `writer`, if that writes there.
        let wait = |writer: &Stage, port: &Port| {
            let turns = if matches!(writer.work, Work::Load(_)) { ahead } else { 1 };
            let written = writer.write.filter(|written| written.ring == port.ring)?;
            Some(port.at[0] - written.at[0] + turns * turn)
        };
        for number in 0..self.stages.len() {
            let (earlier, [stage, ..]) = self.stages.split_at_mut(number) else { continue };
            let ready = |port: &Port| {
                let lags =
                    earlier.iter().filter_map(|writer| Some(writer.lag + wait(writer, port)?));
                lags.max().unwrap_or(0)
            };
            stage.lag = stage.reads.iter().map(ready).max().unwrap_or(0);
        }
        for number in (1..self.stages.len()).rev() {
            let ([.., stage], later) = self.stages.split_at_mut(number) else { continue };
            let reads =
                later.iter().flat_map(|reader| reader.reads.iter().map(|port| (reader.lag, port)));
            let latest = reads.filter_map(|(lag, port)| Some(lag - wait(stage, port)?)).min();
            stage.lag = latest.unwrap_or(stage.lag);
        }
    }

    /// Where the front is when the first stage starts, and how far past the strip when the last one ends.
    pub fn fronts(&self) -> [i64; 2] {
        let firsts = self.stages.iter().map(|stage| self.first_row(stage) + stage.lag);
        let ends = self.stages.iter().map(|stage| stage.bounds[1][0] + 1 + stage.lag);
        [firsts.min().unwrap_or(0), ends.max().unwrap_or(0)]
    }

    /// A filter starts early, to fill its sums.
    pub fn first_row(&self, stage: &Stage) -> i64 {
        match stage.work {
            Work::Filter(filter) => stage.bounds[0][0] - self.reach * filter.down[0],
            _ => stage.bounds[0][0],
        }
    }

    /// The lines that a ring must hold, from the oldest that a turn reads to the newest that it writes.
    pub fn lines(&self, ring: usize, turn: i64) -> usize {
        let lags = self.stages.iter().flat_map(|stage| {
            let ports = stage.reads.iter().chain(&stage.write).filter(|port| port.ring == ring);
            ports.map(|port| stage.lag - port.at[0])
        });
        let span = lags.clone().max().unwrap_or(0) - lags.min().unwrap_or(0) + turn;
        (span as usize).div_ceil(self.rings[ring].gap as usize)
    }
}

fn even_samples(node: &Node, scale: Point) -> Lattice {
    let [down, across] = node.sampling.child().shifts;
    let quincunx = node.sampling == Sampling::Quincunx;
    Lattice { gap: scale[0] << down, spacing: scale[1] << across, quincunx }
}
