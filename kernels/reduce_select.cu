// One digit of a radix selection among magnitudes, whose bits sort as integers do.
//
// If it DECIDES, a block adds the counts up and finds the byte that holds the rank. If it COUNTS, it then counts the next
// byte of those samples of its part that match the bytes found so far. A thread stands for one value of the byte.
// A MEDIAN leaves out negative samples, and has its rank from the first counts.

// A sample's bits without its sign, from the top of 64 down.
using Key = unsigned long long;

INLINE Key key_of(float sample) { return (Key)__float_as_uint(sample) << 33; }
INLINE Key key_of(double sample) { return (Key)__double_as_longlong(sample) << 1; }
INLINE real magnitude(Key key) { return sizeof(real) == 4 ? __uint_as_float(key >> 33) : __longlong_as_double(key >> 1); }

KERNEL(1) {
    int* const bins = (int*)shared;
    // Digits take two sets of counts and state in turn, so no block writes what another still reads.
    const auto counts = [&](int digit) { return PICTURE(counts) + digit % 2 * (args.parts * THREADS + 3); };
    const auto state = [&](int digit) { return counts(digit) + args.parts * THREADS; };
    const int* const before = state(args.digit + 1);
    Key found = args.digit ? (Key)before[1] << 32 | (unsigned)before[0] : 0;
#if DECIDES
    int rank = args.digit ? before[2] : args.rank, own = 0, total = 0;
#pragma unroll 32
    for (int part = 0; part < args.parts; part++) own += counts(args.digit)[part * THREADS + threadIdx.x];
    bins[threadIdx.x] = own;
    __syncthreads();
#pragma unroll 32
    for (int bin = 0; bin < THREADS; bin++) rank -= bin < threadIdx.x ? bins[bin] : 0, total += bins[bin];
    if (MEDIAN && !args.digit) rank += (total - 1 + args.upper) / 2;
    // With no samples, the first bin stands for one.
    if (!total) own = threadIdx.x == 0;
    if (rank >= 0 && rank < own) {
        const Key key = found | (Key)threadIdx.x << 56 - 8 * args.digit;
        int* const after = state(args.digit);
        if (blockIdx.x == 0) after[0] = key, after[1] = key >> 32, after[2] = rank;
#if COUNTS
        bins[THREADS] = key, bins[THREADS + 1] = key >> 32;
#else
        PICTURE(output)[args.output_at] = magnitude(key);
#endif
    }
#if COUNTS
    __syncthreads();
    found = (Key)bins[THREADS + 1] << 32 | (unsigned)bins[THREADS];
#endif
#endif
#if COUNTS
    const int digit = args.digit + DECIDES, shift = 56 - 8 * digit;
    bins[threadIdx.x] = 0;
    __syncthreads();
    const int first = blockIdx.x * args.part, count = min(args.part, args.samples - first);
    const real* part = PICTURE(input) + args.input_at + first;
    for (int start = threadIdx.x; start < count; start += 8 * THREADS) {
        real samples[8];
#pragma unroll
        for (int k = 0; k < 8; k++) samples[k] = __ldg(part + min(start + k * THREADS, count - 1));
#pragma unroll
        for (int k = 0; k < 8; k++) {
            const Key byte = (key_of(samples[k]) ^ found) >> shift;
            if (byte < THREADS && start + k * THREADS < count && !(MEDIAN && samples[k] < 0)) atomicAdd(bins + byte, 1);
        }
    }
    __syncthreads();
    counts(digit)[blockIdx.x * THREADS + threadIdx.x] = bins[threadIdx.x];
#endif
}
