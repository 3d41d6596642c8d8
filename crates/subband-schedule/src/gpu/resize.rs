use subband_backend::op::Resize;

use super::{Field, Launch, parts};

pub(super) fn launch(&Resize { input, output, .. }: &Resize) -> Launch {
    let mut launch = parts::columns("resize", output.size(), 8);
    launch.bind("input", "input_at", input, false);
    launch.bind("output", "output_at", output, true);
    launch
        .args
        .0
        .extend([("input_rows", Field::int(input.rows)), ("input_cols", Field::int(input.cols))]);
    launch
}
