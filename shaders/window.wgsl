// Window means and deviations.

const PITCH = THREADS + 4;
const RESULT_PITCH = COLS + 4;
const RESULTS = 2 * ROWS * PITCH;

var<workgroup> tile: array<f32, SHARED>;
var<private> history: array<f32, SPAN>;
var<private> source: i32;

fn window_sums(samples: array<f32, SPAN>, squared: bool) -> array<f32, ROWS> {
    var sums: array<f32, ROWS>;
#if NARROW
#unroll
    for (var k = 0; k < ROWS; k++) {
#unroll
        for (var n = 0; n < SIDE; n++) {
            sums[k] += samples[k + n] * select(1.0, samples[k + n], squared);
        }
    }
#else
    var suffix = 0.0;
    var prefix = 0.0;
#unroll
    for (var back = 0; back < SIDE; back++) {
        const n = SIDE - 1 - back;
        suffix += samples[n] * select(1.0, samples[n], squared);
        sums[min(n, ROWS - 1)] = suffix;
    }
#unroll
    for (var k = 1; k < ROWS; k++) {
        prefix += samples[SIDE - 1 + k] * select(1.0, samples[SIDE - 1 + k], squared);
        sums[k] += prefix;
    }
#endif
    return sums;
}

// `line` counts quads.
fn row_sums(line: u32) -> array<f32, ROWS> {
    var samples: array<f32, SPAN>;
#unroll
    for (var n = 0; n < SPAN; n++) {
        samples[n] = tile[4 * line + n];
    }
    return window_sums(samples, false);
}

#if COARSE
var<private> weights: array<f32, 6>;
var<private> nodes: array<vec2f, NODES>;
var<private> next_chunk = -1;

fn start_column(surface: i32, col: i32) {
    source = (surface >> 1) + i32(u32(col) / STRIDE);
#unroll
    for (var phase = 0; phase < STRIDE; phase++) {
#unroll
        for (var n = 0; n < 6; n++) {
            weights[n] = select(weights[n], WEIGHTS[phase * 6 + n], u32(col) % STRIDE == phase);
        }
    }
}

fn node(row: i32) -> vec2f {
    let line = source + min(row, args.input_rows - 1) * (args.input_cols >> 1);
    var sum = vec2(0.0);
#unroll
    for (var n = 0; n < 6; n++) {
        sum += weights[n] * input[line + n];
    }
    return sum;
}

fn interpolate(chunk: i32) {
    let first = chunk * (ROWS / STRIDE);
    if chunk != next_chunk {
#unroll
        for (var n = 0; n < 5; n++) {
            nodes[NODES - 5 + n] = node(first + n);
        }
    }
#unroll
    for (var n = 0; n < 5; n++) {
        nodes[n] = nodes[NODES - 5 + n];
    }
#unroll
    for (var n = 5; n < NODES; n++) {
        nodes[n] = node(first + n);
    }
    next_chunk = chunk + 1;
#unroll
    for (var k = 0; k < ROWS; k++) {
        var z = vec2(0.0);
#unroll
        for (var n = 0; n < 6; n++) {
            z += WEIGHTS[k % STRIDE * 6 + n] * nodes[k / STRIDE + n];
        }
        history[SIDE - 1 + k] = length(z);
    }
}

fn load(top: i32, thread: i32) {
    let inside = top >= 0 && top + ROWS <= args.rows;
    let ends = vec2(mirrored(top, args.rows), mirrored(top + ROWS - 1, args.rows));
    let turns = abs(ends.x - ends.y) != ROWS - 1;
    let least = select(min(ends.x, ends.y), 0, turns && min(ends.x, ends.y) < ROWS);
    let most = select(max(ends.x, ends.y), args.rows - 1, turns && max(ends.x, ends.y) >= args.rows - ROWS);
    for (var chunk = least / ROWS; chunk <= most / ROWS; chunk++) {
        interpolate(chunk);
        if inside {
            return;
        }
#unroll
        for (var k = 0; k < ROWS; k++) {
            tile[(ROWS + k) * PITCH + thread] = history[SIDE - 1 + k];
        }
        for (var k = 0; k < ROWS; k++) {
            let found = mirrored(top + k, args.rows) - chunk * ROWS;
            if u32(found) < ROWS {
                tile[k * PITCH + thread] = tile[(ROWS + found) * PITCH + thread];
            }
        }
    }
#unroll
    for (var k = 0; k < ROWS; k++) {
        history[SIDE - 1 + k] = tile[k * PITCH + thread];
    }
}
#else
fn start_column(surface: i32, col: i32) {
    source = surface + col;
}

