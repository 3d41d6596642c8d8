// The first of two passes of long quadrature filters.

const LINES = THREADS / COLS;

var<workgroup> tile: array<f32, SHARED>;

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = block % u32(args.strips) * COLS + thread % COLS;
    let highest = args.first - RADIUS + top * STRIDE + i32(thread / COLS);
    let source = input_start() + args.input_at + mirrored(args.first - RADIUS + i32(col), args.input_cols);
    var rows: array<i32, LOADS>;
#unroll
    for (var k = 0; k < LOADS; k++) {
        rows[k] = mirrored(highest + k * LINES, args.input_rows);
    }
#unroll
    for (var k = 0; k < LOADS; k++) {
        tile[k * THREADS + thread] = input[source + rows[k] * args.input_cols];
    }
    workgroupBarrier();
    if i32(col) >= STRIDE * args.pitch {
        return;
    }

    let plane = args.rows * STRIDE * args.pitch;
    for (var row = i32(thread / COLS); row < min(ROWS, args.rows - top); row += LINES) {
        let centre = (row * STRIDE + RADIUS) * COLS + i32(thread % COLS);
        var sums: array<f32, PRODUCTS>;
#unroll
        for (var t = 0; t < TAPS; t++) {
            let folded = tile[centre + t * COLS] + vec2(1.0, -1.0) * tile[centre - t * COLS];
#unroll
            for (var n = 0; n < PRODUCTS; n++) {
                sums[n] += WEIGHTS[t * PRODUCTS + n] * folded[i32(n >= EVEN)];
            }
        }
        let line = filtered_start() + ((top + row) * STRIDE + i32(col % STRIDE)) * args.pitch + i32(col / STRIDE);
#unroll
        for (var n = 0; n < PRODUCTS; n++) {
            filtered[line + select(args.first_odd + n - EVEN, args.first_even + n, n < EVEN) * plane] = sums[n];
        }
    }
}
