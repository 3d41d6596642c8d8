//! Colours in integers, and k-means on a grid.

use subband_backend::op::{Lab, LocalMeans};
use subband_backend::{Plane, Value};

use super::parts::{self, THREADS};
use super::{Binding, Constant, Field, Launch, Record, Table, Target};

pub(super) fn lab(op: &Lab) -> Launch {
    let (input, colour) = (op.input[0], op.input.len() == 3);
    let mut launch = parts::columns("lab", input.size(), 4);
    launch.constants.extend([
        ("CHANNELS", Constant::Int(op.input.len())),
        ("COLOUR", Constant::Flag(colour)),
        ("SMOOTH", Constant::Flag(op.smooth)),
        (
            "TO_XYZ",
            Constant::Ints(
                Lab::TO_XYZ.as_flattened().iter().map(|&share| share as usize).collect(),
            ),
        ),
    ]);
    launch.args.0.push(("samples", Field::offset(input.samples())));
    launch.bind("input", "input_at", input, false);
    launch.bind("ends", "ends_at", op.ends, false);
    launch.bind("output", "output_at", op.output[0], true);
    launch
        .tables
        .extend(colour.then(|| Table::quads("tables", Lab::tables().into_iter().map(f64::from))));
    launch
}

/// The launches, which run one after another.
pub(super) fn local_means(op: &LocalMeans, work: Value, target: &Target<'_>) -> Vec<Launch> {
    let step =
        |n: usize| [centres(op, work, n == 0), assign(op, work, n + 1 == op.iterations, target)];
    (0..op.iterations).flat_map(step).collect()
}

/// The words of a cell's point, its pixels' sums and their count.
fn record(op: &LocalMeans) -> usize {
    2 * (op.colours.len() + 2) + 1
}

fn on_grid(kernel: &'static str, op: &LocalMeans, flag: (&'static str, bool)) -> Launch {
    let (Plane { rows, cols, .. }, [grid_rows, grid_cols]) = (op.labels, op.grid());
    Launch {
        kernel,
        constants: vec![
            ("CHANNELS", Constant::Int(op.colours.len())),
            ("POINT", Constant::Int(op.colours.len() + 2)),
            ("RECORD", Constant::Int(record(op))),
            (flag.0, Constant::Flag(flag.1)),
        ],
        args: Record(vec![
            ("rows", Field::int(rows)),
            ("cols", Field::int(cols)),
            ("samples", Field::offset(rows * cols)),
            ("grid_rows", Field::int(grid_rows)),
            ("grid_cols", Field::int(grid_cols)),
            ("side", Field::int(op.step)),
            ("weight", Field::int(op.weight)),
        ]),
        ..Launch::default()
    }
}

fn centres(op: &LocalMeans, work: Value, seeds: bool) -> Launch {
    let mut launch = on_grid("slic_centres", op, ("SEEDS", seeds));
    launch.threads = THREADS / 4;
    launch.blocks = op.cells().div_ceil(launch.threads);
    launch.bindings.push(Binding::new("work", work, true));
    if seeds {
        launch.bind("colours", "colours_at", op.colours[0], false);
    }
    launch
}

fn assign(op: &LocalMeans, work: Value, labels: bool, target: &Target<'_>) -> Launch {
    let (mut launch, threads) = (on_grid("slic_assign", op, ("LABELS", labels)), THREADS / 2);
    let ([grid_rows, _], strips) = (op.grid(), op.labels.cols.div_ceil(threads));
    // A thread's setting up costs as much as three of its rows.
    let height = op.labels.rows.div_ceil(grid_rows);
    let parts = height.div_ceil(if target.is_busy(strips * op.labels.rows / 8) { 32 } else { 16 });
    (launch.threads, launch.blocks) = (threads, strips * grid_rows * parts);
    // With more than one cell in a row, each is at least three quarters of a step wide.
    launch.shared_samples = 3 * (4 * threads / (3 << op.step.ilog2()) + 4) * record(op);
    launch.args.0.extend([
        ("strips", Field::int(strips)),
        ("parts", Field::int(parts)),
        ("part", Field::int(height.div_ceil(parts))),
        ("rise", Field::int(op.weight / op.step)),
        ("rise_rest", Field::int(op.weight % op.step)),
    ]);
    launch.bindings.push(Binding::atomic("work", work));
    launch.bind("colours", "colours_at", op.colours[0], false);
    if labels {
        launch.bind("labels", "labels_at", op.labels, true);
    }
    launch
}
