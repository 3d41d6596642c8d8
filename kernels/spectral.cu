// A tree of filters on PICTURES small pictures, as a gain for each frequency and leaf. A thread transforms a whole
// column and then a whole row, whose spectrum stays in its registers.
//
// The schedule writes the four stages: 0 analyses the columns and 1 the rows, and 2 and 3 go back the same way.

#include "sources.cuh"
#include "sinks.cuh"

#define let const auto

KERNEL(RESIDENT) {
    const int picture = threadIdx.x / LINES, line = threadIdx.x % LINES;
    const bool has_picture = picture < PICTURES && blockIdx.y * PICTURES + picture < args.pictures;
    real* const own = shared + picture * ROWS * PITCH;
    const int opposite_row = line ? ROWS - line : 0, opposite_col = line ? COLS - line : 0;
    const int inputs = MERGE ? args.leaves : 1;
    real spectrum[COLS] = {};
#pragma unroll 1
    for (int step = 0; step < 2 * (args.leaves + 1); step++) {
        const int number = step / 2, stage = step % 2 + (number < inputs ? 0 : 2);
        const Place place = args.places[number];
        const offset_t at = place.at + (offset_t)picture * place.stride + line;
        const Source from = source(args, place.buffer) + at;
        const Sink to = sink(args, place.buffer) + at;
        const Samples<4>* gains = (const Samples<4>*)args.gains + (number - !MERGE) * QUADS * ROWS + line;
        const auto gain = [&](int k) { return gains[k / 4 * ROWS].at[k % 4]; };
        const auto take = [&](int stage, int n) -> real {
            if (stage == 0) return __ldg(from + n * COLS);
            if (stage == 2) return MERGE ? spectrum[n] : gain(n) * spectrum[n];
            return stage == 1 ? own[line * PITCH + n] : own[n * PITCH + line];
        };
        const auto opposite = [&](int stage, int n) {
            return stage == 1 ? own[opposite_row * PITCH + n] : own[n * PITCH + opposite_col];
        };
        const auto put = [&](int stage, int n, real sample) {
            if (stage == 0) own[n * PITCH + line] = sample;
            else if (stage == 1) spectrum[n] = MERGE ? spectrum[n] + gain(n) * sample : sample;
            else if (stage == 2) own[line * PITCH + n] = sample;
            else to[n * COLS] = sample;
        };
        if (has_picture && line < (stage == 1 || stage == 2 ? ROWS : COLS)) {
            switch (stage) {
#include "formula"
            }
        }
        __syncthreads();
    }
}
