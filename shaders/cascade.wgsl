// Three levels of a bank of two taps.

var<private> tile: array<f32, 64>;

const DOWN = mat2x2f(FILTERS[0], FILTERS[1], FILTERS[2], FILTERS[3]);
const ACROSS = mat2x2f(FILTERS[4], FILTERS[5], FILTERS[6], FILTERS[7]);

// The four samples from `at` on, `step` apart along both axes.
fn butterfly(at: i32, step: i32) {
    let quad = mat2x2f(tile[at], tile[at + 8 * step], tile[at + step], tile[at + 9 * step]);
#if SPLIT
    let mixed = transpose(DOWN) * quad * ACROSS;
#else
    let mixed = DOWN * quad * transpose(ACROSS);
#endif
    tile[at] = mixed[0][0];
    tile[at + 8 * step] = mixed[0][1];
    tile[at + step] = mixed[1][0];
    tile[at + 9 * step] = mixed[1][1];
}

fn finest() {
#unroll
    for (var n = 0; n < 16; n++) {
        butterfly(n / 4 * 16 + n % 4 * 2, 1);
    }
}

fn middle() {
#unroll
    for (var n = 0; n < 4; n++) {
        butterfly(n / 2 * 32 + n % 2 * 4, 2);
    }
}

fn scatter(at: i32, step: i32, samples: vec4f) {
    tile[at] = samples.x;
    tile[at + step] = samples.y;
    tile[at + 2 * step] = samples.z;
    tile[at + 3 * step] = samples.w;
}

fn gather(at: i32, step: i32) -> vec4f {
    return vec4f(tile[at], tile[at + step], tile[at + 2 * step], tile[at + 3 * step]);
}

fn move_image(start: i32) {
#unroll
    for (var n = 0; n < 16; n++) {
        let at = vec2i(image_start() + args.image_at + start + n / 2 * 8 * args.across + n % 2 * 4);
#if SPLIT
        scatter(4 * n, 1, load_image(at));
#else
        store_image(at, vec2(true), gather(4 * n, 1));
#endif
    }
}

// `starts` is the tile's first sample in a band of each level.
fn move_bands(starts: vec3i) {
    let bands = array(vec3(args.h0_at, args.h1_at, args.h2_at), vec3(args.v0_at, args.v1_at, args.v2_at), vec3(args.d0_at, args.d1_at, args.d2_at));
#unroll
    for (var k = 1; k < 4; k++) {
        const corner = k % 2 * 8 + k / 2;
        let at = vec3(level0_start(), level1_start(), level2_start()) + bands[k - 1] + starts;
#unroll
        for (var i = 0; i < 4; i++) {
#if SPLIT
            store_level0(vec2(at.x + 4 * i * args.across), vec2(true), gather(corner + 16 * i, 2));
#else
            scatter(corner + 16 * i, 2, load_level0(vec2(at.x + 4 * i * args.across)));
#endif
        }
#unroll
        for (var i = 0; i < 2; i++) {
            const own = 2 * corner + 32 * i;
#if SPLIT
            store_level1(vec2(at.y + 2 * i * args.across), vec2(true), vec2(tile[own], tile[own + 4]));
#else
            let pair = load_level1(vec2(at.y + 2 * i * args.across));
            tile[own] = pair.x;
            tile[own + 4] = pair.y;
#endif
        }
#if SPLIT
        level2[at.z] = tile[4 * corner];
#else
        tile[4 * corner] = level2[at.z];
#endif
    }
}

fn run(block: u32, thread: u32) {
    let number = i32(block * THREADS + thread);
    if number >= args.tiles {
        return;
    }
    let col = i32(u32(number) % u32(args.across));
    let sides = vec4(4, 2, 1, 8);
    let starts = ((number - col) * sides + col) * sides;
#if SPLIT
    move_image(starts.w);
    finest();
    middle();
    butterfly(0, 4);
    move_bands(starts.xyz);
    low[low_start() + args.low_at + number] = tile[0];
#else
    tile[0] = low[low_start() + args.low_at + number];
    move_bands(starts.xyz);
    butterfly(0, 4);
    middle();
    finest();
    move_image(starts.w);
#endif
}
