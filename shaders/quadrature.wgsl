// Sums of separable complex filters.

#if FUSED
const PITCH = THREADS + 4;
const PRODUCT_QUADS = DOWN_QUADS + 2 * STRIDE * QUADS;

var<workgroup> tile: array<f32, SHARED>;
#else
var<workgroup> parts: array<vec4f, WIDTH * THREADS>;
#endif

var<private> even: array<vec2f, WIDTH>;
var<private> sums: array<vec2f, WIDTH>;

// `line` counts quads.
fn filter_piece(line: i32, first_tap: i32, product: Product) {
    var samples: array<vec4f, WIDTH / 4 + QUADS + 1>;
#unroll
    for (var q = 0; q < SPAN; q++) {
#if FUSED
        samples[q] = vec4(tile[4 * (line + q)], tile[4 * (line + q) + 1], tile[4 * (line + q) + 2], tile[4 * (line + q) + 3]);
#else
        samples[q] = filtered[line + q];
#endif
    }
#unroll
    for (var part = 0; part < 2; part++) {
        if vec2(product.has_real, product.has_imaginary)[part] != 0 {
            var quad: vec4f;
#unroll
            for (var t = 0; t < TAPS; t++) {
                if t % 4 == 0 {
                    quad = taps[first_tap + part * QUADS + t / 4];
                }
#unroll
                for (var k = 0; k < WIDTH; k++) {
                    sums[k][part] += quad[t % 4] * samples[(k + t) / 4][(k + t) % 4];
                }
            }
        }
    }
}

fn store(number: i32, row: i32, col: i32) {
    let own = filters[number];
    for (var twin = 0; twin < own.responses; twin++) {
        let sign = f32(1 - 2 * twin);
        let place = ((own.first_response + twin) * args.rows + row) * args.cols + col;
        var results: vec4f;
#unroll
        for (var k = 0; k < WIDTH; k++) {
            let z = even[k] + sign * sums[k];
#if COMPLEX
            let first = number * (args.rows + args.cols);
            let turned = times(z, times(turns[first + row].xy * vec2(1.0, sign), turns[first + args.rows + col + k].xy));
            results = vec4(results.zw, turned);
            if k % 2 == 1 {
                output[((output_start() + 2 * place) >> 2) + k / 2] = results;
            }
#else
            results[k % 4] = length(z);
            if k % 4 == 3 {
                output[((output_start() + place) >> 2) + k / 4] = results;
            }
#endif
        }
    }
}

#if FUSED
fn run(block: u32, thread: u32) {
    let place = block / u32(args.shares);
    let first_filter = i32(block % u32(args.shares)) * args.share;
    let top = i32(place / u32(args.strips)) * ROWS;
    let left = i32(place % u32(args.strips)) * COLS;
    let inset = i32(thread / ROWS) * WIDTH;
    let row = top + i32(thread % ROWS);
    let source = input_start() + args.input_at + mirrored(args.first - RADIUS + left * STRIDE + i32(thread), args.input_cols);
    let highest = args.first - RADIUS + top * STRIDE;
    var column: array<f32, HEIGHT>;
    if highest >= 0 && highest + HEIGHT <= args.input_rows {
#unroll
        for (var k = 0; k < HEIGHT; k++) {
            column[k] = input[source + (highest + k) * args.input_cols];
        }
    } else {
#unroll
        for (var k = 0; k < HEIGHT; k++) {
            column[k] = input[source + mirrored(highest + k, args.input_rows) * args.input_cols];
        }
    }
    for (var number = first_filter; number < first_filter + args.share; number++) {
        let own = filters[number];
        even = array<vec2f, WIDTH>();
        sums = array<vec2f, WIDTH>();
        // Each product is a group of its own.
        for (var n = own.even; n < own.end; n++) {
            let rows = (n & 1) * ROWS * PITCH;
            let sign = select(-1.0, 1.0, n < own.odd);
            var down: array<f32, ROWS>;
            var quad: vec4f;
#unroll
            for (var t = 0; t < DOWN_TAPS; t++) {
                if t % 4 == 0 {
                    quad = taps[n * PRODUCT_QUADS + t / 4];
                }
#unroll
                for (var k = 0; k < ROWS; k++) {
                    down[k] += quad[t % 4] * column[STRIDE * k + RADIUS + t];
                    if t > 0 {
                        down[k] += sign * quad[t % 4] * column[STRIDE * k + RADIUS - t];
                    }
                }
            }
#unroll
            for (var k = 0; k < ROWS; k++) {
                tile[rows + k * PITCH + i32(thread % STRIDE * (THREADS / STRIDE) + thread / STRIDE)] = down[k];
            }
            workgroupBarrier();
            if inset < COLS {
#unroll
                for (var phase = 0; phase < STRIDE; phase++) {
                    let line = (rows + i32(thread % ROWS) * PITCH + phase * (THREADS / STRIDE) + inset) >> 2;
                    filter_piece(line, n * PRODUCT_QUADS + DOWN_QUADS + 2 * phase * QUADS, products[n]);
                }
            }
            if n + 1 == own.odd {
                even = sums;
                sums = array<vec2f, WIDTH>();
            }
        }
        if inset < COLS && row < args.rows && left + inset < args.cols {
            store(number, row, left + inset);
        }
    }
}
#else
fn run(block: u32, thread: u32) {
    const EACH = STRIDE * PIECES;
    const PLACES = THREADS / SPLIT;
    let number = i32(block % u32(args.shares));
    let place = block / u32(args.shares) * PLACES + thread % PLACES;
    let row = min(i32(place / u32(args.strips)), args.rows - 1);
    let col = i32(place % u32(args.strips)) * WIDTH;
    let own = filters[number];
    for (var side = 0; side < 2; side++) {
        even = sums;
        sums = array<vec2f, WIDTH>();
        let range = vec2u(select(vec2(own.even, own.odd), vec2(own.odd, own.end), side == 1)) * EACH;
        for (var n = range.x + thread / PLACES; n < range.y; n += SPLIT) {
            let product = products[n / EACH];
            let phase = (product.plane * args.rows + row) * STRIDE + i32(n % EACH / PIECES);
            filter_piece((filtered_start() + phase * args.pitch + i32(n % PIECES) * TAPS + col) >> 2, 2 * i32(n) * QUADS, product);
        }
    }
    if SPLIT > 1 {
#unroll
        for (var k = 0; k < WIDTH; k++) {
            parts[k * THREADS + thread] = vec4(even[k], sums[k]);
        }
        workgroupBarrier();
        for (var other = 1u; other < SPLIT && thread < PLACES; other++) {
#unroll
            for (var k = 0; k < WIDTH; k++) {
                even[k] += parts[k * THREADS + other * PLACES + thread].xy;
                sums[k] += parts[k * THREADS + other * PLACES + thread].zw;
            }
        }
    }
    if thread < PLACES && i32(place / u32(args.strips)) < args.rows {
        store(number, row, col);
    }
}
#endif
