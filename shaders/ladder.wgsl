// Both polynomials of a stencil in one pass, as lifting steps. The arrays s[k] lie as in the CUDA kernel.
//
// That kernel gives each step its own warps, which needs long rings. Here a thread does every step, each a line behind
// the one before, for two columns that are DILATION apart. So its addends are in its own windows, and workgroup memory
// holds only each array's current line and its next.

// A stencil with an even side is antisymmetric along both axes.
const PARITY = select(-1.0, 1.0, SIDE % 2 == 1);

var<workgroup> lines: array<vec2f, SHARED / 2>;
// The last threads' windows reach past the last array, and must stay in their half.
const_assert STEPS * THREADS + HALF * DILATION <= SHARED / 4;

fn periods() -> vec2u {
    return vec2u(vec2(args.rows, args.cols)) * select(1u, 2u, MIRRORED);
}

fn wrapped(point: vec2i) -> vec2u {
    return vec2u(vec2(wrap(point.x, i32(periods().x)), wrap(point.y, i32(periods().y))));
}

fn moved(place: vec2u, by: vec2u) -> vec2u {
    return min(place + by, place + by - periods());
}

// Where a thread's two samples are in a plane, if the first is at `place`.
fn indices(place: vec2u) -> vec2i {
    var at = vec3(place, moved(place, vec2(0, DILATION)).y);
#if MIRRORED
    at = min(at, periods().xyy - 1 - at);
#endif
    return i32(at.x) * args.cols + vec2i(at.yz);
}

// The place of `line` of s[k], `inset` taps to the right of the strip's column `col`.
fn place_of(node: Node, strip: Run, col: i32, k: i32, line: i32, inset: i32) -> vec2u {
    let half_lines = 2 * line - (STEPS + k) * REACH;
    let half_taps = 2 * inset - (STEPS - k) * REACH;
    let halves = half_lines * vec2(node.rise, node.shear) + vec2(0, half_taps * DILATION);
    return wrapped(vec2(strip.top, strip.left + col) + halves / 2);
}

#if MERGE
fn load(node: Node, place: vec2u) -> vec2f {
    let at = high_start() + node.high_at + indices(place);
    return vec2(high[at.x], high[at.y]);
}

fn load_second(node: Node, place: vec2u) -> vec2f {
    let at = low_start() + node.low_at + indices(place);
    return vec2(low[at.x], low[at.y]);
}
#else
fn load(node: Node, place: vec2u) -> vec2f {
    let at = parent_start() + node.parent_at + indices(place);
    return vec2(parent[at.x], parent[at.y]);
}
#endif

// Stores a sample of s[STEPS] if `last`, and else of s[STEPS - 1].
fn store(node: Node, last: bool, at: i32, sample: f32) {
#if MERGE
    parent[parent_start() + node.parent_at + at] = node.high_gain * sample;
#else
    if last {
        high[high_start() + node.high_at + at] = node.high_gain * sample;
    } else {
#if APART
        low[low_start() + node.low_at + at] = node.low_gain * sample;
#else
        high[high_start() + node.low_at + at] = node.low_gain * sample;
#endif
    }
#endif
}

// Stores those of a thread's two samples that are among the `cols` columns from `place` on.
fn store_own(node: Node, last: bool, place: vec2u, cols: i32, samples: vec2f) {
    let at = indices(place);
    if cols > 0 {
        store(node, last, at.x, samples.x);
    }
    if cols > DILATION {
        store(node, last, at.y, samples.y);
    }
}

