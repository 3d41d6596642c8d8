// Copies a buffer of one type to a buffer of another, for the kernels that move samples without touching them.

KERNEL(1) {
    const offset_t first = (offset_t)blockIdx.x * THREADS * EACH + threadIdx.x;
    real samples[EACH];
#pragma unroll
    for (int k = 0; k < EACH; k++) samples[k] = __ldg(PICTURE(input) + min(first + k * THREADS, args.samples - 1));
#pragma unroll
    for (int k = 0; k < EACH; k++)
        if (first + k * THREADS < args.samples) PICTURE(output)[first + k * THREADS] = samples[k];
}
