// One digit of a radix selection among magnitudes. Their keys have only the high word.

var<workgroup> bins: array<atomic<i32>, SHARED>;

fn counts_of(digit: i32) -> i32 {
    return counts_start() + digit % 2 * (args.parts * THREADS + 3);
}

fn state_of(digit: i32) -> i32 {
    return counts_of(digit) + args.parts * THREADS;
}

fn run(block: u32, thread: u32) {
    let before = state_of(args.digit + 1);
    var found = select(0u, u32(counts[before + 1]), args.digit > 0);
#if DECIDES
    var rank = select(args.rank, counts[before + 2], args.digit > 0);
    var own = 0;
    for (var start = 0; start < args.parts; start += 16) {
#unroll
        for (var k = 0; k < 16; k++) {
            own += select(0, counts[counts_of(args.digit) + min(start + k, args.parts - 1) * THREADS + i32(thread)], start + k < args.parts);
        }
    }
    atomicStore(&bins[thread], own);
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
    rank += select(0, max(total - 1 + args.upper, 0) / 2, MEDIAN && args.digit == 0);
    own = select(own, i32(thread == 0), total == 0);
    if rank >= 0 && rank < own {
        let key = found | (thread << u32(24 - 8 * args.digit));
        if block == 0 {
            counts[state_of(args.digit) + 1] = i32(key);
            counts[state_of(args.digit) + 2] = rank;
        }
#if COUNTS
        atomicStore(&bins[THREADS], i32(key));
#else
        output[output_start() + args.output_at] = bitcast<f32>(key >> 1);
#endif
    }
#if COUNTS
    workgroupBarrier();
    found = u32(atomicLoad(&bins[THREADS]));
#endif
#endif
#if COUNTS
    let digit = args.digit + i32(DECIDES);
    let shift = u32(24 - 8 * digit);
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
    counts[counts_of(digit) + i32(block * THREADS + thread)] = atomicLoad(&bins[thread]);
#endif
}
