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

// A thread's column.
struct Column {
    const Node& node;
    const Side* sides;
    unsigned u, y;

    // Where LINES samples of a coset are, from line `first` on.
    template <bool STORE, int ODD>
    INLINE void find(int first, offset_t (&indices)[LINES]) const {
        const Side& side = sides[STORE];
        const unsigned top_u = u + first * node.u_down + ODD * side.odd_u, top_y = y + first * node.y_down + ODD * side.odd_y;
        const offset_t at = ODD ? side.odd_at : side.even_at;
        const Place top = locate(node, top_u, top_y);
        const int du = REACH * node.u_down, dy = REACH * node.y_down;
        const bool uncut = unsigned(top.u + du) < node.x_len && unsigned(top.y + dy) < node.y_len &&
                           (!SHEARED || unsigned(top.x + du + node.shear * dy) < node.x_len);
        if (uncut) {
            const offset_t start = at + doubled_index(side, top);
#pragma unroll
            for (int k = 0; k < LINES; k++)
                indices[k] = HALF_STEPS[STORE] ? (start + k * side.down) >> 1 : (start >> 1) + k * (side.down >> 1);
        } else {
#pragma unroll
            for (int k = 0; k < LINES; k++)
                indices[k] = (at + doubled_index(side, locate(node, top_u + k * node.u_down, top_y + k * node.y_down))) >> 1;
        }
    }

    template <int ODD>
    INLINE void load(const real* picture, int first, real (&samples)[LINES]) const {
        offset_t indices[LINES];
        find<false, ODD>(first, indices);
#pragma unroll
        for (int k = 0; k < LINES; k++) samples[k] = __ldg(picture + indices[k]);
    }

    // The block owns the lines from SKEW to `end + SKEW`.
    template <int ODD, int SKEW = 0>
    INLINE void store(real* picture, int first, int end, const real* samples) const {
        offset_t indices[LINES];
        find<true, ODD>(first + SKEW, indices);
        const real gain = ODD ? node.odd_sign * GAINS[1] : GAINS[0];
#pragma unroll
        for (int k = 0; k < LINES; k++) store_if_less(first + k, end, picture + indices[k], gain * samples[k]);
    }
};

// Adds step S's stencil on the newest lines of `source` to `target`. A sloping stencil also needs the
// first pass of the turn before, so each step then has two buffers that take turns.
template <int S, int N>
INLINE void lift(const real (&source)[N], real* target, real sign, int turn) {
    constexpr int LEAD = LEADS[S];
    real* sums = shared + GUARD;
    real* fresh = sums + BUFFER * (SLOPE ? 1 + 2 * S + (turn & 1) : 1);
#pragma unroll
    for (int k = 0; k < LINES; k++) fresh[k * PITCH + threadIdx.x] = stencil(source, N - LINES - REACH + k);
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
    const int col = threadIdx.x - REACH, end = unsigned(col) < block.cols ? block.rows : 0;
    const Column column{node, args.sides + 2 * block.node, unsigned(block.u + col * node.u_across), unsigned(block.y + col * node.y_across)};
    const real* input = settled(PICTURE(input));
    real* output = settled(PICTURE(output));

    // The oldest line comes first. In the turn that finishes the lines from `line` on, `second` starts
    // there, and `waiting` and the newest lines of `first` start LEADING lines further down.
    constexpr int LEADING = LAG - FIRST_LAG;
    real second[LAG + LINES] = {}, waiting[EARLY + LINES] = {}, first[REACH + LINES] = {};
    real next_second[LINES], next_first[LINES];
    const auto load = [&](int line) {
        column.load<SECOND>(input, line + LAG, next_second);
        column.load<FIRST>(input, line + LEADING + EARLY, next_first);
    };
    int line = -WARM_UP * LINES;
    load(line);

#pragma unroll 1
    for (int turn = 0; line < block.rows; turn++, line += LINES) {
        push(second, next_second), push(waiting, next_first);
        if (line + LINES < block.rows) load(line + LINES);
        lift<0>(second, waiting, node.step_sign, turn);
        push(first, waiting);
        if (!LATE && line + LEADING + LINES > 0) column.store<FIRST>(output, line + LEADING, end, first + REACH);
        lift<1>(first, second, node.step_sign, turn);
        if (LATE && line >= 0) column.store<FIRST, LEADING - LATE>(output, line, end, first + REACH - LATE);
        if (line >= 0) column.store<SECOND>(output, line, end, second);
    }
}
