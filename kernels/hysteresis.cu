// Connected groups by union-find, in three passes. A sample's parent is an earlier sample of its group,
// itself if it is a root, or STRONG. Parents only ever fall, so no order of threads can make a cycle,
// and the groups are the same in every order.

constexpr int STRONG = -1;

// Halves the path on its way, or a long curve would cost its length at every sample.
INLINE int root(int* parents, int at) {
    while (at != STRONG) {
        const int parent = __ldcg(parents + at);
        if (parent == at || parent == STRONG) return parent;
        const int above = __ldcg(parents + parent);
        if (above != parent) atomicMin(parents + at, above);
        at = above;
    }
    return at;
}

INLINE void join(int* parents, int a, int b) {
    while (true) {
        a = root(parents, a), b = root(parents, b);
        if (a == b) return;
        const int later = max(a, b);
        b = min(a, b);
        // If another thread was first, its parent for `later` has still to be joined.
        a = atomicMin(parents + later, b);
        if (a == later) return;
    }
}

KERNEL(1) {
    const int top = blockIdx.x / args.strips * ROWS, col = blockIdx.x % args.strips * THREADS + threadIdx.x;
    if (col >= args.cols) return;
    const real* input = PICTURE(input) + args.input_at;
    int* parents = PICTURE(parents);

    real samples[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) samples[k] = __ldg(input + min(top + k, args.rows - 1) * args.cols + col);
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        if (top + k >= args.rows) return;
        const int at = (top + k) * args.cols + col;
#if STARTS
        if (samples[k] > 0) parents[at] = samples[k] > 1 ? STRONG : at;
#elif JOINS
        // The three samples above, and the one to the left.
        for (int n = 0; samples[k] > 0 && n < 4; n++) {
            const int r = top + k - 1 + n / 3, c = col - 1 + n % 3;
            if (r >= 0 && unsigned(c) < args.cols && __ldg(input + r * args.cols + c) > 0) join(parents, at, r * args.cols + c);
        }
#else
        PICTURE(output)[args.output_at + at] = samples[k] > 0 && root(parents, at) == STRONG;
#endif
    }
}
