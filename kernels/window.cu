// Window means and deviations. A block goes down a strip, ROWS rows at a time. Each thread sums one column in
// its registers. Through shared memory it then sums ROWS neighbours of one row, and through that again it stores.

constexpr int LEAD = SIDE / 2, TRAIL = (SIDE - 1) / 2, PITCH = THREADS + 4, RESULT_PITCH = COLS + 4;

// Each window is a suffix, the part that all have in common, and a prefix. So nothing is subtracted.
template <bool SQUARED, int N>
INLINE void window_sums(const real (&samples)[N], real (&sums)[ROWS]) {
    const auto plus = [&](real sum, int n) { return SQUARED ? sum + samples[n] * samples[n] : sum + samples[n]; };
#if NARROW
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        sums[k] = 0;
#pragma unroll
        for (int n = 0; n < SIDE; n++) sums[k] = plus(sums[k], k + n);
    }
#else
    real suffix = 0, prefix = 0;
#pragma unroll
    for (int n = SIDE - 1; n >= 0; n--) {
        suffix = plus(suffix, n);
        if (n < ROWS) sums[n] = suffix;
    }
#pragma unroll
    for (int k = 1; k < ROWS; k++) sums[k] += prefix = plus(prefix, SIDE - 1 + k);
#endif
}

INLINE void row_sums(const real* line, real (&sums)[ROWS]) {
    alignas(16) real samples[(SPAN + 3) / 4 * 4];
#pragma unroll
    for (int q = 0; 4 * q < SPAN; q++) reinterpret_cast<Samples<4>*>(samples)[q] = reinterpret_cast<const Samples<4>*>(line)[q];
    window_sums<false>(samples, sums);
}

// One column of a surface.
struct Column {
    const Args& args;
    const real* source;
#if COARSE
    real weights[6];
    // Rows of nodes, already interpolated to this column. The last five are the first of chunk `next`.
    Samples<2> nodes[NODES];
    int next = -1;

    INLINE Column(const Args& args, const real* surface, int col) : args(args), source(settled(surface + col / STRIDE * 2)) {
#pragma unroll
        for (int n = 0; n < 6; n++) weights[n] = WEIGHTS[col % STRIDE * 6 + n];
    }

    INLINE Samples<2> node(int row) const {
        const auto* line = reinterpret_cast<const Samples<2>*>(source + (offset_t)min(row, args.input_rows - 1) * args.input_cols);
        Samples<2> sum = {};
#pragma unroll
        for (int n = 0; n < 6; n++) {
            const Samples<2> z = line[n];
            sum.at[0] += weights[n] * z.at[0], sum.at[1] += weights[n] * z.at[1];
        }
        return sum;
    }

    INLINE void interpolate(int chunk, real* samples) {
        const int first = chunk * (ROWS / STRIDE);
        if (chunk != next) {
#pragma unroll
            for (int n = 0; n < 5; n++) nodes[NODES - 5 + n] = node(first + n);
        }
#pragma unroll
        for (int n = 0; n < NODES; n++) nodes[n] = n < 5 ? nodes[NODES - 5 + n] : node(first + n);
        next = chunk + 1;
#pragma unroll
        for (int k = 0; k < ROWS; k++) {
            real x = 0, y = 0;
#pragma unroll
            for (int n = 0; n < 6; n++) x += WEIGHTS[k % STRIDE * 6 + n] * nodes[k / STRIDE + n].at[0], y += WEIGHTS[k % STRIDE * 6 + n] * nodes[k / STRIDE + n].at[1];
            samples[k] = quick_sqrt(x * x + y * y);
        }
    }

    // The rows that `chunk` adds. Threads that read the same sector take one each.
    INLINE void fetch_ahead(int chunk) const {
        const int row = chunk * (ROWS / STRIDE) + 5 + threadIdx.x % (ROWS / STRIDE);
        prefetch(source + (offset_t)max(0, min(row, args.input_rows - 1)) * args.input_cols + threadIdx.x / (ROWS / STRIDE) % 2 * 10);
    }

    // Past a border, the chunks inside are interpolated and their rows sorted through shared memory.
    INLINE void load(int top, real* samples) {
        const bool inside = top >= 0 && top + ROWS <= args.rows;
        int least = top, most = top;
        if (!inside) {
            const int first = mirrored(top, args.rows), last = mirrored(top + ROWS - 1, args.rows);
            const bool turns = abs(first - last) != ROWS - 1;
            least = turns && min(first, last) < ROWS ? 0 : min(first, last);
            most = turns && max(first, last) >= args.rows - ROWS ? args.rows - 1 : max(first, last);
        }
        real* sorted = shared + threadIdx.x;
        for (int chunk = least / ROWS; chunk <= most / ROWS; chunk++) {
            interpolate(chunk, samples);
            if (inside) return;
#pragma unroll
            for (int k = 0; k < ROWS; k++) sorted[(ROWS + k) * PITCH] = samples[k];
#pragma unroll 4
            for (int k = 0; k < ROWS; k++) {
                const unsigned from = mirrored(top + k, args.rows) - chunk * ROWS;
                if (from < ROWS) sorted[k * PITCH] = sorted[(ROWS + from) * PITCH];
            }
        }
#pragma unroll
        for (int k = 0; k < ROWS; k++) samples[k] = sorted[k * PITCH];
    }
#else
    INLINE Column(const Args& args, const real* surface, int col) : args(args), source(settled(surface + col)) {}

