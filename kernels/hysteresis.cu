// Connected groups by union-find, in three passes. The root of a group with a strong sample is STRONG.

#include "forest.cuh"

constexpr int STRONG = -1;

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, col = blockIdx.x % args.strips * THREADS + threadIdx.x;
    if (col >= args.cols) return;
    const real* input = PICTURE(input) + args.input_at;
    int* parents = PICTURE(work);

    real samples[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) samples[k] = __ldg(input + min(top + k, args.rows - 1) * args.cols + col);
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        if (top + k >= args.rows) return;
        const int at = (top + k) * args.cols + col;
#if STARTS
        if (samples[k] > 0) parents[at] = samples[k] > 1 ? STRONG : at;
#elif JOINS
        // The three samples above, and the one to the left.
        for (int n = 0; samples[k] > 0 && n < 4; n++) {
            const int r = top + k - 1 + n / 3, c = col - 1 + n % 3;
            if (r >= 0 && unsigned(c) < args.cols && __ldg(input + r * args.cols + c) > 0) join(parents, at, r * args.cols + c);
        }
#else
        PICTURE(output)[args.output_at + at] = samples[k] > 0 && root(parents, at) == STRONG;
#endif
    }
}
