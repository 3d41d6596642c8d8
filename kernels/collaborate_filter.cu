// Filters the groups of a collaborative pass. A lane has a patch in registers, and its column of each GROUP x GROUP matrix.
// What all lanes need goes through shared memory, four numbers at a time. The names are those of the op's formulas.
//
// A loop over registers moves them along by a RUN each turn, since written out in full it would not fit the instruction cache.

#include "collaborate.cuh"
#include "dct.cuh"

constexpr int PITCH = GROUP + 4, FAR = SIDE + 4, SPAN = 2 * REACH;

struct Room {
    // A row for each frequency. On their way in and out, the patches lie here one after another, with a gap against bank conflicts.
    alignas(16) float table[AREA * PITCH];
    alignas(16) float square[SQUARE * PITCH];
    // For each frequency, as each phase says.
    float4 facts[AREA];
    int places[GROUP];
};
static_assert(sizeof(Room) == 4 * ROOM);

// Where a candidate is in its window.
INLINE int3 offset_of(int number) {
    return {number % SPAN, VOLUME ? number / SPAN % SPAN : number / SPAN, VOLUME ? number / (SPAN * SPAN) : 0};
}

INLINE float gate(float energy) {
    energy = min(energy, 1e4f), energy *= energy, energy *= energy;
    return energy * quick_reciprocal(1 + energy);
}

INLINE void load_row(float (&entries)[GROUP], const float* row) {
#pragma unroll
    for (int n = 0; n < QUADS; n++) {
        const float4 four = ((const float4*)row)[n];
        entries[4 * n] = four.x, entries[4 * n + 1] = four.y, entries[4 * n + 2] = four.z, entries[4 * n + 3] = four.w;
    }
}

INLINE float dot(const float (&a)[GROUP], const float (&b)[GROUP]) {
    float sums[2] = {a[0] * b[0], a[1] * b[1]};
#pragma unroll
    for (int n = 2; n < GROUP; n++) sums[n % 2] += a[n] * b[n];
    return sums[0] + sums[1];
}

INLINE float mean_of(const float (&entries)[GROUP]) {
    float sums[2] = {entries[0], entries[1]};
#pragma unroll
    for (int n = 2; n < GROUP; n++) sums[n % 2] += entries[n];
    return (sums[0] + sums[1]) * (1.f / GROUP);
}

// Replaces each entry of `patch` by what `turn` makes of it and its frequency.
template <typename Turn>
INLINE void for_frequencies(float (&patch)[AREA], Turn turn) {
#pragma unroll 1
    for (int first = 0; first < AREA; first += RUN) {
        float results[RUN];
#pragma unroll
        for (int n = 0; n < RUN; n++) results[n] = turn(first + n, patch[n]);
#pragma unroll
        for (int n = 0; n < AREA; n++) patch[n] = n < AREA - RUN ? patch[(n + RUN) % AREA] : results[(n + RUN) % AREA % RUN];
    }
}

KERNEL(12) {
    const int lane = threadIdx.x % GROUP, groups = args.deep * args.down * args.across;
    const int channel = blockIdx.x % args.channels, wanted = blockIdx.x / args.channels * (THREADS / GROUP) + threadIdx.x / GROUP;
    const int group = min(wanted, groups - 1), member = members(args, group)[lane];
    const int3 offset = offset_of(member);
    const int slice = VOLUME ? corner(group / args.across / args.down, args.depth) + offset.z - REACH : 0;
    const int row = corner(VOLUME ? group / args.across % args.down : group / args.across, args.rows) + offset.y - REACH;
    const int col = corner(group % args.across, args.cols) + offset.x - REACH;
    Room& room = ((Room*)shared)[threadIdx.x / GROUP];
    const real* const covariance = PICTURE(covariance) + args.covariance_at + channel * (VOLUME ? FAR + 1 : 1) * (FAR + 1) * (FAR + 1) * AREA;
    const float share = share_of(args, channel);
    // Where the lane's sample of a turn lies among the patches, and in the picture.
    const auto slot = [&](int turn) { return turn * GROUP + lane + (turn * GROUP + lane) / AREA; };
    const auto place = [&](int turn) {
        const unsigned n = turn * GROUP + lane;
        const int line = VOLUME ? int(n % AREA / LINES) * args.rows + int(n / SIDE % SIDE) : int(n % AREA / SIDE);
        return room.places[n / AREA] + line * args.cols + int(n % SIDE);
    };
    const auto frequency = [&](int turn) { return min(turn * GROUP + lane, AREA - 1); };
    const auto has_frequency = [&](int turn) { return turn * GROUP + lane < AREA; };

    // The covariances of all pairs of patches. Each lane lists its pairs with the next half of the group.
    float pairs[TURNS] = {};
    if (share > 0) {
        int* const offsets = (int*)room.table;
        room.places[lane] = member;
        __syncwarp();
#pragma unroll 4
        for (int n = 0; n < GROUP / 2; n++) {
            const int3 other = offset_of(room.places[(lane + n + 1) % GROUP]);
            const int deep = abs(offset.z - other.z), down = abs(offset.y - other.y), across = abs(offset.x - other.x);
            const bool counts = max(deep, max(down, across)) < FAR && (n + 1 < GROUP / 2 || lane < GROUP / 2);
            offsets[n * GROUP + lane] = counts ? ((deep * (FAR + 1) + down) * (FAR + 1) + across) * AREA : 0;
        }
        __syncwarp();
        const real* own[TURNS];
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) own[turn] = settled(covariance + frequency(turn));
#pragma unroll 4
        for (int n = 0; n < GROUP * GROUP / 8; n++) {
            const int4 four = ((const int4*)offsets)[n];
            const int each[] = {four.x, four.y, four.z, four.w};
#pragma unroll
            for (int k = 0; k < 4 * TURNS; k++) pairs[k % TURNS] += each[k / TURNS] ? float(__ldg(own[k % TURNS] + each[k / TURNS])) : 0.f;
        }
        __syncwarp();
    }
    room.places[lane] = (slice * args.rows + row) * args.cols + col;
    __syncwarp();

    // Neighbouring lanes load neighbouring samples, and each lane then takes its patch.
    float y[AREA], q[AREA], means[TURNS];
    const real *const noisy = settled(noisy_plane(args, channel)), *const last = settled(last_plane(args, channel));
    const float calm = tuned<CALM>(args, channel), sharpen = tuned<SHARPEN>(args, channel);
