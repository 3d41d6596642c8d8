// The means over each group's calmest blocks. One launch SCORES the blocks, one SELECTS each group's four bounds by radix,
// and one averages. A key has its group above its own bits, and a real holds it exactly.
//
// Until the last launch overwrites them, the means hold a copy of the bounds for each frequency.

// A thread loads so many keys at once.
constexpr int RUN = 16;

INLINE int parity_of(int frequency) { return (frequency / 8 + frequency) % 2; }

KERNEL(1) {
    real* const work = PICTURE(work);
    [[maybe_unused]] const int thread = threadIdx.x, pitch = args.planes * args.count;
#if SCORES
    const int number = blockIdx.x * THREADS + thread, parity = number / args.len, block = number % args.len;
    if (parity > 1) return;
    const real label = work[args.groups_at + block];
    const int group = clamped(int(label), args.groups);
    float energies[32], score = 0;
    const auto frequency = [&](int n) { return 2 * n + (n / 4 + parity + 1) % 2; };
#pragma unroll
    for (int n = 0; n < 32; n++) energies[n] = __ldg(work + frequency(n) * pitch + block);
    energies[0] = parity ? 0 : energies[0];
#pragma unroll
    for (int n = 0; n < 32; n++) score += float(__ldg(work + args.weights_at + 64 * group + frequency(n))) * energies[n];
    work[args.keys_at + number] = label >= 0 ? group * BINS * BINS + (__float_as_int(abs(score)) & 0x7fffffff) / ((1u << 31) / BINS / BINS) : real(-1);
#elif SELECTS
    const int group = blockIdx.x / 4, parity = blockIdx.x / 2 % 2, cut = blockIdx.x % 2;
    const real* const keys = work + args.keys_at + parity * args.len;
    int *const bins = (int*)shared, *const found = bins + BINS;
    int prefix = group, rank = max(int(work[args.counts_at + 2 * group + cut]), 1) - 1;
#pragma unroll
    for (int unit = BINS; unit > 0; unit /= BINS) {
        for (int bin = thread; bin < BINS; bin += THREADS) bins[bin] = 0;
        __syncthreads();
        for (int first = thread; first < args.len; first += RUN * THREADS) {
            real own[RUN];
#pragma unroll
            for (int n = 0; n < RUN; n++) own[n] = first + n * THREADS < args.len ? __ldg(keys + first + n * THREADS) : -1;
#pragma unroll
            for (int n = 0; n < RUN; n++) {
                const unsigned digits = unsigned(int(own[n])) / unit;
                if (digits / BINS == prefix) atomicAdd(bins + digits % BINS, 1);
            }
        }
        __syncthreads();
        if (thread < 32) {
            // A warp finds the run of 32 bins that has the rank, and then the bin.
            int count = 0, bin = 0;
#pragma unroll
            for (int n = 0; n < 32; n++) count += bins[32 * thread + (n + thread) % 32];
#pragma unroll
            for (int level = 0; level < 2; level++) {
                int sum = count = level ? bins[32 * bin + thread] : count;
#pragma unroll
                for (int apart = 1; apart < 32; apart *= 2) {
                    const int before = __shfl_up_sync(~0u, sum, apart);
                    sum += thread >= apart ? before : 0;
                }
                rank = min(rank, __shfl_sync(~0u, sum, 31) - 1);
                const int passed = __popc(__ballot_sync(~0u, sum <= rank));
                bin = 32 * bin + passed, rank -= __shfl_sync(~0u, sum - count, passed);
            }
            if (thread == 0) found[0] = prefix * BINS + bin;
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
    float totals[4] = {};
    for (int start = thread; start < args.len; start += RUN * THREADS) {
        real own[RUN], entries[RUN];
#pragma unroll
        for (int n = 0; n < RUN; n++) {
            const int block = min(start + n * THREADS, args.len - 1);
            own[n] = __ldg(keys + block), entries[n] = __ldg(row + block);
        }
#pragma unroll
        for (int n = 0; n < RUN; n++) {
            if (start + n * THREADS >= args.len) continue;
            if (own[n] >= first && own[n] <= calm) totals[0] += entries[n], totals[1]++;
            if (own[n] >= lowest && own[n] <= next) totals[2] += entries[n], totals[3]++;
        }
    }
#pragma unroll
    for (int level = 0; level < 2; level++) {
#pragma unroll
        for (int k = 0; k < 4; k++) {
            if (level) totals[k] = thread < THREADS / 32 ? shared[4 * thread + k] : 0;
#pragma unroll
            for (int apart = 16; apart; apart /= 2) totals[k] += __shfl_down_sync(~0u, totals[k], apart);
            if (!level && thread % 32 == 0) shared[thread / 32 * 4 + k] = totals[k];
        }
        if (!level) __syncthreads();
    }
    if (thread == 0) means[0] = totals[0] / max(totals[1], 1.f), means[64] = totals[2] / max(totals[3], 1.f);
#endif
}
