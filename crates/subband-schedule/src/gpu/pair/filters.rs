//! Gives the filters of each [`Network`] their warps.

use std::cmp::Reverse;

use super::network::{Filter, Network, Stage, Work};
use super::rings::Rings;
use super::{Shape, integers};
use crate::gpu::{Field, Record};

/// The fields of a role's source, addend and target, in bytes: the ring, the first place in it, the step to the next
/// line, and the ring's length.
const PORTS: [[&str; 4]; 3] = [
    ["source_start", "source_first", "source_step", "source_length"],
    ["addend_start", "addend_first", "addend_step", "addend_length"],
    ["target_start", "target_first", "target_step", "target_length"],
];

/// The fields of its first taps. The others are their negatives.
const TAPS: [&str; 6] = ["tap0", "tap1", "tap2", "tap3", "tap4", "tap5"];

/// What the code of a filter is specialised on.
#[derive(Clone, Copy, PartialEq)]
struct Kind {
    across: bool,
    adds: bool,
    quincunx: bool,
    early: i64,
    /// The samples between a thread's columns in the source, the addend and the target.
    steps: [i64; 3],
}

#[derive(Default)]
pub(super) struct Filters {
    /// Each with whether any of its filters drifts.
    kinds: Vec<(Kind, bool)>,
    /// One for each warp of each network.
    pub roles: Vec<Record>,
    /// The warps of a network.
    pub warps: usize,
}

impl Filters {
    /// Nothing if `network` needs another number of warps than the one before. Its front starts at `front`.
    pub fn add(
        &mut self,
        network: &Network,
        taps: &[f64],
        rings: &Rings,
        shape: Shape,
        front: i64,
    ) -> Option<()> {
        let before = self.roles.len();
        // Warps go to a processor's four schedulers in turn, so sorting them by their work balances those.
        let mut filters = Vec::from_iter(filters(network));
        filters
            .sort_by_key(|(_, filter)| Reverse((12 << u32::from(filter.across)) / filter.down[0]));
        for (stage, filter) in filters {
            let (lattice, left) = (stage.lattice, columns(network, stage, filter, shape)[0]);
            let ports = [stage.reads[0], *stage.reads.last()?, stage.write?];
            let steps = ports.map(|port| lattice.spacing / network.rings[port.ring].spacing);
            let (across, adds) = (filter.across, stage.reads.len() > 1);
            let kind =
                Kind { across, adds, quincunx: lattice.quincunx, early: filter.early, steps };
            let kind = self.number(kind, filter.down[1] != 0);
            let span = 2 * shape.span / lattice.spacing;
            // A stencil that skips lines has a set of warps for each phase.
            let phases = (network.first_row(stage)..).step_by(lattice.gap as usize);
            for first in phases.take((filter.down[0] / lattice.gap) as usize) {
                for halves in (0..span).step_by(64 * shape.width as usize) {
                    let mut role = integers([
                        ("kind", kind as i64),
                        ("due", front + shape.turn - stage.lag - first),
                        ("lines", stage.bounds[1][0] + 1 - first),
                        ("rise", filter.down[0]),
                        ("halves", halves + (first & i64::from(lattice.quincunx))),
                        ("drift", (2 * filter.down[1] / lattice.spacing).rem_euclid(span)),
                        ("span", span),
                    ]);
                    for (names, port) in PORTS.into_iter().zip(ports) {
                        let ring = &rings.all[port.ring];
                        let place = 4 * ring.line(first + port.at[0])
                            + 4 * (left + port.at[1] - ring.left) / ring.lattice.spacing;
                        let place = if lattice.quincunx { place } else { place & !3 };
                        let bytes = [
                            4 * ring.start,
                            place,
                            4 * ring.line(filter.down[0]),
                            4 * ring.samples(),
                        ];
                        role.0.extend(names.into_iter().zip(bytes.map(Field::Int)));
                    }
                    role.0.push(("gain", Field::Real(filter.gain)));
                    let factor = filter.factor * if across { taps[0] } else { 1.0 };
                    role.0.extend(
                        TAPS.into_iter().zip(taps.iter().map(|tap| Field::Real(factor * tap))),
                    );
                    self.roles.push(role);
                }
            }
        }
        let warps = self.roles.len() - before;
        (std::mem::replace(&mut self.warps, warps) == warps || before == 0).then_some(())
    }

    fn number(&mut self, kind: Kind, drifts: bool) -> usize {
        let number = self.kinds.iter().take_while(|known| known.0 != kind).count();
        if number == self.kinds.len() {
            self.kinds.push((kind, false));
        }
        self.kinds[number].1 |= drifts;
        number
    }

    pub fn kinds(&self) -> Vec<Record> {
        let record = |&(kind, drifts): &(Kind, bool)| {
            integers([
                ("across", kind.across.into()),
                ("adds", kind.adds.into()),
                ("quincunx", kind.quincunx.into()),
                ("drifts", drifts.into()),
                ("early", kind.early),
                ("source_step", kind.steps[0]),
                ("addend_step", kind.steps[1]),
                ("target_step", kind.steps[2]),
            ])
        };
        self.kinds.iter().map(record).collect()
    }
}

pub(super) fn filters(network: &Network) -> impl Iterator<Item = (&Stage, Filter)> {
    network.stages.iter().filter_map(|stage| match stage.work {
        Work::Filter(filter) => Some((stage, filter)),
        _ => None,
    })
}

/// The columns of [`Shape::span`] that are not the strip's own.
pub(super) fn halo(network: &Network, shape: Shape) -> i64 {
    let halos = filters(network).map(|(stage, filter)| columns(network, stage, filter, shape));
    halos.map(|[left, end]| end - left).max().unwrap_or(0)
}

/// The column that a filter's threads count from, and how far past the strip they must go.
///
/// A drifting thread passes through other columns on its way to a result, and starts again only when all its own
/// have left.
pub(super) fn columns(network: &Network, stage: &Stage, filter: Filter, shape: Shape) -> [i64; 2] {
    let (way, spacing) = (network.reach * filter.down[1], stage.lattice.spacing);
    let own = if way == 0 { 0 } else { (shape.width - 1) * spacing };
    let first = stage.bounds[0][1] - way.max(0) - own;
    [first - first.rem_euclid(spacing), stage.bounds[1][1] + 1 - way.min(0)]
}
