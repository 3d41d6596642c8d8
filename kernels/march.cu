// A pyramid step and up to two levels of four-point lifting, in one pass over memory.
//
// A warp marches down a strip, two rows at a time. Each lane keeps four columns of the latest rows in
// registers and reaches its neighbours by shuffle. Every stage trails the one before it by its own
// reach, so there is no shared memory and no barrier. Lanes in the halo compute rubbish and store
// nothing. In every window, index 0 is the newest row, and it is an even one.

constexpr int PYRAMID_LAG = DOWN_REACH + UP_REACH, LAG = PYRAMID_LAG + DEPTH;
constexpr int STRIP = 4 * LANES - 2 * HALO;

using Row = Samples<4>;
using HalfRow = Samples<2>;

// What one turn of the loop reads or writes: rows 2i - 1 and 2i, and a row of the lowpass.
struct Turn {
    Row odd, even;
    HalfRow coarse;
};

// Sample `j` of a lane's own, where the lanes beside it continue the row.
template <int N>
INLINE real reach(const Samples<N>& row, int j) {
    if (j < 0) return __shfl_up_sync(~0u, row.at[j + N], 1);
    if (j >= N) return __shfl_down_sync(~0u, row.at[j - N], 1);
    return row.at[j];
}

template <int BY, typename T, int N>
INLINE void age(T (&window)[N]) {
#pragma unroll
    for (int i = N - 1; i >= BY; i--) window[i] = window[i - BY];
}

struct Pyramid {
    Row rows[PYRAMID_LAG + 1];
    HalfRow narrowed[2 * DOWN_REACH + 2];
    Row widened[UP_REACH + 1];

    INLINE static HalfRow narrow(const Row& row) {
        real line[2 * DOWN_REACH + 3];
#pragma unroll
        for (int j = 0; j < 2 * DOWN_REACH + 3; j++) line[j] = reach(row, j - DOWN_REACH);
        HalfRow half;
#pragma unroll
        for (int j = 0; j < 2; j++) half.at[j] = lowpass([&](int k) { return line[2 * j + k]; });
        return half;
    }

    template <typename Sample>
    INLINE static real lowpass(Sample sample) {
        real sum = DOWN[0] * sample(DOWN_REACH);
#pragma unroll
        for (int k = 1; k <= DOWN_REACH; k++) sum += DOWN[k] * (sample(DOWN_REACH - k) + sample(DOWN_REACH + k));
        return sum;
    }

    // Adds the even or odd phase of the upsampled line, whose UP_REACH + 1 samples straddle the odd one.
    template <typename Sample>
    INLINE static real interpolate(real sum, int odd, real sign, Sample sample) {
#pragma unroll
        for (int k = 0; k < UP_REACH + odd; k++) sum += sign * UP[abs(2 * k - (UP_REACH - 1) - odd)] * sample(k);
        return sum;
    }

    // Replaces the rows by `rows - up(down(rows))`, PYRAMID_LAG - 1 rows later. The lowpass that
    // belongs DOWN_REACH rows back is written to `turn` in a split, and subtracted in a merge.
    INLINE void advance(Turn& turn) {
        age<2>(rows), age<2>(narrowed), age<1>(widened);
        rows[1] = turn.odd, rows[0] = turn.even;
        narrowed[1] = narrow(turn.odd), narrowed[0] = narrow(turn.even);
#pragma unroll
        for (int j = 0; j < 2; j++) {
            const real low = lowpass([&](int k) { return narrowed[k].at[j]; });
            turn.coarse.at[j] = SPLIT ? low : low - turn.coarse.at[j];
        }

        real line[UP_REACH + 2];
#pragma unroll
        for (int j = 0; j < UP_REACH + 2; j++) line[j] = reach(turn.coarse, j - UP_REACH / 2);
#pragma unroll
        for (int j = 0; j < 4; j++) widened[0].at[j] = interpolate(-0.0f, j % 2, 1, [&](int k) { return line[j / 2 + k]; });
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const auto column = [&](int k) { return widened[k].at[j]; };
            turn.odd.at[j] = interpolate(rows[PYRAMID_LAG].at[j], 1, -1, column);
            turn.even.at[j] = interpolate(rows[PYRAMID_LAG - 1].at[j], 0, -1, column);
        }
    }
};

