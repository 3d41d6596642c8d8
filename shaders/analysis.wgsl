// A separable filter bank with downsampling.

#include "fold.wgsl"

var<workgroup> columns: array<f32, SHARED>;

fn slot(channel: i32, row: i32, col: i32) -> i32 {
    return (channel * ROWS + row) * THREADS + (col & 1) * (THREADS / 2) + (col >> 1);
}

fn extrapolated(fold: Fold, walk: Walk, ends: vec4f) -> f32 {
#if SMOOTH
    return f32(max(-walk.phase, 0)) * (ends[0] - ends[1]) + f32(max(walk.phase - fold.last, 0)) * (ends[2] - ends[3]);
#else
    return f32(-2 * walk.turns) * ends[0] + f32(2 * (walk.turns + i32(weight_at(fold, walk) < 0.0))) * ends[2];
#endif
}

fn end_index(fold: Fold, n: i32) -> i32 {
    return select(max(fold.last + 2 - n, 0), min(n, fold.last), n < 2);
}

fn leaves(fold: Fold, position: i32, count: i32) -> bool {
    return position + fold.first < 0 || position + fold.first + count - 1 > fold.last;
}

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let left = i32(block % u32(args.strips)) * COLS;
    let rows = folds[0];
    let cols = folds[1];
    let borders = EXTRAPOLATES && leaves(cols, 2 * left, THREADS);
    let spare = i32(thread) - (THREADS - 4);
    let across = walk_from(cols, select(2 * left + i32(thread), end_index(cols, spare) - cols.first, borders && spare >= 0));
    let column = image_start() + args.image_at + index_at(cols, across);

#if EXTRAPOLATES
    var ends = vec4f();
    if leaves(rows, 2 * top, SPAN) {
        for (var n = 0; n < 4; n++) {
            ends[n] = image[column + end_index(rows, n) * args.width];
        }
    }
#endif
    var samples: array<f32, SPAN>;
    var down = walk_from(rows, 2 * top);
#unroll
    for (var k = 0; k < SPAN; k++) {
        samples[k] = image[column + index_at(rows, down) * args.width];
#if WEIGHTED
        samples[k] *= weight_at(rows, down);
#endif
#if EXTRAPOLATES
        samples[k] += extrapolated(rows, down, ends);
#endif
        down = advanced(rows, down);
    }
    for (var channel = 0; channel < CHANNELS; channel++) {
        for (var i = 0; i < ROWS; i++) {
            var sum = 0.0;
            for (var tap = 0; tap < TAPS; tap++) {
                sum += FILTERS[channel * TAPS + tap] * samples[2 * i + tap];
            }
            columns[slot(channel, i, i32(thread))] = select(1.0, weight_at(cols, across), WEIGHTED) * sum;
        }
    }
    workgroupBarrier();
#if EXTRAPOLATES
    if spare < 0 && leaves(cols, 2 * left + i32(thread), 1) {
        for (var i = 0; i < ROWS * CHANNELS; i++) {
            for (var n = 0; n < 4; n++) {
                ends[n] = columns[slot(0, i, THREADS - 4 + n)];
            }
            columns[slot(0, i, i32(thread))] += extrapolated(cols, across, ends);
        }
    }
    workgroupBarrier();
#endif

    let j = i32(thread % (THREADS / 2));
    if j >= COLS || left + j >= args.band_cols {
        return;
    }
    for (var i = i32(thread / (THREADS / 2)); i < min(ROWS, args.band_rows - top); i += 2) {
        var bands: array<f32, CHANNELS * CHANNELS>;
        for (var band = 0; band < CHANNELS * CHANNELS; band++) {
            bands[band] = 0.0;
            for (var tap = 0; tap < TAPS; tap++) {
                bands[band] += FILTERS[(CHANNELS + band / CHANNELS) * TAPS + tap] * columns[slot(band % CHANNELS, i, tap) + j];
            }
        }
        let at = (top + i) * args.band_cols + left + j;
#if HAS_BASE
        bands[0] = base[base_start() + args.base_at + at] + args.factor * bands[0];
#endif
        low[low_start() + args.band0_at + at] = bands[0];
#if HAS_DETAILS
        details[details_start() + args.band1_at + at] = bands[1];
        details[details_start() + args.band2_at + at] = bands[2];
        details[details_start() + args.band3_at + at] = bands[3];
#endif
    }
}
