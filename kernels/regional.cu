// A total or the least sample for each label, in integers so that the order of the atomics does not matter.
// One launch CLEARS a key for each label, one GATHERS the samples, and one turns the keys into numbers.

using Key = unsigned long long;

constexpr real CEILING = 1 << 24, UNITS = 1 << 20;

INLINE Key key_of(real sample) { return LEAST ? __double_as_longlong(abs(sample)) : Key(sample * UNITS); }

KERNEL(1) {
    Key* const keys = (Key*)PICTURE(work);
    const int top = blockIdx.x / args.strips * ROWS, col = blockIdx.x % args.strips * THREADS + threadIdx.x;
    if (col >= args.cols) return;
#if CLEARS
    keys[col] = key_of(LEAST ? CEILING : 0);
#elif GATHERS
    real samples[ROWS];
    int owners[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        const int at = min(top + k, args.rows - 1) * args.cols + col;
        samples[k] = min(max(__ldg(PICTURE(input) + args.input_at + at), real(0)), CEILING);
        owners[k] = clamped(int(__ldg(PICTURE(labels) + args.labels_at + at)), args.count);
    }
    Key run = LEAST ? ~0ull : 0;
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        if (top + k < args.rows) run = LEAST ? min(run, key_of(samples[k])) : run + key_of(samples[k]);
        if (k + 1 < ROWS && owners[k + 1] == owners[k]) continue;
        LEAST ? atomicMin(keys + owners[k], run) : atomicAdd(keys + owners[k], run);
        run = LEAST ? ~0ull : 0;
    }
#else
    PICTURE(output)[args.output_at + col] = LEAST ? real(__longlong_as_double(keys[col])) : keys[col] / UNITS;
#endif
}
