// Lifting on the two cosets of a lattice. A block holds one tile of both in shared memory.
//
// Tile coordinates [a, b] run along the stencil's own axes, with the core from [0, 0]. There the
// stencil is separable and the same for every node, so only `transfer` knows the node's geometry.
#include "lattice.cuh"

constexpr int FULL_ROWS = ROWS + 2 * HALO, FULL_COLS = COLS + 2 * HALO;

// Step `s` writes the core and a margin, which is what the later steps read.
__host__ __device__ constexpr int margin_before(int s) { return s + 1 == STEPS ? 0 : LEADS[s + 1] + margin_before(s + 1); }
__host__ __device__ constexpr int margins(int s) { return (STEPS - 1 - s) * REACH; }

// Where [0, 0] lies for the coset that step 0 reads, the one it writes, and where a stencil's
// first pass goes.
constexpr int FIRST_TARGET = TARGETS[0], FIRST_MARGIN = TRIM ? margin_before(0) : HALO;
constexpr int SOURCE = HALO * PITCH + HALO;
constexpr int TARGET = (FULL_ROWS + FIRST_MARGIN) * PITCH + HALO;
constexpr int PARTIAL = (2 * FULL_ROWS - TRIM) * PITCH;

// Copies to shared memory without passing through a register, so that all loads are in flight at once.
INLINE void fetch(unsigned to, const real* from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global.L2::256B [%0], [%1], %2;" ::"r"(to), "l"(from), "n"(sizeof(real)));
#else
    *(real*)__cvta_shared_to_generic(to) = *from;
#endif
}

#ifdef BFLOAT
INLINE void fetch(unsigned to, Pointer from) {
    if (from.half) *(real*)__cvta_shared_to_generic(to) = __ldg(from);
    else fetch(to, (const real*)from.at);
}
#endif

INLINE void await_fetches() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

// Loads the tile, or stores its core. A thread keeps to one column of one coset. It starts where a
// row of memory crosses that column and goes round from there, so that a warp's accesses adjoin.
template <bool STORE, typename Array>
INLINE void transfer(const Args& args, const Block& tile, Array picture) {
    constexpr int TALLEST = STORE ? ROWS : FULL_ROWS, SHORTEST = STORE ? ROWS : FULL_ROWS - TRIM;
    constexpr int WIDTH = STORE ? COLS : FULL_COLS, GROUPS = THREADS / (2 * WIDTH);
    const Side side = args.sides[2 * tile.node + STORE];
    const int group = threadIdx.x / (2 * WIDTH), lane = threadIdx.x % (2 * WIDTH);
    const int odd = side.interleaved ? lane % 2 : lane / WIDTH;
    const int b = (side.interleaved ? lane / 2 : lane % WIDTH) - (STORE ? 0 : HALO);
    const bool first_target = odd == FIRST_TARGET;
    const int before = STORE ? 0 : first_target ? FIRST_MARGIN : HALO;
    const unsigned height = first_target ? SHORTEST : TALLEST;
    if (group >= GROUPS || unsigned(b + before) >= (STORE ? tile.cols : height - ROWS + COLS)) return;

    const unsigned line = group + side.slope * b + odd * side.odd_lag + before + (TALLEST * SHORTEST << 10);
    const unsigned start = first_target ? line % SHORTEST : line % TALLEST;
    const auto row_at = [&](int k) -> int { return min(start + k, start + k - height); };
    real* column = shared + (first_target ? TARGET : SOURCE) - before * PITCH + b;
    unsigned column_address = __cvta_generic_to_shared(column);
    asm("" : "+r"(column_address));
    const real gain = odd ? args.nodes[tile.node].odd_sign * GAINS[1] : GAINS[0];
    const auto move = [&](int row, Array sample) {
        if constexpr (STORE) {
            store_if_less(row, tile.rows, sample, gain * column[row * PITCH]);
        } else {
            fetch(column_address + row * int(PITCH * sizeof(real)), sample);
        }
    };

    const offset_t corner = STORE ? tile.store_at : tile.load_at;
    if (corner >= 0) {
        const offset_t top = corner + b * side.across - (offset_t)before * side.down + (odd ? side.to_odd : 0);
        Array first = settled(picture + (top >> 1));
        const int bytes_down = side.down * int(sizeof(real) / 2);
#pragma unroll
        for (int k = 0; k < TALLEST; k += GROUPS) {
            const int row = row_at(k);
            Array sample = HALF_STEPS[STORE] ? first + (((top & 1) + (offset_t)row * side.down) >> 1)
                                             : bytes_on(first, (long long)row * bytes_down);
            if (k + GROUPS <= SHORTEST || k + group < height) move(row, sample);
        }
        return;
    }

    // A cut of the torus crosses this tile, so each sample is wrapped by itself.
    const Node node = args.nodes[tile.node];
    const unsigned top_u = tile.u + b * node.u_across - before * node.u_down + odd * side.odd_u;
    const unsigned top_y = tile.y + b * node.y_across - before * node.y_down + odd * side.odd_y;
    Array plane = settled(picture + (odd ? side.odd_at : side.even_at) / 2);
#pragma unroll 4
    for (int k = 0; k < height - group; k += GROUPS) {
        const int row = row_at(k);
        Place place = locate(node, top_u + row * node.u_down, top_y + row * node.y_down);
        if (ZIGZAG && (place.y & side.zigzag)) place.x = next(place.x, node.x_len);
        move(row, plane + (doubled_index(side, place) >> 1));
    }
}

