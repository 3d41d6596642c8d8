// Sums of separable complex filters. A thread slides each product's row filter over WIDTH neighbours in its
// registers. If FUSED, it first filters one column of a tile from registers into shared memory, for up to GROUP
// products at once. Otherwise `columns` has stored those rows, and SPLIT warps may share out their pieces.

using Quads = const Samples<4>*;
using Sums = real[2][WIDTH];

INLINE void filter_piece(Sums& sums, const real* line, const Quad* taps, const Product& product) {
    alignas(16) real samples[4 * SPAN];
#pragma unroll
    for (int q = 0; q < SPAN; q++) reinterpret_cast<Samples<4>*>(samples)[q] = reinterpret_cast<Quads>(line)[q];
#pragma unroll
    for (int part = 0; part < 2; part++) {
        if (!(part ? product.has_imaginary : product.has_real)) continue;
#pragma unroll
        for (int q = 0; q < QUADS; q++) {
            const Samples<4> quad = reinterpret_cast<Quads>(taps)[part * QUADS + q];
#pragma unroll
            for (int t = 4 * q; t < min(4 * q + 4, TAPS); t++)
#pragma unroll
                for (int k = 0; k < WIDTH; k++) sums[part][k] += quad.at[t % 4] * samples[k + t];
        }
    }
}

INLINE void store(const Args& args, int number, int row, int col, const Sums& even, const Sums& odd) {
    constexpr int PARTS = 1 + COMPLEX;
    const Filter filter = TABLE(filters)[number];
    for (int twin = 0; twin < filter.responses; twin++) {
        const real sign = 1 - 2 * twin;
        Samples<4> results[PARTS * WIDTH / 4];
#pragma unroll
        for (int k = 0; k < WIDTH; k++) {
            const real x = even[0][k] + sign * odd[0][k], y = even[1][k] + sign * odd[1][k];
#if COMPLEX
            const Quad* turns = args.turns + (offset_t)number * (args.rows + args.cols);
            const real a = turns[row].a, b = sign * turns[row].b, c = turns[args.rows + col + k].a, d = turns[args.rows + col + k].b;
            const real cosine = a * c - b * d, sine = a * d + b * c;
            results[k / 2].at[k % 2 * 2] = x * cosine - y * sine, results[k / 2].at[k % 2 * 2 + 1] = x * sine + y * cosine;
#else
            results[k / 4].at[k % 4] = quick_sqrt(x * x + y * y);
#endif
        }
        real* to = PICTURE(output) + PARTS * (((offset_t)(filter.first_response + twin) * args.rows + row) * args.cols + col);
#pragma unroll
        for (int q = 0; q < PARTS * WIDTH / 4; q++) reinterpret_cast<Samples<4>*>(to)[q] = results[q];
    }
}

#if FUSED
// Eight threads in turn take eight rows, whose quads are in different banks.
constexpr int PITCH = THREADS + 4, PRODUCT_QUADS = DOWN_QUADS + 2 * STRIDE * QUADS;

// Products of one parity share the sum or the difference of two mirrored samples.
template <int COUNT>
INLINE void filter_column(const real (&column)[HEIGHT], real sign, const Quad* taps, real* to) {
    real sums[COUNT][ROWS] = {};
#pragma unroll
    for (int t = 0; t < DOWN_TAPS; t++)
#pragma unroll
        for (int k = 0; k < ROWS; k++) {
            const real folded = t == 0 ? column[STRIDE * k + RADIUS] : column[STRIDE * k + RADIUS + t] + sign * column[STRIDE * k + RADIUS - t];
#pragma unroll
            for (int n = 0; n < COUNT; n++) sums[n][k] += reinterpret_cast<Quads>(taps)[n * PRODUCT_QUADS + t / 4].at[t % 4] * folded;
        }
#pragma unroll
    for (int k = 0; k < COUNT * ROWS; k++) to[k * PITCH] = sums[k / ROWS][k % ROWS];
}

