// A separable filter bank with downsampling. A block makes ROWS by COLS of each band:
// each thread filters one image column in registers, then the block filters along the rows.

#include "fold.cuh"

// A column's channels lie together, so that one load gets all that a pair of taps needs.
INLINE int slot(int channel, int row, int col) { return (row * THREADS + col) * CHANNELS + channel; }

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
    if (leaves(rows, 2 * top, SPAN)) {
        load_extended(samples, column, Walk(rows, 2 * top), args.width);
    } else {
        Source row = column + (offset_t)(2 * top + rows.first) * args.width;
#pragma unroll
        for (int k = 0; k < SPAN; k++, row = settled(row + args.width)) samples[k] = __ldg(row);
    }
#pragma unroll
    for (int k = 0; k < SPAN; k++) {
#pragma unroll
        for (int i = 0; i < ROWS * CHANNELS; i++) {
            const int channel = i / ROWS, tap = k - 2 * (i % ROWS);
            const real weight = tap >= 0 && tap < TAPS ? FILTERS[channel * TAPS + tap] : 0;
            if (weight != 0) sums[channel][i % ROWS] += weight * samples[k];
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        Samples<CHANNELS> own;
#pragma unroll
        for (int n = 0; n < CHANNELS; n++) own.at[n] = (WEIGHTED ? across.weight() : 1) * sums[n][i];
        store_vector<CHANNELS>(shared + slot(0, i, threadIdx.x), own);
    }
    __syncthreads();
    if (borders) {
        if (spare < 0 && leaves(cols, 2 * left + threadIdx.x, 1))
#pragma unroll
            for (int i = 0; i < ROWS * CHANNELS; i++) {
                real* const line = shared + slot(i / ROWS, i % ROWS, 0);
                line[slot(0, 0, threadIdx.x)] += extrapolated(across, [&](int n) { return line[slot(0, 0, THREADS - 4 + n)]; });
            }
        __syncthreads();
    }

    // Each half of the block takes every other row.
    const int j = threadIdx.x % (THREADS / 2), first_row = threadIdx.x / (THREADS / 2);
    if (j >= COLS || left + j >= args.band_cols) return;
    const offset_t at = (offset_t)(top + first_row) * args.band_cols + left + j;
    Sink results[] = {
        settled(PICTURE(low) + (args.band0_at + at)),
#if HAS_DETAILS
        settled(PICTURE(details) + (args.band1_at + at)),
        settled(PICTURE(details) + (args.band2_at + at)),
        settled(PICTURE(details) + (args.band3_at + at)),
#endif
    };
    const int count = args.band_rows - top - first_row;
#pragma unroll TAPS <= 20 ? ROWS : 1
    for (int i = 0; i < ROWS; i += 2) {
        if (i >= count) return;
        real bands[CHANNELS * CHANNELS] = {};
#pragma unroll
        for (int tap = 0; tap < TAPS; tap += 2) {
            const auto pair = load_vector<2 * CHANNELS>(shared + slot(0, first_row + i, 2 * j + tap));
#pragma unroll
            for (int n = 0; n < 2 * CHANNELS * CHANNELS; n++) {
                const int band = n / 2;
                const real weight = FILTERS[(CHANNELS + band / CHANNELS) * TAPS + tap + n % 2];
                if (weight != 0) bands[band] += weight * pair.at[slot(band % CHANNELS, 0, n % 2)];
            }
        }
#if HAS_BASE
        bands[0] = PICTURE(base)[args.base_at + at + (offset_t)i * args.band_cols] + args.factor * bands[0];
#endif
#pragma unroll
        for (int band = 0; band < CHANNELS * CHANNELS; band++) {
            *results[band] = bands[band];
            results[band] = settled(results[band] + 2ll * args.band_cols);
        }
    }
}
