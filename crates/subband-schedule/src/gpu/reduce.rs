//! Each block reduces one part, and a single block then reduces their results.

use subband_backend::op::{Reduce, Statistic};
use subband_backend::{Plane, Result, Value};
use subband_signal::robust::{GROUPS, PROBES};

use super::{Binding, Constant, Field, Launch, Record, unsupported};
use crate::{BINS, Parts, Reduction};

/// Up to this many blocks each add up all the counts sooner than a launch of its own would.
const FEW_PARTS: usize = 64;

/// The launches, which run one after another.
pub(super) fn launches(op: &Reduce, shared: Value) -> Result<Vec<Launch>> {
    let partial = shared.plane(0, 1, shared.samples);
    if let Some([first, second]) = Reduction::of(op) {
        return Ok(vec![tally(op.input, partial, first), tally(partial, op.output, second)]);
    }
    let rank = match op.statistic {
        Statistic::Ranked(rank) => Some(rank),
        Statistic::Median | Statistic::UpperMedian => None,
        other => return Err(unsupported(format_args!("{other:?}"))),
    };
    let pass = |decides, counts| select(op, shared, rank, decides, counts);
    let (mut launches, last) = (vec![pass(None, Some(0))], op.input.value.dtype.bytes() - 1);
    for digit in 0..last {
        if Parts::of(op.input).count <= FEW_PARTS {
            launches.push(pass(Some(digit), Some(digit + 1)));
        } else {
            launches.extend([pass(Some(digit), None), pass(None, Some(digit + 1))]);
        }
    }
    launches.push(pass(Some(last), None));
    Ok(launches)
}

/// One block, with a thread for each group.
pub(super) fn bulk(op: &Reduce) -> Result<Launch> {
    let Statistic::Bulk(rank) = op.statistic else {
        return Err(unsupported(format_args!("{:?}", op.statistic)));
    };
    let samples = op.input.samples();
    let mut launch = Launch {
        kernel: "reduce_bulk",
        constants: vec![("PROBES", Constant::Int(PROBES))],
        threads: GROUPS,
        blocks: 1,
        shared_samples: 2 * GROUPS,
        args: Record(vec![
            ("probes", Field::int(samples.min(PROBES))),
            ("stretch", Field::int(samples / PROBES)),
            ("longer", Field::int(samples % PROBES)),
            ("rank", Field::int(rank)),
        ]),
        ..Launch::default()
    };
    launch.bind("input", "input_at", op.input, false);
    launch.bind("output", "output_at", op.output, true);
    Ok(launch)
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

fn tally(input: Plane, output: Plane, tally: Reduction) -> Launch {
    let mut launch = over_parts("reduce_tree", input);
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

/// A launch that `decides` one digit, `counts` the next, or both. With no rank, it finds the median.
fn select(
    op: &Reduce,
    shared: Value,
    rank: Option<usize>,
    decides: Option<usize>,
    counts: Option<usize>,
) -> Launch {
    let mut launch = over_parts("reduce_select", op.input);
    launch.shared_samples += 2;
    launch.constants = vec![
        ("DECIDES", Constant::Flag(decides.is_some())),
        ("COUNTS", Constant::Flag(counts.is_some())),
        ("MEDIAN", Constant::Flag(rank.is_none())),
    ];
    launch.args.0.extend([
        ("parts", Field::int(launch.blocks)),
        ("digit", Field::int(decides.or(counts).unwrap_or(0))),
        ("rank", Field::int(rank.unwrap_or(0))),
        ("upper", Field::int(usize::from(op.statistic == Statistic::UpperMedian))),
    ]);
    if counts.is_some() {
        launch.bind("input", "input_at", op.input, false);
    } else {
        launch.bind("output", "output_at", op.output, true);
        launch.blocks = 1;
    }
    launch.bindings.push(Binding::new("counts", shared, true));
    launch
}
