// A separable filter bank with downsampling, on the torus. A block makes ROWS by COLS of each band:
// each thread filters one image column in registers, then the block filters along the rows.

// Even and odd columns lie apart, so that reading every other one meets no bank twice.
INLINE int slot(int channel, int row, int col) {
    return (channel * ROWS + row) * THREADS + col % 2 * (THREADS / 2) + col / 2;
}

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, left = blockIdx.x % args.strips * COLS;
    const int height = 2 * args.band_rows, width = 2 * args.band_cols;
    const real* column = PICTURE(image) + args.image_at + wrap(2 * left + args.first + threadIdx.x, width);

    real sums[CHANNELS][ROWS] = {};
    int row = wrap(2 * top + args.first, height);
#pragma unroll
    for (int k = 0; k < 2 * ROWS + TAPS - 2; k++, row = next(row, height)) {
        const real sample = __ldg(column + (offset_t)row * width);
#pragma unroll
        for (int i = 0; i < ROWS * CHANNELS; i++) {
            const int channel = i / ROWS, tap = k - 2 * (i % ROWS);
            if (tap >= 0 && tap < TAPS) sums[channel][i % ROWS] += FILTERS[channel * TAPS + tap] * sample;
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS * CHANNELS; i++) shared[slot(i / ROWS, i % ROWS, threadIdx.x)] = sums[i / ROWS][i % ROWS];
    __syncthreads();

    const int j = threadIdx.x % (THREADS / 2);
    if (j >= COLS || left + j >= args.band_cols) return;
    for (int i = threadIdx.x / (THREADS / 2); i < ROWS && top + i < args.band_rows; i += 2) {
        real bands[CHANNELS * CHANNELS] = {};
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
#pragma unroll
            for (int band = 0; band < CHANNELS * CHANNELS; band++)
                bands[band] += FILTERS[band / CHANNELS * TAPS + tap] * shared[slot(band % CHANNELS, i, tap) + j];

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
