//! Filters down the columns and then along the rows: in one kernel if the filters are short.

use std::f64::consts::TAU;

use subband_backend::Value;
use subband_backend::op::{Product, Quadrature};

use super::parts::THREADS;
use super::{Binding, Constant, Field, Launch, Record, Table, Target};
use crate::Phases;

/// The height of a fused tile.
const ROWS: usize = 8;
/// The most products of each parity that the first of two passes sums at once.
const PRODUCTS: usize = 10;

/// The launches, where those of each inner list may run at once. `filtered` is for two passes.
pub(super) fn launches(
    op: &Quadrature,
    filtered: Option<Value>,
    target: &Target<'_>,
) -> Vec<Vec<Launch>> {
    match filtered {
        Some(filtered) => {
            vec![down_the_columns(op, filtered, target), vec![along_the_rows(op, filtered, target)]]
        }
        None => vec![vec![in_one_pass(op, target)]],
    }
}

fn common_args(op: &Quadrature) -> Record {
    Record(vec![
        ("rows", Field::int(op.size().0)),
        ("input_rows", Field::int(op.input.rows)),
        ("input_cols", Field::int(op.input.cols)),
        ("first", Field::Int(op.first)),
        ("pitch", Field::int(Phases::of(op).pitch)),
    ])
}

/// The planes of `filtered` are those of all even products, and then those of all odd ones.
fn down_the_columns(op: &Quadrature, filtered: Value, target: &Target<'_>) -> Vec<Launch> {
    let even = Vec::from_iter(op.filters.iter().flat_map(|filter| &filter.even));
    let odd = Vec::from_iter(op.filters.iter().flat_map(|filter| &filter.odd));
    let width = Phases::of(op).pitch * op.stride;
    let loads = |[rows, cols]: [usize; 2]| {
        ((rows - 1) * op.stride + 2 * op.radius + 1).div_ceil(THREADS / cols)
    };
    let blocks = |[rows, cols]: [usize; 2]| width.div_ceil(cols) * op.size().0.div_ceil(rows);
    let fits = |&tile: &[usize; 2]| {
        loads(tile) <= 40
            && target.fits(loads(tile) * THREADS)
            && (tile[0] * tile[1] == THREADS || target.wants_large_blocks(blocks(tile)))
    };
    let tile = [
        if op.stride == 8 { [8, 64] } else { [32, 32] },
        [16, 32],
        [8, 32],
        [16, 16],
        [32, 8],
        [64, 4],
    ]
    .into_iter()
    .find(fits)
    .unwrap_or([128, 2]);
    let launch = |skipped: usize| {
        let shares =
            [&even, &odd].map(|all| Vec::from_iter(all.iter().skip(skipped).take(PRODUCTS)));
        // The centre is added to itself.
        let weights = (0..=op.radius).flat_map(|t| {
            shares
                .iter()
                .flatten()
                .map(move |product| product.down[t] * if t == 0 { 0.5 } else { 1.0 })
        });
        let mut launch = Launch {
            kernel: "columns",
            constants: vec![
                ("STRIDE", Constant::Int(op.stride)),
                ("RADIUS", Constant::Int(op.radius)),
                ("TAPS", Constant::Int(op.radius + 1)),
                ("ROWS", Constant::Int(tile[0])),
                ("COLS", Constant::Int(tile[1])),
                ("LOADS", Constant::Int(loads(tile))),
                ("EVEN", Constant::Int(shares[0].len())),
                ("PRODUCTS", Constant::Int(shares[0].len() + shares[1].len())),
                ("WEIGHTS", Constant::Reals(weights.collect())),
                ("RESIDENT", Constant::Int(16 / filtered.dtype.bytes())),
            ],
            threads: THREADS,
            blocks: blocks(tile),
            shared_samples: loads(tile) * THREADS,
            bindings: vec![Binding::new("filtered", filtered, true)],
            args: common_args(op),
            ..Launch::default()
        };
        launch.args.0.extend([
            ("strips", Field::int(width.div_ceil(tile[1]))),
            ("first_even", Field::int(skipped)),
            ("first_odd", Field::int(even.len() + skipped)),
        ]);
        launch.bind("input", "input_at", op.input, false);
        launch
    };
    (0..even.len().max(odd.len())).step_by(PRODUCTS).map(launch).collect()
}

