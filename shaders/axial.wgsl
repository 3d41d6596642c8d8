// Filters along one axis.

fn source(number: i32, at: i32) -> f32 {
#if SPLIT
#if WIDE
    let pair = load_image(vec2(image_start() + args.image_at + at));
    return select(pair.x, pair.y, (at & 1) == 1);
#else
    return image[image_start() + args.image_at + at];
#endif
#else
#if APART
    if number > 0 {
        return high[high_start() + args.high_at + at];
    }
#endif
    return low[low_start() + select(args.low_at, args.high_at, number > 0) + at];
#endif
}

// Stores the results of a unit at `place` of the inner axis, after replacing those of a border.
fn finish(line: i32, unit: i32, place: i32, inner: i32, sums: vec2f) {
    var results = sums;
    if !WRAPS && (unit < args.head || unit >= args.tail) {
        let start = select(unit - args.tail + args.head, unit, unit < args.head);
        results = vec2(0.0);
        for (var number = starts[start].at; number < starts[start + 1].at; number++) {
            let term = terms[number];
            results += vec2(term.first, term.second) * source(term.source, (line * args.source_len + term.index) * inner + place);
        }
    }
    results *= GAIN[0];
    let at = (line * args.result_len + select(RESULTS, 1, SPLIT) * unit) * inner + place;
#if SPLIT
    low[low_start() + args.low_at + at] = results.x;
#if APART
    high[high_start() + args.high_at + at] = results.y;
#else
    if RESULTS > 1 {
        low[low_start() + args.high_at + at] = results.y;
    }
#endif
#else
#if WIDE
    store_image(vec2(image_start() + args.image_at + at), vec2(true), results);
#else
    image[image_start() + args.image_at + at] = results.x;
    if RESULTS > 1 && 2 * unit + 1 < args.result_len {
        image[image_start() + args.image_at + at + inner] = results.y;
    }
#endif
#endif
}

fn run(block: u32, thread: u32) {
    let inner = select(1, args.inner, RUN > 1);
    let dilation = select(1, args.dilation, DILATED);
    let length = args.source_len;
    // Each has its line, its first unit and its place.
    var items: array<vec3i, EACH>;
    var sums: array<vec2f, EACH * RUN>;
#unroll
    for (var n = 0; n < EACH; n++) {
        let item = min((block * EACH + n) * THREADS + thread, u32(args.count - 1));
        let line = item / u32(inner) / u32(args.chunks);
        let chunk = item / u32(inner) - line * u32(args.chunks);
        let unit = i32(select(chunk, chunk + chunk / u32(dilation) * u32(dilation) * (RUN - 1), RUN > 1));
        items[n] = vec3(i32(line), unit, i32(item % u32(inner)));
#unroll
        for (var own = 0; own < SOURCES; own++) {
            var samples: array<f32, SPAN>;
            var position = STEP * unit + args.first;
#unroll
            for (var k = 0; k < SPAN; k++) {
#if WRAPS
                position = select(position, position - length, position >= length);
                samples[k] = source(own, (i32(line) * length + min(position, length - 1)) * inner + items[n].z);
#else
                samples[k] = source(own, (i32(line) * length + clamped(position, length)) * inner + items[n].z);
#endif
                position += dilation;
            }
            for (var i = 0; i < RUN; i++) {
                for (var tap = 0; tap < TAPS; tap++) {
                    let weights = vec2(FILTERS[own * TAPS + tap], FILTERS[((RESULTS - 1) * SOURCES + own) * TAPS + tap]);
                    sums[n * RUN + i] += weights * samples[STEP * i + tap];
                }
            }
        }
    }
#unroll
    for (var n = 0; n < EACH; n++) {
#unroll
        for (var i = 0; i < RUN; i++) {
            let unit = items[n].y + i * dilation;
            if unit < args.units && (block * EACH + n) * THREADS + thread < u32(args.count) {
                finish(items[n].x, unit, items[n].z, inner, sums[n * RUN + i]);
            }
        }
    }
}
