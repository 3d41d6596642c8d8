use subband_backend::Value;
use subband_backend::op::{Regional, Summary};

use super::{Binding, Constant, Field, Launch, parts};

/// The launches, which run one after another.
pub(super) fn launches(op: &Regional, work: Value) -> Vec<Launch> {
    let pass = |size, rows: usize, [clears, gathers]: [bool; 2]| {
        let mut launch = parts::columns("regional", size, rows);
        launch.constants.extend([
            ("CLEARS", Constant::Flag(clears)),
            ("GATHERS", Constant::Flag(gathers)),
            ("LEAST", Constant::Flag(op.summary == Summary::Least)),
        ]);
        launch.bindings.push(Binding { atomic: gathers, ..Binding::new("work", work, true) });
        launch
    };
    let mut gather = pass(op.input.size(), 4, [false, true]);
    gather.args.0.push(("count", Field::int(op.output.cols)));
    gather.bind("input", "input_at", op.input, false);
    gather.bind("labels", "labels_at", op.labels, false);
    let mut finish = pass(op.output.size(), 1, [false, false]);
    finish.bind("output", "output_at", op.output, true);
    vec![pass(op.output.size(), 1, [true, false]), gather, finish]
}
