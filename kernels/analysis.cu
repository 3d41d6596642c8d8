// A separable filter bank with downsampling. A block makes ROWS by COLS of each band:
// each thread filters one image column in registers, then the block filters along the rows.

#include "fold.cuh"

// Even and odd columns lie apart, so that reading every other one meets no bank twice.
INLINE int slot(int channel, int row, int col) {
    return (channel * ROWS + row) * THREADS + col % 2 * (THREADS / 2) + col / 2;
}

// What `smooth` and `antireflect` add to a folded sample. `end(n)` is the line's first sample, its
// second, its last or the one before that.
template <typename End>
INLINE real extrapolated(const Walk& walk, End end) {
    if (SMOOTH) return max(-walk.phase, 0) * (end(0) - end(1)) + max(walk.phase - walk.fold.last, 0) * (end(2) - end(3));
    return -2 * walk.turns * end(0) + 2 * (walk.turns + (walk.weight() < 0)) * end(2);
}

INLINE int end_index(const Fold& fold, int n) { return n < 2 ? min(n, fold.last) : max(fold.last + 2 - n, 0); }

INLINE bool leaves(const Fold& fold, int position, int count) {
    return position + fold.first < 0 || position + fold.first + count - 1 > fold.last;
}

INLINE void load_extended(real (&samples)[SPAN], Source column, Walk down, int width) {
    real ends[4] = {};
#pragma unroll
    for (int n = 0; n < 4 * EXTRAPOLATES; n++) ends[n] = __ldg(column + (offset_t)end_index(down.fold, n) * width);
#pragma unroll
    for (int k = 0; k < SPAN; k++, down.advance()) {
        samples[k] = (WEIGHTED ? down.weight() : 1) * __ldg(column + (offset_t)down.index() * width);
        if (EXTRAPOLATES) samples[k] += extrapolated(down, [&](int n) { return ends[n]; });
    }
}

KERNEL(RESIDENT) {
    const int top = blockIdx.x / args.strips * ROWS, left = blockIdx.x % args.strips * COLS;
    const Fold &rows = args.folds[0], &cols = args.folds[1];
    // Near a border, the last four threads filter the columns that extrapolation starts from.
    const bool borders = EXTRAPOLATES && leaves(cols, 2 * left, THREADS);
    const int spare = threadIdx.x - (THREADS - 4);
    const Walk across(cols, borders && spare >= 0 ? end_index(cols, spare) - cols.first : 2 * left + threadIdx.x);
    Source column = settled(PICTURE(image) + args.image_at + across.index());

    real samples[SPAN], sums[CHANNELS][ROWS] = {};
    if (leaves(rows, 2 * top, SPAN)) load_extended(samples, column, Walk(rows, 2 * top), args.width);
    else
#pragma unroll
        for (int k = 0; k < SPAN; k++) samples[k] = __ldg(column + (offset_t)(2 * top + rows.first + k) * args.width);
#pragma unroll
    for (int k = 0; k < SPAN; k++) {
#pragma unroll
        for (int i = 0; i < ROWS * CHANNELS; i++) {
            const int channel = i / ROWS, tap = k - 2 * (i % ROWS);
            if (tap >= 0 && tap < TAPS) sums[channel][i % ROWS] += FILTERS[channel * TAPS + tap] * samples[k];
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS * CHANNELS; i++)
        shared[slot(i / ROWS, i % ROWS, threadIdx.x)] = (WEIGHTED ? across.weight() : 1) * sums[i / ROWS][i % ROWS];
    __syncthreads();
    if (borders) {
        if (spare < 0 && leaves(cols, 2 * left + threadIdx.x, 1))
#pragma unroll
            for (int i = 0; i < ROWS * CHANNELS; i++)
                shared[slot(0, i, threadIdx.x)] += extrapolated(across, [&](int n) { return shared[slot(0, i, THREADS - 4 + n)]; });
        __syncthreads();
    }

    const int j = threadIdx.x % (THREADS / 2);
    if (j >= COLS || left + j >= args.band_cols) return;
    for (int i = threadIdx.x / (THREADS / 2); i < ROWS && top + i < args.band_rows; i += 2) {
        real bands[CHANNELS * CHANNELS] = {};
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
#pragma unroll
            for (int band = 0; band < CHANNELS * CHANNELS; band++)
                bands[band] += FILTERS[(CHANNELS + band / CHANNELS) * TAPS + tap] * shared[slot(band % CHANNELS, i, tap) + j];

        const offset_t at = (offset_t)(top + i) * args.band_cols + left + j;
#if HAS_BASE
        bands[0] = PICTURE(base)[args.base_at + at] + args.factor * bands[0];
#endif
        PICTURE(low)[args.band0_at + at] = bands[0];
#if HAS_DETAILS
        PICTURE(details)[args.band1_at + at] = bands[1];
        PICTURE(details)[args.band2_at + at] = bands[2];
        PICTURE(details)[args.band3_at + at] = bands[3];
#endif
    }
}
