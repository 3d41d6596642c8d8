// Mirror padding and cropping.

fn mirror(index: i32, length: i32) -> i32 {
    if index < length {
        return index;
    }
    let folded = wrap(index, 2 * length);
    return min(folded, 2 * length - 1 - folded);
}

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = i32(block % u32(args.strips) * THREADS + thread);
    if col >= args.cols {
        return;
    }
    let source = input_start() + args.input_at + mirror(col, args.input_cols);
    let sink = output_start() + args.output_at + col;

    var samples: array<f32, ROWS>;
    for (var k = 0; k < ROWS; k++) {
        samples[k] = input[source + mirror(top + k, args.input_rows) * args.input_cols];
    }
    for (var k = 0; k < ROWS; k++) {
        if top + k < args.rows {
            output[sink + (top + k) * args.cols] = samples[k];
        }
    }
}