    // One thread of each eight takes a row's sector.
    INLINE void fetch_ahead(int chunk) const {
#pragma unroll
        for (int k = 0; k < ROWS; k += 8) prefetch(source + (offset_t)max(0, min(chunk * ROWS + k + int(threadIdx.x % 8), args.rows - 1)) * args.input_cols);
    }

    INLINE void load(int top, real* samples) { load_mirrored<ROWS>(samples, source, top, args.rows, args.input_cols); }
#endif
};

INLINE void store(const Args& args, const real* results, real* plane, int top, int left) {
    constexpr int EACH = ALIGNED ? 4 : 1;
    const int row = threadIdx.x / (COLS / EACH), col = threadIdx.x % (COLS / EACH) * EACH;
    if (left + col >= args.cols) return;
    real* first = settled(plane + ((offset_t)(top + row) * args.cols + left + col));
    Samples<EACH> samples[ROWS / EACH];
#pragma unroll
    for (int k = 0; k < ROWS; k += EACH) samples[k / EACH] = *reinterpret_cast<const Samples<EACH>*>(results + (row + k) * RESULT_PITCH + col);
#pragma unroll
    for (int k = 0; k < ROWS; k += EACH)
        if (unsigned(top + row + k) < args.rows) *reinterpret_cast<Samples<EACH>*>(first + (offset_t)k * args.cols) = samples[k / EACH];
}

KERNEL(RESIDENT) {
    const int left = blockIdx.x % args.strips * COLS, first = blockIdx.x / args.strips % args.shares * args.share;
    const Surface surface = args.surfaces[blockIdx.x / args.strips / args.shares];
    Column column(args, PICTURE(input) + surface.input_at, mirrored(left - LEAD + int(threadIdx.x), args.cols));
    real *const results = shared + 2 * ROWS * PITCH, history[SPAN] = {};

    constexpr int WARMING = (SIDE + ROWS - 2) / ROWS;
    for (int chunk = first - WARMING - 3 * COARSE; chunk <= first; chunk++) column.fetch_ahead(chunk);
    for (int chunk = first - WARMING; chunk < min(first + args.share, args.chunks); chunk++) {
#pragma unroll
        for (int n = 0; n < SIDE - 1; n++) history[n] = history[n + ROWS];
        column.load(chunk * ROWS, history + SIDE - 1);
        if (chunk < first) continue;
        if (chunk + 1 < first + args.share) column.fetch_ahead(chunk + 1);
        real sums[2][ROWS];
        window_sums<false>(history, sums[0]);
        if (DEVIATIONS) window_sums<true>(history, sums[1]);
#pragma unroll
        for (int k = 0; k < (1 + DEVIATIONS) * ROWS; k++) shared[k * PITCH + threadIdx.x] = sums[k / ROWS][k % ROWS];
        __syncthreads();
        if (threadIdx.x < COLS) {
            const int row = threadIdx.x % ROWS, inset = threadIdx.x / ROWS * ROWS;
            row_sums(shared + row * PITCH + inset, sums[0]);
            if (DEVIATIONS) row_sums(shared + (ROWS + row) * PITCH + inset, sums[1]);
#pragma unroll
            for (int q = 0; q < ROWS; q += 4) {
                Samples<4> means, deviations;
#pragma unroll
                for (int k = 0; k < 4; k++) {
                    const real mean = means.at[k] = sums[0][q + k] * real(1.0 / (SIDE * SIDE));
                    if (DEVIATIONS) deviations.at[k] = SIDE == 1 ? 0 : quick_sqrt(max(sums[1][q + k] * real(1.0 / (SIDE * SIDE)) - mean * mean, real(0)));
                }
                *reinterpret_cast<Samples<4>*>(results + row * RESULT_PITCH + inset + q) = means;
                if (DEVIATIONS) *reinterpret_cast<Samples<4>*>(results + (ROWS + row) * RESULT_PITCH + inset + q) = deviations;
            }
        }
        __syncthreads();
        if (threadIdx.x < COLS) {
            store(args, results, PICTURE(output) + surface.mean_at, chunk * ROWS - TRAIL, left);
            if (DEVIATIONS) store(args, results + ROWS * RESULT_PITCH, PICTURE(output) + surface.deviation_at, chunk * ROWS - TRAIL, left);
        }
    }
}
