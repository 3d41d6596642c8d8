// The sum or the largest magnitude of one part of a plane.

var<workgroup> totals: array<f32, SHARED>;

fn join(a: f32, b: f32) -> f32 {
    return select(a + b, max(a, b), PEAK);
}

fn run(block: u32, thread: u32) {
    let first = i32(block) * args.part;
    let count = min(args.part, args.samples - first);
    var total = 0.0;
    for (var start = i32(thread); start < count; start += 8 * THREADS) {
#unroll
        for (var k = 0; k < 8; k++) {
            let n = start + k * THREADS;
            let sample = select(0.0, input[input_start() + args.input_at + first + min(n, count - 1)], n < count);
            total = join(total, select(select(sample, abs(sample), PEAK), sample * sample, SQUARES));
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
        output[output_start() + args.output_at + i32(block)] = args.factor * total;
    }
}
