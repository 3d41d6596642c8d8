// A dense filter, a piece of its taps at a time. The block loads what the piece reaches into shared
// memory. For each column of the piece, a thread then slides the taps down a column in registers.

#include "fold.cuh"

constexpr int GROUPS = THREADS / COLS, HEIGHT = GROUPS * ROWS + PIECE_ROWS - 1, PITCH = COLS + PIECE_COLS - 1;

// One column of the tile, shared among the groups.
INLINE void load_column(const Args& args, int top, int left, int col) {
    const Walk across(args.folds[1], left + col);
    const real* column = settled(PICTURE(input) + args.input_at + across.index());
    Walk down(args.folds[0], top + threadIdx.x / COLS);
    real samples[(HEIGHT + GROUPS - 1) / GROUPS];
#pragma unroll
    for (int k = 0; k * GROUPS < HEIGHT; k++, down.advance())
        samples[k] = down.weight() * across.weight() * __ldg(column + (offset_t)down.index() * args.input_cols);
#pragma unroll
    for (int k = 0; k * GROUPS < HEIGHT; k++) {
        const int row = k * GROUPS + threadIdx.x / COLS;
        if (row < HEIGHT) shared[row * PITCH + col] = samples[k];
    }
}

KERNEL(RESIDENT) {
    const int top = blockIdx.x / args.strips * GROUPS * ROWS, left = blockIdx.x % args.strips * COLS;
    const int row = threadIdx.x / COLS * ROWS, col = threadIdx.x % COLS;
    const Quad* quads = args.taps;
    real sums[ROWS] = {};
    for (int piece = 0; piece < args.pieces; piece++) {
        __syncthreads();
#pragma unroll 1
        for (int x = col; x < PITCH; x += COLS)
            load_column(args, top + piece / args.across * PIECE_ROWS, left + piece % args.across * PIECE_COLS, x);
        __syncthreads();
#pragma unroll
        for (int j = 0; j < PIECE_COLS; j++) {
            real taps[4 * QUADS];
#pragma unroll
            for (int n = 0; n < QUADS; n++) {
                const Quad quad = *quads++;
                taps[4 * n] = quad.a, taps[4 * n + 1] = quad.b, taps[4 * n + 2] = quad.c, taps[4 * n + 3] = quad.d;
            }
#pragma unroll
            for (int n = 0; n < ROWS + PIECE_ROWS - 1; n++) {
                const real sample = shared[(row + n) * PITCH + col + j];
#pragma unroll
                for (int k = 0; k < ROWS; k++)
                    if (n >= k && n - k < PIECE_ROWS) sums[k] += taps[n - k] * sample;
            }
        }
    }
    if (left + col >= args.cols) return;
#pragma unroll
    for (int k = 0; k < ROWS; k++)
        if (top + row + k < args.rows) PICTURE(output)[args.output_at + (offset_t)(top + row + k) * args.cols + left + col] = sums[k];
}
