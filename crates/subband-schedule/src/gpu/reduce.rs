//! Each block reduces one part, and a single block then reduces their results.

use subband_backend::op::{Reduce, Statistic};
use subband_backend::{Plane, Result, Value};

use super::{Binding, Constant, Field, Launch, Record, unsupported};
use crate::{BINS, Parts};

/// The launches, which run one after another.
pub(super) fn launches(op: &Reduce, shared: Value) -> Result<Vec<Launch>> {
    let partial = shared.plane(0, 1, shared.samples);
    let tallies = |peak: bool, squares: bool, factor: f64| {
        vec![
            tally(op.input, partial, [peak, squares], factor),
            tally(partial, op.output, [peak, false], 1.0),
        ]
    };
    match op.statistic {
        Statistic::Mean | Statistic::MeanSquare => Ok(tallies(
            false,
            op.statistic == Statistic::MeanSquare,
            1.0 / op.input.samples() as f64,
        )),
        Statistic::Peak => Ok(tallies(true, false, 1.0)),
        Statistic::Ranked(rank) => {
            let digits = 0..op.input.value.dtype.bytes();
            Ok(digits
                .flat_map(|digit| {
                    [true, false].map(|counts| select(op, shared, rank, digit, counts))
                })
                .collect())
        }
        other => Err(unsupported(format_args!("{other:?}"))),
    }
}

fn over_parts(kernel: &'static str, input: Plane) -> Launch {
    let parts = Parts::of(input);
    Launch {
        kernel,
        threads: BINS,
        blocks: parts.count,
        shared_samples: BINS,
        args: Record(vec![
            ("samples", Field::offset(input.samples())),
            ("part", Field::offset(parts.samples)),
        ]),
        ..Launch::default()
    }
}

fn tally(input: Plane, output: Plane, [peak, squares]: [bool; 2], factor: f64) -> Launch {
    let mut launch = over_parts("tally", input);
    launch.bind("input", "input_at", input, false);
    launch.bind("output", "output_at", output, true);
    launch.constants = vec![("PEAK", Constant::Flag(peak)), ("SQUARES", Constant::Flag(squares))];
    launch.args.0.push(("factor", Field::Real(factor)));
    launch
}

fn select(op: &Reduce, shared: Value, rank: usize, digit: usize, counts: bool) -> Launch {
    let mut launch = over_parts("select", op.input);
    launch.constants = vec![("COUNTS", Constant::Flag(counts))];
    launch.args.0.extend([
        ("parts", Field::int(launch.blocks)),
        ("digit", Field::int(digit)),
        ("rank", Field::int(rank)),
    ]);
    if counts {
        launch.bind("input", "input_at", op.input, false);
    } else {
        launch.bind("output", "output_at", op.output, true);
        launch.blocks = 1;
    }
    launch.bindings.push(Binding::new("counts", shared, true));
    launch
}