// Cuts LINES lines of LENGTH into runs, one to a thread, and gives `emit` the filtered samples.
// `sample` and `emit` take an offset in shared memory.
template <int LINES, int LENGTH, bool ALONG_ROWS, typename Sample, typename Emit>
INLINE void filter_lines(Sample sample, Emit emit) {
    // Along rows, neighbouring threads take two runs of odd length: PITCH is even.
    constexpr int PAIR = ALONG_ROWS ? 2 : 1, RUNS = THREADS / (PAIR * LINES) * PAIR;
    constexpr int RUN = (LENGTH + RUNS - 1) / RUNS | ALONG_ROWS, LAST_RUN = (LENGTH - 1) % RUN + 1;
    constexpr int STEP = ALONG_ROWS ? 1 : PITCH, LINE_STEP = ALONG_ROWS ? PITCH : 1;
    const int line = threadIdx.x / PAIR % LINES;
    const int first = (threadIdx.x / (PAIR * LINES) * PAIR + threadIdx.x % PAIR) * RUN;
    if (first >= LENGTH) return;
    const int start = line * LINE_STEP + first * STEP;
    const bool whole = first + RUN <= LENGTH;

    real samples[RUN + REACH];
#pragma unroll
    for (int k = 0; k < RUN + REACH; k++) samples[k] = k < LAST_RUN + REACH || whole ? sample(start + k * STEP) : 0;
#pragma unroll
    for (int k = 0; k < RUN; k++)
        if (k < LAST_RUN || whole) emit(start + k * STEP, stencil(samples, k));
}

template <int S>
INLINE void lift_from(real sign) {
    constexpr int HEIGHT = ROWS + margins(S), WIDTH = COLS + margins(S), BEFORE = margin_before(S), LEAD = LEADS[S];
    real* target = shared + (S % 2 ? SOURCE : TARGET) - BEFORE * (PITCH + 1);
    const real* source = shared + (S % 2 ? TARGET : SOURCE) - (BEFORE + LEAD) * (PITCH + 1);
    const real factor = sign * FACTORS[S];
    const auto add = [&](int at, real sum) { target[at] += factor * sum; };

    if constexpr (TAPS <= 2) {
        const auto across = [&](int at) {
            return TAPS == 1 ? WEIGHTS[0] * source[at] : WEIGHTS[0] * source[at] + WEIGHTS[REACH] * source[at + REACH];
        };
        filter_lines<WIDTH, HEIGHT, false>(across, add);
    } else {
        real* partial = shared + PARTIAL;
        filter_lines<WIDTH + REACH, HEIGHT, false>([&](int at) { return source[at]; }, [&](int at, real sum) { partial[at] = sum; });
        __syncthreads();
        filter_lines<HEIGHT, WIDTH, true>([&](int at) { return partial[at]; }, add);
    }
    __syncthreads();
    if constexpr (S + 1 < STEPS) lift_from<S + 1>(sign);
}

KERNEL(RESIDENT) {
    const Block tile = args.blocks[blockIdx.x];
    transfer<false>(args, tile, PICTURE(input));
    const real sign = args.nodes[tile.node].step_sign;
    await_fetches();
    lift_from<0>(sign);
    transfer<true>(args, tile, PICTURE(output));
}