struct Lifting {
    Row rows[DEPTH + 3];

    // Level 1: above + below - left - right, on the columns of one parity.
    INLINE void lift_cross(int i, int parity, real factor) {
#pragma unroll
        for (int j = parity; j < 4; j += 2)
            rows[i].at[j] += factor * (rows[i + 1].at[j] + rows[i - 1].at[j] - reach(rows[i], j - 1) - reach(rows[i], j + 1));
    }

    // Level 2: one diagonal minus the other.
    INLINE void lift_diagonal(int i, int parity, real factor) {
        HalfRow rise;
#pragma unroll
        for (int j = 0; j < 2; j++) rise.at[j] = rows[i - 1].at[2 * j + 1 - parity] - rows[i + 1].at[2 * j + 1 - parity];
#pragma unroll
        for (int j = 0; j < 2; j++) rows[i].at[2 * j + parity] += factor * (reach(rise, j + parity) - reach(rise, j + parity - 1));
    }

    // Replaces the rows by their lifted values, DEPTH rows later. `halfway` sees them between levels.
    template <typename Halfway>
    INLINE void advance(Turn& turn, Halfway halfway) {
        age<2>(rows);
        rows[1] = turn.odd, rows[0] = turn.even;
#pragma unroll
        for (int s = 0; s < DEPTH; s++) {
            if (s == STEPS) halfway(rows[s + 1], rows[s]);
            const bool diagonal = SPLIT ? s >= STEPS : s < DEPTH - STEPS;
#pragma unroll
            for (int i = s + 2; i > s; i--) {
                if (diagonal) lift_diagonal(i, TARGETS[s % STEPS], FACTORS[s % STEPS]);
                else lift_cross(i, (TARGETS[s % STEPS] + i) % 2, FACTORS[s % STEPS]);
            }
        }
        turn.odd = rows[DEPTH + 1], turn.even = rows[DEPTH];
    }
};

// A lane's N columns of one array, as two halves that the border of the torus may part.
template <int N, typename Array>
struct Columns {
    Array halves[2];

    INLINE Columns(Array array, const int (&cols)[2])
        : halves{settled(array + (cols[0] >> (N == 2))), settled(array + (cols[1] >> (N == 2)))} {}

    INLINE Samples<N> load(offset_t row) const {
        if (WIDE) return load_vector<N>(halves[0] + row);
        Samples<N> samples;
#pragma unroll
        for (int j = 0; j < N; j++) samples.at[j] = (halves[j / (N / 2)] + row)[j % (N / 2)];
        return samples;
    }

    INLINE void store(offset_t row, const bool (&wanted)[2], const Samples<N>& samples) const {
        if (WIDE && wanted[0]) store_vector<N>(halves[0] + row, samples);
#pragma unroll
        for (int j = 0; j < N; j++)
            if (!WIDE && wanted[j / (N / 2)]) (halves[j / (N / 2)] + row)[j % (N / 2)] = samples.at[j];
    }
};

template <int N, typename Array>
INLINE Columns<N, Array> columns(Array array, const int (&cols)[2]) { return {array, cols}; }

// The number `i` of a pair of rows, and of the one before it.
struct Cursor {
    int i, before, count;

    INLINE Cursor(int first, int count) : i(wrap(first, count)), before(wrap(first - 1, count)), count(count) {}
    INLINE void advance() { before = i, i = next(i, count); }
    INLINE offset_t odd_row(int width) const { return (offset_t)(2 * before + 1) * width; }
    INLINE offset_t even_row(int width) const { return (offset_t)(2 * i) * width; }
    INLINE offset_t phase(const Args& args, int k) const {
        const offset_t starts[] = {args.phase0_at, args.phase1_at, args.phase2_at, args.phase3_at};
        return starts[k] + (offset_t)(k ? before : i) * args.pitch;
    }
};