#pragma unroll
    for (int turn = 0; turn < AREA; turn++) {
        const int at = place(turn);
        const float sample = __ldg(noisy + at), result = __ldg(last + at);
        y[turn] = LATER ? sample + calm * (result - sample) : sample;
        q[turn] = result - sharpen * (sample - result);
    }
    const auto to_table = [&](float (&patch)[AREA]) {
#pragma unroll
        for (int turn = 0; turn < AREA; turn++) room.table[slot(turn)] = patch[turn];
        __syncwarp();
#pragma unroll
        for (int n = 0; n < AREA; n++) patch[n] = room.table[lane * (AREA + 1) + n];
        __syncwarp();
        transform<false>(patch);
#pragma unroll
        for (int f = 0; f < AREA; f++) room.table[f * PITCH + lane] = patch[f];
        __syncwarp();
    };
    float entries[GROUP];
    to_table(y);
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) load_row(entries, room.table + frequency(turn) * PITCH), means[turn] = mean_of(entries);
    if (LATER) __syncwarp(), to_table(q);

    // The table becomes Q, but not yet whitened. The facts become the source's mean, the weight of a product of two
    // entries in the Gram matrix, the change of the mean, and D or the first pass's gate.
    const float gain = tuned<GAIN>(args, channel) / (LATER ? GROUP : AREA), of_mean = tuned<MEAN>(args, channel) * GROUP;
    const float cap = tuned<CAP>(args, channel), live = tuned<LIVE>(args, channel);
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        const int f = frequency(turn);
        if (!has_frequency(turn)) continue;
        load_row(entries, room.table + f * PITCH);
        const float mean = mean_of(entries), variance = __ldg(covariance + f), whitening = quick_reciprocal(variance);
#pragma unroll
        for (int n = 0; n < GROUP; n++) entries[n] -= mean;
#pragma unroll
        for (int n = 0; n < QUADS; n++) ((float4*)(room.table + f * PITCH))[n] = {entries[4 * n], entries[4 * n + 1], entries[4 * n + 2], entries[4 * n + 3]};
        const float energy = dot(entries, entries) * (1.f / GROUP) * whitening, damping = quick_reciprocal(1 + cap * energy);
        const float exact = variance + float(LIMITS[0]) * share * max(pairs[turn] * (2.f / GROUP), -variance);
        const float kept = f ? gate(of_mean * mean * mean * quick_reciprocal(exact)) : 1;
        room.facts[f] = {means[turn], gain * damping * whitening, (kept - 1) * means[turn], LATER ? damping : gate(live * energy)};
    }
    __syncwarp();

    float gram[GROUP] = {}, blend[GROUP] = {};
    const auto multiply = [&](int f, float coefficient) {
        const float2 facts = *(const float2*)&room.facts[f];
        const float centred = coefficient - facts.x, u = room.table[f * PITCH + lane] * facts.y, v = centred * facts.y;
        load_row(entries, room.table + f * PITCH);
#pragma unroll
        for (int n = 0; n < GROUP; n++) gram[n] += entries[n] * u, blend[n] += LATER ? entries[n] * v : 0;
        return centred;
    };
