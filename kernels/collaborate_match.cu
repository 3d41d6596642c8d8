// Finds the groups of a collaborative pass, and clears its sums. A block copies the guide around a run of references.
// Each has a warp, with a lane for each column of its window, whose distances stay in registers.

#include "collaborate.cuh"

constexpr int REFERENCES = THREADS / 32;

INLINE unsigned warp_minimum(unsigned key) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(~0u, key);
#else
#pragma unroll
    for (int apart = 16; apart; apart /= 2) key = min(key, __shfl_xor_sync(~0u, key, apart));
    return key;
#endif
}

KERNEL(4) {
    const int totals = 2 * args.channels * args.rows * args.cols;
    for (unsigned at = blockIdx.x * THREADS + threadIdx.x; at < totals; at += gridDim.x * THREADS) PICTURE(work)[at] = 0;

    const int runs = (args.across + REFERENCES - 1) / REFERENCES, lane = threadIdx.x % 32;
    const int down = blockIdx.x / runs, first = blockIdx.x % runs * REFERENCES, across = first + threadIdx.x / 32;
    const int row = corner(down, args.rows), left = corner(first, args.cols), col = corner(across, args.cols);
    const real *const noisy = noisy_plane(args, 0), *const last = last_plane(args, 0);
    float* const guide = (float*)shared;
#pragma unroll 4
    for (int n = threadIdx.x; n < HEIGHT * WIDTH; n += THREADS) {
        const int at = clamped(row - REACH + n / WIDTH, args.rows) * args.cols + clamped(left - REACH + n % WIDTH, args.cols);
        const float from = __ldg(last + at), to = __ldg(noisy + at);
        guide[n] = LATER ? from + float(SHARES[0]) * (to - from) : to;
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

    // A key that has been taken wraps round to the top, above those of the outside.
    constexpr unsigned OUTSIDE = 1u << 31;
    const bool inside = lane < SPAN && unsigned(col + lane - REACH) <= args.cols - SIDE;
    unsigned keys[SPAN];
#pragma unroll
    for (int n = 0; n < SPAN; n++) {
        const bool counts = inside && unsigned(row + n - REACH) <= args.rows - SIDE && (n != REACH || lane != REACH);
        keys[n] = counts ? __float_as_uint(distances[n]) & 0x7ffffc00 | n * SPAN + lane : OUTSIDE;
    }
    unsigned from = 0, member = REACH * SPAN + REACH;
#pragma unroll 1
    for (int rank = 1; rank < GROUP; rank++) {
        unsigned least[2] = {~0u, ~0u};
#pragma unroll
        for (int n = 0; n < SPAN; n++) least[n % 2] = min(least[n % 2], keys[n] - from);
        from += warp_minimum(min(least[0], least[1])) + 1;
        if (rank == lane) member = (from - 1) & 1023;
    }
    if (lane < GROUP) members(args, down * args.across + across)[lane] = member;
}
