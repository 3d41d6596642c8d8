// Both polynomials of a stencil K in one pass, as STEPS lifting steps: s[k+1] = weight[k] * s[k-1] + K s[k].
//
// A block marches down a strip that follows one axis of the stencil. The other axis lies along the rows, with
// DILATION columns to a tap. Each step has GROUP threads and runs a turn behind the step before, and four more warps
// move the lines. A thread folds the newest line about WIDTH neighbours, and adds it to the unfinished lines in its
// registers.
//
// Each s[k] lies half a stencil up and to the right of the one before. So a window starts at its thread's own column,
// and a line of s[k-1] is due as an addend just when the line of s[k] with the same number is read.
#include "turns.cuh"
#include "lines.cuh"

constexpr int REACH = SIDE - 1, HALF = (SIDE + 1) / 2, SPAN = GROUP * WIDTH;
// A stencil with an even side is antisymmetric along both axes.
constexpr real PARITY = SIDE % 2 ? 1 : -1;

// A line's columns are sorted by their residue, PLANE apart. Each array is a ring of four turns of two lines.
// The arrays are s[-1] to s[STEPS], and then a merge's second addends for steps 0 and 1.
constexpr int LINE = DILATION * PLANE, TURN = 2 * LINE, ARRAY = 4 * TURN, SECONDS = (STEPS + 2) * ARRAY;
constexpr int AHEAD = 2, VECTOR = WIDTH % 4 == 0 && sizeof(real) == 4 ? 4 : WIDTH % 2 == 0 ? 2 : 1;

template <int N>
INLINE void read(real (&samples)[N], const real* line) {
#pragma unroll
    for (int k = 0; k < N; k += VECTOR) {
        const Samples<VECTOR> vector = *(const Samples<VECTOR>*)(line + k);
#pragma unroll
        for (int n = 0; n < VECTOR && k + n < N; n++) samples[k + n] = vector.at[n];
    }
}

// Takes in a line of the array after `addend`, and finishes a line of the array after that.
INLINE void lift(real (&sums)[REACH][WIDTH], real* addend, const real* second, real weight, real second_weight) {
    constexpr int SLACK = REACH % VECTOR;
    real window[WIDTH + REACH], addends[WIDTH + SLACK], seconds[WIDTH + SLACK];
    read(window, addend + ARRAY);
    read(addends, addend + REACH - SLACK);
    if (MERGE) read(seconds, second + REACH - SLACK);

    Samples<VECTOR> finished[WIDTH / VECTOR];
#pragma unroll
    for (int j = 0; j < WIDTH; j++) {
        real folded[HALF], lines[SIDE];
#pragma unroll
        for (int b = 0; b < HALF; b++) {
            const int left = j + HALF - 1 - b, right = j + SIDE / 2 + b;
            folded[b] = left == right ? window[left] : window[right] + PARITY * window[left];
        }
#pragma unroll
        for (int a = 0; a < HALF; a++) {
            const int older = HALF - 1 - a, newer = SIDE / 2 + a;
            // Adding to minus zero changes nothing, so the compiler drops that addition.
            real sum = older == newer ? sums[older][j] : real(-0.0);
#pragma unroll
            for (int b = HALF - 1; b >= 0; b--)
                if (TAPS[a * HALF + b] != 0) sum += TAPS[a * HALF + b] * folded[b];
            lines[older] = older == newer ? sum : sums[older][j] + sum;
            if (older == newer) continue;
            lines[newer] = PARITY * sum + (newer < REACH ? sums[newer % REACH][j] : weight * addends[j + SLACK]);
        }
        if (MERGE) lines[REACH] += second_weight * seconds[j + SLACK];
        finished[j / VECTOR].at[j % VECTOR] = lines[0];
#pragma unroll
        for (int a = 0; a < REACH; a++) sums[a][j] = lines[a + 1];
    }
#pragma unroll
    for (int k = 0; k < WIDTH / VECTOR; k++) ((Samples<VECTOR>*)(addend + 2 * ARRAY))[k] = finished[k];
}

INLINE void compute(const Node& node, int lines, int step) {
    constexpr int SHARERS = GROUP / DILATION;
    const int thread = threadIdx.x % GROUP;
    real* const own = shared + settled(step * ARRAY + thread / SHARERS * PLANE + thread % SHARERS * WIDTH);
    const real weight = (&node.weight0)[step], second_weight = step < 2 ? (&node.second0)[step] : 0;
    real sums[REACH][WIDTH] = {};
    const int first = step * REACH / 2;
    wait_for(AHEAD + step + first);
    for (int turn = first; 2 * turn < lines; turn++) {
#pragma unroll
        for (int n = 0; n < 2; n++) {
            real* addend = own + (turn & 3) * TURN + n * LINE;
            lift(sums, addend, addend + (step < 2 ? SECONDS : 0), weight, second_weight);
        }
        end_turn();
    }
    wait_for(STEPS - step);
}

