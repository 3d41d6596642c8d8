// The means over each group's calmest blocks. One launch SCORES the blocks, one SELECTS each group's four bounds by radix,
// and one averages. A key has its group above its own bits, and a real holds it exactly.
//
// Until the last launch overwrites them, the means hold a copy of the bounds for each frequency.

INLINE int parity_of(int frequency) { return (frequency / 8 + frequency) % 2; }

KERNEL(1) {
    real* const work = PICTURE(work);
    const int thread = threadIdx.x, pitch = args.planes * args.count;
#if SCORES
    const int number = blockIdx.x * THREADS + thread, parity = number / args.len, block = number % args.len;
    if (parity > 1) return;
    const real label = work[args.groups_at + block];
    const int group = clamped(int(label), args.groups);
    float score = 0;
#pragma unroll
    for (int n = 0; n < 32; n++) {
        const int f = 2 * n + (n / 4 + parity + 1) % 2;
        score += f ? float(work[args.weights_at + 64 * group + f]) * float(work[f * pitch + block]) : 0;
    }
    work[args.keys_at + number] = label >= 0 ? group * BINS * BINS + (__float_as_int(abs(score)) & 0x7fffffff) / ((1u << 31) / BINS / BINS) : real(-1);
#elif SELECTS
    const int group = blockIdx.x / 4, parity = blockIdx.x / 2 % 2, cut = blockIdx.x % 2;
    const real* const keys = work + args.keys_at + parity * args.len;
    int *const bins = (int*)shared, *const runs = bins + BINS, *const found = runs + 32;
    int prefix = group, rank = max(int(work[args.counts_at + 2 * group + cut]), 1) - 1;
#pragma unroll
    for (int unit = BINS; unit > 0; unit /= BINS) {
        for (int bin = thread; bin < BINS; bin += THREADS) bins[bin] = 0;
        __syncthreads();
#pragma unroll 8
        for (int block = thread; block < args.len; block += THREADS) {
            const unsigned digits = unsigned(int(keys[block])) / unit;
            if (digits / BINS == prefix) atomicAdd(bins + digits % BINS, 1);
        }
        __syncthreads();
        if (thread < 32) {
            int sum = 0;
#pragma unroll
            for (int n = 0; n < BINS / 32; n++) sum += bins[thread * (BINS / 32) + (n + thread) % (BINS / 32)];
            runs[thread] = sum;
        }
        __syncthreads();
        if (thread == 0) {
            int total = 0, bin = 0;
#pragma unroll
            for (int n = 0; n < 32; n++) total += runs[n];
            rank = min(rank, total - 1);
#pragma unroll
            for (int level = 0; level < 2; level++) {
                const int* const counts = level ? bins + bin * 32 : runs;
                int sum = 0, passed = 0, below = 0;
#pragma unroll
                for (int n = 0; n < 32; n++) {
                    sum += counts[n];
                    if (sum <= rank) passed = n + 1, below = sum;
                }
                bin = bin * 32 + passed, rank -= below;
            }
            found[0] = prefix * BINS + bin;
        }
        __syncthreads();
        prefix = found[0];
    }
    if (thread < 64 && parity_of(thread) == parity) work[args.means_at + 128 * group + 64 * cut + thread] = prefix;
#else
    const int group = blockIdx.x / 64, f = blockIdx.x % 64;
    real* const means = work + args.means_at + 128 * group + f;
    const real* const keys = work + args.keys_at + parity_of(f) * args.len;
    const real* const row = work + (f ? f * pitch : args.first_at);
    const real first = group * BINS * BINS, calm = means[0], next = means[64], lowest = min(calm + 1, next);
    float4 totals = {};
#pragma unroll 8
    for (int block = thread; block < args.len; block += THREADS) {
        const real key = keys[block];
        const bool is_calm = key >= first && key <= calm, is_next = key >= lowest && key <= next;
        const float entry = is_calm || is_next ? row[block] : 0;
        totals.x += is_calm ? entry : 0, totals.y += is_calm, totals.z += is_next ? entry : 0, totals.w += is_next;
    }
    float4* const all = (float4*)shared;
    all[thread] = totals;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (thread >= half) continue;
        const float4 other = all[thread + half];
        all[thread] = totals = {totals.x + other.x, totals.y + other.y, totals.z + other.z, totals.w + other.w};
    }
    if (thread == 0) means[0] = totals.x / max(totals.y, 1.f), means[64] = totals.z / max(totals.w, 1.f);
#endif
}
