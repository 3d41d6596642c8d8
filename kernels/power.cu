// One application of a stencil with skewed axes, and weighted sums of it with other arrays.
//
// A thread makes ROWS results along the first axis, so neighbouring threads read neighbouring columns whatever the skew.
// The two lines of taps at one distance from that axis are equal, so their samples are added first, once for all results.

#include "sources.cuh"

// A place in the input of a block that meets no border.
struct Inside {
    Source at;

    INLINE Inside(const Args& args, const Branch& branch, Source input, int row, int col)
        : at(settled(input + ((offset_t)row * args.cols + col - REACH * branch.p_flat))) {}

    INLINE void across(const Args&, const Branch& branch, bool back) { at = at + (back ? -branch.q_flat : branch.q_flat); }

    INLINE void load(const Args&, const Branch& branch, int line, real* samples) const {
#pragma unroll
        for (int m = STARTS[line]; m < ENDS[line]; m++) samples[m] = __ldg(at + (long long)(SHIFTS[line] + GAP * m) * branch.p_flat);
    }
};

// A place on the torus, which is twice the picture each way if that is MIRRORED.
struct Anywhere {
    Source input;
    unsigned row, col;

    INLINE Anywhere(const Args& args, const Branch& branch, Source input, int row, int col) : input(settled(input)), row(row), col(col) {
        move(args, branch.lead_row, branch.lead_col);
    }

    INLINE void move(const Args& args, unsigned down, unsigned right) {
        row += down, col += right;
        row = min(row, row - (args.rows << MIRRORED)), col = min(col, col - (args.cols << MIRRORED));
    }

    INLINE void across(const Args& args, const Branch& branch, bool back) {
        move(args, back ? (args.rows << MIRRORED) - branch.q_row : branch.q_row, back ? (args.cols << MIRRORED) - branch.q_col : branch.q_col);
    }

    INLINE void load(const Args& args, const Branch& branch, int line, real* samples) const {
        Anywhere at = *this;
        if (SHIFTS[line]) at.move(args, branch.p_row, branch.p_col);
#pragma unroll
        for (int m = 0; m < ENDS[line]; m++, at.move(args, branch.gap_row, branch.gap_col)) {
            const int r = MIRRORED ? min(at.row, 2 * args.rows - 1 - at.row) : at.row, c = MIRRORED ? min(at.col, 2 * args.cols - 1 - at.col) : at.col;
            if (m >= STARTS[line]) samples[m] = __ldg(input + ((offset_t)r * args.cols + c));
        }
    }
};

template <typename Place>
INLINE void filter(const Args& args, const Branch& branch, int top, int col, real (&sums)[ROWS]) {
    Place ahead(args, branch, source(args, 0) + branch.input_at, top, col), behind = ahead;
#pragma unroll
    for (int line = 0; line < LINES; line++, ahead.across(args, branch, false), behind.across(args, branch, true)) {
        real samples[SPAN] = {}, others[SPAN] = {};
        ahead.load(args, branch, line, samples);
        if (line > 0) behind.load(args, branch, line, others);
#pragma unroll
        for (int m = 0; m < SPAN; m++) {
            const real folded = line > 0 ? samples[m] + others[m] : samples[m];
#pragma unroll
            for (int k = max(0, m + 1 - LENGTH); k < min(ROWS, m + 1); k++)
                if (TAPS[line * LENGTH + m - k] != 0) sums[k] += TAPS[line * LENGTH + m - k] * folded;
        }
    }
}

KERNEL(RESIDENT) {
    const Branch branch = args.branches[blockIdx.x / args.strips / args.runs];
    const int run = blockIdx.x / args.strips % args.runs, residues = min(branch.rise, args.rows), left = blockIdx.x % args.strips * THREADS;
    const long long first = (long long)(run / residues) * branch.rise * ROWS + run % residues;
    int top = first, col = left + threadIdx.x;
    if (first >= args.rows || col >= args.cols) return;

    real sums[ROWS] = {};
    if (top >= branch.least_row && top <= branch.most_row && left >= branch.least_col && left <= branch.most_col) filter<Inside>(args, branch, top, col, sums);
    else filter<Anywhere>(args, branch, top, col, sums);

    // No result is stored until all addends are loaded, so that those loads overlap.
    const offset_t addends[] = {branch.first_at, branch.second_at, branch.third_at};
    offset_t places[ROWS];
    real results[ROWS][OUTPUTS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        places[k] = (offset_t)min(top + k * branch.rise, args.rows - 1) * args.cols + col;
        col = min(unsigned(col + branch.shear), unsigned(col + branch.shear - args.cols));
#pragma unroll
        for (int n = 0; n < INPUTS; n++) {
            const real term = n == 0 ? branch.sign * sums[k] : __ldg(source(args, n) + addends[max(n - 1, 0)] + places[k]);
#pragma unroll
            for (int o = 0; o < OUTPUTS; o++) results[k][o] = args.weights[o * INPUTS + n].value * term + (n == 0 ? 0 : results[k][o]);
        }
    }
#if APART
    const Sink outputs[] = {PICTURE(output) + branch.output_at, PICTURE(other) + branch.other_at};
#else
    const Sink outputs[] = {PICTURE(output) + branch.output_at, PICTURE(output) + branch.other_at};
#endif
#pragma unroll
    for (int n = 0; n < ROWS * OUTPUTS; n++)
        if (top + n / OUTPUTS * branch.rise < args.rows) outputs[n % OUTPUTS][places[n / OUTPUTS]] = results[n / OUTPUTS][n % OUTPUTS];
}
