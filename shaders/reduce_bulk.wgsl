// A low and a high quantile of a few thousand probes.

var<workgroup> extremes: array<vec2f, THREADS>;

fn probed(probe: i32) -> f32 {
    let start = u32(probe) * 0x9E3779B9u;
    let hash = ((start ^ (start >> 15)) * 0x846CA68Bu) >> 1;
    let within = i32(hash % u32(args.stretch + i32(probe < args.longer)));
    return input[input_start() + args.input_at + probe * args.stretch + min(probe, args.longer) + within];
}

fn run(block: u32, thread: u32) {
    let own = i32(thread);
    let groups = min(args.probes, THREADS);
    let first = min(own, groups - 1);
    var ends = vec2(probed(first));
#unroll
    for (var k = 1; k < 16; k++) {
        let sample = probed(select(first, own + k * THREADS, own + k * THREADS < args.probes));
        ends = vec2(min(ends.x, sample), max(ends.y, sample));
    }
    // The maxima are negated, so that both sides are counted alike.
    let mine = vec2(ends.x, -ends.y);
    extremes[thread] = mine;
    workgroupBarrier();

    var ranks = vec2(0);
    for (var start = 0; start < THREADS; start += 16) {
#unroll
        for (var k = 0; k < 16; k++) {
            let other = extremes[start + k];
            let beyond = select(other < mine, other <= mine, start + k < own);
            ranks += select(vec2(0), vec2i(beyond), start + k < groups);
        }
    }
    if own < groups && ranks.x == args.rank {
        output[output_start() + args.output_at] = ends.x;
    }
    if own < groups && ranks.y == args.rank {
        output[output_start() + args.output_at + 1] = ends.y;
    }
}

const_assert PROBES == 16 * THREADS;
