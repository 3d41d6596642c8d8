// The nearest centre of each point.

var<private> sums: array<f32, GROUP>;

fn add(first: i32, axis: i32, coordinate: f32) {
    let scale = scales[scales_start() + args.scales_at + axis];
#unroll
    for (var k = 0; k < GROUP; k++) {
        let centre = centres[centres_start() + args.centres_at + min(first + k, args.count - 1) * (args.planes + 2) + axis];
        let difference = scale * (coordinate - centre);
        sums[k] += difference * difference;
    }
}

fn run(block: u32, thread: u32) {
    let at = i32(block * THREADS + thread);
    if at >= args.samples {
        return;
    }
    var least = 0.0;
    var label = 0;
    for (var first = 0; first < args.count; first += GROUP) {
        sums = array<f32, GROUP>();
        for (var axis = 0; axis < args.planes; axis++) {
            add(first, axis, points[points_start() + args.points_at + axis * args.samples + at]);
        }
        add(first, args.planes, f32(at / args.cols));
        add(first, args.planes + 1, f32(at % args.cols));
#unroll
        for (var k = 0; k < GROUP; k++) {
            if first + k == 0 || (sums[k] < least && first + k < args.count) {
                least = sums[k];
                label = first + k;
            }
        }
    }
    labels[labels_start() + args.labels_at + at] = label;
    distances[distances_start() + args.distances_at + at] = least;
}