// A block is one warp, so that the compiler knows the rows and the loop to be the same for all lanes.
KERNEL(RESIDENT) {
    const int top = blockIdx.x / args.strips * args.rows, left = blockIdx.x % args.strips * STRIP;
    const int width = args.width, pairs = min(args.rows, args.height - top) / 2;
    int cols[2];
    bool owns[2];
#pragma unroll
    for (int j = 0; j < 2; j++) {
        const int col = left - HALO + 4 * threadIdx.x + 2 * j;
        cols[j] = wrap(col, width), owns[j] = col >= left && col < min(left + STRIP, width);
    }
    const auto fine = columns<4>(PICTURE(fine) + args.fine_at, cols);
    const auto coarse = columns<2>(PICTURE(coarse) + args.coarse_at, cols);
    const auto detail = columns<LIFTS ? 2 : 4>(PICTURE(detail) + (LIFTS ? 0 : args.phase0_at), cols);

    // The first LAG turns only fill the windows.
    const int first = (top - 1 - LAG) / 2;
    Cursor in(first, args.height / 2), out(top / 2, args.height / 2);
    [[maybe_unused]] int coarse_row = wrap(first - (DEPTH + DOWN_REACH) / 2, args.height / 2);

    const auto load = [&] {
        Turn turn = {};
#if SPLIT
        turn.odd = fine.load(in.odd_row(width)), turn.even = fine.load(in.even_row(width));
#else
#if LIFTS
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const HalfRow half = detail.load(in.phase(args, k));
            Row& row = k / 2 ? turn.odd : turn.even;
            row.at[k % 2] = half.at[0], row.at[k % 2 + 2] = half.at[1];
        }
#else
        turn.odd = detail.load(in.odd_row(width)), turn.even = detail.load(in.even_row(width));
#endif
        turn.coarse = coarse.load((offset_t)coarse_row * (width / 2));
        coarse_row = next(coarse_row, in.count);
#endif
        in.advance();
        return turn;
    };
    const auto store = [&](const Turn& turn) {
#if !SPLIT
        fine.store(out.odd_row(width), owns, turn.odd), fine.store(out.even_row(width), owns, turn.even);
#elif LIFTS
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const Row& row = k / 2 ? turn.odd : turn.even;
            detail.store(out.phase(args, k), owns, {{row.at[k % 2], row.at[k % 2 + 2]}});
        }
#else
        detail.store(out.odd_row(width), owns, turn.odd), detail.store(out.even_row(width), owns, turn.even);
#endif
        out.advance();
    };
    const auto apply_gains = [](Turn& turn) {
#pragma unroll
        for (int j = 0; j < 4; j++) turn.even.at[j] *= GAINS[j % 2], turn.odd.at[j] *= GAINS[2 + j % 2];
    };

#if SEAM
    const int seam_pairs = args.warps[blockIdx.x].near_seam ? pairs : 0;
#endif

    Turn ahead[AHEAD];
#pragma unroll
    for (int k = AHEAD - 1; k >= 0; k--) ahead[k] = load();
    Pyramid pyramid = {};
    Lifting lifting = {};

#pragma unroll UNROLL
    for (int n = -LAG; n < pairs; n++) {
        Turn turn = ahead[AHEAD - 1];
        age<1>(ahead);
        ahead[0] = load();
        const auto keep_near_seam = [&](const Row& odd, const Row& even) {
#if SEAM
            if (unsigned(n + STEPS / 2) >= seam_pairs) return;
            const int i = top / 2 + n + STEPS / 2, before = (i ? i : in.count) - 1;
            const offset_t starts[] = {args.seam0_at, args.seam1_at, args.seam2_at, args.seam3_at};
            const auto seam = columns<2>(PICTURE(seam), cols);
#pragma unroll
            for (int k = 0; k < 4; k++) {
                const Row& row = k / 2 ? odd : even;
                seam.store(starts[k] + (offset_t)(k ? before : i) * width, owns, {{SEAM_GAINS[k] * row.at[k % 2], SEAM_GAINS[k] * row.at[k % 2 + 2]}});
            }
#endif
        };
#if SPLIT
        pyramid.advance(turn);
        if (LIFTS) lifting.advance(turn, keep_near_seam), apply_gains(turn);
        const unsigned i = n + (LAG - 1 - DOWN_REACH) / 2;
        if (i < pairs) coarse.store((offset_t)(top / 2 + i) * (width / 2), owns, turn.coarse);
#else
        if (LIFTS) apply_gains(turn), lifting.advance(turn, keep_near_seam);
        pyramid.advance(turn);
#endif
        if (n >= 0) store(turn);
    }
}
