// The rounds in which pieces join regions, and the result.

#include "pieces.wgsl"

#if WRITES
#else
fn has_region(piece: i32, round: i32) -> bool {
    let state = word(states() + piece);
    return state <= 0 && state > -round;
}

fn rank(mean: vec3i, region: i32) -> vec2u {
    var difference = vec3(0);
#unroll
    for (var c = 0; c < CHANNELS; c++) {
        difference[c] = mean[c] - word(hosts() + max(region, 0) * CHANNELS + c);
    }
    return select(vec2u(vec2(dot(difference, difference), region)), vec2(0xffffffffu), region < 0);
}

fn before(a: vec2u, b: vec2u) -> bool {
    return a.x < b.x || (a.x == b.x && a.y < b.y);
}

fn neighbours(at: i32) -> vec4i {
    let col = i32(u32(at) % u32(args.cols));
    let inside = vec4(col > 0, col + 1 < args.cols, at >= args.cols, at < args.samples - args.cols);
    return at + vec4(-1, 1, -args.cols, args.cols) * vec4i(inside);
}

fn waits(at: i32, round: i32) -> bool {
    let piece = word(parents() + at);
    if has_region(piece, round) {
        return false;
    }
    var mean = vec3(0);
#unroll
    for (var c = 0; c < CHANNELS; c++) {
        mean[c] = word(means() + c * args.samples + piece);
    }
    let beside = neighbours(at);
    var best = vec2(0xffffffffu);
    var border = false;
#unroll
    for (var n = 0; n < 4; n++) {
        let other = word(parents() + beside[n]);
        let offer = rank(mean, select(-1, word(owners() + other), has_region(other, round)));
        border |= other != piece;
        best = select(best, offer, before(offer, best));
    }
    if best.y == 0xffffffffu {
        return border;
    }
    if !CHAINS && !LAST {
        put(states() + piece, -round);
    } else if atomicExchange(&work[states() + piece], -round) > 0 {
        put(queue() + atomicAdd(&work[queued()], 1), piece);
    }
    for (var holder = word(owners() + piece); before(best, rank(mean, holder));) {
        let swap = atomicCompareExchangeWeak(&work[owners() + piece], holder, i32(best.y));
        holder = select(swap.old_value, i32(best.y), swap.exchanged);
    }
    return false;
}
#endif

#if LAST
var<workgroup> queue_end: i32;
#endif

fn run(block: u32, thread: u32) {
#if PIXELS
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = i32(block % u32(args.strips) * THREADS + thread);
    if col >= args.cols {
        return;
    }
    var found: array<i32, ROWS>;
#unroll
    for (var k = 0; k < ROWS; k++) {
        found[k] = word(select(states(), owners(), WRITES) + word(parents() + min(top + k, args.rows - 1) * args.cols + col));
    }
#if WRITES
#unroll
    for (var k = 0; k < ROWS; k++) {
        let at = output_start() + args.output_at + min(top + k, args.rows - 1) * args.cols + col;
#if REAL
        output[at] = f32(found[k]);
#else
        output[at] = found[k];
#endif
    }
#else
    var orphans = 0u;
#unroll
    for (var k = 0; k < ROWS; k++) {
        orphans |= u32(found[k] != 0 && top + k < args.rows) << k;
    }
    for (; orphans != 0; orphans &= orphans - 1) {
        let at = (top + i32(firstTrailingBit(orphans))) * args.cols + col;
        if waits(at, 1) {
            put(waiting() + atomicAdd(&work[listed()], 1), at);
            put(heads() + word(parents() + at), -1);
        }
    }
#endif
#else
#if LAST
    var start = 0;
    for (var round = args.round; ; round++) {
        storageBarrier();
        workgroupBarrier();
        if thread == 0 {
            queue_end = word(queued());
        }
        let end = workgroupUniformLoad(&queue_end);
        if start == end {
            break;
        }
        for (var n = start + i32(thread); n < end; n += THREADS) {
            for (var link = word(heads() + word(queue() + n)); link >= 0; link = word(links() + link)) {
                let beside = neighbours(word(waiting() + link));
                for (var side = 0; side < 4; side++) {
                    waits(beside[side], round);
                }
            }
        }
        start = end;
    }
#else
    let length = word(listed());
    if args.round == 2 || word(unfinished()) >= args.round - 1 {
        for (var n = i32(block * THREADS + thread); n < length; n += args.blocks * THREADS) {
            let at = word(waiting() + n);
#if CHAINS
            let piece = word(parents() + at);
            if !has_region(piece, args.round) {
                put(links() + n, atomicExchange(&work[heads() + piece], n));
            }
#endif
            if waits(at, args.round) {
                put(unfinished(), args.round);
            }
        }
    }
#endif
#endif
}
