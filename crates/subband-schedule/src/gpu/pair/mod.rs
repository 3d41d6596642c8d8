//! A block takes a strip through the four lifting steps of a [`LiftPair`], with warps of its own for each filter.

mod filters;
mod moves;
mod network;
mod rings;
mod runs;

use subband_backend::DType;
use subband_backend::op::{Direction, Sampling};

use self::filters::Filters;
use self::moves::Side;
use self::network::Network;
use self::rings::{Rings, VECTOR};
use self::runs::Strips;
pub(super) use self::runs::{launches, pays};
use super::parts::SECTOR;
use super::{Binding, Constant, Field, Launch, Record, Table, Target};
use crate::LiftPair;

/// A warp moves so many columns at once, and wraps only once in them.
const LEAST_COLS: usize = 128;

/// The turns that a load has to arrive.
const AHEAD: i64 = 2;
/// The warps that load and store.
const MOVERS: i64 = 4;

/// How the threads of a block are laid out. The unfinished lines take nearly all of a processor's registers.
#[derive(Debug, Clone, Copy)]
struct Shape {
    /// A thread's columns. It is odd, so that a warp's threads meet different banks.
    width: i64,
    /// The root's columns that the warps of a filter cover.
    span: i64,
    /// The rows between barriers.
    turn: i64,
    /// The nanoseconds that a strip takes for a row on an H100.
    row_time: usize,
    /// The share of the work that must not be halo, warming up or an idle processor. Below it, two passes are
    /// faster on an H100.
    least_efficiency: f64,
}

impl Shape {
    /// The best comes first, and needs the most shared memory.
    fn all(sampling: Sampling) -> Vec<Self> {
        let (width, span, turns, row_time, least_efficiency) = match sampling {
            Sampling::Rows => (9, 576, &[4][..], 195, 0.38),
            Sampling::Columns => (5, 640, &[2][..], 265, 0.42),
            _ => (11, 704, &[4, 2][..], 265, 0.36),
        };
        turns.iter().map(|&turn| Self { width, span, turn, row_time, least_efficiency }).collect()
    }
}

/// The kernel of `pair`, if there is one.
fn strips(pair: &LiftPair, target: &Target<'_>) -> Option<Strips> {
    let shapes = Shape::all(pair.trees[0][0].sampling);
    shapes.into_iter().find_map(|shape| strips_as(pair, shape, target))
}

fn strips_as(pair: &LiftPair, shape: Shape, target: &Target<'_>) -> Option<Strips> {
    let (taps, [root, child, _]) = (&pair.lifting.taps, &pair.trees[0]);
    let (rows, cols) = root.parent.size();
    let antisymmetric = taps.iter().zip(taps.iter().rev()).all(|(a, b)| *a == -b);
    let suitable = target.hardware.copies_async
        && target.hardware.tuned
        && target.dtype == DType::F32
        && (antisymmetric && taps.len() % 2 == 0 && taps.len() >= 4)
        && (pair.lifting.steps.len() == 2 && taps.iter().all(|tap| (tap / taps[0]).abs() < 1e3))
        && pair.trees.len() <= 2
        && pair.trees.iter().all(|tree| tree[0].parent.size() == (rows, cols))
        && child.children[0].cols >= LEAST_COLS;
    if !suitable {
        return None;
    }
    let network = |tree| Network::new(pair, tree, shape.turn, AHEAD);
    let networks = Vec::from_iter(pair.trees.iter().map(network));
    let most_cols =
        shape.span - networks.iter().map(|network| filters::halo(network, shape)).max()?;
    if 2 * most_cols < shape.span {
        return None;
    }
    let sides = [false, true].map(|store| Side::new(&networks, store, most_cols, shape));
    let (mut filters, mut moves) = (Filters::default(), Vec::new());
    let (mut shared_samples, mut warm_up) = (0, 0);
    for network in &networks {
        let (rings, [first, end]) = (Rings::new(network, shape, &sides), network.fronts());
        filters.add(network, taps, &rings, shape, first)?;
        for mover in 0..MOVERS {
            moves.extend(
                sides.iter().flat_map(|side| side.moves(network, &rings, shape, first, mover)),
            );
        }
        shared_samples = shared_samples.max(rings.samples);
        warm_up = warm_up.max((end - first) as usize);
    }
    let threads = 32 * (filters.warps + MOVERS as usize);
    let registers = (taps.len() - 1) * shape.width as usize + 16;
    if !target.fits(shared_samples) || threads > target.hardware.threads.min((1 << 16) / registers)
    {
        return None;
    }

    // Strips start on sectors of what they store. They keep in step, so each finds its halo in L2.
    let grain = if pair.direction == Direction::Split { SECTOR } else { VECTOR as usize };
    let multiple = (grain * cols / child.children[0].cols).max(SECTOR);
    let widest = most_cols as usize / multiple * multiple;
    let strip_cols = cols.div_ceil(cols.div_ceil(widest)).next_multiple_of(multiple);
    let strips = cols.div_ceil(strip_cols);

    let mut values = [root.parent.value, child.children[0].value];
    if pair.direction == Direction::Merge {
        values.reverse();
    }
    let launch = Launch {
        kernel: "lift_pair",
        constants: vec![
            ("TAPS", Constant::Int(taps.len())),
            ("WEIGHTS", Constant::Reals(taps.clone())),
            ("TURN", Constant::Int(shape.turn as usize)),
            ("AHEAD", Constant::Int(AHEAD as usize)),
            ("MOVERS", Constant::Int(MOVERS as usize)),
            ("SECTOR", Constant::Int(SECTOR)),
            ("WIDTH", Constant::Int(shape.width as usize)),
            ("KINDS", Constant::Records("Kind", filters.kinds())),
            ("SLOPES", Constant::Flag(networks[0].slopes)),
            ("LOADS", Constant::Int(sides[0].each as usize)),
            ("STORES", Constant::Int(sides[1].each as usize)),
            ("VECTORS", Constant::Ints(sides.iter().map(|side| side.vector as usize).collect())),
            ("COUNTS", Constant::Ints(sides.iter().map(|side| side.vectors() as usize).collect())),
        ],
        threads,
        shared_samples,
        bindings: vec![
            Binding::new("input", values[0], false),
            Binding::new("output", values[1], true),
        ],
        args: Record(vec![
            ("rows", Field::int(rows)),
            ("cols", Field::int(cols)),
            ("networks", Field::int(networks.len())),
            ("warm_up", Field::int(warm_up)),
            ("strips", Field::int(strips)),
            ("strip_cols", Field::int(strip_cols)),
        ]),
        tables: vec![
            Table { baked: true, ..Table::stored("filters", "Filter", filters.roles) },
            Table::constant("sides", "Side", sides.iter().map(|side| side.record(shape)).collect()),
            Table::stored("moves", "Move", moves),
        ],
        ..Launch::default()
    };
    let (direction, trees) = (pair.direction, pair.trees.len());
    Some(Strips {
        launch,
        shape,
        direction,
        size: (rows, cols),
        trees,
        count: strips * trees,
        warm_up,
    })
}

fn integers(fields: impl IntoIterator<Item = (&'static str, i64)>) -> Record {
    Record(fields.into_iter().map(|(name, value)| (name, Field::Int(value))).collect())
}
