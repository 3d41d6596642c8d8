// A separable filter bank with upsampling.

#include "fold.wgsl"

const PHASE_TAPS = TAPS / 2;

var<workgroup> columns: array<f32, SHARED>;

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let left = i32(block % u32(args.strips)) * COLS;
    let col = walk_from(folds[1], left / 2 + i32(thread));

    var bands: array<array<f32, SPAN>, CHANNELS * CHANNELS>;
    var row = walk_from(folds[0], top / 2);
#unroll
    for (var k = 0; k < SPAN; k++) {
        let at = index_at(folds[0], row) * args.band_cols + index_at(folds[1], col);
        let weight = select(1.0, weight_at(folds[0], row) * weight_at(folds[1], col), WEIGHTED);
        bands[0][k] = weight * low[low_start() + args.band0_at + at];
#if HAS_DETAILS
        bands[1][k] = weight * details[details_start() + args.band1_at + at];
        bands[2][k] = weight * details[details_start() + args.band2_at + at];
        bands[3][k] = weight * details[details_start() + args.band3_at + at];
#endif
        row = advanced(folds[0], row);
    }
    for (var across = 0; across < CHANNELS; across++) {
        for (var i = 0; i < ROWS; i++) {
            var sum = 0.0;
            for (var down = 0; down < CHANNELS; down++) {
                for (var k = 0; k < PHASE_TAPS; k++) {
                    sum += FILTERS[down * TAPS + TAPS - 2 - 2 * k + i % 2] * bands[across * CHANNELS + down][i / 2 + k];
                }
            }
            columns[(across * ROWS + i) * THREADS + i32(thread)] = sum;
        }
    }
    workgroupBarrier();

    let x = 2 * i32(thread);
    if x >= COLS || left + x >= args.width {
        return;
    }
    for (var i = 0; i < min(ROWS, args.height - top); i++) {
        var pair = vec2f();
        for (var channel = 0; channel < CHANNELS; channel++) {
            for (var k = 0; k < PHASE_TAPS; k++) {
                let tap = channel * TAPS + TAPS - 2 - 2 * k;
                pair += vec2f(FILTERS[tap], FILTERS[tap + 1]) * columns[(channel * ROWS + i) * THREADS + i32(thread) + k];
            }
        }
        let at = (top + i) * args.width + left + x;
        let whole = left + x + 1 < args.width;
#if HAS_BASE
        let under = base_start() + args.base_at + at;
        pair = vec2f(base[under], base[under + i32(whole)]) + args.factor * pair;
#endif
        store_image(image_start() + args.image_at + at + vec2(0, 1), vec2(true, whole), pair);
    }
}
