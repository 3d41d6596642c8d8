// What the searches for squares and for cubes share. The minima go through atomics in place of a warp.

#include "collaborate.wgsl"

const REFERENCES = THREADS / 32;
const OUTSIDE = 0x80000000u;

var<workgroup> guide: array<f32, SHARED>;
var<workgroup> minima: array<atomic<u32>, THREADS>;

// Clears the sums and the minima.
fn clear(block: u32, thread: u32) {
    _ = shares[0];
    let totals = u32(2 * args.channels * channel_samples());
    for (var at = block * THREADS + thread; at < totals; at += u32(args.blocks) * THREADS) {
        work[work_start() + i32(at)] = 0;
    }
    atomicStore(&minima[thread], 0xffffffffu);
}

fn guide_at(at: i32) -> f32 {
    let both = pair(at);
    return both.y + SHARES[0] * (both.x - both.y);
}

fn key_of(distance: f32, number: i32) -> u32 {
    return (bitcast<u32>(distance) & 0x7ffffc00) | u32(number);
}

// The number of the member whose rank is this thread's lane.
fn nearest(thread: u32, reference: i32, keys: array<u32, KEYS>) -> i32 {
    let lane = i32(thread % 32);
    var start = 0u;
    var member = reference;
    for (var rank = 1; rank < GROUP; rank++) {
        var least = 0xffffffffu;
#unroll
        for (var n = 0; n < KEYS; n++) {
            least = min(least, keys[n] - start);
        }
        let slot = i32(thread) - lane + rank;
        atomicMin(&minima[slot], least);
        workgroupBarrier();
        start += atomicLoad(&minima[slot]) + 1;
        member = select(member, i32((start - 1) & 1023), rank == lane);
    }
    return member;
}
