// Cuts the tiles of a convolution out of its input, or pastes them into its output.

#if CUTS
#include "fold.wgsl"
#endif

fn run(block: u32, thread: u32) {
    let pair = block / BLOCKS_PER_PAIR;
    let tile = tiles_start() / 2 + i32(pair) * AREA;
    let numbers = 2 * pair + vec2u(0, 1);
    let tops = vec2i(numbers / u32(args.across)) * args.row_step;
    let lefts = vec2i(numbers % u32(args.across)) * args.col_step;
#unroll
    for (var k = 0; k < SAMPLES; k++) {
        let n = (block % BLOCKS_PER_PAIR * SAMPLES + k) * THREADS + thread;
        let rows = tops + i32(n / TILE_COLS);
        let cols = lefts + i32(n % TILE_COLS);
#if CUTS
        var samples: vec2f;
#unroll
        for (var part = 0; part < 2; part++) {
            let down = walk_from(folds[0], rows[part]);
            let across = walk_from(folds[1], cols[part]);
            let at = args.input_at + index_at(folds[0], down) * args.input_cols + index_at(folds[1], across);
            samples[part] = weight_at(folds[0], down) * weight_at(folds[1], across) * input[input_start() + at];
        }
        if n < AREA {
            tiles[tile + i32(n)] = samples;
        }
#else
        if i32(n / TILE_COLS) < args.row_step && i32(n % TILE_COLS) < args.col_step {
            let samples = tiles[tile + i32(n)];
#unroll
            for (var part = 0; part < 2; part++) {
                if rows[part] < args.rows && cols[part] < args.cols {
                    output[output_start() + args.output_at + rows[part] * args.cols + cols[part]] = samples[part];
                }
            }
        }
#endif
    }
}
