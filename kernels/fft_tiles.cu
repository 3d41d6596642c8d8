// The passes around the FFTs of a convolution. Each complex tile holds two real ones.

#if CUTS
#include "fold.cuh"
#endif

KERNEL(1) {
    const int pair = blockIdx.x / BLOCKS_PER_PAIR, first = blockIdx.x % BLOCKS_PER_PAIR * THREADS * SAMPLES + threadIdx.x;
    const auto tile = PICTURE(tiles) + 2 * (offset_t)pair * AREA;
    [[maybe_unused]] int tops[2], lefts[2];
#pragma unroll
    for (int part = 0; part < 2; part++) {
        tops[part] = (2 * pair + part) / args.across * args.row_step;
        lefts[part] = (2 * pair + part) % args.across * args.col_step;
    }

    Samples<2> samples[SAMPLES];
#pragma unroll
    for (int k = 0; k < SAMPLES; k++) {
        const int n = min(first + k * THREADS, AREA - 1);
#if CUTS
#pragma unroll
        for (int part = 0; part < 2; part++) {
            const Walk down(args.folds[0], tops[part] + n / TILE_COLS), across(args.folds[1], lefts[part] + n % TILE_COLS);
            const offset_t at = args.input_at + (offset_t)down.index() * args.input_cols + across.index();
            samples[k].at[part] = down.weight() * across.weight() * __ldg(PICTURE(input) + at);
        }
#else
        samples[k] = reinterpret_cast<const Samples<2>*>(tile)[n];
#endif
#if MULTIPLIES
        const Samples<2> z = samples[k], w = reinterpret_cast<const Samples<2>*>(args.spectrum)[n];
        samples[k] = {z.at[0] * w.at[0] - z.at[1] * w.at[1], z.at[0] * w.at[1] + z.at[1] * w.at[0]};
#endif
    }
#pragma unroll
    for (int k = 0; k < SAMPLES; k++) {
        const int n = first + k * THREADS;
        if (n >= AREA) return;
#if PASTES
        if (n / TILE_COLS >= args.row_step || n % TILE_COLS >= args.col_step) continue;
#pragma unroll
        for (int part = 0; part < 2; part++) {
            const int row = tops[part] + n / TILE_COLS, col = lefts[part] + n % TILE_COLS;
            if (row < args.rows && col < args.cols) PICTURE(output)[args.output_at + (offset_t)row * args.cols + col] = samples[k].at[part];
        }
#else
        reinterpret_cast<Samples<2>*>(tile)[n] = samples[k];
#endif
    }
}
