// What the searches for squares and for cubes share. Each reference has a warp, whose lanes have KEYS candidates each.

#include "collaborate.cuh"

constexpr int REFERENCES = THREADS / 32;
// A key that has been taken wraps round to the top, above those of the outside.
constexpr unsigned OUTSIDE = 1u << 31;

INLINE void clear_sums(const Args& args) {
    const int totals = 2 * args.channels * channel_samples(args);
    for (unsigned at = blockIdx.x * THREADS + threadIdx.x; at < totals; at += gridDim.x * THREADS) PICTURE(work)[at] = 0;
}

INLINE float guide_at(const Args& args, int at) {
    const float from = __ldg(last_plane(args, 0) + at), to = __ldg(noisy_plane(args, 0) + at);
    return LATER ? from + float(SHARES[0]) * (to - from) : to;
}

INLINE unsigned key_of(float distance, int number) { return __float_as_uint(distance) & 0x7ffffc00 | number; }

INLINE unsigned warp_minimum(unsigned key) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(~0u, key);
#else
#pragma unroll
    for (int apart = 16; apart; apart /= 2) key = min(key, __shfl_xor_sync(~0u, key, apart));
    return key;
#endif
}

// Stores a group: the number of its reference, and those of the least keys.
INLINE void keep_nearest(const Args& args, int group, unsigned member, const unsigned (&keys)[KEYS]) {
    const int lane = threadIdx.x % 32;
    unsigned from = 0;
#pragma unroll 1
    for (int rank = 1; rank < GROUP; rank++) {
        unsigned least[2] = {~0u, ~0u};
#pragma unroll
        for (int n = 0; n < KEYS; n++) least[n % 2] = min(least[n % 2], keys[n] - from);
        from += warp_minimum(min(least[0], least[1])) + 1;
        if (rank == lane) member = (from - 1) & 1023;
    }
    if (lane < GROUP) members(args, group)[lane] = member;
}
