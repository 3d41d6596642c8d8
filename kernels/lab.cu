// CIELAB colours in integers. A thread takes ROWS pixels of one column.

// Devices divide differently, so the quotient only finds two levels, and products choose between them.
INLINE int level(real sample, real black, real width) {
    const real scaled = (sample - black) * 255;
    const int below = clamped(int(scaled * quick_reciprocal(width)), 255);
    const real middle = (below + real(0.5)) * width;
    return width > 0 ? below + (scaled > middle || (scaled == middle && below % 2)) : 0;
}

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, col = blockIdx.x % args.strips * THREADS + threadIdx.x;
    if (col >= args.cols) return;
    const real* input = PICTURE(input) + args.input_at;
    const real black = PICTURE(ends)[args.ends_at], width = PICTURE(ends)[args.ends_at + 1] - black;

    // Adds `weight` times the colour of the nearest pixel to `sums`.
    const auto add = [&](int row, int col, int weight, int* sums) {
        const int at = clamped(row, args.rows) * args.cols + clamped(col, args.cols);
        int levels[CHANNELS];
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) levels[c] = level(__ldg(input + c * args.samples + at), black, width);
#if COLOUR
        const auto entry = [&](int n) { return int(__ldg(&args.tables->a + n)); };
        const int r = entry(levels[0]), g = entry(levels[1]), b = entry(levels[2]);
        int roots[3];
#pragma unroll
        for (int c = 0; c < 3; c++) roots[c] = entry(256 + (TO_XYZ[3 * c] * r + TO_XYZ[3 * c + 1] * g + TO_XYZ[3 * c + 2] * b + 2048 >> 12));
        sums[0] += weight * ((116 * roots[1] + 512 >> 10) - 256);
        sums[1] += weight * (500 * (roots[0] - roots[1]) + 512 >> 10);
        sums[2] += weight * (200 * (roots[1] - roots[2]) + 512 >> 10);
#else
        sums[0] += weight * ((1600 * levels[0] + 127) / 255);
#endif
    };

    constexpr int MARGIN = SMOOTH;
    int lines[ROWS + 2 * MARGIN][CHANNELS] = {};
#pragma unroll
    for (int k = 0; k < ROWS + 2 * MARGIN; k++) {
#pragma unroll
        for (int across = -MARGIN; across <= MARGIN; across++) add(top + k - MARGIN, col + across, across ? 1 : 1 + MARGIN, lines[k]);
    }
#pragma unroll
    for (int n = 0; n < ROWS * CHANNELS; n++) {
        const int k = n / CHANNELS, c = n % CHANNELS;
        const int colour = SMOOTH ? lines[k][c] + 2 * lines[k + MARGIN][c] + lines[k + 2 * MARGIN][c] + 8 >> 4 : lines[k][c];
        if (top + k < args.rows) PICTURE(output)[args.output_at + c * args.samples + (top + k) * args.cols + col] = colour;
    }
}
