// Three levels of a bank of two taps. A thread has one 8x8 tile in registers, and each level leaves
// its bands in place, interleaved.

// Band `k` of a level has the filter `k % 2` down the columns and `k / 2` along the rows.
INLINE void butterflies(real (&tile)[8][8], int level) {
    const auto mix = [](int axis, real& a, real& b) {
        const real first = FILTERS[4 * axis] * a + FILTERS[4 * axis + (SPLIT ? 1 : 2)] * b;
        b = FILTERS[4 * axis + (SPLIT ? 2 : 1)] * a + FILTERS[4 * axis + 3] * b, a = first;
    };
    const int step = 1 << level;
#pragma unroll
    for (int i = 0; i < 8; i += 2 * step)
#pragma unroll
        for (int j = 0; j < 8; j += 2 * step) {
            mix(0, tile[i][j], tile[i + step][j]), mix(0, tile[i][j + step], tile[i + step][j + step]);
            mix(1, tile[i][j], tile[i][j + step]), mix(1, tile[i + step][j], tile[i + step][j + step]);
        }
}

// Moves the tile's share of an array, SIDE by SIDE from `[top, left]` of the tile on.
template <int SIDE, typename Array>
INLINE void move(real (&tile)[8][8], Array array, int top, int left, int pitch) {
    constexpr int WIDTH = SIDE < 4 ? SIDE : 4, STEP = 8 / SIDE;
#pragma unroll
    for (int i = 0; i < SIDE; i++)
#pragma unroll
        for (int j = 0; j < SIDE; j += WIDTH) {
            const Array at = array + (offset_t)i * SIDE * pitch + j;
            Samples<WIDTH> samples;
            constexpr bool STORES = (SIDE < 8) == SPLIT;
            if (!STORES) samples = load_vector<WIDTH>(at);
#pragma unroll
            for (int n = 0; n < WIDTH; n++) {
                real& own = tile[top + i * STEP][left + (j + n) * STEP];
                if (STORES) samples.at[n] = own;
                else own = samples.at[n];
            }
            if constexpr (STORES) store_vector<WIDTH>(at, samples);
        }
}

KERNEL(1) {
    const offset_t number = (offset_t)blockIdx.x * THREADS + threadIdx.x;
    if (number >= args.tiles) return;
    const int col = number % args.across;
    const auto start = [&](int side) { return ((number - col) * side + col) * side; };

    real tile[8][8];
    const auto move_image = [&] { move<8>(tile, PICTURE(image) + args.image_at + start(8), 0, 0, args.across); };
    const auto move_bands = [&] {
        const offset_t at[][3] = {{args.h0_at, args.v0_at, args.d0_at}, {args.h1_at, args.v1_at, args.d1_at}, {args.h2_at, args.v2_at, args.d2_at}};
#pragma unroll
        for (int k = 1; k < 4; k++) {
            move<4>(tile, PICTURE(level0) + at[0][k - 1] + start(4), k % 2, k / 2, args.across);
            move<2>(tile, PICTURE(level1) + at[1][k - 1] + start(2), k % 2 * 2, k / 2 * 2, args.across);
            move<1>(tile, PICTURE(level2) + at[2][k - 1] + start(1), k % 2 * 4, k / 2 * 4, args.across);
        }
        move<1>(tile, PICTURE(low) + args.low_at + start(1), 0, 0, args.across);
    };
    SPLIT ? move_image() : move_bands();
#pragma unroll
    for (int level = 0; level < 3; level++) butterflies(tile, SPLIT ? level : 2 - level);
    SPLIT ? move_bands() : move_image();
}
