// A sparse sum along each axis: the transpose of an extension.

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = i32(block % u32(args.strips) * THREADS + thread);
    if col >= args.cols {
        return;
    }
    for (var row = top; row < min(top + ROWS, args.rows); row++) {
        var sum = 0.0;
        for (var n = starts[args.rows + col].at; n < starts[args.rows + col + 1].at; n++) {
            for (var m = starts[row].at; m < starts[row + 1].at; m++) {
                let at = args.input_at + terms[m].at * args.input_cols + terms[n].at;
                sum += terms[n].weight * terms[m].weight * input[input_start() + at];
            }
        }
        output[output_start() + args.output_at + row * args.cols + col] = sum;
    }
}
