// A level of the integer 5/3 transform.

#include "fold.wgsl"

const HEIGHT = 2 * ROWS + 3;
const LEAD = select(1, 2, SPLIT);

var<private> window: array<i32, HEIGHT * 5>;

// The `length` samples from `first` on, `step` apart.
fn lift(first: i32, step: i32, length: i32) {
    for (var start = 1; start <= 2; start++) {
        for (var n = start; n < length - start; n += 2) {
            let at = first + n * step;
            let sum = window[at - step] + window[at + step];
            let change = select((sum + 2) >> 2, sum >> 1, (start == 1) == SPLIT);
            window[at] += select(change, -change, start == 1);
        }
    }
}

fn lift_columns() {
#unroll
    for (var c = 0; c < 5; c++) {
        lift(c, 5, HEIGHT);
    }
}

fn lift_rows() {
    for (var r = 0; r < HEIGHT; r++) {
        lift(5 * r, 1, 5);
    }
}

fn band_index(odd_row: i32, odd_col: i32, i: i32, j: i32) -> i32 {
    let starts = vec4(low_start() + args.band0_at, details_start() + vec3(args.band1_at, args.band2_at, args.band3_at));
    return starts[odd_row + 2 * odd_col] + i * select(args.cols, args.odd_cols, odd_col == 1) + j;
}

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let j = i32(block % u32(args.strips) * THREADS + thread);
    if j >= args.cols {
        return;
    }
    let image_first = image_start() + args.image_at;

    let left = walk_from(folds[1], 2 * j);
    var down = walk_from(folds[0], 2 * top);
    for (var r = 0; r < HEIGHT; r++) {
        let row = index_at(folds[0], down);
        var across = left;
#unroll
        for (var c = 0; c < 5; c++) {
            let col = index_at(folds[1], across);
#if SPLIT
            window[5 * r + c] = image[image_first + min(row, args.height - 1) * args.width + min(col, args.width - 1)];
#else
            let at = band_index((r + LEAD) & 1, (c + LEAD) % 2, row >> 1, col >> 1);
            if (r & c & 1) == 1 {
                window[5 * r + c] = low[at];
            } else {
                window[5 * r + c] = details[at];
            }
#endif
            across = advanced(folds[1], across);
        }
        down = advanced(folds[0], down);
    }

#if SPLIT
    lift_columns();
    lift_rows();
#else
    lift_rows();
    lift_columns();
#endif

#unroll
    for (var i = 0; i < ROWS; i++) {
#unroll
        for (var k = 0; k < 4; k++) {
            const r = k % 2;
            const c = k / 2;
            let sample = window[5 * (2 * i + r + LEAD) + c + LEAD];
#if SPLIT
            if top + i < select(args.rows, args.odd_rows, r == 1) && (c == 0 || j < args.odd_cols) {
                if k == 0 {
                    low[band_index(r, c, top + i, j)] = sample;
                } else {
                    details[band_index(r, c, top + i, j)] = sample;
                }
            }
#else
            if 2 * (top + i) + r < args.height && 2 * j + c < args.width {
                image[image_first + (2 * (top + i) + r) * args.width + 2 * j + c] = sample;
            }
#endif
        }
    }
}
