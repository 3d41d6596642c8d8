// A total or the least sample for each label. A total is two words with a carry, and a least sample is its bits.

const CEILING = 16777216.0;
const UNITS = 1048576.0;
// What the high word of a total counts.
const HIGH = 4096.0;

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = i32(block % u32(args.strips) * THREADS + thread);
    if col >= args.cols {
        return;
    }
#if GATHERS
    var samples: array<f32, ROWS>;
    var owners: array<i32, ROWS>;
#unroll
    for (var k = 0; k < ROWS; k++) {
        let at = min(top + k, args.rows - 1) * args.cols + col;
        samples[k] = abs(clamp(input[input_start() + args.input_at + at], 0.0, CEILING));
        owners[k] = clamped(i32(labels[labels_start() + args.labels_at + at]), args.count);
    }
    var least = CEILING;
    var total = vec2(0u);
#unroll
    for (var k = 0; k < ROWS; k++) {
        if top + k < args.rows {
            let high = floor(samples[k] * (1.0 / HIGH));
            let low = u32((samples[k] - high * HIGH) * UNITS);
            total += vec2(low, u32(high) + u32(low > ~total.x));
            least = min(least, samples[k]);
        }
        if k + 1 == ROWS || owners[min(k + 1, ROWS - 1)] != owners[k] {
            let key = work_start() + 2 * owners[k];
#if LEAST
            atomicMin(&work[key], bitcast<i32>(least));
#else
            let high = total.y + u32(total.x > ~bitcast<u32>(atomicAdd(&work[key], bitcast<i32>(total.x))));
            if high != 0 {
                atomicAdd(&work[key + 1], bitcast<i32>(high));
            }
#endif
            least = CEILING;
            total = vec2(0u);
        }
    }
#else
    let key = work_start() + 2 * col;
#if CLEARS
    work[key] = select(0, bitcast<i32>(f32(CEILING)), LEAST);
    work[key + 1] = 0;
#else
    let total = f32(bitcast<u32>(work[key + 1])) * HIGH + f32(bitcast<u32>(work[key])) * (1.0 / UNITS);
    output[output_start() + args.output_at + col] = select(total, bitcast<f32>(work[key]), LEAST);
#endif
#endif
}
