use subband_backend::Value;
use subband_backend::op::Hysteresis;

use super::{Binding, Constant, Launch, parts};

/// The launches, which run one after another.
pub(super) fn launches(op: &Hysteresis, parents: Value) -> Vec<Launch> {
    const PASSES: [&str; 3] = ["STARTS", "JOINS", "MARKS"];
    let pass = |running: &str| {
        let mut launch = parts::columns("hysteresis", op.input.size(), 4);
        launch.constants.extend(PASSES.map(|name| (name, Constant::Flag(name == running))));
        launch.bind("input", "input_at", op.input, false);
        launch.bindings.push(Binding::atomic("work", parents));
        if running == "MARKS" {
            launch.bind("output", "output_at", op.output, true);
        }
        launch
    };
    PASSES.map(pass).into()
}