/// What both ways of filtering the rows have in common. A thread makes `width` neighbours.
fn row_launch(op: &Quadrature, fused: bool, width: usize, threads: usize, baked: bool) -> Launch {
    let phases = Phases::of(op);
    let mut launch = Launch {
        kernel: "quadrature",
        constants: vec![
            ("FUSED", Constant::Flag(fused)),
            ("COMPLEX", Constant::Flag(op.stride > 1)),
            ("STRIDE", Constant::Int(op.stride)),
            ("WIDTH", Constant::Int(width)),
            ("TAPS", Constant::Int(phases.taps)),
            ("QUADS", Constant::Int(phases.taps.div_ceil(4))),
            ("SPAN", Constant::Int((width + phases.taps - 1).div_ceil(4))),
            ("RESIDENT", Constant::Int((2048 / op.input.value.dtype.bytes() / threads).max(1))),
        ],
        threads,
        bindings: vec![Binding { width: 4, ..Binding::new("output", op.outputs[0].value, true) }],
        args: common_args(op),
        tables: tables(op, &phases, fused, baked),
        ..Launch::default()
    };
    launch.args.0.push(("cols", Field::int(op.size().1)));
    launch
}

fn in_one_pass(op: &Quadrature, target: &Target<'_>) -> Launch {
    let ((rows, cols), halo) = (op.size(), (2 * op.radius).next_multiple_of(32));
    let shared = |[threads, group]: [usize; 2]| 2 * group * ROWS * (threads + 4);
    // Where taps are in constant memory, the kernel also shares work within a group of products.
    let most = if target.hardware.bakes_tables { 4 } else { 1 };
    let [threads, group] = [[128 + halo, most], [128 + halo, 1]]
        .into_iter()
        .find(|&choice| target.fits(shared(choice)))
        .unwrap_or([96, 1]);
    let strips = cols.div_ceil((threads - halo) / op.stride);
    let tiles = strips * rows.div_ceil(ROWS);
    // A block keeps its input for all filters, unless that would leave the device idle.
    let share = if target.is_busy(tiles) { op.filters.len() } else { 1 };
    let sides = op.filters.iter().flat_map(|filter| [&filter.even, &filter.odd]);
    let counts = sides
        .flat_map(|side| side.chunks(group))
        .fold(0, |counts, group| counts | 1 << group.len());

    let mut launch = row_launch(op, true, 8 / op.stride, threads, true);
    (launch.blocks, launch.shared_samples) =
        (tiles * op.filters.len() / share, shared([threads, group]));
    launch.constants.extend([
        ("ROWS", Constant::Int(ROWS)),
        ("COLS", Constant::Int((threads - halo) / op.stride)),
        ("RADIUS", Constant::Int(op.radius)),
        ("HEIGHT", Constant::Int((ROWS - 1) * op.stride + 2 * op.radius + 1)),
        ("DOWN_TAPS", Constant::Int(op.radius + 1)),
        ("DOWN_QUADS", Constant::Int(op.radius / 4 + 1)),
        ("GROUP", Constant::Int(group)),
        ("COUNTS", Constant::Int(counts)),
    ]);
    launch.args.0.extend([
        ("strips", Field::int(strips)),
        ("share", Field::int(share)),
        ("shares", Field::int(op.filters.len() / share)),
    ]);
    launch.bind("input", "input_at", op.input, false);
    launch
}

