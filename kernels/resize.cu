// Mirror padding and cropping. A thread copies ROWS samples of one column.

INLINE int mirror(int index, int length) {
    if (index < length) return index;
    const int folded = index % (2 * length);
    return min(folded, 2 * length - 1 - folded);
}

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, col = blockIdx.x % args.strips * THREADS + threadIdx.x;
    if (col >= args.cols) return;
    const Source from = PICTURE(input) + args.input_at + mirror(col, args.input_cols);
    const Sink to = PICTURE(output) + args.output_at + col;

    real samples[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) samples[k] = from[(offset_t)mirror(top + k, args.input_rows) * args.input_cols];
#pragma unroll
    for (int k = 0; k < ROWS; k++)
        if (top + k < args.rows) to[(offset_t)(top + k) * args.cols] = samples[k];
}
