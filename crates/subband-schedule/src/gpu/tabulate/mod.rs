//! The launches of a [`Tabulate`]. A run of small formulas is one launch of one block.

mod text;

use subband_backend::op::{Calmest, TableStep, Tabulate};
use subband_backend::{Result, Value};

use self::text::{Writer, usual_lengths};
use super::parts::THREADS;
use super::{Binding, Constant, Field, Launch, Record, Table, Target};

/// One block does a formula with up to so many turns, or with so few entries, sooner than a launch of its own.
const SMALL: usize = 70_000;
const FEW: usize = 3;
/// The most shared memory that keeps tables.
const CACHE_BYTES: usize = 40 << 10;
/// The bins of each of the two passes of a selection.
const BINS: usize = 1 << (Calmest::KEY_BITS / 2);

/// The launches, which run one after another.
pub(super) fn launches(op: &Tabulate, work: Value, target: &Target<'_>) -> Result<Vec<Launch>> {
    let (count, threads) = (op.grid().count(), target.hardware.threads.min(1024));
    let is_small = |step: &TableStep| match step {
        TableStep::Formula(formula) => {
            let [rows, cols, inner] = usual_lengths(formula);
            rows * cols * inner <= SMALL || rows * cols <= FEW
        }
        TableStep::Calmest(_) => false,
    };
    let mut launches = vec![blocks(op, work)];
    for run in op.steps.chunk_by(|a, b| is_small(a) && is_small(b)) {
        let alone = is_small(&run[0]);
        let mut launch = formulas(op, work, if alone { threads } else { THREADS });
        let samples = target.hardware.shared_bytes.min(CACHE_BYTES) / target.dtype.bytes();
        let mut writer = Writer::new(launch.threads, alone.then_some(samples));
        for step in run {
            match step {
                TableStep::Calmest(step) => launches.extend(calmest(op, step, work, threads)),
                TableStep::Formula(formula) => {
                    let entries = formula.output.rows * formula.output.cols.of(count);
                    let lanes = writer.push(formula)?;
                    launch.blocks = if alone { 1 } else { (entries * lanes).div_ceil(THREADS) };
                }
            }
        }
        (launch.formula, launch.shared_samples) = writer.finish();
        launches.extend((!launch.formula.is_empty()).then_some(launch));
    }
    Ok(launches)
}

fn on_work(
    kernel: &'static str,
    op: &Tabulate,
    work: Value,
    [blocks, threads]: [usize; 2],
) -> Launch {
    Launch {
        kernel,
        threads,
        blocks,
        bindings: vec![Binding::new("work", work, true)],
        args: Record(vec![
            ("count", Field::int(op.grid().count())),
            ("planes", Field::int(op.input.len())),
        ]),
        ..Launch::default()
    }
}

fn blocks(op: &Tabulate, work: Value) -> Launch {
    let (grid, plane, threads) = (op.grid(), op.input[0], 64);
    let blocks = (op.input.len() * grid.count()).div_ceil(threads);
    let mut launch = on_work("tabulate_blocks", op, work, [blocks, threads]);
    launch.constants = super::collaborate::basis(8, 2);
    launch.bind("input", "input_at", plane, false);
    launch.args.0.extend([
        ("samples", Field::offset(plane.samples())),
        ("first", Field::offset(grid.first)),
        ("layer_pitch", Field::offset(grid.layer_pitch)),
        ("pitch", Field::int(grid.pitch)),
        ("down", Field::int(grid.down)),
        ("across", Field::int(grid.across)),
        ("step", Field::int(grid.step)),
    ]);
    launch
}

fn calmest(op: &Tabulate, step: &Calmest, work: Value, threads: usize) -> [Launch; 3] {
    let (count, groups) = (op.grid().count(), step.output.rows);
    let len = step.groups.cols.of(count);
    let shapes =
        [[(2 * len).div_ceil(THREADS), THREADS], [4 * groups, threads], [64 * groups, threads]];
    [0, 1, 2].map(|part| {
        let mut launch = on_work("tabulate_calmest", op, work, shapes[part]);
        launch.constants = vec![
            ("SCORES", Constant::Flag(part == 0)),
            ("SELECTS", Constant::Flag(part == 1)),
            ("BINS", Constant::Int(BINS)),
        ];
        launch.shared_samples = [0, BINS + 64, 4 * launch.threads][part];
        let tables = [step.groups, step.first, step.weights, step.counts, step.keys, step.output];
        let names = ["groups_at", "first_at", "weights_at", "counts_at", "keys_at", "means_at"];
        launch
            .args
            .0
            .extend(names.into_iter().zip(tables.map(|table| Field::int(table.start.of(count)))));
        launch.args.0.extend([("len", Field::int(len)), ("groups", Field::int(groups))]);
        launch
    })
}

/// A launch with no formula yet.
fn formulas(op: &Tabulate, work: Value, threads: usize) -> Launch {
    let mut launch = on_work("tabulate_formulas", op, work, [1, threads]);
    launch.constants.push(("GIVEN", Constant::Flag(op.given.is_some())));
    launch.bindings.push(Binding::new("output", op.output.value, true));
    launch.bindings.extend(op.given.map(|given| Binding::new("given", given.value, false)));
    launch.tables.push(Table::quads("constants", op.constants.iter().copied()));
    launch
}
