// A sparse sum along each axis. Nearly every row and column has one term, so the first ones are loaded together.

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, col = blockIdx.x % args.strips * THREADS + threadIdx.x;
    if (col >= args.cols) return;
    const int first = args.starts[args.rows + col].at, end = args.starts[args.rows + col + 1].at;
    int starts[ROWS + 1];
#pragma unroll
    for (int k = 0; k <= ROWS; k++) starts[k] = args.starts[min(top + k, args.rows)].at;
    real sums[ROWS] = {};
    for (int n = first; n < end; n++) {
        const Term across = args.terms[n];
        const auto term = [&](int m) {
            const Term down = args.terms[m];
            return across.weight * down.weight * __ldg(PICTURE(input) + args.input_at + (offset_t)down.at * args.input_cols + across.at);
        };
#pragma unroll
        for (int k = 0; k < ROWS; k++) sums[k] += starts[k] < starts[k + 1] ? term(starts[k]) : 0;
#pragma unroll
        for (int k = 0; k < ROWS; k++)
            for (int m = starts[k] + 1; m < starts[k + 1]; m++) sums[k] += term(m);
    }
#pragma unroll
    for (int k = 0; k < ROWS; k++)
        if (top + k < args.rows) PICTURE(output)[args.output_at + (offset_t)(top + k) * args.cols + col] = sums[k];
}
