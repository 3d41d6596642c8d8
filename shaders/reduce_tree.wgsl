// The sum or the maximum of one part of a plane.

var<workgroup> totals: array<f32, SHARED>;

fn join(a: f32, b: f32) -> f32 {
    return select(a + b, max(a, b), PEAK);
}

fn term(n: i32) -> f32 {
    let sample = input[input_start() + args.input_at + n];
    return select(select(args.sign * sample, abs(sample), MAGNITUDES), sample * sample, SQUARES);
}

fn run(block: u32, thread: u32) {
    let first = i32(block) * args.part;
    let count = min(args.part, args.samples - first);
    var total = select(0.0, term(first), PEAK);
    for (var start = i32(thread); start < count; start += 8 * THREADS) {
#unroll
        for (var k = 0; k < 8; k++) {
            let n = start + k * THREADS;
            total = join(total, select(0.0, term(first + min(n, count - 1)), PEAK || n < count));
        }
    }
    totals[thread] = total;
    for (var half = u32(THREADS / 2); half > 0; half /= 2) {
        workgroupBarrier();
        if thread < half {
            total = join(total, totals[thread + half]);
            totals[thread] = total;
        }
    }
    if thread == 0 {
        output[output_start() + args.output_at + i32(block)] = args.last * total;
    }
}
