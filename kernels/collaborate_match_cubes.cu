// `collaborate_match` for a volume. A lane has two columns of the window that run along the depth, half a window apart.

#include "collaborate_search.cuh"

KERNEL(4) {
    clear_sums(args);
    const int runs = (args.across + REFERENCES - 1) / REFERENCES, lane = threadIdx.x % 32, line = blockIdx.x / runs;
    const int first = blockIdx.x % runs * REFERENCES, across = first + threadIdx.x / 32;
    const int slice = corner(line / args.down, args.depth), row = corner(line % args.down, args.rows);
    const int left = corner(first, args.cols), col = corner(across, args.cols);
    float* const guide = (float*)shared;
#pragma unroll 4
    for (int n = threadIdx.x; n < HEIGHT * HEIGHT * WIDTH; n += THREADS) {
        const int z = clamped(slice - REACH + n / (HEIGHT * WIDTH), args.depth), y = clamped(row - REACH + n / WIDTH % HEIGHT, args.rows);
        guide[n] = guide_at(args, (z * args.rows + y) * args.cols + clamped(left - REACH + n % WIDTH, args.cols));
    }
    __syncthreads();
    if (across >= args.across) return;

    float distances[KEYS] = {};
#pragma unroll 1
    for (int place = 0; place < SIDE * SIDE; place++) {
        const float* const column = guide + place / SIDE * WIDTH + place % SIDE + col - left;
        float own[SIDE];
#pragma unroll
        for (int n = 0; n < SIDE; n++) own[n] = column[((REACH + n) * HEIGHT + REACH) * WIDTH + REACH];
#pragma unroll
        for (int turn = 0; turn < 2 * HEIGHT; turn++) {
            const int z = turn / 2, half = turn % 2;
            const float sample = column[(z * HEIGHT + half * REACH + lane / SPAN) * WIDTH + lane % SPAN];
#pragma unroll
            for (int n = 0; n < SIDE; n++) {
                if (z >= n && z - n < SPAN) distances[2 * (z - n) + half] += (sample - own[n]) * (sample - own[n]);
            }
        }
    }

    unsigned keys[KEYS];
#pragma unroll
    for (int n = 0; n < KEYS; n++) {
        const int z = n / 2 - REACH, y = n % 2 * REACH + lane / SPAN - REACH, x = lane % SPAN - REACH;
        const float alike = __ldg(PICTURE(correlation) + args.correlation_at + (8 * abs(z) + abs(y)) * 8 + abs(x));
        const bool inside = unsigned(slice + z) <= args.depth - SIDE && unsigned(row + y) <= args.rows - SIDE && unsigned(col + x) <= args.cols - SIDE;
        keys[n] = inside && (z | y | x) ? key_of(distances[n] + float(SHARES[1]) * max(alike, 0.f), 32 * n + lane) : OUTSIDE;
    }
    keep_nearest(args, line * args.across + across, (REACH * SPAN + REACH) * SPAN + REACH, keys);
}
