// A warp moves a whole line between memory and shared memory.

// A mirrored axis is a circle of twice its length.
template <bool MIRROR>
INLINE unsigned unfolded(unsigned at, int length) {
    return MIRROR ? min(at, 2 * length - 1 - at) : at;
}

// No row is shorter than a warp. This fetches COUNT columns for each lane, of `row` from `col` on.
// `line` is this lane's first place, and its next is STEP further on.
template <int STEP, bool MIRROR, int COUNT, typename T>
INLINE void fetch_line(Fetch<1> (&fetches)[COUNT], real* line, const T* row, unsigned col, int cols) {
    const unsigned lane = threadIdx.x % 32;
    if (col + 32 * COUNT <= cols) {
        const T* from = settled(row + (col + lane));
#pragma unroll
        for (int k = 0; k < COUNT; k++) fetches[k].start(true, line + k * STEP, from + 32 * k);
        return;
    }
    row = settled(row), col = settled(advance(col, lane, cols << MIRROR));
#pragma unroll
    for (int k = 0; k < COUNT; k++, col = advance(col, 32, cols << MIRROR))
        fetches[k].start(true, line + k * STEP, row + unfolded<MIRROR>(col, cols));
}

// Ends that in the next turn.
template <int STEP, int COUNT, typename T>
INLINE void finish_line(const Fetch<1> (&fetches)[COUNT], real* line, const T* row) {
#pragma unroll
    for (int k = 0; k < COUNT; k++) fetches[k].finish(true, line + k * STEP, row);
}

// Stores the first `width` of COUNT columns. They wrap, and are never mirrored.
template <int COUNT, int STEP, typename T>
INLINE void store_line(const real* line, T* row, unsigned col, int cols, int width, real gain) {
    const int lane = threadIdx.x % 32, room = max(width - lane, 0);
    real samples[COUNT / 32];
#pragma unroll
    for (int k = 0; k < COUNT / 32; k++) samples[k] = gain * line[k * STEP];
    if (col + width <= cols) {
        T* to = settled(row + (col + lane));
#pragma unroll
        for (int k = 0; k < COUNT / 32; k++) store_if_less(32 * k, room, to + 32 * k, samples[k]);
        return;
    }
    row = settled(row), col = settled(advance(col, lane, cols));
#pragma unroll
    for (int k = 0; k < COUNT / 32; k++, col = advance(col, 32, cols))
        store_if_less(32 * k, room, row + col, samples[k]);
}
