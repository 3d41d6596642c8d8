// The table of a picture's blocks, with a thread for each.

#include "dct.wgsl"

fn run(block: u32, thread: u32) {
    let number = i32(block * THREADS + thread);
    let pitch = args.planes * args.count;
    if number >= pitch {
        return;
    }
    let own = number % args.count;
    let layer = input_start() + args.input_at + number / args.count * args.samples + args.first + own / args.across / args.down * args.layer_pitch;
    let corner = layer + (own / args.across % args.down * args.pitch + own % args.across) * args.step;
    var samples: Patch;
    var extremes = vec2(input[corner]);
#unroll
    for (var n = 0; n < AREA; n++) {
        samples[n] = input[corner + n / SIDE * args.pitch + n % SIDE];
        extremes = vec2(min(extremes.x, samples[n]), max(extremes.y, samples[n]));
    }
    var ties = vec2(0.0);
    var lines = vec2(0.0);
#unroll
    for (var line = 0; line < SIDE; line++) {
        var spread = vec2(0.0);
#unroll
        for (var n = 0; n < SIDE; n++) {
            spread = max(spread, abs(vec2(samples[line * SIDE + n] - samples[line * SIDE], samples[n * SIDE + line] - samples[line])));
            ties += vec2f(extremes == vec2(samples[line * SIDE + n]));
        }
        lines += vec2f(spread == vec2(0.0));
    }
    var lone = 0.0;
#unroll
    for (var n = 0; n < 36; n++) {
        const at = (n / 6 + 1) * SIDE + n % 6 + 1;
        let before = vec4(samples[at - 9], samples[at - 8], samples[at - 7], samples[at - 1]);
        let after = vec4(samples[at + 9], samples[at + 8], samples[at + 7], samples[at + 1]);
        lone += f32(all((before != vec4(samples[at])) & (after != vec4(samples[at]))));
    }
#unroll
    for (var n = 0; n < AREA; n++) {
        samples[n] -= extremes.x;
    }
    forward(&samples);
    let table = work_start() + number;
    work[table] = samples[0] / SIDE + extremes.x;
#unroll
    for (var f = 1; f < AREA; f++) {
        work[table + f * pitch] = samples[f] * samples[f];
    }
    let facts = array(extremes.x, extremes.y, ties.x, ties.y, max(lines.x, lines.y), lone);
#unroll
    for (var n = 0; n < 6; n++) {
        work[table + (AREA + n) * pitch] = facts[n];
    }
}
