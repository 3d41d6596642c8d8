// Ends a collaborative pass.

#include "collaborate.wgsl"

// The weights of the patches that start in one row and reach a column of a slice.
fn weights_across(channel: i32, slice: i32, row: i32, col: i32) -> f32 {
    var sum = 0.0;
#unroll
    for (var back = 0; back < SHEETS; back++) {
        let line = work_start() + (args.channels + channel) * channel_samples() + (max(slice - back, 0) * args.rows + clamped(row, args.rows)) * args.cols;
#unroll
        for (var n = 0; n < SIDE; n++) {
            let weight = select(1.0, WINDOW[back], VOLUME) * WINDOW[n];
            sum += select(0.0, weight * f32(work[line + max(col - n, 0)]), n <= col && row >= 0 && back <= slice);
        }
    }
    return sum;
}

fn run(every: u32, thread: u32) {
    let channel = i32(every % u32(args.channels));
    let depth = u32(select(1, args.depth, VOLUME));
    let slice = i32(every / u32(args.channels) % depth);
    let block = every / u32(args.channels) / depth;
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = i32(block % u32(args.strips) * THREADS + thread);
    if col >= args.cols {
        return;
    }
    var lines: array<f32, ROWS + SIDE>;
#unroll
    for (var n = 1; n < SIDE; n++) {
        lines[n] = weights_across(channel, slice, top + n - SIDE, col);
    }
#unroll
    for (var k = 0; k < ROWS; k++) {
        lines[SIDE + k] = weights_across(channel, slice, top + k, col);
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
            let at = channel * channel_samples() + (slice * args.rows + top + k) * args.cols + col;
            let both = pair(at);
            output[output_start() + args.output_at + at] = both.x + calm * (both.y - both.x) + f32(work[work_start() + at]) / weight;
        }
    }
}
