// The inverse of `volume_analysis`, a slice of the bands at a turn. Some threads merge a column of two bands in registers.
// Each then merges 2x2 samples along their rows, and adds those to its sums along the depth.

#include "fold.cuh"

INLINE void add(real& sum, int phase, int channel, int tap, real sample) {
    if (FILTERS[(2 * phase + channel) * TAPS + tap] != 0) sum += FILTERS[(2 * phase + channel) * TAPS + tap] * sample;
}

KERNEL(RESIDENT) {
    const int tile = blockIdx.x % args.tiles, front = blockIdx.x / args.tiles * args.run;
    const int top = tile / args.strips * ROWS, left = tile % args.strips * COLS, i = threadIdx.x / COLS, j = threadIdx.x % COLS;
    // The two bits of a part are the channels along the depth and along the row.
    const int turns = min(args.run, (args.depth + 1) / 2 - front) + LEAD, part = threadIdx.x / BREADTH, col = threadIdx.x % BREADTH;
    const Fold& rows = args.folds[1];
    const bool inside = top + rows.first >= 0 && top + rows.first + SPAN - 1 <= rows.last;
    const Walk across(args.folds[2], left + col), first_row(rows, top);
    const Source high = PICTURE(details) + args.details_at + (part % 4 / 2 * 4 + part % 2 + 1) * args.band_samples + across.index();
    const Source low = part ? high - 2 * args.band_samples : PICTURE(low) + args.low_at + across.index();
    Walk deep(args.folds[0], front);

    real samples[2][SPAN], weight;
    const auto load = [&] {
        const offset_t at = ((offset_t)deep.index() * args.band_rows + (inside ? top + rows.first : 0)) * args.band_cols;
        const Source own[] = {settled(low + at), settled(high + at)};
        weight = WEIGHTED ? deep.weight() * across.weight() : 1;
        deep.advance();
        if (inside) {
#pragma unroll
            for (int k = 0; k < 2 * SPAN; k++) samples[k % 2][k / 2] = __ldg(own[k % 2] + (offset_t)(k / 2) * args.band_cols);
            return;
        }
        Walk down = first_row;
        // Otherwise every row's place would be kept from turn to turn, in a register of its own.
        asm volatile("" : "+r"(down.phase));
#pragma unroll
        for (int k = 0; k < SPAN; k++, down.advance())
#pragma unroll
            for (int n = 0; n < 2; n++) samples[n][k] = (WEIGHTED ? down.weight() : 1) * __ldg(own[n] + (offset_t)down.index() * args.band_cols);
    };
    if (part < 4) load();

    // The sums of the next 2x2x2 samples, the nearest first. The last stay 0.
    real sums[LEAD + 2][8] = {};
    for (int turn = 0; turn < turns; turn++) {
        real* const room = shared + turn % 2 * 8 * ROWS * BREADTH;
        if (part < 4) {
#pragma unroll
            for (int n = 0; n < 2 * ROWS; n++) {
                real sum = 0;
#pragma unroll
                for (int k = 0; k < 2 * TAPS; k++) add(sum, n % 2, k % 2, k / 2, samples[k % 2][n / 2 + k / 2]);
                room[(2 * ROWS * part + n) * BREADTH + col] = weight * sum;
            }
            if (turn + 1 < turns) load();
        }
        __syncthreads();

        real planar[8] = {};
#pragma unroll
        for (int n = 0; n < 8 * TAPS; n++) {
            const int own = n % 4, row = n / 4 % 2, tap = n / 8;
            const real sample = room[(2 * ROWS * own + 2 * i + row) * BREADTH + j + tap];
#pragma unroll
            for (int k = 0; k < 2; k++) add(planar[own / 2 * 4 + 2 * row + k], k, own % 2, tap, sample);
        }
#pragma unroll
        for (int n = 0; n < 8 * TAPS; n++) {
            const int ahead = n / 8, corner = n % 8;
            sums[ahead][corner] = sums[ahead + 1][corner];
#pragma unroll
            for (int k = 0; k < 2; k++) add(sums[ahead][corner], corner / 4, k, LEAD - ahead, planar[4 * k + corner % 4]);
        }
        const int x = 2 * (left + j);
        if (turn < LEAD || x >= args.width) continue;
#pragma unroll
        for (int n = 0; n < 4; n++) {
            const int z = 2 * (front + turn - LEAD) + n / 2, y = 2 * (top + i) + n % 2;
            if (z >= args.depth || y >= args.height) continue;
            const Sink to = PICTURE(image) + args.image_at + ((offset_t)z * args.height + y) * args.width + x;
            const real gain = GAIN[0] * GAIN[0] * GAIN[0], first = gain * sums[0][2 * n], second = gain * sums[0][2 * n + 1];
            if (WIDE) store_vector<2>(to, {{first, second}});
            else to[0] = first;
            if (!WIDE && x + 1 < args.width) to[1] = second;
        }
    }
}
