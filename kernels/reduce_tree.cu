// The sum or the maximum of one part of a plane. The order is fixed, so runs repeat exactly.

INLINE real join(real a, real b) { return PEAK ? max(a, b) : a + b; }

KERNEL(1) {
    const offset_t first = blockIdx.x * args.part, count = min(args.part, args.samples - first);
    const real* part = PICTURE(input) + args.input_at + first;
    const auto term = [&](real sample) { return SQUARES ? sample * sample : MAGNITUDES ? abs(sample) : args.sign * sample; };
    real total = PEAK ? term(*part) : 0;
#pragma unroll 8
    for (offset_t n = threadIdx.x; n < count; n += THREADS) total = join(total, term(__ldg(part + n)));
    shared[threadIdx.x] = total;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) shared[threadIdx.x] = total = join(total, shared[threadIdx.x + half]);
    }
    if (threadIdx.x == 0) PICTURE(output)[args.output_at + blockIdx.x] = args.last * total;
}
