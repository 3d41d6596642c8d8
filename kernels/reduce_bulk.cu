// A low and a high quantile of a few thousand probes. A thread finds the extremes of one group, and then counts
// the groups that lie beyond them.

KERNEL(1) {
    const real* input = PICTURE(input) + args.input_at;
    const int own = threadIdx.x, groups = min(args.probes, THREADS);
    real samples[PROBES / THREADS];
#pragma unroll
    for (int k = 0; k < PROBES / THREADS; k++) {
        // Past the last probe, a group repeats its first.
        const int probe = own + k * THREADS < args.probes ? own + k * THREADS : min(own, groups - 1);
        const unsigned start = probe * 0x9E3779B9u, hash = (start ^ start >> 15) * 0x846CA68Bu >> 1;
        samples[k] = __ldg(input + (probe * args.stretch + min(probe, args.longer) + hash % (args.stretch + (probe < args.longer))));
    }
    real least = samples[0], greatest = samples[0];
#pragma unroll
    for (int k = 1; k < PROBES / THREADS; k++) least = min(least, samples[k]), greatest = max(greatest, samples[k]);
    Samples<2>* const extremes = (Samples<2>*)shared;
    extremes[own] = {least, greatest};
    __syncthreads();

    // Of equal extremes, the earlier group's comes first, so one thread has each rank.
    int below = 0, above = 0;
#pragma unroll 16
    for (int group = 0; group < groups; group++) {
        const Samples<2> other = extremes[group];
        below += group < own ? other.at[0] <= least : other.at[0] < least;
        above += group < own ? other.at[1] >= greatest : other.at[1] > greatest;
    }
    if (own < groups && below == args.rank) PICTURE(output)[args.output_at] = least;
    if (own < groups && above == args.rank) PICTURE(output)[args.output_at + 1] = greatest;
}
