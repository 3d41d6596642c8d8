// One digit of a radix selection among magnitudes, whose bits sort as integers do.
//
// With COUNTS, each block counts the next byte of those samples of its part that match the bytes found
// so far. Otherwise one block adds the counts up and finds the byte that holds the rank. A thread
// stands for one value of the byte. A MEDIAN leaves out negative samples, and has its rank from the first counts.

// A sample's bits without its sign, from the top of 64 down.
using Key = unsigned long long;

INLINE Key key_of(float sample) { return (Key)__float_as_uint(sample) << 33; }
INLINE Key key_of(double sample) { return (Key)__double_as_longlong(sample) << 1; }
INLINE real magnitude(Key key) { return sizeof(real) == 4 ? __uint_as_float(key >> 33) : __longlong_as_double(key >> 1); }

KERNEL(1) {
    int* const bins = (int*)shared;
    int* const state = PICTURE(counts) + args.parts * THREADS;
    const int shift = 56 - 8 * args.digit;
    const Key found = args.digit ? (Key)state[1] << 32 | (unsigned)state[0] : 0;
#if COUNTS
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
    PICTURE(counts)[blockIdx.x * THREADS + threadIdx.x] = bins[threadIdx.x];
#else
    int rank = args.digit ? state[2] : args.rank, own = 0, total = 0;
#pragma unroll 32
    for (int part = 0; part < args.parts; part++) own += PICTURE(counts)[part * THREADS + threadIdx.x];
    bins[threadIdx.x] = own;
    __syncthreads();
#pragma unroll 32
    for (int bin = 0; bin < THREADS; bin++) rank -= bin < threadIdx.x ? bins[bin] : 0, total += bins[bin];
    if (MEDIAN && !args.digit) rank += (total - 1) / 2;
    // With no samples, the first bin stands for one.
    if (!total) own = threadIdx.x == 0;
    if (rank < 0 || rank >= own) return;
    const Key key = found | (Key)threadIdx.x << shift;
    state[0] = key, state[1] = key >> 32, state[2] = rank;
    PICTURE(output)[args.output_at] = magnitude(key);
#endif
}
