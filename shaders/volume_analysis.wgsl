// A wavelet level of a volume.

#include "fold.wgsl"

var<workgroup> rooms: array<f32, SHARED>;
var<private> samples: array<f32, SPAN>;

fn taps_at(tap: i32) -> vec2f {
    return vec2(FILTERS[tap], FILTERS[TAPS + tap]);
}

fn load(deep: Walk, first_row: Walk, across: Walk) {
    let column = image_start() + args.image_at + index_at(folds[0], deep) * args.height * args.width + index_at(folds[2], across);
    var down = first_row;
#unroll
    for (var k = 0; k < SPAN; k++) {
        samples[k] = image[column + index_at(folds[1], down) * args.width];
#if WEIGHTED
        samples[k] *= weight_at(folds[0], deep) * weight_at(folds[2], across) * weight_at(folds[1], down);
#endif
        down = advanced(folds[1], down);
    }
}

fn run(block: u32, thread: u32) {
    let tile = block % u32(args.tiles);
    let front = i32(block / u32(args.tiles)) * args.run;
    let top = i32(tile / u32(args.strips)) * ROWS;
    let left = i32(tile % u32(args.strips)) * COLS;
    let i = i32(thread / COLS);
    let j = i32(thread % COLS);
    let turns = min(args.run, args.band_depth - front) + LEAD;
    let odd = i32(thread / BREADTH);
    let col = i32(thread % BREADTH);
    let across = walk_from(folds[2], 2 * left + col);
    let first_row = walk_from(folds[1], 2 * top);
    var deep = walk_from(folds[0], 2 * front + odd);
    if odd < 2 {
        load(deep, first_row, across);
    }

    // The bands with the lowpass along the depth, and those with the highpass.
    var lows: array<vec4f, LEAD + 1>;
    var highs: array<vec4f, LEAD + 1>;
    for (var turn = 0; turn < turns; turn++) {
        let room = (turn & 1) * 4 * ROWS * BREADTH;
        if odd < 2 {
#unroll
            for (var n = 0; n < ROWS; n++) {
                var sum = vec2(0.0);
#unroll
                for (var tap = 0; tap < TAPS; tap++) {
                    sum += taps_at(tap) * samples[2 * n + tap];
                }
                rooms[room + (2 * ROWS * odd + n) * BREADTH + col] = sum.x;
                rooms[room + (2 * ROWS * odd + ROWS + n) * BREADTH + col] = sum.y;
            }
            deep = advanced(folds[0], deep);
            if turn + 1 < turns {
                load(deep, first_row, across);
            }
        }
        workgroupBarrier();

        var planar: array<vec4f, 2>;
#unroll
        for (var k = 0; k < 2; k++) {
            planar[k] = vec4(0.0);
#unroll
            for (var tap = 0; tap < TAPS; tap++) {
                let at = room + (2 * k * ROWS + i) * BREADTH + 2 * j + tap;
                planar[k] += vec4(taps_at(tap) * rooms[at], taps_at(tap) * rooms[at + ROWS * BREADTH]);
            }
        }
        let low_bands = (lows[0] + FILTERS[TAPS - 2] * planar[0] + FILTERS[TAPS - 1] * planar[1]) * (GAIN[0] * GAIN[0] * GAIN[0]);
        let high_bands = (highs[0] + FILTERS[2 * TAPS - 2] * planar[0] + FILTERS[2 * TAPS - 1] * planar[1]) * (GAIN[0] * GAIN[0] * GAIN[0]);
#unroll
        for (var n = 0; n < LEAD; n++) {
            const tap = 2 * (LEAD - 1 - n);
            lows[n] = lows[n + 1] + FILTERS[tap] * planar[0] + FILTERS[tap + 1] * planar[1];
            highs[n] = highs[n + 1] + FILTERS[TAPS + tap] * planar[0] + FILTERS[TAPS + tap + 1] * planar[1];
        }
        if turn >= LEAD && top + i < args.band_rows && left + j < args.band_cols {
            let at = ((front + turn - LEAD) * args.band_rows + top + i) * args.band_cols + left + j;
            low[low_start() + args.low_at + at] = low_bands.x;
#unroll
            for (var band = 1; band < 8; band++) {
                details[details_start() + args.details_at + (band - 1) * args.band_samples + at] = select(low_bands, high_bands, band >= 4)[band % 4];
            }
        }
    }
}
