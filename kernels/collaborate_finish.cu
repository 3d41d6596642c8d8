// Ends a collaborative pass. A thread takes ROWS samples of one column, which share the rows of weights above them.

#include "collaborate.cuh"

KERNEL(4) {
    const int channel = blockIdx.x % args.channels, block = blockIdx.x / args.channels, samples = args.rows * args.cols;
    const int top = block / args.strips * ROWS, col = block % args.strips * THREADS + threadIdx.x;
    if (col >= args.cols) return;
    const int* const sums = PICTURE(work) + channel * samples;
    const int* const corners = sums + args.channels * samples;
    real weights[ROWS] = {};
#pragma unroll
    for (int line = 1 - SIDE; line < ROWS; line++) {
        const int* const own = settled(corners + clamped(top + line, args.rows) * args.cols + col);
        real sum = 0;
#pragma unroll
        for (int n = 0; n < SIDE; n++) sum += n <= col && top + line >= 0 ? WINDOW[n] * __ldg(own - n) : 0;
#pragma unroll
        for (int k = 0; k < ROWS; k++) weights[k] += k >= line && k - line < SIDE ? WINDOW[(k - line + ROWS * SIDE) % SIDE] * sum : 0;
    }
    const real calm = tuned<CALM>(args, channel);
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        const int at = min(top + k, args.rows - 1) * args.cols + col;
        const real noisy = __ldg(noisy_plane(args, channel) + at), last = __ldg(last_plane(args, channel) + at);
        weights[k] = noisy + calm * (last - noisy) + __ldg(sums + at) / weights[k];
    }
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        if (top + k < args.rows) PICTURE(output)[args.output_at + channel * samples + (top + k) * args.cols + col] = weights[k];
    }
}
