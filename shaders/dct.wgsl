// The orthonormal DCT-II of a patch in registers. Each turn does the rows, and makes their axis the slowest.

alias Patch = array<f32, AREA>;

fn forward(samples: ptr<function, Patch>) {
    for (var turn = 0; turn < AXES; turn++) {
        var results: Patch;
#unroll
        for (var line = 0; line < LINES; line++) {
#unroll
            for (var n = 0; n < HALF; n++) {
                let near = (*samples)[line * SIDE + n];
                let far = (*samples)[line * SIDE + SIDE - 1 - n];
                let halves = vec2(near + far, near - far);
#unroll
                for (var f = 0; f < SIDE; f++) {
                    results[f * LINES + line] += BASIS[f * SIDE + n] * halves[f % 2];
                }
            }
        }
        *samples = results;
    }
}

fn backward(coefficients: ptr<function, Patch>) {
    for (var turn = 0; turn < AXES; turn++) {
        var results: Patch;
#unroll
        for (var line = 0; line < LINES; line++) {
#unroll
            for (var n = 0; n < HALF; n++) {
                var halves = vec2(0.0);
#unroll
                for (var f = 0; f < SIDE; f++) {
                    halves[f % 2] += BASIS[f * SIDE + n] * (*coefficients)[line * SIDE + f];
                }
                results[n * LINES + line] = halves.x + halves.y;
                results[(SIDE - 1 - n) * LINES + line] = halves.x - halves.y;
            }
        }
        *coefficients = results;
    }
}
