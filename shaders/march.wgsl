// A pyramid step and up to two levels of four-point lifting, in one pass over memory. LANES
// neighbours in a subgroup march down a strip, four columns to a lane.

const PYRAMID_LAG = DOWN_REACH + UP_REACH;
const LAG = PYRAMID_LAG + DEPTH;
const STRIP = 4 * LANES - 2 * HALO;

// What one turn of the loop reads or writes: rows 2i - 1 and 2i, and a row of the lowpass.
struct Turn {
    odd: vec4f,
    even: vec4f,
    low: vec2f,
}

// In every window, index 0 is the newest row, and it is an even one.
var<private> delayed: array<vec4f, PYRAMID_LAG + 1>;
var<private> narrowed: array<vec2f, 2 * DOWN_REACH + 2>;
var<private> widened: array<vec4f, UP_REACH + 1>;
var<private> lifted: array<vec4f, DEPTH + 3>;
// The rows between the two levels.
var<private> halfway: Turn;

// A lane's four columns, as two pairs that the border of the torus may part.
var<private> cols: vec2i;
var<private> owns: vec2<bool>;

// Sample `j` of a lane's own, where the lanes beside it continue the row.
fn reach(row: vec4f, count: i32, j: i32) -> f32 {
    if j < 0 {
        return subgroupShuffleUp(row[j + count], 1u);
    }
    if j >= count {
        return subgroupShuffleDown(row[j - count], 1u);
    }
    return row[j];
}

fn narrow(row: vec4f) -> vec2f {
    var samples: array<f32, 2 * DOWN_REACH + 3>;
    for (var j = 0; j < 2 * DOWN_REACH + 3; j++) {
        samples[j] = reach(row, 4, j - DOWN_REACH);
    }
    var sum = DOWN[0] * row.xz;
    for (var k = 1; k <= DOWN_REACH; k++) {
        let before = vec2f(samples[DOWN_REACH - k], samples[DOWN_REACH + 2 - k]);
        sum += DOWN[k] * (before + vec2f(samples[DOWN_REACH + k], samples[DOWN_REACH + 2 + k]));
    }
    return sum;
}

// The weight of sample `k` of the UP_REACH + 1 that straddle an odd position, for it or the even one before.
fn up(k: i32, odd: i32) -> f32 {
    return UP[abs(2 * k - (UP_REACH - 1) - odd)];
}

fn widen(low: vec2f) -> vec4f {
    var samples: array<f32, UP_REACH + 2>;
    for (var j = 0; j < UP_REACH + 2; j++) {
        samples[j] = reach(low.xyxy, 2, j - UP_REACH / 2);
    }
    var even = vec2f();
    var odd = up(UP_REACH, 1) * vec2f(samples[UP_REACH], samples[UP_REACH + 1]);
    for (var k = 0; k < UP_REACH; k++) {
        even += up(k, 0) * vec2f(samples[k], samples[k + 1]);
        odd += up(k, 1) * vec2f(samples[k], samples[k + 1]);
    }
    return vec4f(even.x, odd.x, even.y, odd.y);
}

// Gives `rows - up(down(rows))`, PYRAMID_LAG - 1 rows later. The lowpass that belongs DOWN_REACH
// rows back is returned in a split, and subtracted in a merge.
fn advance_pyramid(turn: Turn) -> Turn {
    for (var i = PYRAMID_LAG; i >= 2; i--) {
        delayed[i] = delayed[i - 2];
    }
    for (var i = 2 * DOWN_REACH; i >= 2; i--) {
        narrowed[i] = narrowed[i - 2];
    }
    for (var i = UP_REACH; i >= 1; i--) {
        widened[i] = widened[i - 1];
    }
    delayed[1] = turn.odd;
    delayed[0] = turn.even;
    narrowed[1] = narrow(turn.odd);
    narrowed[0] = narrow(turn.even);

    var low = DOWN[0] * narrowed[DOWN_REACH] - turn.low;
    for (var k = 1; k <= DOWN_REACH; k++) {
        low += DOWN[k] * (narrowed[DOWN_REACH - k] + narrowed[DOWN_REACH + k]);
    }
    widened[0] = widen(low);

    var result = Turn(delayed[PYRAMID_LAG] - up(UP_REACH, 1) * widened[UP_REACH], delayed[PYRAMID_LAG - 1], low);
    for (var k = 0; k < UP_REACH; k++) {
        result.odd -= up(k, 1) * widened[k];
        result.even -= up(k, 0) * widened[k];
    }
    return result;
}