fn march(strip: Run, thread: i32) {
    let node = nodes[strip.node];
    let col = thread / DILATION * 2 * DILATION + thread % DILATION;
    let down = wrapped(vec2(node.rise, node.shear));
    let weights = vec4(node.weight0, node.weight1, node.weight2, 0);

    // Turn 0 takes line 0 through step 0. Loads start two turns before they are due.
    var source_place = place_of(node, strip, col, 0, 0, 0);
    var addend_place = place_of(node, strip, col, -1, 0, REACH);
    var second_place = place_of(node, strip, col, 0, -1, REACH);
    var low_place = place_of(node, strip, col, STEPS - 1, STEPS * REACH - REACH / 2, REACH / 2);
    var high_place = place_of(node, strip, col, STEPS, STEPS * REACH, 0);
    var sums: array<array<vec2f, REACH>, STEPS>;
    var addends: array<vec2f, STEPS + 1>;
    var source: vec2f;
    var addend: vec2f;
    var seconds: array<vec2f, 2>;

    for (var turn = -2; turn < strip.lines + STEPS * SIDE - 1; turn++) {
        let current = (turn & 1) * (SHARED / 4) + thread;
        let coming = (~turn & 1) * (SHARED / 4) + thread;

        // The later steps go first, since each step replaces the addend of the next.
#unroll
        for (var back = 0; back < STEPS; back++) {
            const k = STEPS - 1 - back;
            if turn >= k * SIDE {
                // Entry n has tap n of both columns.
                var window: array<vec2f, SIDE + 1>;
#unroll
                for (var n = 0; n < HALF; n++) {
                    window[2 * n] = lines[current + k * THREADS + n * DILATION];
                }
                if SIDE % 2 == 0 {
                    window[SIDE] = lines[current + k * THREADS + HALF * DILATION];
                }
#unroll
                for (var n = 0; n < HALF; n++) {
                    window[2 * n + 1] = vec2(window[2 * n].y, window[min(2 * n + 2, SIDE)].x);
                }

                var folded: array<vec2f, HALF>;
#unroll
                for (var b = 0; b < HALF; b++) {
                    const left = HALF - 1 - b;
                    const right = SIDE / 2 + b;
                    folded[b] = select(window[right] + PARITY * window[left], window[left], left == right);
                }
                var products: array<vec2f, HALF>;
#unroll
                for (var a = 0; a < HALF; a++) {
                    // Adding to minus zero changes nothing, so the compiler drops that addition.
                    products[a] = select(vec2(-0.0), sums[k][HALF - 1], a == 0 && SIDE % 2 == 1);
#unroll
                    for (var b = 0; b < HALF; b++) {
                        const tap = TAPS[a * HALF + HALF - 1 - b];
                        if tap != 0 {
                            products[a] += tap * folded[HALF - 1 - b];
                        }
                    }
                }
                // In this order each sum takes the register of the one before, with no copy.
                let finished = sums[k][0] + products[HALF - 1];
#unroll
                for (var a = 1; a < SIDE; a++) {
                    let product = select(PARITY, 1.0, a < HALF) * products[max(HALF - 1 - a, a - SIDE / 2)];
                    let sum = select(addends[k], sums[k][a % REACH], a < REACH);
                    sums[k][a - 1] = select(sum + product, product, 2 * a == REACH);
                }
                addends[k + 1] = weights[k + 1] * window[REACH];
                if k < STEPS - 1 {
                    lines[coming + (k + 1) * THREADS] = finished;
                } else {
                    let line = turn - k - STEPS * REACH;
                    if !MERGE && u32(line + REACH / 2) < u32(strip.lines) {
                        store_own(node, false, low_place, strip.width - col, window[REACH / 2]);
                        low_place = moved(low_place, down);
                    }
                    if u32(line) < u32(strip.lines) {
                        store_own(node, true, high_place, strip.width - col, finished);
                        high_place = moved(high_place, down);
                    }
                }
            }
        }

        lines[coming] = source;
        addends[0] = weights[0] * addend;
#if MERGE
        addends[0] += node.second0 * seconds[0];
        addends[1] += node.second1 * seconds[1];
#endif
        // Loads that cross a barrier cannot be put off until their use, which would expose their latency.
        source = load(node, source_place);
        addend = load(node, addend_place);
#if MERGE
        seconds = array(load_second(node, addend_place), load_second(node, second_place));
#endif
        source_place = moved(source_place, down);
        addend_place = moved(addend_place, down);
        second_place = moved(second_place, down);
        workgroupBarrier();
    }
}

fn run(block: u32, thread: u32) {
    for (var n = shares[block].first; n < shares[block].end; n++) {
        march(runs[n], i32(thread));
    }
}