fn load(top: i32, thread: i32) {
    if top >= 0 && top + ROWS <= args.rows {
#unroll
        for (var k = 0; k < ROWS; k++) {
            history[SIDE - 1 + k] = input[source + (top + k) * args.input_cols];
        }
    } else {
#unroll
        for (var k = 0; k < ROWS; k++) {
            history[SIDE - 1 + k] = input[source + mirrored(top + k, args.rows) * args.input_cols];
        }
    }
}
#endif

fn store(results: u32, plane: i32, top: i32, left: i32, thread: u32) {
    const EACH = select(1u, 4u, ALIGNED);
    let col = thread % (COLS / EACH) * EACH;
    for (var k = 0u; k < ROWS; k += EACH) {
        let row = k + thread / (COLS / EACH);
        let at = results + row * RESULT_PITCH + col;
        let to = output_start() + plane + (top + i32(row)) * args.cols + left + i32(col);
        if u32(top + i32(row)) < u32(args.rows) && left + i32(col) < args.cols {
#if ALIGNED
            output[to >> 2] = vec4(tile[at], tile[at + 1], tile[at + 2], tile[at + 3]);
#else
            output[to] = tile[at];
#endif
        }
    }
}

fn run(block: u32, thread: u32) {
    let left = i32(block % u32(args.strips)) * COLS;
    let first = i32(block / u32(args.strips) % u32(args.shares)) * args.share;
    let surface = surfaces[block / u32(args.strips) / u32(args.shares)];
    start_column(input_start() + surface.input_at, mirrored(left - SIDE / 2 + i32(thread), args.cols));

    for (var chunk = first - (SIDE + ROWS - 2) / ROWS; chunk < min(first + args.share, args.chunks); chunk++) {
#unroll
        for (var n = 1; n < SIDE; n++) {
            history[n - 1] = history[n - 1 + ROWS];
        }
        load(chunk * ROWS, i32(thread));
        if chunk < first {
            continue;
        }
        var sums = window_sums(history, false);
        var squares = window_sums(history, true);
#unroll
        for (var k = 0; k < ROWS; k++) {
            tile[k * PITCH + thread] = sums[k];
            tile[(ROWS + k) * PITCH + thread] = squares[k];
        }
        workgroupBarrier();
        if thread < COLS {
            let row = thread % ROWS;
            let inset = thread / ROWS * (ROWS / 4);
            let results = RESULTS + 4 * (row * (RESULT_PITCH / 4) + inset);
            sums = row_sums(row * (PITCH / 4) + inset);
            squares = row_sums((ROWS + row) * (PITCH / 4) + inset);
#unroll
            for (var k = 0; k < ROWS; k++) {
                sums[k] *= 1.0 / (SIDE * SIDE);
                tile[results + k] = sums[k];
            }
#if DEVIATIONS
#unroll
            for (var k = 0; k < ROWS; k++) {
                let variance = squares[k] * (1.0 / (SIDE * SIDE)) - sums[k] * sums[k];
                tile[results + ROWS * RESULT_PITCH + k] = select(sqrt(max(variance, 0.0)), 0.0, SIDE == 1);
            }
#endif
        }
        workgroupBarrier();
        if thread < COLS {
            store(RESULTS, surface.mean_at, chunk * ROWS - (SIDE - 1) / 2, left, thread);
#if DEVIATIONS
            store(RESULTS + ROWS * RESULT_PITCH, surface.deviation_at, chunk * ROWS - (SIDE - 1) / 2, left, thread);
#endif
        }
    }
}
