// Gives each pixel the nearest of the nine centres around its cell. With LABELS it stores that, and otherwise
// it adds the pixel to the centre's sums.
//
// A block stays within one row of cells, and has the records of its cells and their neighbours in shared memory.
// A thread goes down a column, so its nine centres stay in registers, and it sums a run of one label there too.
// A key is 16 times a distance, less the pixel's own square, plus 4 bits that name the centre.

// A place that no pixel is near.
constexpr int FAR = -(1 << 28);
constexpr int OWN = 1 * 4 + 1, AHEAD = 4;

KERNEL(1) {
    const int strip = blockIdx.x % args.strips, band = blockIdx.x / args.strips, cell_row = band / args.parts;
    const auto first_row = [&](int cell) { return int(unsigned(cell * args.rows + args.grid_rows - 1) / args.grid_rows); };
    const auto cell_of = [&](int col) { return int(unsigned(min(col, args.cols - 1) * args.grid_cols) / args.cols); };
    const int top = first_row(cell_row) + band % args.parts * args.part, bottom = min(top + args.part, first_row(cell_row + 1));
    const int col = strip * THREADS + threadIdx.x, cell_col = cell_of(col);
    const int left = cell_of(strip * THREADS) - 1, pitch = (cell_of(strip * THREADS + THREADS - 1) + 2 - left) * RECORD;
    int* const table = (int*)shared;
    const auto stored = [&](int row, int n) { return PICTURE(work) + ((offset_t)row * args.grid_cols + left) * RECORD + n; };

    const int* const colours = settled(PICTURE(colours) + args.colours_at + min(col, args.cols - 1));
    int ahead[AHEAD][CHANNELS];
    const auto fetch = [&](int k, int row) {
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) ahead[k][c] = __ldg(colours + c * args.samples + min(row, bottom - 1) * args.cols);
    };
#pragma unroll
    for (int k = 0; k < AHEAD; k++) fetch(k, top + k);

    for (int n = threadIdx.x; n < pitch; n += THREADS) {
#pragma unroll
        for (int j = 0; j < 3; j++) {
            const bool exists = unsigned(cell_row + j - 1) < args.grid_rows && unsigned(left + n / RECORD) < args.grid_cols;
            table[j * pitch + n] = n % RECORD >= POINT ? 0 : exists ? *stored(cell_row + j - 1, n) : FAR;
        }
    }
    __syncthreads();

    int* const corner = table + (cell_col - 1 - left) * RECORD;
    const int x = unsigned(col * args.weight + args.side / 2) / args.side;
    int factors[9][CHANNELS], bases[9], heights[9];
#pragma unroll
    for (int n = 0; n < 9; n++) {
        const int* const centre = corner + n / 3 * pitch + n % 3 * RECORD;
        const int across = centre[CHANNELS + 1] - x;
        unsigned square = unsigned(across) * across;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) factors[n][c] = -32u * centre[c], square += unsigned(centre[c]) * centre[c];
        bases[n] = 16 * square + n / 3 * 4 + n % 3;
        heights[n] = abs(across) <= args.weight ? 4 * centre[CHANNELS] : FAR;
    }

    int y = unsigned(top * args.weight + args.side / 2) / args.side, rest = top * args.weight + args.side / 2 - y * args.side;
    [[maybe_unused]] int run = OWN, count = 0, sums[CHANNELS + 1] = {};
    [[maybe_unused]] const auto flush = [&] {
        int* const to = corner + run / 4u * pitch + run % 4u * RECORD + POINT;
#pragma unroll
        for (int c = 0; c <= CHANNELS; c++) atomicAdd(to + c, sums[c]), sums[c] = 0;
        atomicAdd(to + CHANNELS + 1, count * x);
        atomicAdd(to + POINT, count);
        count = 0;
    };
    for (int start = top; start < bottom && col < args.cols; start += AHEAD) {
#pragma unroll
        for (int k = 0; k < AHEAD; k++) {
            if (start + k >= bottom) break;
            int best = 0x7ffffff0 + OWN;
#pragma unroll
            for (int n = 0; n < 9; n++) {
                const int down = 4 * y - heights[n];
                unsigned key = bases[n] + unsigned(down) * down;
#pragma unroll
                for (int c = 0; c < CHANNELS; c++) key += unsigned(factors[n][c]) * ahead[k][c];
                if (abs(down) <= 4 * args.weight) best = min(best, int(key));
            }
            best &= 15;
#if LABELS
            PICTURE(labels)[args.labels_at + (start + k) * args.cols + col] = (cell_row + best / 4 - 1) * args.grid_cols + cell_col + best % 4 - 1;
#else
            if (best != run && count) flush();
            run = best, count++, sums[CHANNELS] += y;
#pragma unroll
            for (int c = 0; c < CHANNELS; c++) sums[c] += ahead[k][c];
#endif
            fetch(k, start + k + AHEAD);
            y += args.rise, rest += args.rise_rest;
            if (rest >= args.side) y++, rest -= args.side;
        }
    }
#if !LABELS
    if (count) flush();
    __syncthreads();
    for (int n = threadIdx.x; n < pitch; n += THREADS) {
#pragma unroll
        for (int j = 0; j < 3; j++) {
            if (n % RECORD >= POINT && table[j * pitch + n]) atomicAdd(stored(cell_row + j - 1, n), table[j * pitch + n]);
        }
    }
#endif
}
