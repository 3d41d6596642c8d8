// A separable filter bank with upsampling. A block makes ROWS by COLS of the image:
// each thread filters one column of the bands in registers, then the block filters along the rows.

#include "fold.cuh"

constexpr int PHASE_TAPS = TAPS / 2, BANDS = CHANNELS * CHANNELS;

// Adds row `k` of the block's part of every band to the sums that it reaches.
template <typename Sample>
INLINE void add_row(real (&sums)[ROWS][CHANNELS], int k, Sample sample) {
#pragma unroll
    for (int band = 0; band < BANDS; band++) {
        const real own = sample(band);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const int tap = i + TAPS - 2 - 2 * k;
            const real weight = tap >= 0 && tap < TAPS ? FILTERS[band % CHANNELS * TAPS + tap] : 0;
            if (weight != 0) sums[i][band / CHANNELS] += weight * own;
        }
    }
}

KERNEL(RESIDENT) {
    const int top = blockIdx.x / args.strips * ROWS, left = blockIdx.x % args.strips * COLS;
    const Fold& rows = args.folds[0];
    const Walk across(args.folds[1], left / 2 + threadIdx.x);
    const int first_row = top / 2 + rows.first;
    const bool inside = first_row >= 0 && first_row + SPAN - 1 <= rows.last;
    const offset_t start = (offset_t)(inside ? first_row : 0) * args.band_cols + across.index();
    const Source bands[] = {
        settled(PICTURE(low) + (args.band0_at + start)),
#if HAS_DETAILS
        settled(PICTURE(details) + (args.band1_at + start)),
        settled(PICTURE(details) + (args.band2_at + start)),
        settled(PICTURE(details) + (args.band3_at + start)),
#endif
    };

    real sums[ROWS][CHANNELS] = {};
    if (inside) {
#pragma unroll
        for (int k = 0; k < SPAN; k++) add_row(sums, k, [&](int band) { return __ldg(bands[band] + (long long)k * args.band_cols); });
    } else {
        Walk down(rows, top / 2);
#pragma unroll
        for (int k = 0; k < SPAN; k++, down.advance()) {
            const offset_t at = (offset_t)down.index() * args.band_cols;
            add_row(sums, k, [&](int band) { return (WEIGHTED ? down.weight() : 1) * __ldg(bands[band] + at); });
        }
    }
    // A column's channels lie together, so that one load gets both.
    Samples<CHANNELS>* const lines = (Samples<CHANNELS>*)shared + threadIdx.x;
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        Samples<CHANNELS> own;
#pragma unroll
        for (int n = 0; n < CHANNELS; n++) own.at[n] = (WEIGHTED ? across.weight() : 1) * sums[i][n];
        lines[i * THREADS] = own;
    }
    __syncthreads();

    const int x = 2 * threadIdx.x;
    if (x >= COLS || left + x >= args.width) return;
    const offset_t at = (offset_t)top * args.width + left + x;
    Sink to = settled(PICTURE(image) + (args.image_at + at));
    const int count = args.height - top;
    const bool whole = WIDE || left + x + 1 < args.width;
#pragma unroll TAPS <= 20 ? ROWS : 1
    for (int i = 0; i < ROWS; i++, to = settled(to + args.width)) {
        if (i >= count) return;
        real pair[2] = {};
#pragma unroll
        for (int k = 0; k < PHASE_TAPS; k++) {
            const Samples<CHANNELS> column = lines[i * THREADS + k];
#pragma unroll
            for (int n = 0; n < 2 * CHANNELS; n++) {
                const real weight = FILTERS[n / 2 * TAPS + TAPS - 2 - 2 * k + n % 2];
                if (weight != 0) pair[n % 2] += weight * column.at[n / 2];
            }
        }
#if HAS_BASE
#pragma unroll
        for (int k = 0; k < 2; k++)
            pair[k] = __ldg(PICTURE(base) + args.base_at + at + (offset_t)i * args.width + (k && whole)) + args.factor * pair[k];
#endif
        if (WIDE) store_vector<2>(to, {{pair[0], pair[1]}});
        else to[0] = pair[0];
        if (!WIDE && whole) to[1] = pair[1];
    }
}
