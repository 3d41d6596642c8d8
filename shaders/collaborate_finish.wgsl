// Ends a collaborative pass.

#include "collaborate.wgsl"

// The weights of the patches that start in one row and reach a column.
fn weights_across(channel: i32, row: i32, col: i32) -> f32 {
    let line = work_start() + ((args.channels + channel) * args.rows + clamped(row, args.rows)) * args.cols;
    var sum = 0.0;
#unroll
    for (var n = 0; n < SIDE; n++) {
        sum += select(0.0, WINDOW[n] * f32(work[line + max(col - n, 0)]), n <= col && row >= 0);
    }
    return sum;
}

fn run(every: u32, thread: u32) {
    let channel = i32(every % u32(args.channels));
    let block = every / u32(args.channels);
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = i32(block % u32(args.strips) * THREADS + thread);
    if col >= args.cols {
        return;
    }
    var lines: array<f32, ROWS + SIDE>;
#unroll
    for (var n = 1; n < SIDE; n++) {
        lines[n] = weights_across(channel, top + n - SIDE, col);
    }
#unroll
    for (var k = 0; k < ROWS; k++) {
        lines[SIDE + k] = weights_across(channel, top + k, col);
    }
    let calm = tuned(CALM, channel);
#unroll
    for (var k = 0; k < ROWS; k++) {
        var weight = 0.0;
#unroll
        for (var n = 0; n < SIDE; n++) {
            weight += WINDOW[n] * lines[SIDE + k - n];
        }
        if top + k < args.rows {
            let at = (channel * args.rows + top + k) * args.cols + col;
            let both = pair(at);
            output[output_start() + args.output_at + at] = both.x + calm * (both.y - both.x) + f32(work[work_start() + at]) / weight;
        }
    }
}
