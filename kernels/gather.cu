// Copies from a sheared and twisted torus. A thread takes ROWS samples of one column.

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, col = blockIdx.x % args.strips * THREADS + threadIdx.x;
    if (col >= args.cols) return;
    real samples[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        const int r = min(top + k, args.rows - 1), c = (col << args.output_shift) + (r & args.output_shift);
        const int u = ALONG_ROW_INDEX ? r + args.first_row : c + args.first_col;
        const int inside = wrap(u, args.x_len), turns = (u - inside) / args.x_len;
        const int y = wrap((ALONG_ROW_INDEX ? c + args.first_col : r + args.first_row) + args.twist * turns, args.y_len);
        const int x = wrap(inside + args.shear * y, args.x_len);
        const real* input = args.odd_points >> (2 * (r & 1) + (c & 1)) & 1 ? PICTURE(odd) + args.odd_at : PICTURE(even) + args.even_at;
        samples[k] = __ldg(input + (offset_t)(ALONG_ROW_INDEX ? x : y) * args.input_cols + ((ALONG_ROW_INDEX ? y : x) >> args.input_shift));
    }
#pragma unroll
    for (int k = 0; k < ROWS; k++)
        if (top + k < args.rows) PICTURE(output)[args.output_at + (offset_t)(top + k) * args.cols + col] = samples[k];
}
