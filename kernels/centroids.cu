// One coordinate of the means of GROUP centres. The order of the sums is fixed, so runs repeat exactly.

KERNEL(1) {
    const int width = args.planes + 2, axis = blockIdx.x % width, first = blockIdx.x / width * GROUP;
    const real* plane = PICTURE(points) + args.points_at + (offset_t)min(axis, args.planes - 1) * args.samples;
    real sums[GROUP] = {}, counts[GROUP] = {};
#pragma unroll 16
    for (unsigned at = threadIdx.x; at < args.samples; at += THREADS) {
        const int label = __ldg(PICTURE(labels) + args.labels_at + at);
        real coordinate = __ldg(plane + at);
        if (axis >= args.planes) coordinate = axis == args.planes ? at / args.cols : at % args.cols;
#pragma unroll
        for (int k = 0; k < GROUP; k++)
            if (label == first + k) sums[k] += coordinate, counts[k] += 1;
    }
    real *totals = shared + threadIdx.x, *sizes = totals + THREADS;
#pragma unroll
    for (int k = 0; k < GROUP; k++) {
        *totals = sums[k], *sizes = counts[k];
        for (int half = THREADS / 2; half > 0; half /= 2) {
            __syncthreads();
            if (threadIdx.x < half) *totals += totals[half], *sizes += sizes[half];
        }
        const int at = (first + k) * width + axis;
        if (threadIdx.x == 0 && first + k < args.count)
            PICTURE(centres)[args.centres_at + at] = *sizes > 0 ? *totals / *sizes : PICTURE(previous)[args.previous_at + at];
        __syncthreads();
    }
}
