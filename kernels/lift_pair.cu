// Two levels of a directional bank in one pass. A block marches down a strip, TURN rows between barriers.
//
// The scheduler's `network.rs` cuts the lifting steps into filters, which pass lines to each other through rings in
// shared memory. Each filter has its own warps, and MOVERS more load and store. Filters of one kind share their code
// and read the rest from a table: with a copy for each, the instruction cache would set the time.
#include "turns.cuh"

constexpr int REACH = TAPS - 1;

// A place in a ring in shared memory, in bytes.
struct Cursor {
    unsigned start, at, step, length;

    // `port` has the ring's start, the first place in it, the step to the next line and the ring's length.
    INLINE void begin(const int* port, int further) {
        start = __cvta_generic_to_shared(shared) + port[0];
        at = settled(port[1] + further), step = port[2], length = port[3];
    }

    INLINE real* take(int further = 0, unsigned mask = ~0u) {
        real* const place = (real*)__cvta_shared_to_generic(start + (at & mask));
        at = advance(at + further, step, length);
        return place;
    }
};

// A thread has WIDTH neighbours on a line, and adds each line to the unfinished ones in its registers. If the stencil
// slopes across the strip, the thread drifts with it, and starts again at the other side. That spoils only the halo.
//
// Its column is counted in halves, since each line of a quincunx starts half a column from the one before.
template <int KIND>
INLINE void filter(const Filter& role, int rows, int turns) {
    constexpr Kind kind = KINDS[KIND];
    constexpr int HALF = sizeof(real) / 2;
    const auto whole = [](int step) { return KINDS[KIND].quincunx && step == 1 ? ~(2u * HALF - 1) : ~0u; };
    unsigned halves = role.halves + threadIdx.x % 32 * 2 * WIDTH;
    Cursor sources, addends, targets;
    sources.begin(&role.source_start, halves * kind.source_step * HALF);
    addends.begin(&role.addend_start, halves * kind.addend_step * HALF);
    targets.begin(&role.target_start, halves * kind.target_step * HALF);
    real sums[REACH][WIDTH] = {};

    // `due` is the rows that are left of this turn.
    int due = role.due;
#pragma unroll 1
    for (int left = rows + role.lines; left > 0; left -= role.rise, due -= role.rise) {
#pragma unroll 1
        for (; due <= 0; due += TURN, turns--) end_turn();
        const int drift = kind.drifts ? advance(halves, role.drift, role.span) - halves : 0;
        const real* source = sources.take(drift * kind.source_step * HALF, whole(kind.source_step));
        const real* addend = addends.take(drift * kind.addend_step * HALF, whole(kind.addend_step));
        real* target = targets.take(drift * kind.target_step * HALF, whole(kind.target_step));
        halves += drift;

        real window[WIDTH + REACH], added[WIDTH], finished[WIDTH];
#pragma unroll
        for (int j = 0; j < WIDTH + REACH * kind.across; j++) window[j] = source[j * kind.source_step];
#pragma unroll
        for (int j = 0; j < WIDTH * kind.adds; j++) added[j] = addend[j * kind.addend_step];
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            // The filter along the line is scaled to a first tap of 1, which saves a product.
            real sample = window[j];
#pragma unroll
            for (int k = 1; k < TAPS * kind.across; k++) sample += WEIGHTS[k] / WEIGHTS[0] * window[j + k];
#pragma unroll
            for (int k = 0; k <= REACH; k++) {
                // A filter that adds has its factor in taps of its own.
                const real own = 2 * k > REACH ? (&role.tap0)[REACH - k] : -(&role.tap0)[k];
                real sum = (k < REACH ? sums[k][j] : real(-0.0)) + (kind.adds ? own : WEIGHTS[REACH - k]) * sample;
                if (kind.adds && k == kind.early) sum += role.gain * added[j];
                (k == 0 ? finished[j] : sums[k - 1][j]) = sum;
            }
        }
        // No store comes before a load, which leaves the compiler free to load late and save registers.
#pragma unroll
        for (int j = 0; j < WIDTH; j++) target[j * kind.target_step] = finished[j];
    }
    wait_for(turns);
}

template <int KIND>
INLINE void filter_by_kind(const Filter& role, int rows, int turns) {
    if constexpr (KIND < sizeof(KINDS) / sizeof(Kind)) {
        if (role.kind == KIND) filter<KIND>(role, rows, turns);
        else filter_by_kind<KIND + 1>(role, rows, turns);
    }
}

template <typename T>
INLINE void store_if_less(unsigned a, unsigned b, T* to, Samples<1> sample) { store_if_less(a, b, to, sample.at[0]); }

INLINE void store_if_less(unsigned a, unsigned b, real* to, Samples<4> value) {
    asm volatile("{.reg .pred p; setp.lt.u32 p, %0, %1; @p st.global.v4.f32 [%2], {%3, %4, %5, %6};}"
                 ::"r"(a), "r"(b), "l"(to), "f"(value.at[0]), "f"(value.at[1]), "f"(value.at[2]), "f"(value.at[3]));
}

