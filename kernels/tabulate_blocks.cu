// The table of a picture's blocks, with a thread for each.

#include "dct.cuh"

KERNEL(1) {
    const int number = blockIdx.x * THREADS + threadIdx.x, pitch = args.planes * args.count;
    if (number >= pitch) return;
    const int own = number % args.count, line = own / args.across;
    const real* const corner = PICTURE(input) + args.input_at + number / args.count * args.samples + args.first +
                               line / args.down * args.layer_pitch + ((offset_t)(line % args.down) * args.pitch + own % args.across) * args.step;
    float block[AREA];
#pragma unroll
    for (int n = 0; n < AREA; n++) block[n] = __ldg(corner + (offset_t)(n / SIDE) * args.pitch + n % SIDE);
    float least = block[0], greatest = block[0];
#pragma unroll
    for (int n = 0; n < AREA; n++) least = min(least, block[n]), greatest = max(greatest, block[n]);
    int ties[2] = {}, flat[2] = {};
#pragma unroll
    for (int line = 0; line < SIDE; line++) {
        bool row = true, column = true;
#pragma unroll
        for (int n = 0; n < SIDE; n++) {
            row &= block[line * SIDE + n] == block[line * SIDE], column &= block[n * SIDE + line] == block[line];
            ties[0] += block[line * SIDE + n] == least, ties[1] += block[line * SIDE + n] == greatest;
        }
        flat[0] += row, flat[1] += column;
    }
    int lone = 0;
#pragma unroll
    for (int n = 0; n < 36; n++) {
        const int at = (n / 6 + 1) * SIDE + n % 6 + 1;
        bool differs = true;
#pragma unroll
        for (int k = 0; k < 9; k++) differs &= k == 4 || block[at] != block[at + (k / 3 - 1) * SIDE + k % 3 - 1];
        lone += differs;
    }
    // Without the least sample, a large offset costs the coefficients no digits.
#pragma unroll
    for (int n = 0; n < AREA; n++) block[n] -= least;
    transform<false>(block);
    real* const table = PICTURE(work) + number;
#pragma unroll
    for (int f = 0; f < AREA; f++) table[f * pitch] = f ? block[f] * block[f] : block[0] / SIDE + least;
    const float facts[] = {least, greatest, float(ties[0]), float(ties[1]), float(max(flat[0], flat[1])), float(lone)};
#pragma unroll
    for (int n = 0; n < 6; n++) table[(AREA + n) * pitch] = facts[n];
}
