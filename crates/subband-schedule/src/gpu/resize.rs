use subband_backend::op::Resize;

use super::{Binding, Constant, Field, Launch, Record};

const THREADS: usize = 256;
const ROWS: usize = 8;

pub(super) fn launch(&Resize { input, output, .. }: &Resize) -> Launch {
    let strips = output.cols.div_ceil(THREADS);
    Launch {
        kernel: "resize",
        constants: vec![("ROWS", Constant::Int(ROWS))],
        threads: THREADS,
        blocks: strips * output.rows.div_ceil(ROWS),
        shared_samples: 0,
        bindings: vec![
            Binding::new("input", input.value, false),
            Binding::new("output", output.value, true),
        ],
        args: Record(vec![
            ("strips", Field::int(strips)),
            ("input_at", Field::offset(input.offset)),
            ("input_rows", Field::int(input.rows)),
            ("input_cols", Field::int(input.cols)),
            ("output_at", Field::offset(output.offset)),
            ("output_rows", Field::int(output.rows)),
            ("output_cols", Field::int(output.cols)),
        ]),
        ..Launch::default()
    }
}