#if LATER
    for_frequencies(y, multiply);
#else
#pragma unroll 8
    for (int f = 0; f < AREA; f++) multiply(f, 0);
#endif

    // Goodnight's sweep makes −M, and M times `blend`. The matrix stays symmetric, so the lanes' entries in the pivot's
    // row are its column. The registers move along by one each turn, and the pivot's own lane puts off its scaling.
    float scale = 1;
#pragma unroll 1
    for (int pivot = 0; pivot < GROUP; pivot++) {
        float* const column = room.square + pivot % 2 * PITCH;
        column[(lane - pivot) & (GROUP - 1)] = gram[0] * scale;
        __syncwarp();
        load_row(entries, column);
        const float reciprocal = __frcp_rn(1 + entries[0]), solved = blend[0] * reciprocal;
        const float factor = lane == pivot ? 0 : gram[0] * reciprocal;
#pragma unroll
        for (int n = 1; n < GROUP; n++) gram[n - 1] = gram[n] - entries[n] * factor, blend[n - 1] = blend[n] - entries[n] * solved;
        gram[GROUP - 1] = lane == pivot ? -1 : factor, blend[GROUP - 1] = solved;
        if (lane == pivot) scale = reciprocal;
    }
    __syncwarp();

    float weight = 0;
#if LATER
#pragma unroll
    for (int n = 0; n < GROUP; n++) weight = n == lane ? gram[n] * scale : weight;
    room.square[lane] = weight;
    __syncwarp();
    load_row(entries, room.square);
    weight = __frcp_rn(1 + GROUP + GROUP * mean_of(entries));
    for_frequencies(y, [&](int f, float centred) {
        const float2 facts = ((const float2*)&room.facts[f])[1];
        load_row(entries, room.table + f * PITCH);
        return facts.x + facts.y * (dot(entries, blend) - centred);
    });
#else
    // I − B is 2M⁴ − M⁸, which keeps its digits where it is small.
#pragma unroll
    for (int n = 0; n < GROUP; n++) gram[n] *= scale;
#pragma unroll 1
    for (int squaring = 0; squaring < 3; squaring++) {
#pragma unroll
        for (int n = 0; n < GROUP; n++) room.square[n * PITCH + lane] = blend[n] = gram[n];
        __syncwarp();
#pragma unroll
        for (int n = 0; n < GROUP; n++) load_row(entries, room.square + n * PITCH), gram[n] = dot(entries, blend);
        __syncwarp();
    }
#pragma unroll
    for (int n = 0; n < GROUP; n++) blend[n] = 2 * blend[n] - gram[n], gram[n] = (n == lane) - blend[n];
    weight = 1 + GROUP * dot(gram, gram), weight = rsqrtf(weight) / weight;
    for_frequencies(y, [&](int f, float) { return load_row(entries, room.table + f * PITCH), dot(entries, blend); });
    __syncwarp();
    // Y and what is removed from it change places. The second fact becomes the factor of the latter in the change.
#pragma unroll
    for (int f = 0; f < AREA; f++) {
        const float removed = y[f];
        y[f] = room.table[f * PITCH + lane], room.table[f * PITCH + lane] = removed;
    }
    __syncwarp();
    const float back = tuned<BACK>(args, channel) / GROUP;
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        const int f = frequency(turn);
        load_row(entries, room.table + f * PITCH);
        room.facts[f].y = room.facts[f].w * (gate(back * dot(entries, entries) * quick_reciprocal(float(__ldg(covariance + f)))) - 1);
    }
    __syncwarp();
#pragma unroll
    for (int f = 0; f < AREA; f++) {
        const float4 facts = room.facts[f];
        y[f] = facts.z + (facts.w - 1) * y[f] + facts.y * room.table[f * PITCH + lane];
    }
#endif

    transform<true>(y);
    weight = rintf(weight * float(LIMITS[2]));
    int* const terms = (int*)room.table;
    __syncwarp();
#pragma unroll
    for (int n = 0; n < AREA; n++) {
        const float change = min(max(y[n], -float(LIMITS[1])), float(LIMITS[1]));
        terms[lane * (AREA + 1) + n] = __float2int_rn(change * (weight * float((VOLUME ? WINDOW[n / LINES] : 1) * WINDOW[n / SIDE % SIDE] * WINDOW[n % SIDE])));
    }
    __syncwarp();
    if (wanted >= groups) return;
    int* const sums = settled(PICTURE(work) + channel * channel_samples(args));
    atomicAdd(sums + args.channels * channel_samples(args) + room.places[lane], int(weight));
#pragma unroll
    for (int turn = 0; turn < AREA; turn++) atomicAdd(sums + place(turn), terms[slot(turn)]);
}
