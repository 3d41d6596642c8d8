// The rounds in which pieces join regions, and with WRITES the result.
//
// The first looks at all PIXELS, and later ones at those that it left waiting. How many are needed is not known
// beforehand, so a round returns at once if none is left, and the LAST is one block that goes on until then.

#include "pieces.cuh"

// Offers the pixel's piece to the regions beside it. Returns whether it is on a border, and found none.
INLINE bool waits(const Args& args, const Pieces& work, int at, int piece, int round) {
    const auto has_region = [&](int piece) {
        const int state = __ldcg(work.states + piece);
        return state <= 0 && state > -round;
    };
    if (has_region(piece)) return false;
    int mean[CHANNELS];
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) mean[c] = __ldg(work.means + c * args.samples + piece);
    // The distance, and then the region. Nothing is further than no region.
    const auto rank = [&](int region) {
        unsigned long long distance = 0;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            const unsigned difference = mean[c] - __ldg(work.hosts + (offset_t)max(region, 0) * CHANNELS + c);
            distance += difference * difference;
        }
        return region < 0 ? ~0ull : distance << 32 | region;
    };

    const int col = unsigned(at) % args.cols;
    const int beside[] = {at - (col > 0), at + (col + 1 < args.cols), at >= args.cols ? at - args.cols : at, at < args.samples - args.cols ? at + args.cols : at};
    unsigned long long best = ~0ull;
    bool border = false;
#pragma unroll
    for (int n = 0; n < 4; n++) {
        const int other = __ldg(work.parents + beside[n]), owner = __ldcg(work.owners + other);
        border |= other != piece;
        best = min(best, rank(has_region(other) ? owner : -1));
    }
    if (best == ~0ull) return border;
    work.states[piece] = -round;
    for (int holder = __ldcg(work.owners + piece), seen; best < rank(holder); holder = seen) {
        if ((seen = atomicCAS(work.owners + piece, holder, int(best))) == holder) break;
    }
    return false;
}

KERNEL(1) {
    const Pieces work(args);
#if PIXELS
    const int top = blockIdx.x / args.strips * ROWS, col = blockIdx.x % args.strips * THREADS + threadIdx.x;
    if (col >= args.cols) return;
    const auto pixel = [&](int k) { return min(top + k, args.rows - 1) * args.cols + col; };
    int pieces[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) pieces[k] = __ldg(work.parents + pixel(k));
#if WRITES
#pragma unroll
    for (int k = 0; k < ROWS; k++) PICTURE(output)[args.output_at + pixel(k)] = __ldg(work.owners + pieces[k]);
#else
    unsigned orphans = 0;
#pragma unroll
    for (int k = 0; k < ROWS; k++) orphans |= (work.states[pieces[k]] != 0 & top + k < args.rows) << k;
    for (; orphans; orphans &= orphans - 1) {
        const int at = pixel(__ffs(orphans) - 1);
        if (waits(args, work, at, __ldg(work.parents + at), 1)) work.waiting[atomicAdd(work.listed, 1)] = at;
    }
#endif
#else
    const int listed = *work.listed;
    bool any = args.round == 2 || __ldcg(work.unfinished) >= args.round - 1;
    for (int round = args.round; any; round++) {
        any = false;
        for (long long n = blockIdx.x * THREADS + threadIdx.x; n < listed; n += gridDim.x * THREADS) {
            const int at = __ldg(work.waiting + n);
            any |= waits(args, work, at, __ldg(work.parents + at), round);
        }
        if (!LAST && any) *work.unfinished = round;
        any = LAST && __syncthreads_or(any);
    }
#endif
}
