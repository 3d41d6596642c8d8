// CIELAB colours in integers.

fn level(plane: i32, at: i32) -> i32 {
    let black = ends[ends_start() + args.ends_at];
    let width = ends[ends_start() + args.ends_at + 1] - black;
    let scaled = (input[input_start() + args.input_at + plane * args.samples + at] - black) * 255.0;
    let below = clamped(i32(scaled / width), 255);
    let middle = (f32(below) + 0.5) * width;
    return select(0, below + i32(scaled > middle || (scaled == middle && below % 2 == 1)), width > 0.0);
}

#if COLOUR
fn entry(n: i32) -> i32 {
    return i32(tables[n >> 2][n & 3]);
}
#endif

fn colour(row: i32, col: i32) -> vec3i {
    let at = clamped(row, args.rows) * args.cols + clamped(col, args.cols);
#if COLOUR
    let linear = vec3(entry(level(0, at)), entry(level(1, at)), entry(level(2, at)));
    var roots: vec3i;
#unroll
    for (var c = 0; c < 3; c++) {
        roots[c] = entry(256 + ((dot(vec3(TO_XYZ[3 * c], TO_XYZ[3 * c + 1], TO_XYZ[3 * c + 2]), linear) + 2048) >> 12));
    }
    return ((vec3(116 * roots.y, 500 * (roots.x - roots.y), 200 * (roots.y - roots.z)) + 512) >> vec3(10)) - vec3(256, 0, 0);
#else
    return vec3((1600 * level(0, at) + 127) / 255);
#endif
}

fn across(row: i32, col: i32) -> vec3i {
    return colour(row, col - 1) + 2 * colour(row, col) + colour(row, col + 1);
}

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = i32(block % u32(args.strips) * THREADS + thread);
    if col >= args.cols {
        return;
    }
    var colours: array<vec3i, ROWS>;
#if SMOOTH
    var above = across(top - 1, col);
    var own = across(top, col);
#endif
#unroll
    for (var k = 0; k < ROWS; k++) {
#if SMOOTH
        let below = across(top + k + 1, col);
        colours[k] = (above + 2 * own + below + 8) >> vec3(4);
        above = own;
        own = below;
#else
        colours[k] = colour(top + k, col);
#endif
    }
#unroll
    for (var k = 0; k < ROWS; k++) {
#unroll
        for (var c = 0; c < CHANNELS; c++) {
            if top + k < args.rows {
                output[output_start() + args.output_at + c * args.samples + (top + k) * args.cols + col] = colours[k][c];
            }
        }
    }
}
