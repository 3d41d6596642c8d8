// The inverse of `volume_analysis`.

#include "fold.wgsl"

var<workgroup> rooms: array<f32, SHARED>;
var<private> samples: array<vec2f, SPAN>;

// The weights of a channel's sample in an even result and in an odd one.
fn taps_at(channel: i32, tap: i32) -> vec2f {
    return vec2(FILTERS[channel * TAPS + tap], FILTERS[(2 + channel) * TAPS + tap]);
}

fn load(part: i32, deep: Walk, first_row: Walk, across: Walk) {
    let column = index_at(folds[0], deep) * args.band_rows * args.band_cols + index_at(folds[2], across);
    let high = details_start() + args.details_at + ((part >> 1) * 4 + (part & 1) + 1) * args.band_samples;
    var down = first_row;
#unroll
    for (var k = 0; k < SPAN; k++) {
        let at = column + index_at(folds[1], down) * args.band_cols;
        if part == 0 {
            samples[k].x = low[low_start() + args.low_at + at];
        } else {
            samples[k].x = details[high - 2 * args.band_samples + at];
        }
        samples[k].y = details[high + at];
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
    let turns = min(args.run, ((args.depth + 1) >> 1) - front) + LEAD;
    let part = i32(thread / BREADTH);
    let col = i32(thread % BREADTH);
    let across = walk_from(folds[2], left + col);
    let first_row = walk_from(folds[1], top);
    var deep = walk_from(folds[0], front);
    if part < 4 {
        load(part, deep, first_row, across);
    }

    // The 2x2 samples of the even slices, and those of the odd ones.
    var evens: array<vec4f, TAPS>;
    var odds: array<vec4f, TAPS>;
    for (var turn = 0; turn < turns; turn++) {
        let room = (turn & 1) * 8 * ROWS * BREADTH;
        if part < 4 {
#unroll
            for (var n = 0; n < ROWS; n++) {
                var sum = vec2(0.0);
#unroll
                for (var tap = 0; tap < TAPS; tap++) {
                    sum = sum + taps_at(0, tap) * samples[n + tap].x + taps_at(1, tap) * samples[n + tap].y;
                }
                rooms[room + 2 * (ROWS * part + n) * BREADTH + col] = sum.x;
                rooms[room + (2 * (ROWS * part + n) + 1) * BREADTH + col] = sum.y;
            }
            deep = advanced(folds[0], deep);
            if turn + 1 < turns {
                load(part, deep, first_row, across);
            }
        }
        workgroupBarrier();

        var planar = array(vec4(0.0), vec4(0.0));
#unroll
        for (var own = 0; own < 4; own++) {
#unroll
            for (var tap = 0; tap < TAPS; tap++) {
                let at = room + 2 * (ROWS * own + i) * BREADTH + j + tap;
                planar[own / 2] += vec4(taps_at(own % 2, tap) * rooms[at], taps_at(own % 2, tap) * rooms[at + BREADTH]);
            }
        }
        let results = array(
            evens[0] + taps_at(0, LEAD).x * planar[0] + taps_at(1, LEAD).x * planar[1],
            odds[0] + taps_at(0, LEAD).y * planar[0] + taps_at(1, LEAD).y * planar[1],
        );
#unroll
        for (var n = 0; n < LEAD; n++) {
            evens[n] = evens[n + 1] + taps_at(0, LEAD - 1 - n).x * planar[0] + taps_at(1, LEAD - 1 - n).x * planar[1];
            odds[n] = odds[n + 1] + taps_at(0, LEAD - 1 - n).y * planar[0] + taps_at(1, LEAD - 1 - n).y * planar[1];
        }
        let x = 2 * (left + j);
#unroll
        for (var n = 0; n < 4; n++) {
            let z = 2 * (front + turn - LEAD) + n / 2;
            let y = 2 * (top + i) + n % 2;
            if turn >= LEAD && z < args.depth && y < args.height {
                let at = image_start() + args.image_at + (z * args.height + y) * args.width + x;
                let pair = select(results[n / 2].xy, results[n / 2].zw, n % 2 == 1) * (GAIN[0] * GAIN[0] * GAIN[0]);
                store_image(vec2(at, at + 1), vec2(x, x + 1) < vec2(args.width), pair);
            }
        }
    }
}