// One of the node's planes: the parent, the child of the lower degree, or the other.
INLINE Sink plane(const Args& args, const Node& node, int number) {
    // The arguments start with a pointer and a stride for each buffer.
    struct Buffer {
        real* start;
        long long stride;
    };
    const int which = (&node.parent)[number];
    const Buffer buffer = ((const Buffer*)&args)[which];
#ifdef HALVES
    const Sink start((char*)buffer.start, HALVES >> which & 1);
#else
    const Sink start = buffer.start;
#endif
    return settled(start + (blockIdx.y * buffer.stride + (&node.parent_at)[number]));
}

// Every second line of s[k], from line `first` and tap `inset` on. The run starts at line STEPS * REACH of s[STEPS].
struct Walk {
    unsigned row, col, rise, shear;

    INLINE Walk(const Args& args, const Node& node, const Run& run, int k, int first, int inset) {
        const int rows = args.rows << MIRRORED, cols = args.cols << MIRRORED;
        const int half_lines = 2 * first - (STEPS + k) * REACH, half_taps = 2 * inset - (STEPS - k) * REACH;
        row = wrap(run.top + half_lines * node.rise / 2, rows);
        col = wrap(run.left + (half_lines * node.shear + half_taps * DILATION) / 2, cols);
        rise = wrap(2 * node.rise, rows), shear = wrap(2 * node.shear, cols);
    }

    INLINE offset_t start(const Args& args) const { return (offset_t)unfolded<MIRRORED>(row, args.rows) * args.cols; }

    INLINE void next(const Args& args) {
        row = advance(row, rise, args.rows << MIRRORED), col = advance(col, shear, args.cols << MIRRORED);
    }
};

// A warp takes one of a turn's two lines. On side 0 it loads s[-1] and stores a split's s[STEPS - 1], and on
// side 1 it loads s[0] and stores s[STEPS].
INLINE void move(const Args& args, const Run run, int warp) {
    const Node& node = args.nodes[run.node];
    const int n = warp % 2, side = warp / 2, lane = threadIdx.x % 32, lines = run.lines + STEPS * REACH;
    real* const own = shared + settled(side * ARRAY + n * LINE + lane % DILATION * PLANE + lane / DILATION);
    const Source inputs[] = {plane(args, node, MERGE ? 2 : 0), plane(args, node, 1)};
    const Sink output = plane(args, node, MERGE ? 0 : 1 + side);
    const real gain = (&node.low_gain)[side];

    const int inset = side ? 0 : REACH / 2, first = STEPS * REACH - inset;
    Walk in(args, node, run, side - 1, n, 0), out(args, node, run, STEPS - 1 + side, first + (first + n) % 2, inset);
    constexpr int STEP = 32 / DILATION;
    Fetch<1> fetches[1 + MERGE][SPAN / 32];
    for (int turn = -AHEAD; 2 * (turn - STEPS) < lines; turn++) {
        const int due = turn + AHEAD, done = turn - (STEPS - 1) - side;
#pragma unroll
        for (int k = 0; k <= MERGE && due > 0 && 2 * (due - 1) < lines; k++) {
            real* line = own + k * SECONDS + (due - 1 & 3) * TURN;
            with_type(inputs[k], [&](auto* from) { finish_line<STEP>(fetches[k], line, from); });
        }
        if ((side || !MERGE) && unsigned(2 * done + n - first) < run.lines) {
            const real* line = own + (done & 3) * TURN + STEPS * ARRAY + inset;
            with_type(output, [&](auto* to) {
                store_line<STORED, STEP>(line, to + out.start(args), out.col, args.cols, run.width, gain);
            });
            out.next(args);
        }
        // These start last, since the store would wait for the loads of 16 bits.
#pragma unroll
        for (int k = 0; k <= MERGE && 2 * due < lines; k++) {
            real* line = own + k * SECONDS + (due & 3) * TURN;
            with_type(inputs[k], [&](auto* from) {
                fetch_line<STEP, MIRRORED>(fetches[k], line, from + in.start(args), in.col, args.cols);
            });
        }
        in.next(args);
        await_fetches<AHEAD - 1>();
        end_turn();
    }
}

KERNEL(1) {
    const int warp = warp_number(), step = warp / (GROUP / 32);
    const Share share = args.shares[blockIdx.x];
    // Each role has a loop of its own, or the movers' constants would take up registers of the sums.
    if (step < STEPS) {
        for (int n = share.first; n < share.end; n++)
            compute(args.nodes[args.runs[n].node], args.runs[n].lines + STEPS * REACH, step);
    } else {
        for (int n = share.first; n < share.end; n++) move(args, args.runs[n], warp - STEPS * GROUP / 32);
    }
}
