// Up to four radix-2 stages of an FFT along one axis, in place and in a thread's registers. The forward
// transform leaves its bins bit-reversed, and the inverse takes them so. The last pass of the one, the
// product with the filter and the first pass of the other are on the same samples, and so one dispatch.
// CUDA has cuFFT in its place.

// From a table, because a driver's sine may have only 11 good bits.
fn turn(position: i32, within: i32, stage: u32) -> vec2f {
    return turns[(position + within * args.spacing) << stage].xy;
}

fn run(block: u32, thread: u32) {
    let group = i32(block * THREADS + thread);
    if group >= args.groups {
        return;
    }
    let stride = args.spacing << u32(args.pitch_bits);
    let low = group & (stride - 1);
    let first = (group - low) * RADIX + low;
    let position = low >> u32(args.pitch_bits);
    var z: array<vec2f, RADIX>;
#unroll
    for (var k = 0; k < RADIX; k++) {
        z[k] = tiles[tiles_start() / 2 + first + k * stride];
    }
#if FORWARD
#unroll
    for (var stage = 0; stage < STAGES; stage++) {
#unroll
        for (var n = 0; n < PAIRS; n++) {
            const half = PAIRS >> stage;
            const k = 2 * n - n % half;
            let difference = z[k] - z[k + half];
            z[k] += z[k + half];
            z[k + half] = times(difference, turn(position, n % half, stage));
        }
    }
#endif
#if BACK
#if FORWARD
#unroll
    for (var n = 0; n < PAIRS; n++) {
        let bins = spectrum[(first & (args.area - 1)) / 2 + n];
        z[2 * n] = times(z[2 * n], bins.xy);
        z[2 * n + 1] = times(z[2 * n + 1], bins.zw);
    }
#endif
#unroll
    for (var undone = 0; undone < STAGES; undone++) {
#unroll
        for (var n = 0; n < PAIRS; n++) {
            const half = 1 << undone;
            const k = 2 * n - n % half;
            let turned = times(z[k + half], turn(position, n % half, STAGES - 1 - undone) * vec2(1, -1));
            z[k + half] = z[k] - turned;
            z[k] += turned;
        }
    }
#endif
#unroll
    for (var k = 0; k < RADIX; k++) {
        tiles[tiles_start() / 2 + first + k * stride] = z[k];
    }
}
