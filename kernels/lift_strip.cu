// Two wide lifting steps on the cosets of a lattice. A block marches down a strip of memory rows,
// TAPS lines at a time.
//
// Each thread keeps the recent lines of one column in registers, and filters down them. The stencil's
// other axis runs along the lines, or one line down for each column if SLOPE is 1. For that pass the
// block's threads regroup through shared memory, each taking a run of TAPS samples.
#include "lattice.cuh"

constexpr int LINES = TAPS, PITCH = THREADS + 1, BUFFER = LINES * PITCH + GUARD;

// Step 0 changes the coset FIRST, and step 1 the other, which it trails by LAG lines in all.
constexpr int FIRST = TARGETS[0], SECOND = TARGETS[1];
constexpr int LAG = REACH * (1 + SLOPE), FIRST_LAG = (REACH - LEADS[0]) * (1 + SLOPE);
constexpr int WARM_UP = 2 * (1 + SLOPE);

// The parent of a sloping node holds both cosets in each row of memory, an odd line in the row of
// the even line below it. Those go to and from memory together, or each would move half-used
// sectors. So FIRST is loaded EARLY lines before it is needed, or stored LATE lines after it is done.
constexpr int ROW_SKEW = FIRST == 0 ? 1 : -1;
constexpr int EARLY = SLOPE && SPLIT ? FIRST_LAG + ROW_SKEW : 0;
constexpr int LATE = SLOPE && !SPLIT ? (LAG - FIRST_LAG - ROW_SKEW < REACH ? LAG - FIRST_LAG - ROW_SKEW : REACH) : 0;

// Has L2 fetch 256 bytes at once, which rows that start anywhere gain by.
INLINE float load_among_neighbours(const float* address) {
#if __CUDA_ARCH__ >= 800
    float sample;
    asm("ld.global.nc.L2::256B.f32 %0, [%1];" : "=f"(sample) : "l"(address));
    return sample;
#else
    return __ldg(address);
#endif
}

template <typename Other>
INLINE real load_among_neighbours(Other address) { return __ldg(address); }

// One block's way through memory. Columns count from its core.
struct Strip {
    const Block& block;
    const Node& node;
    const Side* sides;

    // Calls `move(k, address)` for LINES samples of a coset, from `line` on. `plain` takes its place
    // if they are `whole` and no cut of the torus parts them, as is nearly always so.
    template <bool STORE, typename Array, typename Plain, typename Move>
    INLINE void walk(Array picture, int odd, int line, int col, bool whole, Plain plain, Move move) const {
        const Side& side = sides[STORE];
        const unsigned u = block.u + line * node.u_down + col * node.u_across + odd * side.odd_u;
        const unsigned y = block.y + line * node.y_down + col * node.y_across + odd * side.odd_y;
        const offset_t at = odd ? side.odd_at : side.even_at;
        const Place top = locate(node, u, y);
        const int du = REACH * node.u_down, dy = REACH * node.y_down;
        if (whole && unsigned(top.u + du) < node.x_len && unsigned(top.y + dy) < node.y_len &&
            (!SHEARED || unsigned(top.x + du + node.shear * dy) < node.x_len)) {
            constexpr int PERIOD = 1 + HALF_STEPS[STORE];
            const offset_t start = at + doubled_index(side, top);
            Array starts[] = {settled(picture + (start >> 1)), settled(picture + ((start + side.down) >> 1))};
            // The last term is 0. A step known to be the same for all lanes takes three instructions, not one.
            const long long step = side.down * PERIOD / 2 + (top.u >> 31);
#pragma unroll
            for (int k = 0; k < LINES; k++) plain(k, starts[k % PERIOD] + k / PERIOD * step);
        } else {
#pragma unroll
            for (int k = 0; k < LINES; k++)
                move(k, picture + ((at + doubled_index(side, locate(node, u + k * node.u_down, y + k * node.y_down))) >> 1));
        }
    }

    INLINE void load(Source picture, int odd, int line, real (&samples)[LINES]) const {
        const auto read = [&](int k, Source address) { samples[k] = load_among_neighbours(address); };
        walk<false>(picture, odd, line, threadIdx.x - REACH, true, read, read);
    }

    // Asks L2 for LINES lines of a coset, with one thread for each 128 bytes.
    INLINE void prefetch(Source picture, int odd, int line) const {
        const int down = line + threadIdx.x % LINES, col = threadIdx.x / LINES * (128 / sizeof(real)) - REACH;
        if (col > THREADS) return;
        const Side& side = sides[0];
        const unsigned u = block.u + down * node.u_down + col * node.u_across + odd * side.odd_u;
        const unsigned y = block.y + down * node.y_down + col * node.y_across + odd * side.odd_y;
        const offset_t at = (odd ? side.odd_at : side.even_at) + doubled_index(side, locate(node, u, y));
        asm volatile("prefetch.global.L2 [%0];" ::"l"(address_of(picture + (at >> 1))));
    }

    // Of a coset with a `skew`, the block owns lines that many further down.
    INLINE void store(Sink picture, int odd, int skew, int line, int col, const real (&samples)[LINES]) const {
        if (unsigned(col) >= block.cols) return;
        walk<true>(
            picture, odd, line + skew, col, line >= 0 && line + LINES <= block.rows,
            [&](int k, Sink address) { *address = samples[k]; },
            [&](int k, Sink address) { store_if_less(line + k, block.rows, address, samples[k]); });
    }

    INLINE real gain(int odd) const { return odd ? node.odd_sign * GAINS[1] : GAINS[0]; }

