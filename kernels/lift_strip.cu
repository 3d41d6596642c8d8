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

    // Only the lines from 0 to `end`.
    template <int ODD>
    INLINE void store(real* picture, int first, int end, const real* samples) const {
        offset_t indices[LINES];
        find<true, ODD>(first, indices);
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

// Drops the oldest lines of `window`, and appends `lines`.
template <int N>
INLINE void push(real (&window)[N], const real (&lines)[LINES]) {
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
    // there, and the newest lines of `first` start LAG - FIRST_LAG further down.
    real second[LAG + LINES] = {}, first[REACH + LINES] = {}, next_second[LINES], next_first[LINES];
    int line = -WARM_UP * LINES;
    column.load<SECOND>(input, line + LAG, next_second);
    column.load<FIRST>(input, line + LAG - FIRST_LAG, next_first);

#pragma unroll 1
    for (int turn = 0; line < block.rows; turn++, line += LINES) {
        const bool more = line + LINES < block.rows;
        push(second, next_second);
        if (more) column.load<SECOND>(input, line + LINES + LAG, next_second);
        lift<0>(second, next_first, node.step_sign, turn);

        push(first, next_first);
        if (more) column.load<FIRST>(input, line + LINES + LAG - FIRST_LAG, next_first);
        if (line + LINES + LAG - FIRST_LAG > 0) column.store<FIRST>(output, line + LAG - FIRST_LAG, end, first + REACH);
        lift<1>(first, second, node.step_sign, turn);
        if (line >= 0) column.store<SECOND>(output, line, end, second);
    }
}
