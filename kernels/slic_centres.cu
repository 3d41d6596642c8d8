// The centres of a grid's cells: where they start, with SEEDS, and otherwise the means of their pixels.
// A thread takes one cell, whose record is its point, then the sums of its pixels' points, then their count.

KERNEL(1) {
    const int cell = blockIdx.x * THREADS + threadIdx.x;
    if (cell >= args.grid_rows * args.grid_cols) return;
    int* const record = PICTURE(work) + (offset_t)cell * RECORD;
    int point[POINT];
#if SEEDS
    const auto colour = [&](int c, int row, int col) {
        return __ldg(PICTURE(colours) + args.colours_at + c * args.samples + clamped(row, args.rows) * args.cols + clamped(col, args.cols));
    };
    const int middle_row = (2u * (cell / args.grid_cols) + 1) * args.rows / (2 * args.grid_rows);
    const int middle_col = (2u * (cell % args.grid_cols) + 1) * args.cols / (2 * args.grid_cols);
    // The low bits rank equal gradients: the middle, and then the others in order.
    unsigned least = ~0u;
#pragma unroll
    for (int n = 0; n < 9; n++) {
        const int row = clamped(middle_row + n / 3 - 1, args.rows), col = clamped(middle_col + n % 3 - 1, args.cols);
        unsigned gradient = 0;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            const unsigned across = colour(c, row, col + 1) - colour(c, row, col - 1), down = colour(c, row + 1, col) - colour(c, row - 1, col);
            gradient += across * across + down * down;
        }
        least = min(least, 16 * gradient + (n == 4 ? 0 : n + 1));
    }
    const int n = least % 16 ? least % 16 - 1 : 4;
    const int row = clamped(middle_row + n / 3 - 1, args.rows), col = clamped(middle_col + n % 3 - 1, args.cols);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) point[c] = colour(c, row, col);
    point[CHANNELS] = (row * args.weight + args.side / 2) / args.side;
    point[CHANNELS + 1] = (col * args.weight + args.side / 2) / args.side;
#else
    // A sum may have wrapped, but its difference from the old centre's multiple is small.
    const int count = record[2 * POINT];
#pragma unroll
    for (int c = 0; c < POINT; c++) point[c] = record[c] + rounded_mean(record[POINT + c] - unsigned(count) * record[c], max(count, 1));
#endif
#pragma unroll
    for (int n = 0; n < RECORD; n++) record[n] = n < POINT ? point[n] : 0;
}