#ifdef HALVES
INLINE void store_if_less(unsigned a, unsigned b, unsigned short* to, Samples<4> value) {
    asm volatile("{.reg .pred p; setp.lt.u32 p, %0, %1; @p st.global.v4.b16 [%2], {%3, %4, %5, %6};}"
                 ::"r"(a), "r"(b), "l"(to), "h"(narrowed(value.at[0])), "h"(narrowed(value.at[1])),
                   "h"(narrowed(value.at[2])), "h"(narrowed(value.at[3])));
}
#endif

// The part of the finer level's parent that a block makes.
struct Strip {
    int top, left, rows, cols;
};

// A line that a warp loads or stores in each turn, as COUNT vectors for each lane.
template <bool STORE>
struct Transfer {
    static constexpr int VECTOR = VECTORS[STORE], COUNT = COUNTS[STORE];
    // The borders between sloping strips move back onto sectors, since partly written ones are slow.
    static constexpr int GRAIN = STORE && SLOPES ? SECTOR : VECTOR;
    using Vector = Samples<VECTOR>;
    offset_t at;
    Cursor lines;
    unsigned done, due, row, col, shear;
    // What a load began in the turn before: its copies, their place, and how many of the lane's samples are wanted.
    Fetch<VECTOR> fetches[COUNT];
    Vector* fetched = nullptr;
    int wanted = 0;

    INLINE void begin(const Args& args, const Move& move, const Strip& strip) {
        const Side& side = args.sides[STORE];
        at = move.at, done = move.done, due = move.idle ? 0 : strip.rows + move.extra;
        lines.begin(&move.ring_start, threadIdx.x % 32 * sizeof(Vector));
        row = wrap((strip.top >> side.row_shift) + move.row, side.rows);
        col = wrap(((strip.left + strip.top / 2 * move.shear) >> side.col_shift) + move.col, side.cols);
        shear = wrap(TURN / 2 * move.shear, side.cols);
    }

    template <typename T>
    INLINE void finish(const T* picture) const {
#pragma unroll
        for (int k = 0; k < COUNT; k++) fetches[k].finish(32 * VECTOR * k < wanted, fetched[32 * k].at, picture);
    }

    template <typename T>
    INLINE void run(const Args& args, const Strip& strip, T* picture) {
        const Side& side = args.sides[STORE];
        const int lane = threadIdx.x % 32 * VECTOR, back = col % GRAIN, cols = strip.cols >> side.col_shift;
        Vector* const samples = (Vector*)(lines.take() - back);
        T* const first = settled(picture + (at + (offset_t)row * side.cols));
        const int width = STORE ? cols + back - advance(col, cols, side.cols) % GRAIN : side.width;
        const int room = done < due ? width - lane : 0;
        Vector vectors[COUNT];
#pragma unroll
        for (int k = 0; k < COUNT * STORE; k++) vectors[k] = samples[32 * k];
        fetched = samples, wanted = room;
        unsigned place = advance(col - back, lane, side.cols);
#pragma unroll
        for (int k = 0; k < COUNT; k++, place = advance(place, 32 * VECTOR, side.cols)) {
            if constexpr (STORE) store_if_less(32 * VECTOR * k, max(room, 0), first + place, vectors[k]);
            else fetches[k].start(32 * VECTOR * k < room, samples[32 * k].at, first + place);
        }
        done += TURN, row = advance(row, side.rise, side.rows);
        if (SLOPES) col = advance(col, shear, side.cols);
    }
};

INLINE void move(const Args& args, const Move* moves, const Strip& strip, int turns) {
    Transfer<false> loads[LOADS];
    Transfer<true> stores[STORES];
#pragma unroll
    for (int n = 0; n < LOADS; n++) loads[n].begin(args, moves[n], strip);
#pragma unroll
    for (int n = 0; n < STORES; n++) stores[n].begin(args, moves[LOADS + n], strip);
    const auto input = settled(args.input + blockIdx.y * args.input_stride);
    const auto output = settled(args.output + blockIdx.y * args.output_stride);
#pragma unroll 1
    for (int turn = 0; turn < turns; turn++) {
#pragma unroll
        for (int n = 0; n < LOADS; n++) loads[n].finish(input);
#pragma unroll
        for (int n = 0; n < LOADS; n++) loads[n].run(args, strip, input);
#pragma unroll
        for (int n = 0; n < STORES; n++) stores[n].run(args, strip, output);
        await_fetches<AHEAD - 1>();
        end_turn();
    }
}

KERNEL(1) {
    constexpr int FILTERS = THREADS / 32 - MOVERS;
    const int warp = warp_number(), run = blockIdx.x / args.strips, network = run % args.networks;
    const int top = run / args.networks * args.run_rows, left = blockIdx.x % args.strips * args.strip_cols;
    const Strip strip{top, left, min(args.run_rows, args.rows - top), min(args.strip_cols, args.cols - left)};
    const int turns = (strip.rows + args.warm_up + TURN - 1) / TURN;
    if (warp < FILTERS) filter_by_kind<0>(TABLE(filters)[network * FILTERS + warp], strip.rows, turns);
    else move(args, args.moves + (network * MOVERS + warp - FILTERS) * (LOADS + STORES), strip, turns);
}
