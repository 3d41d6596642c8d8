// A separable filter bank with upsampling. A block makes ROWS by COLS of the image:
// each thread filters one column of the bands in registers, then the block filters along the rows.

#include "fold.cuh"

constexpr int PHASE_TAPS = TAPS / 2;

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, left = blockIdx.x % args.strips * COLS;
    const Walk across(args.folds[1], left / 2 + threadIdx.x);

    real sums[CHANNELS][ROWS] = {};
    Walk down(args.folds[0], top / 2);
#pragma unroll
    for (int k = 0; k < SPAN; k++, down.advance()) {
        const offset_t at = (offset_t)down.index() * args.band_cols + across.index();
        const real weight = WEIGHTED ? down.weight() * across.weight() : 1;
        const real bands[] = {
            __ldg(PICTURE(low) + args.band0_at + at),
#if HAS_DETAILS
            __ldg(PICTURE(details) + args.band1_at + at),
            __ldg(PICTURE(details) + args.band2_at + at),
            __ldg(PICTURE(details) + args.band3_at + at),
#endif
        };
#pragma unroll
        for (int i = 0; i < ROWS * CHANNELS * CHANNELS; i++) {
            const int band = i / ROWS, tap = i % ROWS + TAPS - 2 - 2 * k;
            if (tap >= 0 && tap < TAPS) sums[band / CHANNELS][i % ROWS] += FILTERS[band % CHANNELS * TAPS + tap] * (weight * bands[band]);
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS * CHANNELS; i++) shared[i * THREADS + threadIdx.x] = sums[i / ROWS][i % ROWS];
    __syncthreads();

    const int x = 2 * threadIdx.x;
    if (x >= COLS || left + x >= args.width) return;
    for (int i = 0; i < ROWS && top + i < args.height; i++) {
        real pair[2] = {};
#pragma unroll
        for (int k = 0; k < PHASE_TAPS * CHANNELS; k++) {
            const int channel = k / PHASE_TAPS, tap = channel * TAPS + TAPS - 2 - 2 * (k % PHASE_TAPS);
            const real sample = shared[(channel * ROWS + i) * THREADS + threadIdx.x + k % PHASE_TAPS];
            pair[0] += FILTERS[tap] * sample, pair[1] += FILTERS[tap + 1] * sample;
        }
        const offset_t at = (offset_t)(top + i) * args.width + left + x;
        const bool whole = WIDE || left + x + 1 < args.width;
#if HAS_BASE
#pragma unroll
        for (int k = 0; k < 2; k++) pair[k] = __ldg(PICTURE(base) + args.base_at + at + (k && whole)) + args.factor * pair[k];
#endif
        const Sink to = PICTURE(image) + args.image_at + at;
        if (WIDE) store_vector<2>(to, {{pair[0], pair[1]}});
        else to[0] = pair[0];
        if (!WIDE && whole) to[1] = pair[1];
    }
}