// One step on row `i`. Level 1 is above + below - left - right, and level 2 one diagonal minus the other.
fn lift_row(i: i32, s: i32) {
    let diagonal = select((s < DEPTH - STEPS), (s >= STEPS), SPLIT);
    let factor = FACTORS[s % STEPS];
    let row = lifted[i];
    let rise = lifted[i - 1] - lifted[i + 1];
    let around = lifted[i - 1] + lifted[i + 1];
    if (TARGETS[s % STEPS] + select(i, 0, diagonal)) % 2 == 0 {
        var sum: vec2f;
        if diagonal {
            sum = rise.yw - vec2f(reach(rise, 4, -1), rise.y);
        } else {
            sum = around.xz - vec2f(reach(row, 4, -1), row.y) - row.yw;
        }
        lifted[i] = vec4f(row.x + factor * sum.x, row.y, row.z + factor * sum.y, row.w);
    } else {
        var sum: vec2f;
        if diagonal {
            sum = vec2f(rise.z, reach(rise, 4, 4)) - rise.xz;
        } else {
            sum = around.yw - row.xz - vec2f(row.z, reach(row, 4, 4));
        }
        lifted[i] = vec4f(row.x, row.y + factor * sum.x, row.z, row.w + factor * sum.y);
    }
}

// Gives the lifted rows, DEPTH rows later.
fn advance_lifting(turn: Turn) -> Turn {
    for (var i = DEPTH + 2; i >= 2; i--) {
        lifted[i] = lifted[i - 2];
    }
    lifted[1] = turn.odd;
    lifted[0] = turn.even;
#unroll
    for (var s = 0; s < DEPTH; s++) {
        if s == STEPS {
            halfway = Turn(lifted[s + 1], lifted[s], turn.low);
        }
        lift_row(s + 2, s);
        lift_row(s + 1, s);
    }
    return Turn(lifted[DEPTH + 1], lifted[DEPTH], turn.low);
}

fn apply_gains(turn: Turn) -> Turn {
    return Turn(turn.odd * vec2f(GAINS[2], GAINS[3]).xyxy, turn.even * vec2f(GAINS[0], GAINS[1]).xyxy, turn.low);
}

// Where rows 2i - 1 and 2i start, as `x` and `y`. A cursor is the number `i` and the one before it.
fn row_starts(cursor: vec2i) -> vec2i {
    return vec2i(2 * cursor.y + 1, 2 * cursor.x) * args.width;
}

fn phase_starts(cursor: vec2i) -> vec4i {
    return detail_start() + vec4i(args.phase0_at, args.phase1_at, args.phase2_at, args.phase3_at) + cursor.xyyy * args.pitch;
}

fn load(cursor: vec2i, coarse_row: i32) -> Turn {
#if SPLIT
    let at = fine_start() + args.fine_at + row_starts(cursor);
    return Turn(load_fine(at.x + cols), load_fine(at.y + cols), vec2f());
#else
    let low = load_coarse(coarse_start() + args.coarse_at + coarse_row * (args.width >> 1) + cols / 2);
#if LIFTS
    let at = phase_starts(cursor);
    let even = vec4f(load_detail(at.x + cols / 2), load_detail(at.y + cols / 2));
    let odd = vec4f(load_detail(at.z + cols / 2), load_detail(at.w + cols / 2));
    return Turn(odd.xzyw, even.xzyw, low);
#else
    let at = detail_start() + args.phase0_at + row_starts(cursor);
    return Turn(load_detail(at.x + cols), load_detail(at.y + cols), low);
#endif
#endif
}

