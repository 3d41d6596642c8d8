// Separable, dilated filters with no sampling.
//
// Rows that are `row_step` apart form a problem with no dilation, and so do groups of columns that are
// `col_step` apart. A block marches down a strip of one such problem, ROWS rows at a time. Each thread
// filters one column in registers, carrying the unfinished sums, and the block then filters along the
// rows in shared memory. That has two halves, so one barrier a turn is enough.

#include "fold.cuh"
#include "sources.cuh"
#include "sinks.cuh"

constexpr int SLOTS = ROWS + CARRIED;

// One thread's column of every source, with the rows that are on their way from memory.
struct Columns {
    Source starts[SOURCES];
    int phases[SOURCES];
    real signs[SOURCES], samples[SOURCES * ROWS];

    INLINE Columns(const Args& args, int top, int col) {
#pragma unroll
        for (int s = 0; s < SOURCES; s++) {
            const Walk across(args.folds[2 * s + 1], col);
            starts[s] = settled(source(args, s) + args.planes[s].at + across.index());
            signs[s] = SQUARED ? abs(across.weight()) : across.weight();
            phases[s] = Walk(args.folds[2 * s], top).phase;
        }
    }

    INLINE void load(const Args& args) {
        bool inside = true;
#pragma unroll
        for (int s = 0; s < SOURCES; s++) inside &= phases[s] >= 0 && phases[s] + ROWS * args.row_step <= args.folds[2 * s].last;
        inside ? load_straight(args) : load_folded(args);
    }

    INLINE void load_straight(const Args& args) {
#pragma unroll
        for (int s = 0; s < SOURCES; s++) {
#pragma unroll
            for (int k = 0; k < ROWS; k++)
                samples[s * ROWS + k] = __ldg(starts[s] + (offset_t)(phases[s] + k * args.row_step) * args.planes[s].cols);
            phases[s] += ROWS * args.row_step;
        }
    }

    INLINE void load_folded(const Args& args) {
#pragma unroll
        for (int s = 0; s < SOURCES; s++) {
            Walk down(args.folds[2 * s], 0);
            down.phase = phases[s];
#pragma unroll
            for (int k = 0; k < ROWS; k++, down.advance()) {
                const real sample = __ldg(starts[s] + (offset_t)down.index() * args.planes[s].cols);
                samples[s * ROWS + k] = WEIGHTED ? down.weight() * sample : sample;
            }
            phases[s] = down.phase;
        }
    }

    INLINE real at(int n) const { return SQUARED ? samples[n] * samples[n] : samples[n]; }
};

KERNEL(RESIDENT) {
    let_next_start();
    const int strip = blockIdx.x / args.phases, run = strip / args.strips;
    const int top = run % args.residues + run / args.residues * args.run * args.row_step;
    const int count = min(args.run, (args.rows - top + args.row_step - 1) / args.row_step);
    // Threads past the halo repeat its last column.
    const int place = strip % args.strips * STRIP + min((int)threadIdx.x, STRIP + GROUP * REACH - 1);
    const int col = blockIdx.x % args.phases * GROUP + min(place / GROUP, args.groups + REACH) * args.col_step + place % GROUP;
    const bool owns = threadIdx.x < STRIP && col < args.cols;

    Sink sinks[SINKS];
#pragma unroll
    for (int n = 0; n < SINKS; n++) sinks[n] = settled(sink(args, SINK_VALUES[n]) + args.planes[SOURCES + n].at + col);
    Columns columns(args, top, col);
    await_previous();
    columns.load(args);
    real sums[CHANNELS * SLOTS] = {};
    int half = 0;

    // `i` is the row of each channel's first slot. The first CARRIED rows only fill the sums.
    for (int i = -CARRIED; i < count; i += ROWS) {
#pragma unroll
        for (int k = 0; k < ROWS; k++)
#pragma unroll
            for (int p = 0; p < DOWN_PRODUCTS; p++) sums[DOWN_TO[p] + k] += DOWN[p] * columns.at(DOWN_FROM[p] + k);
        if (i + ROWS < count) columns.load(args);

        if (i + ROWS > 0) {
            real* lines = shared + half + threadIdx.x;
            half = CHANNELS * ROWS * THREADS - half;
#pragma unroll
            for (int n = 0; n < CHANNELS * ROWS; n++)
                lines[n * THREADS] = (WEIGHTED ? columns.signs[CHANNEL_SOURCES[n / ROWS]] : 1) * sums[n / ROWS * SLOTS + n % ROWS];
            __syncthreads();
#pragma unroll
            for (int k = 0; k < ROWS; k++) {
                if (!owns || unsigned(i + k) >= count) continue;
                real results[SINKS] = {};
#pragma unroll
                for (int p = 0; p < ACROSS_PRODUCTS; p++) results[ACROSS_TO[p]] += ACROSS[p] * lines[ACROSS_FROM[p] + k * THREADS];
#pragma unroll
                for (int n = 0; n < SINKS; n++) {
                    const Sink at = sinks[n] + (offset_t)(top + (i + k) * args.row_step) * args.cols;
                    // Final results make way in L2 for the next level's input.
                    if (FINAL[n]) __stcs(at, results[n]);
                    else *at = results[n];
                }
            }
        }
#pragma unroll
        for (int n = 0; n < CHANNELS * SLOTS; n++) sums[n] = n % SLOTS < CARRIED ? sums[min(n + ROWS, CHANNELS * SLOTS - 1)] : 0;
    }
}
