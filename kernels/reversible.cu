// A level of the integer 5/3 transform. A thread makes ROWS quads of samples, one above the other,
// from the five columns around them. Reflection keeps each sample's parity, and commutes with lifting.

#include "fold.cuh"

constexpr int HEIGHT = 2 * ROWS + 3;
// Where the first quad lies in the window. So the step that comes first is always at odd places.
constexpr int LEAD = SPLIT ? 2 : 1;

// `line(n)` is sample `n` of `length`. Sums are unsigned so that they wrap.
template <typename Line>
INLINE void lift(int length, Line line) {
#pragma unroll
    for (int start = 1; start <= 2; start++)
#pragma unroll
        for (int n = start; n < length - start; n += 2) {
            const unsigned sum = line(n - 1) + line(n + 1);
            const unsigned change = (start == 1) == SPLIT ? int(sum) >> 1 : int(sum + 2) >> 2;
            line(n) += start == 1 ? -change : change;
        }
}

INLINE auto band(const Args& args, int odd_row, int odd_col, int i, int j) {
    const offset_t starts[] = {args.band0_at, args.band1_at, args.band2_at, args.band3_at};
    const offset_t at = starts[odd_row + 2 * odd_col] + (offset_t)i * (odd_col ? args.odd_cols : args.cols) + j;
    return (odd_row || odd_col ? PICTURE(details) : PICTURE(low)) + at;
}

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, j = blockIdx.x % args.strips * THREADS + threadIdx.x;
    if (j >= args.cols) return;
    const auto image = PICTURE(image) + args.image_at;

    int cols[5];
    Walk across(args.folds[1], 2 * j), down(args.folds[0], 2 * top);
#pragma unroll
    for (int c = 0; c < 5; c++, across.advance()) cols[c] = across.index();
    unsigned window[HEIGHT][5];
#pragma unroll
    for (int r = 0; r < HEIGHT; r++, down.advance())
#pragma unroll
        for (int c = 0; c < 5; c++)
            window[r][c] = SPLIT ? image[(offset_t)min(down.index(), args.height - 1) * args.width + min(cols[c], args.width - 1)]
                                 : *band(args, (r + LEAD) % 2, (c + LEAD) % 2, down.index() >> 1, cols[c] >> 1);

#pragma unroll
    for (int pass = 0; pass < 2; pass++) {
        const bool columns = (pass == 0) == SPLIT;
#pragma unroll
        for (int k = 0; k < (columns ? 5 : HEIGHT); k++)
            lift(columns ? HEIGHT : 5, [&](int n) -> unsigned& { return columns ? window[n][k] : window[k][n]; });
    }

#pragma unroll
    for (int r = 0; r < 2 * ROWS; r++)
#pragma unroll
        for (int c = 0; c < 2; c++) {
            const int sample = window[r + LEAD][c + LEAD];
#if SPLIT
            if (top + r / 2 < (r % 2 ? args.odd_rows : args.rows) && (c == 0 || j < args.odd_cols)) *band(args, r % 2, c, top + r / 2, j) = sample;
#else
            if (2 * top + r < args.height && 2 * j + c < args.width) image[(offset_t)(2 * top + r) * args.width + 2 * j + c] = sample;
#endif
        }
}