KERNEL(RESIDENT) {
    const int tile = blockIdx.x / args.shares, first_filter = blockIdx.x % args.shares * args.share;
    const int top = tile / args.strips * ROWS, left = tile % args.strips * COLS, inset = threadIdx.x / ROWS * WIDTH;
    const int row = top + threadIdx.x % ROWS, highest = args.first - RADIUS + top * STRIDE;
    const real* source = settled(PICTURE(input) + args.input_at + mirrored(args.first - RADIUS + left * STRIDE + threadIdx.x, args.input_cols));
    real column[HEIGHT];
    load_mirrored<HEIGHT>(column, source, highest, args.input_rows, args.input_cols);

    // Groups take turns in two buffers, so one barrier is enough.
    int turn = 0;
    for (int number = first_filter; number < first_filter + args.share; number++) {
        const Filter filter = TABLE(filters)[number];
        Sums even = {}, sums = {};
        for (int first = filter.even, count; first < filter.end; first += count, turn ^= 1) {
            count = min(GROUP, (first < filter.odd ? filter.odd : filter.end) - first);
            real *rows = shared + turn * GROUP * ROWS * PITCH, *to = rows + threadIdx.x % STRIDE * (THREADS / STRIDE) + threadIdx.x / STRIDE;
            const Quad* taps = TABLE(taps) + first * PRODUCT_QUADS;
            const real sign = first < filter.odd ? 1 : -1;
            if (COUNTS & 1 << 1 && count == 1) filter_column<1>(column, sign, taps, to);
            if (COUNTS & 1 << 2 && count == 2) filter_column<2>(column, sign, taps, to);
            if (COUNTS & 1 << 3 && count == 3) filter_column<3>(column, sign, taps, to);
            if (COUNTS & 1 << 4 && count == 4) filter_column<4>(column, sign, taps, to);
            __syncthreads();
            if (inset >= COLS) continue;
#pragma unroll 1
            for (int n = 0; n < count; n++)
#pragma unroll
                for (int phase = 0; phase < STRIDE; phase++)
                    filter_piece(sums, rows + (n * ROWS + threadIdx.x % ROWS) * PITCH + phase * (THREADS / STRIDE) + inset,
                                 taps + n * PRODUCT_QUADS + DOWN_QUADS + 2 * phase * QUADS, TABLE(products)[first + n]);
            if (first + count == filter.odd) {
#pragma unroll
                for (int k = 0; k < 2 * WIDTH; k++) even[k / WIDTH][k % WIDTH] = sums[k / WIDTH][k % WIDTH], sums[k / WIDTH][k % WIDTH] = 0;
            }
        }
        if (inset < COLS && row < args.rows && left + inset < args.cols) store(args, number, row, left + inset, even, sums);
    }
}
#else
KERNEL(RESIDENT) {
    constexpr int EACH = STRIDE * PIECES, PLACES = THREADS / SPLIT, AHEAD = 2;
    const int number = blockIdx.x % args.shares, slice = SPLIT > 1 ? threadIdx.x / PLACES : 0;
    const offset_t place = (offset_t)(blockIdx.x / args.shares) * PLACES + threadIdx.x % PLACES;
    const int row = min(place / args.strips, (offset_t)args.rows - 1), col = place % args.strips * WIDTH;
    const Filter filter = TABLE(filters)[number];
    const auto line = [&](int n) {
        const offset_t phase = ((offset_t)TABLE(products)[n / EACH].plane * args.rows + row) * STRIDE + n % EACH / PIECES;
        return PICTURE(filtered) + phase * args.pitch + n % PIECES * TAPS + col;
    };
    for (int n = filter.even * EACH + slice; n < min(filter.even * EACH + AHEAD * SPLIT, filter.end * EACH); n += SPLIT) prefetch(line(n));

    Sums even = {}, sums = {};
#pragma unroll 1
    for (int side = 0; side < 2; side++) {
#pragma unroll
        for (int k = 0; k < 2 * WIDTH; k++) even[k / WIDTH][k % WIDTH] = sums[k / WIDTH][k % WIDTH], sums[k / WIDTH][k % WIDTH] = 0;
#pragma unroll 1
        for (int n = (side ? filter.odd : filter.even) * EACH + slice; n < (side ? filter.end : filter.odd) * EACH; n += SPLIT) {
            if (n + AHEAD * SPLIT < filter.end * EACH) prefetch(line(n + AHEAD * SPLIT));
            filter_piece(sums, line(n), TABLE(taps) + 2 * n * QUADS, TABLE(products)[n / EACH]);
        }
    }
    if (SPLIT > 1) {
        const auto part = [&](int k) -> real& { return (k < 2 * WIDTH ? even : sums)[k / WIDTH % 2][k % WIDTH]; };
#pragma unroll
        for (int k = 0; k < 4 * WIDTH; k++) shared[k * THREADS + threadIdx.x] = part(k);
        __syncthreads();
        if (slice > 0) return;
#pragma unroll
        for (int k = 0; k < 4 * WIDTH; k++)
#pragma unroll
            for (int other = 1; other < SPLIT; other++) part(k) += shared[k * THREADS + other * PLACES + threadIdx.x];
    }
    if (place / args.strips < args.rows) store(args, number, row, col, even, sums);
}
#endif
