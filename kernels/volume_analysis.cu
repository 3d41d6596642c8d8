// A wavelet level of a volume. A block takes a tile through the depth, two slices at a turn. Some threads filter a
// column of a slice in registers. Each then filters its place along the row, and adds that to its sums along the depth.

#include "fold.cuh"

INLINE void add(real& sum, int channel, int tap, real sample) {
    if (FILTERS[channel * TAPS + tap] != 0) sum += FILTERS[channel * TAPS + tap] * sample;
}

KERNEL(RESIDENT) {
    const int tile = blockIdx.x % args.tiles, front = blockIdx.x / args.tiles * args.run;
    const int top = tile / args.strips * ROWS, left = tile % args.strips * COLS, i = threadIdx.x / COLS, j = threadIdx.x % COLS;
    const int turns = min(args.run, args.band_depth - front) + LEAD, odd = threadIdx.x / BREADTH, col = threadIdx.x % BREADTH;
    const Fold& rows = args.folds[1];
    const bool inside = 2 * top + rows.first >= 0 && 2 * top + rows.first + SPAN - 1 <= rows.last;
    const Walk across(args.folds[2], 2 * left + col), first_row(rows, 2 * top);
    const Source column = PICTURE(image) + args.image_at + across.index();
    Walk deep(args.folds[0], 2 * front + odd);

    real samples[SPAN], weight;
    const auto load = [&] {
        const Source own = settled(column + ((offset_t)deep.index() * args.height + (inside ? 2 * top + rows.first : 0)) * args.width);
        weight = WEIGHTED ? deep.weight() * across.weight() : 1;
        deep.advance();
        if (inside) {
#pragma unroll
            for (int k = 0; k < SPAN; k++) samples[k] = __ldg(own + (offset_t)k * args.width);
            return;
        }
        Walk down = first_row;
        // Otherwise every row's place would be kept from turn to turn, in a register of its own.
        asm volatile("" : "+r"(down.phase));
#pragma unroll
        for (int k = 0; k < SPAN; k++, down.advance()) samples[k] = (WEIGHTED ? down.weight() : 1) * __ldg(own + (offset_t)down.index() * args.width);
    };
    if (odd < 2) load();

    // The sums of the next slices of each band, the nearest first. The last stay 0.
    real sums[LEAD + 2][8] = {};
    for (int turn = 0; turn < turns; turn++) {
        real* const room = shared + turn % 2 * 4 * ROWS * BREADTH;
        if (odd < 2) {
#pragma unroll
            for (int n = 0; n < 2 * ROWS; n++) {
                real sum = 0;
#pragma unroll
                for (int tap = 0; tap < TAPS; tap++) add(sum, n / ROWS, tap, samples[2 * (n % ROWS) + tap]);
                room[(2 * ROWS * odd + n) * BREADTH + col] = weight * sum;
            }
            // These loads are under way while the block works on what it has.
            if (turn + 1 < turns) load();
        }
        __syncthreads();

        real planar[8] = {};
#pragma unroll
        for (int n = 0; n < 2 * TAPS; n++) {
            const int line = n % 4, tap = n / 4 * 2;
            const Samples<2> two = *(const Samples<2>*)(room + (line * ROWS + i) * BREADTH + 2 * j + tap);
#pragma unroll
            for (int k = 0; k < 4; k++) add(planar[2 * line + k / 2], k / 2, tap + k % 2, two.at[k % 2]);
        }
#pragma unroll
        for (int n = 0; n < 8 * (LEAD + 1); n++) {
            const int ahead = n / 8, band = n % 8;
            sums[ahead][band] = sums[ahead + 1][band];
#pragma unroll
            for (int k = 0; k < 2; k++) add(sums[ahead][band], band / 4, 2 * (LEAD - ahead) + k, planar[4 * k + band % 4]);
        }
        if (turn < LEAD || top + i >= args.band_rows || left + j >= args.band_cols) continue;
        const offset_t at = ((offset_t)(front + turn - LEAD) * args.band_rows + top + i) * args.band_cols + left + j;
        const real gain = GAIN[0] * GAIN[0] * GAIN[0];
        PICTURE(low)[args.low_at + at] = gain * sums[0][0];
        const Sink details = settled(PICTURE(details) + args.details_at + at);
#pragma unroll
        for (int band = 1; band < 8; band++) details[(band - 1) * args.band_samples] = gain * sums[0][band];
    }
}
