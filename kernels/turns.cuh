// What kernels share whose warps have different roles and meet at the end of each turn. It needs Ampere.

// A copy of N samples into shared memory, which takes a turn. Samples of 16 bits wait in registers for it to finish.
// A warp finishes all of a turn's copies before it starts any, or it would wait for the new ones too.
template <int N>
struct Fetch {
    unsigned words[(N + 1) / 2];

    INLINE void start(bool wanted, real* to, const real* from) {
        constexpr int BYTES = N * sizeof(real);
        const unsigned address = __cvta_generic_to_shared(to);
        if (!wanted) return;
        // Only the widest copies can pass L1 by.
        if (BYTES == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
        else asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(BYTES) : "memory");
    }

    INLINE void finish(bool, real*, const real*) const {}

#ifdef HALVES
    INLINE void start(bool wanted, real*, const unsigned short* from) {
        if (!wanted) return;
        if constexpr (N == 1) asm volatile("ld.global.nc.u16 %0, [%1];" : "=r"(words[0]) : "l"(from));
        else asm volatile("ld.global.nc.v2.u32 {%0, %1}, [%2];" : "=r"(words[0]), "=r"(words[1]) : "l"(from));
    }

    INLINE void finish(bool wanted, real* to, const unsigned short*) const {
        Samples<N> samples;
#pragma unroll
        for (int n = 0; n < N; n++) samples.at[n] = widened(words[n / 2] >> n % 2 * 16);
        if (wanted) store_vector(to, samples);
    }
#endif
};

// Waits for all that this thread fetched, except in its latest TURNS turns.
template <int TURNS>
INLINE void await_fetches() {
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(TURNS) : "memory");
}

// Whole warps reach it, each from the code of its own role.
INLINE void end_turn() { asm volatile("bar.sync 0;" ::: "memory"); }

// The compiler would otherwise derive a thread's constant again at every use.
INLINE int settled(int value) { return __shfl_sync(~0u, value, threadIdx.x % 32); }

// In this form the compiler knows that a warp's lanes agree on it.
INLINE int warp_number() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }

INLINE void wait_for(int turns) {
#pragma unroll 1
    for (int turn = 0; turn < turns; turn++) end_turn();
}

// A step round a circle. The place and the step add up to less than two periods.
INLINE unsigned advance(unsigned at, unsigned step, unsigned period) { return min(at + step, at + step - period); }
