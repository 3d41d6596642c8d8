// A whole linear program on PICTURES small pictures, which stay in shared memory. Neighbouring threads do the same
// task on different pictures. A task is a product with a small matrix, whose source the schedule writes.

#include "sources.cuh"
#include "sinks.cuh"

#define let const auto
#define var real

// A thread has this many loads on their way at once.
constexpr int IN_FLIGHT = 16;

INLINE int low(int word) { return word & 0xffff; }
INLINE int high(int word) { return word >> 16; }
INLINE real sample_at(int slot) { return shared[slot]; }
INLINE void put(int slot, real sample) { shared[slot] = sample; }

// Where sample `at` of the block's share of an array lies.
template <int N>
INLINE int slot_of(unsigned at) {
    const unsigned picture = at / SAMPLES[N], index = at % SAMPLES[N];
    return picture * PITCH + STARTS[N] + index + (RUNS[N] < SAMPLES[N] ? index / RUNS[N] : 0);
}

// Makes the copy with this number, which is N or more.
template <int N>
INLINE void copy(const Args& args, int number, int thread) {
    if constexpr (N < COPIES) {
        if (number != N) return copy<N + 1>(args, number, thread);
        constexpr int TURNS = (PICTURES * SAMPLES[N] + THREADS - 1) / THREADS;
        constexpr int ROUNDS = (TURNS + IN_FLIGHT - 1) / IN_FLIGHT, EACH = (TURNS + ROUNDS - 1) / ROUNDS;
        const int count = min(PICTURES, args.pictures - int(blockIdx.y) * PICTURES) * SAMPLES[N];
#pragma unroll 1
        for (int first = thread; first < count; first += EACH * THREADS) {
            real samples[EACH];
#pragma unroll
            for (int k = 0; k < EACH; k++) {
                const int at = min(first + k * THREADS, count - 1);
                if constexpr (STORES[N]) samples[k] = shared[slot_of<N>(at)];
                else samples[k] = __ldg(source(args, BUFFERS[N]) + at);
            }
#pragma unroll
            for (int k = 0; k < EACH; k++) {
                const int at = first + k * THREADS;
                if (at >= count) continue;
                if constexpr (STORES[N]) sink(args, BUFFERS[N])[at] = samples[k];
                else shared[slot_of<N>(at)] = samples[k];
            }
        }
    }
}

KERNEL(RESIDENT) {
    const auto slots_at = [&](int row) { return args.slots[row]; };
    const int picture = threadIdx.x % PICTURES, own = picture * PITCH;
    const bool has_picture = blockIdx.y * PICTURES + picture < args.pictures;
#pragma unroll 1
    for (int n = 0; n < PASSES; n++) {
        const int code = args.passes[n].code, tasks = args.passes[n].tasks, earlier = args.passes[n].earlier;
        if (n > 0 && earlier == 0) __syncthreads();
        // Otherwise the compiler works out every copy's addresses before the loop, and runs out of registers.
        unsigned thread = threadIdx.x;
        asm volatile("" : "+r"(thread));
        if (code < 0) copy<0>(args, -1 - code, thread % THREADS);
        // The passes of a stage start on different workers, so that they run side by side.
#pragma unroll 1
        for (int task = (thread / PICTURES - earlier) % WORKERS; has_picture && task < tasks; task += WORKERS) {
            const int first = args.passes[n].first_row + task;
            switch (code) {
#include "formula"
            }
        }
    }
}
