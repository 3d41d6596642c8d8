// `collaborate_match` for a volume.

#include "collaborate_search.wgsl"

fn run(block: u32, thread: u32) {
    clear(block, thread);
    let runs = u32(args.across + REFERENCES - 1) / REFERENCES;
    let lane = i32(thread % 32);
    let line = i32(block / runs);
    let first = i32(block % runs) * REFERENCES;
    let across = first + i32(thread / 32);
    let left = corner(first, args.cols);
    let reference = vec3(corner(across, args.cols), corner(line % args.down, args.rows), corner(line / args.down, args.depth));
    let sides = vec3(args.cols, args.rows, args.depth);
    for (var n = thread; n < HEIGHT * HEIGHT * WIDTH; n += THREADS) {
        let own = vec3i(vec3(n % WIDTH, n / WIDTH % HEIGHT, n / (HEIGHT * WIDTH)));
        let place = clamp(vec3(left, reference.yz) - REACH + own, vec3(0), sides - 1);
        guide[n] = guide_at((place.z * args.rows + place.y) * args.cols + place.x);
    }
    workgroupBarrier();

    let start = vec2i(vec2(thread % SPAN, thread % 32 / SPAN));
    var distances: array<vec2f, SPAN>;
    for (var place = 0u; place < SIDE * SIDE; place++) {
        let column = i32(place / SIDE * WIDTH + place % SIDE) + reference.x - left;
        var samples: array<vec2f, HEIGHT>;
#unroll
        for (var z = 0; z < HEIGHT; z++) {
            let at = column + (z * HEIGHT + start.y) * WIDTH + start.x;
            samples[z] = vec2(guide[at], guide[at + REACH * WIDTH]);
        }
#unroll
        for (var n = 0; n < SIDE; n++) {
            let own = guide[column + ((REACH + n) * HEIGHT + REACH) * WIDTH + REACH];
#unroll
            for (var z = 0; z < SPAN; z++) {
                let apart = samples[z + n] - own;
                distances[z] += apart * apart;
            }
        }
    }

    var keys: array<u32, KEYS>;
#unroll
    for (var n = 0; n < KEYS; n++) {
        let offset = vec3(start.x, n % 2 * REACH + start.y, n / 2) - REACH;
        let alike = correlation[correlation_start() + args.correlation_at + dot(abs(offset), vec3(1, 8, 64))];
        let counts = all(vec3u(reference + offset) <= vec3u(sides - SIDE)) && any(offset != vec3(0));
        keys[n] = select(OUTSIDE, key_of(distances[n / 2][n % 2] + SHARES[1] * max(alike, 0.0), 32 * n + lane), counts);
    }
    let member = nearest(thread, (REACH * SPAN + REACH) * SPAN + REACH, keys);
    if lane < GROUP && across < args.across {
        work[members(line * args.across + across) + lane] = member;
    }
}
