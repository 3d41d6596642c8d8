// A separable filter bank with upsampling, on the torus. A block makes ROWS by COLS of the image:
// each thread filters one column of the bands in registers, then the block filters along the rows.

constexpr int PHASE_TAPS = TAPS / 2;

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, left = blockIdx.x % args.strips * COLS;
    const int height = 2 * args.band_rows, width = 2 * args.band_cols;
    const int lead = args.first / 2 + PHASE_TAPS - 1, col = wrap(left / 2 - lead + threadIdx.x, args.band_cols);

    real sums[CHANNELS][ROWS] = {};
    int row = wrap(top / 2 - lead, args.band_rows);
#pragma unroll
    for (int k = 0; k < ROWS / 2 + PHASE_TAPS - 1; k++, row = next(row, args.band_rows)) {
        const offset_t at = (offset_t)row * args.band_cols + col;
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
            if (tap >= 0 && tap < TAPS) sums[band / CHANNELS][i % ROWS] += FILTERS[band % CHANNELS * TAPS + tap] * bands[band];
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS * CHANNELS; i++) shared[i * THREADS + threadIdx.x] = sums[i / ROWS][i % ROWS];
    __syncthreads();

    const int x = 2 * threadIdx.x;
    if (x >= COLS || left + x >= width) return;
    for (int i = 0; i < ROWS && top + i < height; i++) {
        real pair[2] = {};
#pragma unroll
        for (int k = 0; k < PHASE_TAPS * CHANNELS; k++) {
            const int channel = k / PHASE_TAPS, tap = channel * TAPS + TAPS - 2 - 2 * (k % PHASE_TAPS);
            const real sample = shared[(channel * ROWS + i) * THREADS + threadIdx.x + k % PHASE_TAPS];
            pair[0] += FILTERS[tap] * sample, pair[1] += FILTERS[tap + 1] * sample;
        }
        const offset_t at = (offset_t)(top + i) * width + left + x;
#pragma unroll
        for (int k = 0; k < 2; k++) {
#if HAS_BASE
            pair[k] = __ldg(PICTURE(base) + args.base_at + at + k) + args.factor * pair[k];
#endif
            PICTURE(image)[args.image_at + at + k] = pair[k];
        }
    }
}
