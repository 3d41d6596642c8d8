// Finds the groups of a collaborative pass, and clears its sums.

#include "collaborate_search.wgsl"

fn run(block: u32, thread: u32) {
    clear(block, thread);
    let runs = u32(args.across + REFERENCES - 1) / REFERENCES;
    let lane = i32(thread % 32);
    let down = i32(block / runs);
    let first = i32(block % runs) * REFERENCES;
    let across = first + i32(thread / 32);
    let row = corner(down, args.rows);
    let left = corner(first, args.cols);
    let col = corner(across, args.cols);
    for (var n = thread; n < HEIGHT * WIDTH; n += THREADS) {
        guide[n] = guide_at(clamped(row - REACH + i32(n / WIDTH), args.rows) * args.cols + clamped(left - REACH + i32(n % WIDTH), args.cols));
    }
    workgroupBarrier();

    var distances: array<f32, SPAN>;
    for (var column = col - left; column < col - left + SIDE; column++) {
        var samples: array<f32, HEIGHT>;
#unroll
        for (var line = 0; line < HEIGHT; line++) {
            samples[line] = guide[line * WIDTH + column + lane];
        }
#unroll
        for (var n = 0; n < SIDE; n++) {
            let own = guide[(REACH + n) * WIDTH + REACH + column];
#unroll
            for (var line = 0; line < SPAN; line++) {
                let apart = samples[line + n] - own;
                distances[line] += apart * apart;
            }
        }
    }
    if abs(lane - REACH) < 8 {
#unroll
        for (var n = 0; n < 15; n++) {
            let at = correlation_start() + args.correlation_at + 8 * abs(n - 7) + abs(lane - REACH);
            distances[REACH + n - 7] += SHARES[1] * max(correlation[at], 0.0);
        }
    }

    let inside = lane < SPAN && u32(col + lane - REACH) <= u32(args.cols - SIDE);
    var keys: array<u32, SPAN>;
#unroll
    for (var n = 0; n < SPAN; n++) {
        let counts = inside && u32(row + n - REACH) <= u32(args.rows - SIDE) && (n != REACH || lane != REACH);
        keys[n] = select(OUTSIDE, key_of(distances[n], n * SPAN + lane), counts);
    }
    let member = nearest(thread, REACH * SPAN + REACH, keys);
    if lane < GROUP && across < args.across {
        work[members(down * args.across + across) + lane] = member;
    }
}
