// Filters along one axis, in the terms of the schedule's `Polyphase`. A thread makes a RUN of units that share their
// loads, or EACH single ones that lie a block apart. A unit on a border takes its terms from a table.

KERNEL(RESIDENT) {
    const auto image = PICTURE(image) + args.image_at;
#if APART
    const decltype(PICTURE(low)) bands[] = {PICTURE(low) + args.low_at, PICTURE(high) + args.high_at};
#else
    const decltype(PICTURE(low)) bands[] = {PICTURE(low) + args.low_at, PICTURE(low) + args.high_at};
#endif
    const auto source = [&](int number) -> Source { return SPLIT ? image : number ? bands[1] : bands[0]; };
    const offset_t inner = RUN > 1 ? args.inner : 1, dilation = DILATED ? args.dilation : 1, length = args.source_len;

    offset_t lines[EACH], units[EACH], places[EACH], starts[EACH];
    bool inside = true;
#pragma unroll
    for (int n = 0; n < EACH; n++) {
        const offset_t item = min(((offset_t)blockIdx.x * EACH + n) * THREADS + int(threadIdx.x), args.count - 1);
        // Along a long line, only the first of them takes a division.
        offset_t chunk = n ? units[n - 1] + THREADS : args.chunks;
        if (chunk < args.chunks) lines[n] = lines[n - 1];
        else lines[n] = item / inner / args.chunks, chunk = item / inner - lines[n] * args.chunks;
        places[n] = item % inner;
        units[n] = RUN > 1 ? chunk / dilation * dilation * RUN + chunk % dilation : chunk;
        starts[n] = STEP * units[n] + args.first;
        if (WRAPS && starts[n] >= length) starts[n] -= length;
        inside &= starts[n] >= 0 && starts[n] + (long long)dilation * (SPAN - 1) < length;
    }

    real sums[EACH][RUN][2] = {};
    const auto filter = [&](bool inside) {
#pragma unroll
        for (int n = 0; n < EACH * SOURCES; n++) {
            const int own = n / SOURCES;
            offset_t position = starts[own];
            [[maybe_unused]] Samples<2> pair;
            const Source line = settled(source(n % SOURCES) + (lines[own] * length + (inside ? position : 0)) * inner + places[own]);
#pragma unroll
            for (int k = 0; k < SPAN; k++) {
                const offset_t place = inside ? k * dilation : max(min(position, length - 1), offset_t(0));
                if (SPLIT && WIDE && inside && (k == 0 || (k + LEAD) % 2 == 0)) pair = load_vector<2>(line + k - (k + LEAD) % 2);
                const real sample = SPLIT && WIDE && inside ? pair.at[(k + LEAD) % 2] : __ldg(line + place * inner);
                position += dilation;
                if (position >= length) position = WRAPS ? position - length : length;
#pragma unroll
                for (int i = 0; i < RUN * RESULTS; i++) {
                    const int tap = k - STEP * (i / RESULTS);
                    const real weight = tap >= 0 && tap < TAPS ? FILTERS[(i % RESULTS * SOURCES + n % SOURCES) * TAPS + tap] : 0;
                    if (weight != 0) sums[own][i / RESULTS][i % RESULTS] += weight * sample;
                }
            }
        }
    };
    if (inside) filter(true);
    else filter(false);

#pragma unroll
    for (int n = 0; n < EACH * RUN; n++) {
        const int own = n / RUN;
        const offset_t unit = units[own] + n % RUN * dilation;
        if (unit >= args.units || ((offset_t)blockIdx.x * EACH + own) * THREADS + int(threadIdx.x) >= args.count) return;
        real first = sums[own][n % RUN][0], second = sums[own][n % RUN][1];
        if (!WRAPS && (unit < args.head || unit >= args.tail)) {
            const Start* const start = args.starts + (unit < args.head ? unit : unit - args.tail + args.head);
            first = second = 0;
            for (int number = start[0].at; number < start[1].at; number++) {
                const Term term = args.terms[number];
                const real sample = __ldg(source(term.source) + (lines[own] * length + term.index) * inner + places[own]);
                first += term.first * sample, second += term.second * sample;
            }
        }
        first *= GAIN[0], second *= GAIN[0];
        const offset_t at = (lines[own] * args.result_len + (SPLIT ? 1 : RESULTS) * unit) * inner + places[own];
#if SPLIT
        bands[0][at] = first;
        if (RESULTS > 1) bands[1][at] = second;
#elif WIDE
        store_vector<2>(image + at, {{first, second}});
#else
        image[at] = first;
        if (RESULTS > 1 && 2 * unit + 1 < args.result_len) image[at + inner] = second;
#endif
    }
}
