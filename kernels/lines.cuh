// A warp moves a whole line between memory and shared memory.

// A mirrored axis is a circle of twice its length.
template <bool MIRROR>
INLINE unsigned unfolded(unsigned at, int length) {
    return MIRROR ? min(at, 2 * length - 1 - at) : at;
}

// No row is shorter than a warp. This fetches COUNT columns of `row` from `col` on.
// `line` is this lane's first place, and its next is STEP further on.
template <int COUNT, int STEP, bool MIRROR>
INLINE void fetch_line(real* line, const real* row, unsigned col, int cols) {
    const unsigned lane = threadIdx.x % 32;
    if (col + COUNT <= cols) {
        const real* from = settled(row + (col + lane));
#pragma unroll
        for (int k = 0; k < COUNT / 32; k++) fetch_if(true, line + k * STEP, from + 32 * k);
        return;
    }
    row = settled(row), col = settled(advance(col, lane, cols << MIRROR));
#pragma unroll
    for (int k = 0; k < COUNT / 32; k++, col = advance(col, 32, cols << MIRROR))
        fetch_if(true, line + k * STEP, row + unfolded<MIRROR>(col, cols));
}

// The reverse, for the first `width` of COUNT columns. They wrap, and are never mirrored.
template <int COUNT, int STEP>
INLINE void store_line(const real* line, real* row, unsigned col, int cols, int width, real gain) {
    const int lane = threadIdx.x % 32, room = max(width - lane, 0);
    real samples[COUNT / 32];
#pragma unroll
    for (int k = 0; k < COUNT / 32; k++) samples[k] = gain * line[k * STEP];
    if (col + width <= cols) {
        real* to = settled(row + (col + lane));
#pragma unroll
        for (int k = 0; k < COUNT / 32; k++) store_if_less(32 * k, room, to + 32 * k, samples[k]);
        return;
    }
    row = settled(row), col = settled(advance(col, lane, cols));
#pragma unroll
    for (int k = 0; k < COUNT / 32; k++, col = advance(col, 32, cols))
        store_if_less(32 * k, room, row + col, samples[k]);
}
