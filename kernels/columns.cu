// The first of two passes of long quadrature filters, from a tile in shared memory. The sum and the difference of two
// mirrored samples serve all products, whose taps are written into the instructions. Rows are stored phase by phase.

constexpr int LINES = THREADS / COLS;

KERNEL(RESIDENT) {
    // Neighbouring threads take neighbours within a phase, so that they store whole sectors.
    const int top = blockIdx.x / args.strips * ROWS, own = threadIdx.x % COLS;
    const int col = blockIdx.x % args.strips * COLS + (STRIDE == 8 && COLS == 64 ? own % 8 * 8 + own / 8 : own);
    const int highest = args.first - RADIUS + top * STRIDE + threadIdx.x / COLS;
    const real* source = settled(PICTURE(input) + args.input_at + mirrored(args.first - RADIUS + col, args.input_cols));
    int rows[LOADS];
#pragma unroll
    for (int k = 0; k < LOADS; k++) rows[k] = highest + k * LINES;
    if (rows[0] < 0 || rows[LOADS - 1] >= args.input_rows) {
#pragma unroll
        for (int k = 0; k < LOADS; k++) rows[k] = mirrored(rows[k], args.input_rows);
    }
#pragma unroll
    for (int k = 0; k < LOADS; k++) shared[k * THREADS + threadIdx.x] = __ldg(source + (offset_t)rows[k] * args.input_cols);
    __syncthreads();
    if (col >= STRIDE * args.pitch) return;

    const offset_t plane = (offset_t)args.rows * STRIDE * args.pitch;
#pragma unroll 1
    for (int row = threadIdx.x / COLS; row < min(ROWS, args.rows - top); row += LINES) {
        const real* centre = shared + (row * STRIDE + RADIUS) * COLS + own;
        real sums[PRODUCTS] = {};
#pragma unroll
        for (int t = 0; t < TAPS; t++) {
            const real below = centre[t * COLS], above = centre[-t * COLS], folded[2] = {below + above, below - above};
#pragma unroll
            for (int n = 0; n < PRODUCTS; n++) sums[n] += WEIGHTS[t * PRODUCTS + n] * folded[n >= EVEN];
        }
        real* line = settled(PICTURE(filtered) + ((offset_t)(top + row) * STRIDE + col % STRIDE) * args.pitch + col / STRIDE);
#pragma unroll
        for (int n = 0; n < PRODUCTS; n++) line[(n < EVEN ? args.first_even + n : args.first_odd + n - EVEN) * plane] = sums[n];
    }
}
