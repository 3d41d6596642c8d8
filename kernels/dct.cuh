// The orthonormal DCT-II of a patch in registers. Even and odd frequencies each take half of the samples.

template <bool INVERSE>
INLINE void transform(float (&patch)[AREA]) {
#pragma unroll
    for (int turn = 0; turn < AXES * LINES; turn++) {
        const int along = turn < LINES ? 1 : turn < 2 * LINES ? SIDE : SIDE * SIDE, line = turn % LINES;
        const int first = line / along * along * SIDE + line % along;
        float results[SIDE];
#pragma unroll
        for (int n = 0; n < HALF; n++) {
            const float near = patch[first + n * along], far = patch[first + (SIDE - 1 - n) * along];
            float halves[2] = {near + far, near - far};
#pragma unroll
            for (int f = 0; f < SIDE; f++) {
                const float weight = BASIS[f * SIDE + n], coefficient = patch[first + f * along];
                if (INVERSE) halves[f % 2] = f < 2 ? weight * coefficient : halves[f % 2] + weight * coefficient;
                else results[f] = n == 0 ? weight * halves[f % 2] : results[f] + weight * halves[f % 2];
            }
            if (INVERSE) results[n] = halves[0] + halves[1], results[SIDE - 1 - n] = halves[0] - halves[1];
        }
#pragma unroll
        for (int n = 0; n < SIDE; n++) patch[first + n * along] = results[n];
    }
}
