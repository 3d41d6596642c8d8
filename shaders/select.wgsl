// One digit of a radix selection among magnitudes. Their keys have only the high word.

var<workgroup> bins: array<atomic<i32>, SHARED>;

fn run(block: u32, thread: u32) {
    let state = counts_start() + args.parts * THREADS;
    let shift = u32(24 - 8 * args.digit);
    let found = select(0u, u32(counts[state + 1]), args.digit > 0);
#if COUNTS
    atomicStore(&bins[thread], 0);
    workgroupBarrier();
    let first = i32(block) * args.part;
    let count = min(args.part, args.samples - first);
    for (var start = i32(thread); start < count; start += 8 * THREADS) {
        var samples: array<f32, 8>;
#unroll
        for (var k = 0; k < 8; k++) {
            samples[k] = input[input_start() + args.input_at + first + min(start + k * THREADS, count - 1)];
        }
#unroll
        for (var k = 0; k < 8; k++) {
            let byte = ((bitcast<u32>(samples[k]) << 1) ^ found) >> shift;
            if byte < THREADS && start + k * THREADS < count && !(MEDIAN && samples[k] < 0.0) {
                atomicAdd(&bins[byte], 1);
            }
        }
    }
    workgroupBarrier();
    counts[counts_start() + i32(block * THREADS + thread)] = atomicLoad(&bins[thread]);
#else
    var rank = select(args.rank, counts[state + 2], args.digit > 0);
    var own = 0;
    for (var start = 0; start < args.parts; start += 16) {
#unroll
        for (var k = 0; k < 16; k++) {
            own += select(0, counts[counts_start() + min(start + k, args.parts - 1) * THREADS + i32(thread)], start + k < args.parts);
        }
    }
    atomicStore(&bins[thread], own);
    // Every thread has read the state before one writes it.
    storageBarrier();
    workgroupBarrier();
    var total = 0;
    for (var start = 0u; start < THREADS; start += 16) {
#unroll
        for (var k = 0; k < 16; k++) {
            let count = atomicLoad(&bins[start + k]);
            rank -= select(0, count, start + k < thread);
            total += count;
        }
    }
    rank += select(0, max(total - 1, 0) / 2, MEDIAN && args.digit == 0);
    own = select(own, i32(thread == 0), total == 0);
    if rank >= 0 && rank < own {
        let key = found | (thread << shift);
        counts[state + 1] = i32(key);
        counts[state + 2] = rank;
        output[output_start() + args.output_at] = bitcast<f32>(key >> 1);
    }
#endif
}
