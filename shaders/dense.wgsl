// A dense filter, a piece of its taps at a time.

#include "fold.wgsl"

const GROUPS = THREADS / COLS;
const HEIGHT = GROUPS * ROWS + PIECE_ROWS - 1;
const PITCH = COLS + PIECE_COLS - 1;

var<workgroup> tile: array<f32, SHARED>;

fn load_column(top: i32, left: i32, group: i32, col: i32) {
    let across = walk_from(folds[1], left + col);
    let column = input_start() + args.input_at + index_at(folds[1], across);
    var down = walk_from(folds[0], top + group);
    for (var row = group; row < HEIGHT; row += GROUPS) {
        let weight = weight_at(folds[0], down) * weight_at(folds[1], across);
        tile[row * PITCH + col] = weight * input[column + index_at(folds[0], down) * args.input_cols];
        down = advanced(folds[0], down);
    }
}

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * GROUPS * ROWS;
    let left = i32(block % u32(args.strips)) * COLS;
    let group = i32(thread / COLS);
    let col = i32(thread % COLS);
    var sums: array<f32, ROWS>;
    for (var piece = 0; piece < args.pieces; piece++) {
        workgroupBarrier();
        for (var x = col; x < PITCH; x += COLS) {
            load_column(top + piece / args.across * PIECE_ROWS, left + piece % args.across * PIECE_COLS, group, x);
        }
        workgroupBarrier();
        for (var j = 0; j < PIECE_COLS; j++) {
            var weights: array<Quad, QUADS>;
#unroll
            for (var n = 0; n < QUADS; n++) {
                weights[n] = taps[(piece * PIECE_COLS + j) * QUADS + n];
            }
            var samples: array<f32, SPAN>;
#unroll
            for (var n = 0; n < SPAN; n++) {
                samples[n] = tile[(group * ROWS + n) * PITCH + col + j];
            }
#unroll
            for (var n = 0; n < PIECE_ROWS; n++) {
#unroll
                for (var k = 0; k < ROWS; k++) {
                    sums[k] += weights[n / 4][n % 4] * samples[n + k];
                }
            }
        }
    }
#unroll
    for (var k = 0; k < ROWS; k++) {
        let row = top + group * ROWS + k;
        if row < args.rows && left + col < args.cols {
            output[output_start() + args.output_at + row * args.cols + left + col] = sums[k];
        }
    }
}
