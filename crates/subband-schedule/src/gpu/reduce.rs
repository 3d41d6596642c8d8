//! Each block reduces one part, and a single block then reduces their results.

use subband_backend::op::{Reduce, Statistic};
use subband_backend::{Plane, Result, Value};

use super::{Binding, Constant, Field, Launch, Record, unsupported};
use crate::{BINS, Parts, Tally};

/// The launches, which run one after another.
pub(super) fn launches(op: &Reduce, shared: Value) -> Result<Vec<Launch>> {
    let partial = shared.plane(0, 1, shared.samples);
    if let Some([first, second]) = Tally::of(op) {
        return Ok(vec![tally(op.input, partial, first), tally(partial, op.output, second)]);
    }
    let rank = match op.statistic {
        Statistic::Ranked(rank) => Some(rank),
        Statistic::Median => None,
        other => return Err(unsupported(format_args!("{other:?}"))),
    };
    let digit = |digit| [true, false].map(|counts| select(op, shared, rank, digit, counts));
    Ok((0..op.input.value.dtype.bytes()).flat_map(digit).collect())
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

fn tally(input: Plane, output: Plane, tally: Tally) -> Launch {
    let mut launch = over_parts("tally", input);
    launch.bind("input", "input_at", input, false);
    launch.bind("output", "output_at", output, true);
    launch.constants = vec![
        ("PEAK", Constant::Flag(tally.peak)),
        ("SQUARES", Constant::Flag(tally.squares)),
        ("MAGNITUDES", Constant::Flag(tally.magnitudes)),
    ];
    launch.args.0.extend([("sign", Field::Real(tally.sign)), ("last", Field::Real(tally.last))]);
    launch
}

/// With no rank, it finds the median.
fn select(op: &Reduce, shared: Value, rank: Option<usize>, digit: usize, counts: bool) -> Launch {
    let mut launch = over_parts("select", op.input);
    launch.constants =
        vec![("COUNTS", Constant::Flag(counts)), ("MEDIAN", Constant::Flag(rank.is_none()))];
    launch.args.0.extend([
        ("parts", Field::int(launch.blocks)),
        ("digit", Field::int(digit)),
        ("rank", Field::int(rank.unwrap_or(0))),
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
