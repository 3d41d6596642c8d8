// Finds the groups of a collaborative pass, and clears its sums. The minima go through atomics in place of a warp.

#include "collaborate.wgsl"

const REFERENCES = THREADS / 32;
const OUTSIDE = 0x80000000u;

var<workgroup> guide: array<f32, SHARED>;
var<workgroup> minima: array<atomic<u32>, THREADS>;

fn run(block: u32, thread: u32) {
    _ = shares[0];
    let totals = u32(2 * args.channels * args.rows * args.cols);
    for (var at = block * THREADS + thread; at < totals; at += u32(args.blocks) * THREADS) {
        work[work_start() + i32(at)] = 0;
    }

    let runs = u32(args.across + REFERENCES - 1) / REFERENCES;
    let lane = i32(thread % 32);
    let down = i32(block / runs);
    let first = i32(block % runs) * REFERENCES;
    let across = first + i32(thread / 32);
    let row = corner(down, args.rows);
    let left = corner(first, args.cols);
    let col = corner(across, args.cols);
    for (var n = thread; n < HEIGHT * WIDTH; n += THREADS) {
        let both = pair(clamped(row - REACH + i32(n / WIDTH), args.rows) * args.cols + clamped(left - REACH + i32(n % WIDTH), args.cols));
        guide[n] = both.y + SHARES[0] * (both.x - both.y);
    }
    atomicStore(&minima[thread], 0xffffffffu);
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
        keys[n] = select(OUTSIDE, (bitcast<u32>(distances[n]) & 0x7ffffc00) | u32(n * SPAN + lane), counts);
    }
    var start = 0u;
    var member = REACH * SPAN + REACH;
    for (var rank = 1; rank < GROUP; rank++) {
        var least = 0xffffffffu;
#unroll
        for (var n = 0; n < SPAN; n++) {
            least = min(least, keys[n] - start);
        }
        let slot = i32(thread) - lane + rank;
        atomicMin(&minima[slot], least);
        workgroupBarrier();
        start += atomicLoad(&minima[slot]) + 1;
        member = select(member, i32((start - 1) & 1023), rank == lane);
    }
    if lane < GROUP && across < args.across {
        work[members(down * args.across + across) + lane] = member;
    }
}
