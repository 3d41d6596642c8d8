// One application of a stencil with skewed axes, and weighted sums of it with other arrays. Every block walks the torus.

#include "sources.wgsl"

fn periods() -> vec2u {
#if MIRRORED
    return 2 * vec2u(vec2(args.rows, args.cols));
#else
    return vec2u(vec2(args.rows, args.cols));
#endif
}

fn moved(place: vec2u, by: vec2u) -> vec2u {
    return min(place + by, place + by - periods());
}

fn sample_at(start: i32, place: vec2u) -> f32 {
#if MIRRORED
    let inside = vec2i(min(place, periods() - 1 - place));
#else
    let inside = vec2i(place);
#endif
    return fetch(0, start + inside.x * args.cols + inside.y);
}

fn run(block: u32, thread: u32) {
    let branch = branches[block / u32(args.strips) / u32(args.runs)];
    let number = block / u32(args.strips) % u32(args.runs);
    let residues = u32(min(branch.rise, args.rows));
    var col = block % u32(args.strips) * THREADS + thread;
    if i32(number / residues) > (args.rows - 1) / (branch.rise * ROWS) || i32(col) >= args.cols {
        return;
    }
    let top = i32(number / residues) * branch.rise * ROWS + i32(number % residues);
    if top >= args.rows {
        return;
    }

    let p = vec2u(vec2(branch.p_row, branch.p_col));
    let q = vec2u(vec2(branch.q_row, branch.q_col));
    let gap = vec2u(vec2(branch.gap_row, branch.gap_col));
    var ahead = moved(vec2(u32(top), col), vec2u(vec2(branch.lead_row, branch.lead_col)));
    var behind = ahead;
    var sums: array<f32, ROWS>;
    var folded: array<f32, SPAN>;
#unroll
    for (var line = 0; line < LINES; line++) {
        var one = select(ahead, moved(ahead, p), SHIFTS[line] == 1);
        var two = select(behind, moved(behind, p), SHIFTS[line] == 1);
#unroll
        for (var m = 0; m < SPAN; m++) {
            if m >= STARTS[line] && m < ENDS[line] {
                folded[m] = sample_at(branch.input_at, one);
                if line > 0 {
                    folded[m] += sample_at(branch.input_at, two);
                }
            }
            one = moved(one, gap);
            two = moved(two, gap);
        }
#unroll
        for (var t = 0; t < LENGTH; t++) {
            const tap = TAPS[line * LENGTH + t];
            if tap != 0 {
#unroll
                for (var k = 0; k < ROWS; k++) {
                    sums[k] += tap * folded[k + t];
                }
            }
        }
        ahead = moved(ahead, q);
        behind = moved(behind, periods() - q);
    }

    let addends = vec4(0, branch.first_at, branch.second_at, branch.third_at);
#unroll
    for (var k = 0; k < ROWS; k++) {
        if top + k * branch.rise < args.rows {
            let place = (top + k * branch.rise) * args.cols + i32(col);
            var results = branch.sign * sums[k] * vec2(weights[0].value, weights[(OUTPUTS - 1) * INPUTS].value);
#unroll
            for (var n = 1; n < INPUTS; n++) {
                results += fetch(n, addends[n] + place) * vec2(weights[n].value, weights[(OUTPUTS - 1) * INPUTS + n].value);
            }
            output[output_start() + branch.output_at + place] = results.x;
#if APART
            other[other_start() + branch.other_at + place] = results.y;
#else
            if OUTPUTS > 1 {
                output[output_start() + branch.other_at + place] = results.y;
            }
#endif
        }
        col = min(col + u32(branch.shear), col + u32(branch.shear) - u32(args.cols));
    }
}
