// Finds the connected pieces of a picture of labels, their sizes and means, and the largest of each label.
// A thread takes ROWS pixels of one column.

#include "forest.cuh"
#include "pieces.cuh"

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, col = blockIdx.x % args.strips * THREADS + threadIdx.x;
    const Pieces work(args);
#if STARTS
    for (int* word = work.kept + (blockIdx.x * THREADS + threadIdx.x); word <= work.unfinished; word += gridDim.x * THREADS) *word = 0;
#endif
    if (col >= args.cols) return;
    const int rows = min(ROWS, args.rows - top);
    const auto pixel = [&](int k) { return (top + min(k, rows - 1)) * args.cols + col; };

#if STARTS
    // Each run down a column of SEGMENT rows starts as one group.
    const int* labels = PICTURE(labels) + args.labels_at;
    int own[ROWS], left[ROWS], first = 0;
#pragma unroll
    for (int k = 0; k < ROWS; k++) own[k] = __ldg(labels + pixel(k)), left[k] = __ldg(labels + pixel(k) - (col > 0));
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        if (k >= rows) return;
        if (k == 0 || own[k] != own[k - 1]) {
            first = pixel(k);
            if (col == 0 || left[k] != own[k]) {
                work.states[first] = 0, work.owners[first] = -1;
#pragma unroll
                for (int c = 0; c < CHANNELS; c++) work.means[c * args.samples + first] = 0;
            }
        }
        work.parents[pixel(k)] = first;
    }
#elif JOINS
    // Only where two runs first meet.
    const int* labels = PICTURE(labels) + args.labels_at;
    for (int k = 0; k < rows; k++) {
        const int at = pixel(k), up = top + k > 0 ? args.cols : 0, back = col > 0, own = __ldg(labels + at);
        const bool left = back & __ldg(labels + at - back) == own, above = up > 0 & __ldg(labels + at - up) == own;
        const bool corner = __ldg(labels + at - up - back) == own, cut = (top + k) % SEGMENT == 0;
        if (left && (cut || !above || !corner)) join(work.parents, at, at - 1);
        if (cut && above && !(left && corner)) join(work.parents, at, at - up);
    }
#elif ROOTS
    // The pixels' walks go on side by side, since each step waits for memory.
    int found[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) found[k] = __ldcg(work.parents + pixel(k));
    for (bool moved = true; moved;) {
        moved = false;
#pragma unroll
        for (int k = 0; k < ROWS; k++) {
            const int parent = __ldcg(work.parents + found[k]);
            moved |= parent != found[k], found[k] = parent;
        }
    }
#pragma unroll
    for (int k = 0; k < ROWS; k++) work.parents[pixel(k)] = found[k];
#elif SUMS
    int pieces[ROWS], colours[ROWS][CHANNELS], sums[CHANNELS] = {}, count = 0;
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        pieces[k] = work.parents[pixel(k)];
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) colours[k][c] = __ldg(PICTURE(colours) + args.colours_at + c * args.samples + pixel(k));
    }
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        count += k < rows;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) sums[c] += k < rows ? colours[k][c] : 0;
        if (k + 1 < ROWS && pieces[k + 1] == pieces[k]) continue;
        atomicAdd(work.states + pieces[k], count), count = 0;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) atomicAdd(work.means + c * args.samples + pieces[k], sums[c]), sums[c] = 0;
    }
#else
    unsigned firsts = 0;
#pragma unroll
    for (int k = 0; k < ROWS; k++) firsts |= (work.parents[pixel(k)] == pixel(k) & k < rows) << k;
    for (; firsts; firsts &= firsts - 1) {
        const int piece = pixel(__ffs(firsts) - 1), size = work.states[piece];
        int* const kept = work.kept + clamped(__ldg(PICTURE(labels) + args.labels_at + piece), args.count);
        int sums[CHANNELS];
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) sums[c] = work.means[c * args.samples + piece];
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) work.means[c * args.samples + piece] = rounded_mean(sums[c], size);
        for (int holder = __ldcg(kept), seen;; holder = seen) {
            const int held = holder ? work.states[holder - 1] : 0;
            if (held > size || (held == size && holder <= piece)) break;
            if ((seen = atomicCAS(kept, holder, piece + 1)) == holder) break;
        }
    }
#endif
}
