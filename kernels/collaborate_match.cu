// Finds the groups of a collaborative pass, and clears its sums. A block copies the guide around a run of references.
// Each has a warp, with a lane for each column of its window, whose distances stay in registers.

#include "collaborate_search.cuh"

KERNEL(4) {
    clear_sums(args);
    const int runs = (args.across + REFERENCES - 1) / REFERENCES, lane = threadIdx.x % 32;
    const int down = blockIdx.x / runs, first = blockIdx.x % runs * REFERENCES, across = first + threadIdx.x / 32;
    const int row = corner(down, args.rows), left = corner(first, args.cols), col = corner(across, args.cols);
    float* const guide = (float*)shared;
#pragma unroll 4
    for (int n = threadIdx.x; n < HEIGHT * WIDTH; n += THREADS) {
        const int at = clamped(row - REACH + n / WIDTH, args.rows) * args.cols + clamped(left - REACH + n % WIDTH, args.cols);
        guide[n] = guide_at(args, at);
    }
    __syncthreads();
    if (across >= args.across) return;

    float distances[SPAN] = {};
#pragma unroll 1
    for (int column = col - left; column < col - left + SIDE; column++) {
        float own[SIDE];
#pragma unroll
        for (int n = 0; n < SIDE; n++) own[n] = guide[(REACH + n) * WIDTH + REACH + column];
#pragma unroll
        for (int line = 0; line < HEIGHT; line++) {
            const float sample = guide[line * WIDTH + column + lane];
#pragma unroll
            for (int n = 0; n < SIDE; n++) {
                if (line >= n && line - n < SPAN) distances[line - n] += (sample - own[n]) * (sample - own[n]);
            }
        }
    }
    if (const int apart = abs(lane - REACH); apart < 8) {
        const real* const correlation = PICTURE(correlation) + args.correlation_at + apart;
#pragma unroll
        for (int n = -7; n < 8; n++) distances[REACH + n] += float(SHARES[1]) * max(float(__ldg(correlation + 8 * abs(n))), 0.f);
    }

    const bool inside = lane < SPAN && unsigned(col + lane - REACH) <= args.cols - SIDE;
    unsigned keys[SPAN];
#pragma unroll
    for (int n = 0; n < SPAN; n++) {
        const bool counts = inside && unsigned(row + n - REACH) <= args.rows - SIDE && (n != REACH || lane != REACH);
        keys[n] = counts ? key_of(distances[n], n * SPAN + lane) : OUTSIDE;
    }
    keep_nearest(args, down * args.across + across, REACH * SPAN + REACH, keys);
}