fn along_the_rows(op: &Quadrature, filtered: Value, target: &Target<'_>) -> Launch {
    let (rows, cols) = op.size();
    let busy = target.wants_large_blocks(op.filters.len() * rows * cols / 512);
    let (threads, split) = if busy { (128, 1) } else { (256, 8) };
    let width = if busy && target.wants_large_blocks(rows * cols / 512) { 8 } else { 4 };
    let mut launch = row_launch(op, false, width, threads, busy);
    launch.blocks = op.filters.len() * (rows * cols / width).div_ceil(threads / split);
    launch.shared_samples = if busy { 0 } else { 4 * width * threads };
    launch.constants.extend([
        ("PIECES", Constant::Int(Phases::of(op).pieces)),
        ("SPLIT", Constant::Int(split)),
    ]);
    launch
        .args
        .0
        .extend([("strips", Field::int(cols / width)), ("shares", Field::int(op.filters.len()))]);
    launch.bindings.push(Binding { width: 4, ..Binding::new("filtered", filtered, false) });
    launch
}

fn tables(op: &Quadrature, phases: &Phases, fused: bool, baked: bool) -> Vec<Table> {
    let (mut filters, mut products, mut taps, mut turns) = (vec![], vec![], vec![], vec![]);
    let mut planes = [0, op.filters.iter().map(|filter| filter.even.len()).sum()];
    let mut responses = 0;
    for filter in &op.filters {
        let own = 1 + usize::from(filter.twin);
        filters.push(Record(vec![
            ("first_response", Field::int(responses)),
            ("responses", Field::int(own)),
            ("even", Field::int(products.len())),
            ("odd", Field::int(products.len() + filter.even.len())),
            ("end", Field::int(products.len() + filter.products().count())),
        ]));
        responses += own;
        for (side, product) in [&filter.even, &filter.odd]
            .into_iter()
            .enumerate()
            .flat_map(|(side, all)| all.iter().map(move |one| (side, one)))
        {
            let [real, imaginary] = product.parts().map(|present| Field::Int(present.into()));
            products.push(Record(vec![
                ("plane", Field::int(planes[side])),
                ("has_real", real),
                ("has_imaginary", imaginary),
            ]));
            planes[side] += 1;
            push_taps(&mut taps, product, fused.then_some([1.0, -1.0][side]), op, phases);
        }
        for (len, rate) in
            [op.size().0, op.size().1].into_iter().zip(filter.turns).filter(|_| op.stride > 1)
        {
            let angles = (0..len).map(|n| TAU * (rate * n as f64).fract());
            turns.extend(angles.flat_map(|angle| [angle.cos(), angle.sin(), 0.0, 0.0]));
        }
    }
    let mut tables = vec![
        Table::stored("filters", "Filter", filters),
        Table::stored("products", "Product", products),
        Table::quads("taps", taps),
    ];
    tables
        .iter_mut()
        .for_each(|table| table.baked = baked && table.rows.len() * 8 + table.more.len() <= 4096);
    tables.extend((op.stride > 1).then(|| Table::quads("turns", turns)));
    tables
}

/// In whole quads: the column if it has a `parity`, then both parts of each piece of each phase.
fn push_taps(
    taps: &mut Vec<f64>,
    product: &Product,
    parity: Option<f64>,
    op: &Quadrature,
    phases: &Phases,
) {
    if let Some(sign) = parity {
        taps.push(if sign > 0.0 { product.down[0] } else { 0.0 });
        taps.extend(&product.down[1..]);
        taps.resize(taps.len().next_multiple_of(4), 0.0);
    }
    for n in 0..op.stride * phases.pieces {
        for part in &product.across {
            let tap = |t: usize| {
                part.get((n % phases.pieces * phases.taps + t) * op.stride + n / phases.pieces)
            };
            taps.extend(
                (0..phases.taps.next_multiple_of(4)).map(|t| tap(t).copied().unwrap_or(0.0)),
            );
        }
    }
}
