// Between packed pixels and planes. A thread takes a pixel in a split, and a word in a merge.

constexpr int PER_WORD = 4 / BYTES, BITS = 8 * BYTES;
constexpr unsigned WHITE = (1 << BITS) - 1;

INLINE auto channel(const Args& args, int number) {
#if COLOUR
    if (number > 0) return number == 1 ? PICTURE(green) + args.green_at : PICTURE(blue) + args.blue_at;
#endif
    return PICTURE(red) + args.red_at;
}

KERNEL(1) {
    const unsigned own = blockIdx.x * THREADS + threadIdx.x;
    if (own >= args.count) return;
    const auto words = PICTURE(words) + args.words_at;
#if SPLIT
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        const unsigned n = own * CHANNELS + c;
        channel(args, c)[own] = __ldg(words + n / PER_WORD) >> n % PER_WORD * BITS & WHITE;
    }
#else
    unsigned word = 0;
#pragma unroll
    for (int k = 0; k < PER_WORD; k++) {
        const unsigned n = own * PER_WORD + k;
        const real sample = n / CHANNELS < args.pixels ? channel(args, n % CHANNELS)[n / CHANNELS] : 0;
        word |= unsigned(min(max(sample, real(0)), real(WHITE)) + real(0.5)) << k * BITS;
    }
    words[own] = word;
#endif
}
