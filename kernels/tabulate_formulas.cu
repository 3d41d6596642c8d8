// Formulas for the entries of tables, one after another. The schedule writes their loops, in the words defined here.

#define let [[maybe_unused]] const auto
#define var auto

constexpr real LARGEST = 3e38f;

INLINE real choose(real condition, real then, real otherwise) { return condition != 0 ? then : otherwise; }
INLINE int index_of(real place) { return int(place); }
INLINE real add(real a, real b) { return a + b; }
INLINE void barrier() { __syncthreads(); }
INLINE void share(int thread, real total) { shared[thread] = total, barrier(); }
INLINE real shared_by(int thread) { return shared[thread]; }

KERNEL(1) {
    const int thread = threadIdx.x, block = blockIdx.x, blocks = gridDim.x;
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
