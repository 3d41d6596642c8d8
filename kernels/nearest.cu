// The nearest centre of each point. A thread measures its point against GROUP centres at a time.

KERNEL(1) {
    const int at = blockIdx.x * THREADS + threadIdx.x, width = args.planes + 2;
    if (unsigned(at) >= args.samples) return;
    const real *point = PICTURE(points) + args.points_at + at, *centres = PICTURE(centres) + args.centres_at;
    real least = 0;
    int label = 0;
    for (int first = 0; first < args.count; first += GROUP) {
        real sums[GROUP] = {};
        const auto add = [&](int axis, real coordinate) {
            const real scale = __ldg(PICTURE(scales) + args.scales_at + axis);
#pragma unroll
            for (int k = 0; k < GROUP; k++) {
                const real difference = scale * (coordinate - __ldg(centres + min(first + k, args.count - 1) * width + axis));
                sums[k] += difference * difference;
            }
        };
#pragma unroll 8
        for (int axis = 0; axis < args.planes; axis++) add(axis, __ldg(point + (offset_t)axis * args.samples));
        add(args.planes, at / args.cols);
        add(args.planes + 1, at % args.cols);
#pragma unroll
        for (int k = 0; k < GROUP; k++)
            if (first + k == 0 || (sums[k] < least && first + k < args.count)) least = sums[k], label = first + k;
    }
    PICTURE(labels)[args.labels_at + at] = label;
    PICTURE(distances)[args.distances_at + at] = least;
}
