// A step of directional diffusion in one pass. A block marches down a strip, with a thread for each column.
//
// Each row's likenesses, and then its links, cross to the neighbouring threads through shared memory. The filter down
// the columns keeps partial sums, so no ring has to turn. A thread or a row outside the picture repeats the nearest inside.

using Four = Samples<4>;
struct Three {
    real at[3];
};

KERNEL(1) {
    const int strip = blockIdx.x % args.strips, band = blockIdx.x / args.strips % args.bands, plane = blockIdx.x / args.strips / args.bands;
    const int top = band * args.band, bottom = min(top + args.band, args.rows), thread = threadIdx.x;
    const int col = strip * args.strip + thread - HALO, own = clamped(col, args.cols);
    const real* const input = settled(PICTURE(input) + args.input_at + plane * args.samples + own);
    real* const output = PICTURE(output) + args.output_at + plane * args.samples + own;
    Four* const likenesses = (Four*)shared + 2 + thread;
    Four* const links = likenesses + THREADS + 4;
    const real scale = 1 / (36 * args.factor * PICTURE(level)[args.level_at]);
    int beside[5];
#pragma unroll
    for (int n = 0; n < 5; n++) beside[n] = clamped(own + n - 2, args.cols) - own;

    real fetched[5];
    const auto fetch = [&](int row) {
        const real* line = input + (offset_t)clamped(row, args.rows) * args.cols;
#pragma unroll
        for (int n = 0; n < 5; n++) fetched[n] = __ldg(line + beside[n]);
    };
    const auto across = [&] {
        Three sums;
#pragma unroll
        for (int n = 0; n < 3; n++) sums.at[n] = fetched[n] + 4 * fetched[n + 1] + fetched[n + 2];
        if (!beside[1]) sums.at[0] = sums.at[1];
        if (!beside[3]) sums.at[2] = sums.at[1];
        return sums;
    };
    // The guide on two rows. `upper` and `lower` are the picture's rows, filtered across, at and below the second.
    int next_row = max(top - 3, 0) - 1;
    Three guide, next, upper, lower;
    fetch(next_row), upper = across(), fetch(next_row + 1), lower = across(), fetch(next_row + 2);
    const auto advance = [&] {
        guide = next;
        if (next_row + 1 == args.rows) return;
        const Three lowest = across();
#pragma unroll
        for (int n = 0; n < 3; n++) next.at[n] = upper.at[n] + 4 * lower.at[n] + lowest.at[n];
        upper = lower, lower = lowest, fetch(++next_row + 2);
    };
    next = upper, advance(), advance();

    const auto near = [&](int row) {
        const real* line = input + (offset_t)clamped(row, args.rows) * args.cols;
        return Three{__ldg(line + beside[1]), __ldg(line), __ldg(line + beside[3])};
    };
    const bool here = col == own, left = here && col > 0, right = here && col + 1 < args.cols;
    const real diagonal = sqrt(real(0.5)), weights[] = {real(right), real(here), right * diagonal, left * diagonal};
    const bool stores = here && unsigned(thread - HALO) < args.strip;
    Four partial[4] = {};
    Three above = {}, middle = {}, from_above = {};
    // The links of `row` need the likenesses down to `row + 2`.
    for (int row = top - 5; row < bottom; row++) {
        const Three below = near(row + 1);
        const real towards[] = {guide.at[2], next.at[1], next.at[2], next.at[0]};
        Four like, link;
#pragma unroll
        for (int o = 0; o < 4; o++) {
            const real difference = (towards[o] - guide.at[1]) * scale;
            like.at[o] = quick_reciprocal(1 + difference * difference);
        }
        *likenesses = like;
        if (unsigned(row + 2) < args.rows - 1) advance();
        __syncthreads();
        const Four far_left = likenesses[-2], near_left = likenesses[-1], near_right = likenesses[1], far_right = likenesses[2];
#pragma unroll
        for (int o = 0; o < 4; o++) {
            const real sum = far_left.at[o] + far_right.at[o] + 2 * (near_left.at[o] + near_right.at[o]) + 3 * like.at[o];
            const real rough = args.hardness - args.hardness_each * (partial[0].at[o] + sum), damping = 1 + rough * rough;
            partial[0].at[o] = partial[1].at[o] + 2 * sum, partial[1].at[o] = partial[2].at[o] + 3 * sum;
            partial[2].at[o] = partial[3].at[o] + 2 * sum, partial[3].at[o] = sum;
            link.at[o] = weights[o] * quick_reciprocal(damping * damping);
        }
        if (unsigned(row) >= args.rows - 1) link.at[1] = link.at[2] = link.at[3] = 0;
        *links = link;
        __syncthreads();
        const Four of_left = links[-1];
        const real strengths[] = {link.at[0], link.at[1], link.at[2], link.at[3], of_left.at[0], from_above.at[0], from_above.at[1], from_above.at[2]};
        const real ends[] = {middle.at[2], below.at[1], below.at[2], below.at[0], middle.at[0], above.at[0], above.at[1], above.at[2]};
        real flux = 0, total = 0.5;
#pragma unroll
        for (int n = 0; n < 8; n++) flux += strengths[n] * (ends[n] - middle.at[1]), total += strengths[n];
        if (stores && row >= top) output[(offset_t)row * args.cols] = middle.at[1] + flux * quick_reciprocal(total);
        above = middle, middle = below, from_above = {of_left.at[2], link.at[1], links[1].at[3]};
    }
}
