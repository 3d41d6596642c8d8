// Numbers the kept pieces in their order.

#include "pieces.wgsl"

#if SCANS
var<workgroup> sums: array<i32, SHARED>;
#endif

fn run(block: u32, thread: u32) {
#if SCANS
    let each = (args.chunks + THREADS - 1) / THREADS;
    let first = totals() + i32(thread) * each;
    let end = min(first + each, listed());
    var own = 0;
    for (var chunk = first; chunk < end; chunk++) {
        own += word(chunk);
    }
    sums[thread] = own;
    workgroupBarrier();
    var before = 0;
    for (var other = 0u; other < thread; other++) {
        before += sums[other];
    }
    for (var chunk = first; chunk < end; chunk++) {
        let total = word(chunk);
        put(chunk, before);
        before += total;
    }
#else
    let label = i32(block * THREADS + thread);
    let piece = word(kept() + min(label, args.count - 1)) - 1;
    if label >= args.count || piece < 0 {
        return;
    }
    let bit = 1 << u32(piece % 32);
#if MARKS
    atomicOr(&work[bits() + piece / 32], bit);
    atomicAdd(&work[totals() + piece / 1024], 1);
#else
    var region = word(totals() + piece / 1024) + countOneBits(word(bits() + piece / 32) & (bit - 1));
#unroll
    for (var n = 0; n < 32; n++) {
        region += select(0, countOneBits(word(bits() + piece / 1024 * 32 + n)), n < piece / 32 % 32);
    }
    for (var c = 0; c < CHANNELS; c++) {
        put(hosts() + region * CHANNELS + c, word(means() + c * args.samples + piece));
    }
    put(owners() + piece, region);
    put(states() + piece, 0);
#endif
#endif
}
