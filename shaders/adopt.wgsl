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
    let col = i32(u32(at) % u32(args.cols));
    let beside = at + vec4(-1, 1, -args.cols, args.cols) * vec4i(vec4(col > 0, col + 1 < args.cols, at >= args.cols, at < args.samples - args.cols));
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
    put(states() + piece, -round);
    for (var holder = word(owners() + piece); before(best, rank(mean, holder));) {
        let swap = atomicCompareExchangeWeak(&work[owners() + piece], holder, i32(best.y));
        holder = select(swap.old_value, i32(best.y), swap.exchanged);
    }
    return false;
}
#endif

#if LAST
var<workgroup> latest: atomic<i32>;
var<workgroup> goes_on: bool;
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
        }
    }
#endif
#else
    let length = word(listed());
#if LAST
    if thread == 0 {
        atomicStore(&latest, word(unfinished()));
    }
    for (var round = args.round; ; round++) {
        storageBarrier();
        workgroupBarrier();
        if thread == 0 {
            goes_on = atomicLoad(&latest) == round - 1;
        }
        if !workgroupUniformLoad(&goes_on) {
            break;
        }
        for (var n = i32(thread); n < length; n += THREADS) {
            if waits(word(waiting() + n), round) {
                atomicStore(&latest, round);
            }
        }
    }
#else
    if args.round == 2 || word(unfinished()) >= args.round - 1 {
        for (var n = i32(block * THREADS + thread); n < length; n += args.blocks * THREADS) {
            if waits(word(waiting() + n), args.round) {
                put(unfinished(), args.round);
            }
        }
    }
#endif
#endif
}
