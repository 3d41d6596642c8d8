// Connected groups by union-find, in three passes.

const STRONG = -1;

fn root(start: i32) -> i32 {
    var at = start;
    while at != STRONG {
        let parent = atomicLoad(&parents[parents_start() + at]);
        if parent == at || parent == STRONG {
            return parent;
        }
        let above = atomicLoad(&parents[parents_start() + parent]);
        if above != parent {
            atomicMin(&parents[parents_start() + at], above);
        }
        at = above;
    }
    return at;
}

fn join(one: i32, other: i32) {
    var pair = vec2(one, other);
    loop {
        pair = vec2(root(pair.x), root(pair.y));
        if pair.x == pair.y {
            return;
        }
        let later = max(pair.x, pair.y);
        pair.y = min(pair.x, pair.y);
        pair.x = atomicMin(&parents[parents_start() + later], pair.y);
        if pair.x == later {
            return;
        }
    }
}

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = i32(block % u32(args.strips) * THREADS + thread);
    if col >= args.cols {
        return;
    }
    let first = input_start() + args.input_at;
    for (var row = top; row < min(top + ROWS, args.rows); row++) {
        let at = row * args.cols + col;
        let sample = input[first + at];
#if STARTS
        if sample > 0.0 {
            atomicStore(&parents[parents_start() + at], select(at, STRONG, sample > 1.0));
        }
#endif
#if JOINS
        for (var n = 0; sample > 0.0 && n < 4; n++) {
            let r = row - 1 + n / 3;
            let c = col - 1 + n % 3;
            if r >= 0 && u32(c) < u32(args.cols) && input[first + r * args.cols + c] > 0.0 {
                join(at, r * args.cols + c);
            }
        }
#endif
#if MARKS
        output[output_start() + args.output_at + at] = f32(sample > 0.0 && root(at) == STRONG);
#endif
    }
}