    INLINE void store_coset(Sink picture, int odd, int line, const real* lines) const {
        real samples[LINES];
#pragma unroll
        for (int k = 0; k < LINES; k++) samples[k] = gain(odd) * lines[k];
        store(picture, odd, 0, line, threadIdx.x - REACH, samples);
    }

    // Both cosets of rows that interleave them. The warp first deals its samples out anew, so that
    // each store fills whole sectors: half of the warp's columns at a time, the cosets on alternate lanes.
    INLINE void store_rows(Sink picture, int line, int first_skew, const real* first, const real* second) const {
        const int lane = threadIdx.x % 32, odd = lane % 2;
        real halves[2][LINES];
#pragma unroll
        for (int k = 0; k < LINES; k++) {
            const real evens = gain(0) * (FIRST ? second : first)[k], odds = gain(1) * (FIRST ? first : second)[k];
            const real a = __shfl_sync(~0u, lane < 16 ? evens : odds, lane / 2 + 16 * odd);
            const real b = __shfl_sync(~0u, lane < 16 ? odds : evens, lane / 2 + 16 * (1 - odd));
            halves[0][k] = odd ? b : a, halves[1][k] = odd ? a : b;
        }
#pragma unroll
        for (int half = 0; half < 2; half++)
            store(picture, odd, odd == FIRST ? first_skew : 0, line, threadIdx.x - lane + 16 * half + lane / 2 - REACH, halves[half]);
    }
};

// Adds step S's stencil on the newest lines of `source` to `target`. A sloping stencil also needs the
// first pass of the turn before, so each step then has two buffers that take turns.
template <int S, int N>
INLINE void lift(const real (&source)[N], real* target, real sign, int turn) {
    // While the strip warms up, each pass starts only when there are enough lines for it.
    constexpr int LEAD = LEADS[S], FIRST_TURN = 1 + S * (1 + SLOPE);
    if (turn < FIRST_TURN) return;
    real* sums = shared + GUARD;
    real* fresh = sums + BUFFER * (SLOPE ? 1 + 2 * S + (turn & 1) : 1);
#pragma unroll
    for (int k = 0; k < LINES; k++) fresh[k * PITCH + threadIdx.x] = stencil(source, N - LINES - REACH + k);
    if (turn < FIRST_TURN + SLOPE) return;
    __syncthreads();

    real run[LINES + REACH];
    if (SLOPE) {
        const real* stale = sums + BUFFER * (2 + 2 * S - (turn & 1));
#pragma unroll
        for (int n = -REACH; n < LINES; n++) run[n + REACH] = (n < 0 ? stale + LINES * PITCH : fresh)[n * (PITCH + 1) + (int)threadIdx.x];
#pragma unroll
        for (int k = 0; k < LINES; k++) sums[k * (PITCH + 1) + (int)threadIdx.x - (REACH - LEAD)] = stencil(run, k);
    } else if (threadIdx.x < THREADS / LINES * LINES) {
        // With this pitch, neighbouring threads on neighbouring lines meet different banks.
        const int start = threadIdx.x % LINES * PITCH + threadIdx.x / LINES * LINES;
#pragma unroll
        for (int n = 0; n < LINES + REACH; n++) run[n] = fresh[start + n];
#pragma unroll
        for (int k = 0; k < LINES; k++) sums[start + LEAD + k] = stencil(run, k);
    }
    __syncthreads();

#pragma unroll
    for (int k = 0; k < LINES; k++) target[k] += sign * FACTORS[S] * sums[k * PITCH + threadIdx.x];
}

// Drops the oldest lines of `window`, and appends the first LINES of `lines`.
template <int N>
INLINE void push(real (&window)[N], const real* lines) {
#pragma unroll
    for (int k = 0; k < N; k++) window[k] = k + LINES < N ? window[k + LINES] : lines[k + LINES - N];
}

KERNEL(RESIDENT) {
    const Block block = args.blocks[blockIdx.x];
    const Node& node = args.nodes[block.node];
    const Strip strip{block, node, args.sides + 2 * block.node};
    const Source input = settled(PICTURE(input));
    const Sink output = settled(PICTURE(output));

    // The oldest line comes first. In the turn that finishes the lines from `line` on, `second` starts
    // there, and `waiting` and the newest lines of `first` start LEADING lines further down.
    constexpr int LEADING = LAG - FIRST_LAG;
    real second[LAG + LINES] = {}, waiting[EARLY + LINES] = {}, first[REACH + LINES] = {};
    real next_second[LINES], next_first[LINES] = {};
    int line = -WARM_UP * LINES;
    strip.load(input, SECOND, line + LAG, next_second);

#pragma unroll 1
    for (int turn = 0; line < block.rows; turn++, line += LINES) {
        push(second, next_second), push(waiting, next_first);
        if (line + LINES < block.rows) {
            strip.load(input, SECOND, line + LINES + LAG, next_second);
            strip.load(input, FIRST, line + LINES + LEADING + EARLY, next_first);
        }
        // Only a merge gains by this.
        if (!SPLIT && line + 2 * LINES < block.rows) {
            strip.prefetch(input, SECOND, line + 2 * LINES + LAG);
            strip.prefetch(input, FIRST, line + 2 * LINES + LEADING);
        }
        lift<0>(second, waiting, node.step_sign, turn);
        push(first, waiting);
        if (!LATE && line + LEADING + LINES > 0) strip.store_coset(output, FIRST, line + LEADING, first + REACH);
        lift<1>(first, second, node.step_sign, turn);
        if (line < 0) continue;
        if (LATE) strip.store_rows(output, line, LEADING - LATE, first + REACH - LATE, second);
        else strip.store_coset(output, SECOND, line, second);
    }
}
