// The centres of a grid's cells: where they start, or the means of their pixels.

#if SEEDS
fn colour(c: i32, at: vec2i) -> i32 {
    return colours[colours_start() + args.colours_at + c * args.samples + clamped(at.x, args.rows) * args.cols + clamped(at.y, args.cols)];
}

fn beside(middle: vec2i, n: i32) -> vec2i {
    return vec2(clamped(middle.x + n / 3 - 1, args.rows), clamped(middle.y + n % 3 - 1, args.cols));
}
#endif

fn run(block: u32, thread: u32) {
    let cell = i32(block * THREADS + thread);
    if cell >= args.grid_rows * args.grid_cols {
        return;
    }
    let record = work_start() + cell * RECORD;
#if SEEDS
    let own = vec2u(vec2(cell / args.grid_cols, cell % args.grid_cols));
    let middle = vec2i((2 * own + 1) * vec2u(vec2(args.rows, args.cols)) / vec2u(2 * vec2(args.grid_rows, args.grid_cols)));
    var least = 0xffffffffu;
#unroll
    for (var n = 0; n < 9; n++) {
        let at = beside(middle, n);
        var gradient = 0;
#unroll
        for (var c = 0; c < CHANNELS; c++) {
            let slope = vec2(colour(c, at + vec2(0, 1)) - colour(c, at - vec2(0, 1)), colour(c, at + vec2(1, 0)) - colour(c, at - vec2(1, 0)));
            gradient += dot(slope, slope);
        }
        least = min(least, u32(16 * gradient + select(n + 1, 0, n == 4)));
    }
    let seed = beside(middle, select(i32(least % 16) - 1, 4, least % 16 == 0));
    for (var c = 0; c < CHANNELS; c++) {
        work[record + c] = colour(c, seed);
    }
    for (var axis = 0; axis < 2; axis++) {
        work[record + CHANNELS + axis] = (seed[axis] * args.weight + args.side / 2) / args.side;
    }
#else
    let count = work[record + 2 * POINT];
    var point: array<i32, POINT>;
#unroll
    for (var c = 0; c < POINT; c++) {
        point[c] = work[record + c] + rounded_mean(work[record + POINT + c] - count * work[record + c], max(count, 1));
    }
#unroll
    for (var c = 0; c < POINT; c++) {
        work[record + c] = point[c];
    }
#endif
    for (var n = POINT; n < RECORD; n++) {
        work[record + n] = 0;
    }
}
