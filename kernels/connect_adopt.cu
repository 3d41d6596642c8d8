// The rounds in which pieces join regions, and with WRITES the result.
//
// The first looks at all PIXELS, and later ones at those that it left waiting. How many are needed is not known
// beforehand, so a round returns at once if none is left. The last but one also CHAINS each waiting piece's pixels. The
// LAST is one block that goes on to the end, and looks only beside the pieces that joined in the round before.

#include "pieces.cuh"

// A pixel's four neighbours. At a border, it stands for the one that is missing.
INLINE int beside(const Args& args, int at, int side) {
    const int col = unsigned(at) % args.cols;
    if (side < 2) return side ? at + (col + 1 < args.cols) : at - (col > 0);
    return side == 2 ? (at >= args.cols ? at - args.cols : at) : at < args.samples - args.cols ? at + args.cols : at;
}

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

    unsigned long long best = ~0ull;
    bool border = false;
#pragma unroll
    for (int n = 0; n < 4; n++) {
        const int other = __ldg(work.parents + beside(args, at, n)), owner = __ldcg(work.owners + other);
        border |= other != piece;
        best = min(best, rank(has_region(other) ? owner : -1));
    }
    if (best == ~0ull) return border;
    if (!CHAINS && !LAST) work.states[piece] = -round;
    else if (atomicExch(work.states + piece, -round) > 0) work.queue[atomicAdd(work.queued, 1)] = piece;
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
        const int piece = __ldg(work.parents + at);
        if (waits(args, work, at, piece, 1)) work.waiting[atomicAdd(work.listed, 1)] = at, work.heads[piece] = -1;
    }
#endif
#elif LAST
    for (int round = args.round, start = 0;; round++) {
        const int end = __ldcg(work.queued);
        __syncthreads();
        if (start == end) return;
        for (int n = start + threadIdx.x; n < end; n += THREADS) {
            for (int link = __ldcg(work.heads + __ldcg(work.queue + n)); link >= 0; link = __ldcg(work.links + link)) {
                const int at = __ldg(work.waiting + link);
                for (int side = 0; side < 4; side++) {
                    const int other = beside(args, at, side);
                    waits(args, work, other, __ldg(work.parents + other), round);
                }
            }
        }
        start = end;
        __syncthreads();
    }
#else
    if (args.round > 2 && __ldcg(work.unfinished) < args.round - 1) return;
    const int listed = *work.listed;
    bool any = false;
    for (long long n = blockIdx.x * THREADS + threadIdx.x; n < listed; n += gridDim.x * THREADS) {
        const int at = __ldg(work.waiting + n), piece = __ldg(work.parents + at), state = CHAINS ? __ldcg(work.states + piece) : 0;
        if (state > 0 || state == -args.round) work.links[n] = atomicExch(work.heads + piece, int(n));
        any |= waits(args, work, at, piece, args.round);
    }
    if (any) *work.unfinished = args.round;
#endif
}
