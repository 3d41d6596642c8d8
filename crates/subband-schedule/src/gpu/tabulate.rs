//! Writes the formulas of a [`Tabulate`] in the few words that CUDA and WGSL have in common.
//!
//! A run of small formulas is one launch of one block. The picture's size is only in the argument `count`.

use subband_backend::op::{
    Along, Calmest, Count, Fold, Formula, Store, TableStep, Tabulate, Term, View,
};
use subband_backend::{Result, Value};

use super::parts::THREADS;
use super::{Binding, Constant, Field, Launch, Record, Table, Target, map};

/// How many blocks a plane is taken to have, when the work is shared out.
const USUAL_BLOCKS: usize = 16384;
/// One block does a formula with up to so many turns, or with so few entries, sooner than a launch of its own.
const SMALL: usize = 20_000;
const FEW: usize = 2;
/// The bins of each of the two passes of a selection.
const BINS: usize = 1 << (Calmest::KEY_BITS / 2);

/// The launches, which run one after another.
pub(super) fn launches(op: &Tabulate, work: Value, target: &Target<'_>) -> Result<Vec<Launch>> {
    let (count, threads) = (op.grid().count(), target.hardware.threads.min(1024));
    let is_small = |step: &TableStep| match step {
        TableStep::Formula(formula) => {
            let [rows, cols, inner] = formula.lengths().map(|length| length.of(USUAL_BLOCKS));
            rows * cols * inner <= SMALL || rows * cols <= FEW
        }
        TableStep::Calmest(_) => false,
    };
    let mut launches = vec![blocks(op, work)];
    for run in op.steps.chunk_by(|a, b| is_small(a) && is_small(b)) {
        let mut launch = formulas(op, work, if is_small(&run[0]) { threads } else { THREADS });
        for step in run {
            match step {
                TableStep::Calmest(step) => launches.extend(calmest(op, step, work, threads)),
                TableStep::Formula(formula) => {
                    let lanes = lanes(formula, launch.threads, is_small(step));
                    let entries = formula.output.rows * formula.output.cols.of(count);
                    launch.blocks =
                        if is_small(step) { 1 } else { (entries * lanes).div_ceil(THREADS) };
                    launch.formula += &text(formula, lanes)?;
                }
            }
        }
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
    launch.constants = super::collaborate::basis(8);
    launch.bind("input", "input_at", plane, false);
    launch.args.0.extend([
        ("samples", Field::offset(plane.samples())),
        ("cols", Field::int(plane.cols)),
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
        launch.shared_samples = [0, BINS + 64, 4 * threads][part];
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
    launch.shared_samples = threads;
    launch.constants.push(("GIVEN", Constant::Flag(op.given.is_some())));
    launch.bindings.push(Binding::new("output", op.output.value, true));
    launch.bindings.extend(op.given.map(|given| Binding::new("given", given.value, false)));
    launch.tables.push(Table::quads("constants", op.constants.iter().copied()));
    launch
}

/// How many threads share the inner axis of one entry.
fn lanes(formula: &Formula, threads: usize, alone: bool) -> usize {
    let [rows, cols, inner] = formula.lengths().map(|length| length.of(USUAL_BLOCKS));
    let spare = if alone { threads } else { 64 * threads } / (rows * cols);
    // One thread joins their results, so more than the root of the length would not pay.
    1 << spare.clamp(1, threads).min(inner.isqrt() * 2).min(inner).ilog2()
}

fn number(Count { fixed, per_block }: Count) -> String {
    if per_block == 0 { fixed.to_string() } else { format!("({fixed} + {per_block} * args.count)") }
}

fn index(view: View) -> String {
    let steps =
        view.strides.into_iter().zip(["row", "col", "inner"]).filter(|step| step.0 != 0.into());
    steps.fold(number(view.start), |sum, (stride, axis)| {
        format!("{sum} + {} * {axis}", number(stride))
    })
}

fn store(view: View) -> &'static str {
    match view.store {
        Store::Work => "work",
        Store::Constants => "constants",
        Store::Given => "given",
        Store::Output => "output",
    }
}

fn text(formula: &Formula, lanes: usize) -> Result<String> {
    let mut terms = String::new();
    for (n, &term) in formula.terms.iter().enumerate() {
        let value = match term {
            Term::Constant(value) => format!("real({value:e})"),
            Term::Entry(view) => format!("in_{}({})", store(view), index(view)),
            Term::Lookup(view, count, a) => {
                format!(
                    "in_{}({} + clamped(index_of(t{a}), {}))",
                    store(view),
                    index(view),
                    number(count)
                )
            }
            other => map::function(other)?,
        };
        terms += &format!("let t{n} = {value};\n");
    }
    let (output, last) =
        (formula.output.view(Along::Rows, Along::Columns), formula.terms.len() - 1);
    let [rows, cols, inner] = formula.lengths().map(number);
    let (neutral, join) =
        if formula.fold == Fold::Sum { ("0.0", "add") } else { ("LARGEST", "min") };
    let put = format!("put_{}({}, total);", store(output), index(output));
    let put = match lanes {
        1 => format!("if (entry < {rows} * {cols}) {{ {put} }}"),
        _ => format!(
            "share(thread, total);
            if (thread % {lanes} == 0 && entry < {rows} * {cols}) {{
                for (var lane = 1; lane < {lanes}; lane++) {{ total = {join}(total, shared_by(thread + lane)); }}
                {put}
            }}
            barrier();"
        ),
    };
    Ok(format!(
        "for (var first = block * THREADS; first < {rows} * {cols} * {lanes}; first += blocks * THREADS) {{
            let entry = (first + thread) / {lanes};
            let row = entry / {cols};
            let col = entry % {cols};
            var total = real({neutral});
            if (row < {rows}) {{
                for (var inner = thread % {lanes}; inner < {inner}; inner += {lanes}) {{
                    {terms}
                    total = {join}(total, t{last});
                }}
            }}
            {put}
        }}
        barrier();
        "
    ))
}
