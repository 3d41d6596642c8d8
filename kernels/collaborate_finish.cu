// Ends a collaborative pass. A thread takes ROWS samples of one column, which share the rows of weights above them.

#include "collaborate.cuh"

KERNEL(4) {
    const int channel = blockIdx.x % args.channels, samples = channel_samples(args), depth = VOLUME ? args.depth : 1;
    const int slice = blockIdx.x / args.channels % depth, block = blockIdx.x / args.channels / depth;
    const int top = block / args.strips * ROWS, col = block % args.strips * THREADS + threadIdx.x;
    if (col >= args.cols) return;
    const int* const sums = PICTURE(work) + channel * samples;
    const int first = slice * args.rows * args.cols;
    const int* const corners = sums + args.channels * samples + first;
    real weights[ROWS] = {};
#pragma unroll
    for (int line = 1 - SIDE; line < ROWS; line++) {
        const int* const own = settled(corners + clamped(top + line, args.rows) * args.cols + col);
        real sum = 0;
#pragma unroll
        for (int turn = 0; turn < SHEETS * SIDE; turn++) {
            const int back = turn / SIDE, n = turn % SIDE;
            const real weight = (VOLUME ? WINDOW[back] : 1) * WINDOW[n];
            sum += n <= col && top + line >= 0 && back <= slice ? weight * __ldg(own - back * args.rows * args.cols - n) : 0;
        }
#pragma unroll
        for (int k = 0; k < ROWS; k++) weights[k] += k >= line && k - line < SIDE ? WINDOW[(k - line + ROWS * SIDE) % SIDE] * sum : 0;
    }
    const real calm = tuned<CALM>(args, channel);
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        const int at = first + min(top + k, args.rows - 1) * args.cols + col;
        const real noisy = __ldg(noisy_plane(args, channel) + at), last = __ldg(last_plane(args, channel) + at);
        weights[k] = noisy + calm * (last - noisy) + __ldg(sums + at) / weights[k];
    }
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        if (top + k < args.rows) PICTURE(output)[args.output_at + channel * samples + first + (top + k) * args.cols + col] = weights[k];
    }
}
