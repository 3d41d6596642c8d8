// Connected groups by union-find, in three passes.

#include "forest.wgsl"

const STRONG = -1;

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
            atomicStore(&work[work_start() + at], select(at, STRONG, sample > 1.0));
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
