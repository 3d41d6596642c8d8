// A formula for each sample. A thread takes ROWS samples of one column, and stores none until it has
// them all, so that their loads overlap. Past the last row it repeats that one.

#include "sources.cuh"

#define let const real

INLINE real choose(real condition, real then, real otherwise) { return condition != 0 ? then : otherwise; }
INLINE int index_of(real place) { return int(place); }

INLINE real coin(unsigned row, unsigned col, unsigned cols) {
    const unsigned start = row * cols + col + 0x9E3779B9, mixed = (start ^ start >> 16) * 0x7FEB352D;
    return (mixed ^ mixed >> 15) * 0x846CA68B >> 31 ? -1 : 1;
}

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, col = blockIdx.x % args.strips * THREADS + threadIdx.x;
    if (col >= args.cols) return;
    const auto number = [&](int n) { return args.numbers[n].value; };
    const auto sample_of = [&](int from, int n, int row, int col) {
        const Place& place = args.places[n];
        const int r = max(0, min(row + place.down, place.rows - 1)), c = max(0, min(col + place.across, place.cols - 1));
        return __ldg(source(args, from) + (place.at + (offset_t)r * place.cols + c));
    };

    real results[ROWS * OUTPUTS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        [[maybe_unused]] const int row = min(top + k, args.rows - 1);
#include "formula"
    }
#pragma unroll
    for (int n = 0; n < ROWS * OUTPUTS; n++) {
        const int row = min(top + n / OUTPUTS, args.rows - 1);
        PICTURE(output)[args.places[FIRST_OUTPUT + n % OUTPUTS].at + (offset_t)row * args.cols + col] = results[n];
    }
}