fn store(cursor: vec2i, turn: Turn) {
#if SPLIT
#if LIFTS
    let at = phase_starts(cursor);
    store_detail(at.x + cols / 2, owns, turn.even.xz);
    store_detail(at.y + cols / 2, owns, turn.even.yw);
    store_detail(at.z + cols / 2, owns, turn.odd.xz);
    store_detail(at.w + cols / 2, owns, turn.odd.yw);
#else
    let at = detail_start() + args.phase0_at + row_starts(cursor);
    store_detail(at.x + cols, owns, turn.odd);
    store_detail(at.y + cols, owns, turn.even);
#endif
#else
    let at = fine_start() + args.fine_at + row_starts(cursor);
    store_fine(at.x + cols, owns, turn.odd);
    store_fine(at.y + cols, owns, turn.even);
#endif
}

#if SEAM
fn keep_near_seam(i: i32, count: i32) {
    let rows = vec2i(i, select(i, count, i == 0) - 1).xyyy;
    let at = seam_start() + vec4i(args.seam0_at, args.seam1_at, args.seam2_at, args.seam3_at) + rows * args.width;
    store_seam(at.x + cols / 2, owns, SEAM_GAINS[0] * halfway.even.xz);
    store_seam(at.y + cols / 2, owns, SEAM_GAINS[1] * halfway.even.yw);
    store_seam(at.z + cols / 2, owns, SEAM_GAINS[2] * halfway.odd.xz);
    store_seam(at.w + cols / 2, owns, SEAM_GAINS[3] * halfway.odd.yw);
}
#endif

fn run(block: u32, thread: u32) {
    let warp = block * (THREADS / LANES) + thread / LANES;
    let top = i32(warp / u32(args.strips)) * args.rows;
    let left = i32(warp % u32(args.strips)) * STRIP;
    let count = args.height >> 1;
    // A subgroup may hold several strips, so all of them turn equally often and only stores differ.
    let pairs = min(args.rows, args.height - top) >> 1;
    let col = left - HALO + 4 * i32(thread % LANES) + vec2i(0, 2);
    cols = vec2i(wrap(col.x, args.width), wrap(col.y, args.width));
    owns = (col >= vec2i(left)) & (col < vec2i(min(left + STRIP, args.width)));
#if SEAM
    let seam_pairs = pairs * warps[warp].near_seam;
#endif

    // The first LAG turns only fill the windows.
    let first = (top - 1 - LAG) >> 1;
    var reading = vec2i(wrap(first, count), wrap(first - 1, count));
    var writing = vec2i(top >> 1, wrap((top >> 1) - 1, count));
    var coarse_row = wrap(first - (DEPTH + DOWN_REACH) / 2, count);
    var ahead: array<Turn, AHEAD>;
    for (var k = 0; k < AHEAD; k++) {
        ahead[k] = load(reading, coarse_row);
        reading = vec2i(next(reading.x, count), reading.x);
        coarse_row = next(coarse_row, count);
    }

    // Moving a sample along `ahead` would wait for its load, so the turns go round it instead.
    for (var round = -LAG; round < (args.rows >> 1); round += AHEAD) {
#unroll
        for (var k = 0; k < AHEAD; k++) {
            let n = round + k;
            var turn = ahead[k];
            ahead[k] = load(reading, coarse_row);
            reading = vec2i(next(reading.x, count), reading.x);
            coarse_row = next(coarse_row, count);

#if SPLIT
            turn = advance_pyramid(turn);
#if LIFTS
            turn = apply_gains(advance_lifting(turn));
#endif
#if SEAM
            if n + STEPS / 2 >= 0 && n + STEPS / 2 < seam_pairs {
                keep_near_seam((top >> 1) + n + STEPS / 2, count);
            }
#endif
            let i = n + (LAG - 1 - DOWN_REACH) / 2;
            if i >= 0 && i < pairs {
                store_coarse(coarse_start() + args.coarse_at + ((top >> 1) + i) * (args.width >> 1) + cols / 2, owns, turn.low);
            }
#else
#if LIFTS
            turn = advance_lifting(apply_gains(turn));
#endif
            turn = advance_pyramid(turn);
#endif
            if n >= 0 && n < pairs {
                store(writing, turn);
                writing = vec2i(next(writing.x, count), writing.x);
            }
        }
    }
}
