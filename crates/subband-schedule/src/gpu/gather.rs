use subband_backend::op::{Sampling, Sheet};
use subband_signal::Axis;

use super::{Constant, Field, Launch, parts};

pub(super) fn launch(sheet: &Sheet) -> Launch {
    let mut launch = parts::columns("gather", sheet.output.size(), 4);
    let [x_len, y_len] = sheet.wrap.along_axis(sheet.grid());
    // Bit `2·(r mod 2) + c mod 2` is set for the odd points.
    let odd = |sampling: Sampling| {
        (0..4).filter(|n| !sampling.is_even([n / 2, n % 2])).map(|n| 1 << n).sum()
    };
    launch.constants.push(("ALONG_ROW_INDEX", Constant::Flag(sheet.wrap.axis == Axis::Row)));
    launch.args.0.extend(
        [
            ("first_row", sheet.first[0]),
            ("first_col", sheet.first[1]),
            ("x_len", x_len),
            ("y_len", y_len),
            ("shear", sheet.wrap.shear),
            ("twist", sheet.wrap.twist.rem_euclid(y_len)),
            ("odd_points", odd(sheet.sampling)),
            ("input_cols", sheet.inputs[0].cols as i64),
            ("input_shift", sheet.packed_inputs.into()),
            ("output_shift", sheet.packed_output.into()),
        ]
        .map(|(name, value)| (name, Field::Int(value))),
    );
    launch.bind("output", "output_at", sheet.output, true);
    launch.bind("even", "even_at", sheet.inputs[0], false);
    launch.bind("odd", "odd_at", sheet.inputs[1], false);
    launch
}
