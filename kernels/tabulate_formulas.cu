// Formulas for the entries of tables, one after another. The schedule writes their loops, in the words defined here.

#define let [[maybe_unused]] const auto
#define var auto
#define ROLLED _Pragma("unroll 1")
#define UNROLLED _Pragma("unroll")

constexpr real LARGEST = 3e38f;

INLINE real choose(real condition, real then, real otherwise) { return condition != 0 ? then : otherwise; }
INLINE int index_of(real place) { return int(place); }
INLINE void barrier() { __syncthreads(); }
INLINE real in_shared(int at) { return shared[at]; }
INLINE void put_shared(int at, real entry) { shared[at] = entry; }
INLINE real join(real a, real b, bool least) { return least ? min(a, b) : a + b; }

struct Totals {
    real at[8];
    INLINE real& operator[](int k) { return at[k]; }
};

// The first of each run of `lanes` threads gets the sum or the least of their totals.
INLINE real joined(real total, int thread, int lanes, bool least) {
#pragma unroll
    for (int apart = 1; apart < min(lanes, 32); apart *= 2) total = join(total, __shfl_down_sync(~0u, total, apart), least);
    if (lanes <= 32) return total;
    if (thread % 32 == 0) shared[thread / 32] = total;
    barrier();
    total = shared[thread / lanes * (lanes / 32) + thread % (lanes / 32)];
#pragma unroll
    for (int apart = 1; apart < lanes / 32; apart *= 2) total = join(total, __shfl_down_sync(~0u, total, apart), least);
    barrier();
    return total;
}

KERNEL(1) {
    [[maybe_unused]] const int thread = threadIdx.x, block = blockIdx.x, blocks = gridDim.x;
    real* const work = PICTURE(work);
    let in_work = [&](int at) { return work[at]; };
    let in_constants = [&](int at) { return __ldg((const real*)args.constants + at); };
#if GIVEN
    let in_given = [&](int at) { return __ldg(PICTURE(given) + at); };
#endif
    let put_work = [&](int at, real entry) { work[at] = entry; };
    let put_output = [&](int at, real entry) { PICTURE(output)[at] = entry; };
#include "formula"
}
