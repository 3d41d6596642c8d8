// One coordinate of the means of GROUP centres.

// Each is a sum and a count.
var<workgroup> totals: array<vec2f, THREADS>;

fn run(block: u32, thread: u32) {
    let width = args.planes + 2;
    let axis = i32(block % u32(width));
    let first = i32(block / u32(width)) * GROUP;
    let plane = points_start() + args.points_at + min(axis, args.planes - 1) * args.samples;
    var sums: array<vec2f, GROUP>;
    for (var start = i32(thread); start < args.samples; start += 8 * THREADS) {
#unroll
        for (var n = 0; n < 8; n++) {
            let at = min(start + n * THREADS, args.samples - 1);
            let label = select(-1, labels[labels_start() + args.labels_at + at], at == start + n * THREADS);
            var coordinate = points[plane + at];
            if axis >= args.planes {
                coordinate = f32(select(at % args.cols, at / args.cols, axis == args.planes));
            }
#unroll
            for (var k = 0; k < GROUP; k++) {
                sums[k] += select(vec2(0.0), vec2(coordinate, 1.0), label == first + k);
            }
        }
    }
#unroll
    for (var k = 0; k < GROUP; k++) {
        totals[thread] = sums[k];
        for (var half = u32(THREADS / 2); half > 0; half /= 2) {
            workgroupBarrier();
            if thread < half {
                totals[thread] += totals[thread + half];
            }
        }
        if thread == 0 && first + k < args.count {
            let at = (first + k) * width + axis;
            let kept = previous[previous_start() + args.previous_at + at];
            centres[centres_start() + args.centres_at + at] = select(kept, totals[0].x / totals[0].y, totals[0].y > 0.0);
        }
        workgroupBarrier();
    }
}
