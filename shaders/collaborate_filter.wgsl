// Filters the groups of a collaborative pass. Integers lie in the room as floats, which hold them exactly.

#include "collaborate.wgsl"
#include "dct.wgsl"

const PITCH = GROUP + 4;
const FAR = SIDE + 4;
const SPAN = 2 * REACH;
// The parts of a group's room, after its table.
const SQUARE_AT = AREA * PITCH;
const FACTS_AT = SQUARE_AT + SQUARE * PITCH;

alias Row = array<vec4f, QUADS>;

var<workgroup> rooms: array<f32, SHARED>;
var<workgroup> places: array<i32, THREADS>;
var<private> room: i32;
var<private> lane: i32;
var<private> first_lane: i32;

// A number's digits in `base`, from the lowest. A picture has only two.
fn digits(number: u32, base: u32) -> vec3i {
#if VOLUME
    return vec3i(vec3(number % base, number / base % base, number / (base * base)));
#else
    return vec3i(vec3(number % base, number / base, 0));
#endif
}

fn gate(energy: f32) -> f32 {
    let square = min(energy, 1e4) * min(energy, 1e4);
    return square * square / (1.0 + square * square);
}

fn load_quad(at: i32) -> vec4f {
    return vec4(rooms[room + at], rooms[room + at + 1], rooms[room + at + 2], rooms[room + at + 3]);
}

fn store_quad(at: i32, four: vec4f) {
#unroll
    for (var n = 0; n < 4; n++) {
        rooms[room + at + n] = four[n];
    }
}

fn load_row(at: i32) -> Row {
    var entries: Row;
#unroll
    for (var n = 0; n < QUADS; n++) {
        entries[n] = load_quad(at + 4 * n);
    }
    return entries;
}

fn inner(a: Row, b: Row) -> f32 {
    var sums = vec2(0.0);
#unroll
    for (var n = 0; n < QUADS; n++) {
        sums = fma(a[n].zw, b[n].zw, fma(a[n].xy, b[n].xy, sums));
    }
    return sums.x + sums.y;
}

fn mean_of(entries: Row) -> f32 {
    var sums = vec4(0.0);
#unroll
    for (var n = 0; n < QUADS; n++) {
        sums += entries[n];
    }
    return dot(sums, vec4(1.0 / GROUP));
}

fn slot(turn: i32) -> i32 {
    return room + turn * GROUP + lane + i32(u32(turn * GROUP + lane) / AREA);
}

fn place(turn: i32) -> i32 {
    let n = u32(turn * GROUP + lane);
    let own = digits(n % AREA, SIDE);
    return places[first_lane + i32(n / AREA)] + (own.z * args.rows + own.y) * args.cols + own.x;
}

fn frequency(turn: i32) -> i32 {
    return min(turn * GROUP + lane, AREA - 1);
}

// Gives each lane the coefficients of its patch of a blend of the noisy channel and its last result, and puts them in the table too.
fn to_table(coefficients: ptr<function, Patch>, of_noisy: f32) {
    workgroupBarrier();
    for (var first = 0; first < AREA; first += RUN) {
#unroll
        for (var n = 0; n < RUN; n++) {
            let both = pair(place(first + n));
            rooms[slot(first + n)] = both.y + of_noisy * (both.x - both.y);
        }
    }
    workgroupBarrier();
#unroll
    for (var n = 0; n < AREA; n++) {
        (*coefficients)[n] = rooms[room + lane * (AREA + 1) + n];
    }
    workgroupBarrier();
    forward(coefficients);
#unroll
    for (var f = 0; f < AREA; f++) {
        rooms[room + f * PITCH + lane] = (*coefficients)[f];
    }
    workgroupBarrier();
}

// Moves the entries along by a line, and puts `results` behind them.
fn advance(entries: ptr<function, Patch>, results: array<f32, LINE>) {
#unroll
    for (var n = LINE; n < AREA; n++) {
        (*entries)[n - LINE] = (*entries)[n];
    }
#unroll
    for (var n = 0; n < LINE; n++) {
        (*entries)[AREA - LINE + n] = results[n];
    }
}

fn run(block: u32, thread: u32) {
    lane = i32(thread % GROUP);
    first_lane = i32(thread) - lane;
    room = i32(thread / GROUP) * ROOM;
    let groups = args.deep * args.down * args.across;
    let channel = i32(block % u32(args.channels));
    let wanted = i32(block / u32(args.channels) * (THREADS / GROUP) + thread / GROUP);
    let group = min(wanted, groups - 1);
    let member = u32(atomicLoad(&work[members(group) + lane]));
    let offset = digits(member, SPAN);
    let table = covariance_start() + args.covariance_at + channel * select(1, FAR + 1, VOLUME) * (FAR + 1) * (FAR + 1) * AREA;
    let share = share_of(channel);

    var pairs: array<f32, TURNS>;
    places[thread] = i32(member);
    workgroupBarrier();
    if share > 0.0 {
        for (var n = 0; n < GROUP / 2; n++) {
            let other = u32(places[first_lane + ((lane + n + 1) & (GROUP - 1))]);
            let apart = abs(offset - digits(other, SPAN));
            let counts = all(apart < vec3(FAR)) && (n + 1 < GROUP / 2 || lane < GROUP / 2);
            rooms[room + n * GROUP + lane] = f32(select(0, ((apart.z * (FAR + 1) + apart.y) * (FAR + 1) + apart.x) * AREA, counts));
        }
    }
    workgroupBarrier();
    if share > 0.0 {
        for (var n = 0; n < GROUP * GROUP / 2; n += 4) {
            let four = vec4i(load_quad(n));
#unroll
            for (var turn = 0; turn < TURNS; turn++) {
                let own = table + frequency(turn);
                let terms = vec4(covariance[own + four.x], covariance[own + four.y], covariance[own + four.z], covariance[own + four.w]);
                pairs[turn] += dot(select(vec4(0.0), terms, four > vec4(0)), vec4(1.0));
            }
        }
    }
    let slice = select(0, corner(group / args.across / args.down, args.depth) + offset.z - REACH, VOLUME);
    let row = corner(select(group / args.across, group / args.across % args.down, VOLUME), args.rows) + offset.y - REACH;
    let col = corner(group % args.across, args.cols) + offset.x - REACH;
    places[thread] = channel * channel_samples() + (slice * args.rows + row) * args.cols + col;

    var y: Patch;
    var means: array<f32, TURNS>;
    to_table(&y, 1.0 - tuned(CALM, channel));
#unroll
    for (var turn = 0; turn < TURNS; turn++) {
        means[turn] = mean_of(load_row(frequency(turn) * PITCH));
    }
#if LATER
    var q: Patch;
    to_table(&q, -tuned(SHARPEN, channel));
#endif

    let gain = tuned(GAIN, channel) / select(f32(AREA), f32(GROUP), LATER);
#unroll
    for (var turn = 0; turn < TURNS; turn++) {
        let f = turn * GROUP + lane;
        if f < AREA {
            var entries = load_row(f * PITCH);
            let mean = mean_of(entries);
            let variance = covariance[table + f];
#unroll
            for (var n = 0; n < QUADS; n++) {
                entries[n] -= mean;
                store_quad(f * PITCH + 4 * n, entries[n]);
            }
            let energy = inner(entries, entries) / (GROUP * variance);
            let damping = 1.0 / (1.0 + tuned(CAP, channel) * energy);
            let exact = variance + LIMITS[0] * share * max(pairs[turn] * (2.0 / GROUP), -variance);
            let kept = select(gate(tuned(MEAN, channel) * GROUP * mean * mean / exact), 1.0, f == 0);
            let last_fact = select(gate(tuned(LIVE, channel) * energy), damping, LATER);
            store_quad(FACTS_AT + 4 * f, vec4(means[turn], gain * damping / variance, (kept - 1.0) * means[turn], last_fact));
        }
    }
    workgroupBarrier();

    var gram: Row;
    var blend: Row;
    var results: array<f32, LINE>;
    for (var first = 0; first < AREA; first += LINE) {
#unroll
        for (var k = 0; k < LINE; k++) {
            let facts = load_quad(FACTS_AT + 4 * (first + k));
            let u = rooms[room + (first + k) * PITCH + lane] * facts.y;
            let entries = load_row((first + k) * PITCH);
            results[k] = y[k] - facts.x;
#unroll
            for (var n = 0; n < QUADS; n++) {
                gram[n] += entries[n] * u;
#if LATER
                blend[n] += entries[n] * (results[k] * facts.y);
#endif
            }
        }
#if LATER
        advance(&y, results);
#endif
    }

    var scale = 1.0;
    for (var pivot = 0; pivot < GROUP; pivot++) {
        let column = SQUARE_AT + (pivot & 1) * PITCH;
        rooms[room + column + ((lane - pivot) & (GROUP - 1))] = gram[0].x * scale;
        workgroupBarrier();
        let entries = load_row(column);
        let reciprocal = 1.0 / (1.0 + entries[0].x);
        let solved = blend[0].x * reciprocal;
        let factor = select(gram[0].x * reciprocal, 0.0, lane == pivot);
#unroll
        for (var n = 1; n < GROUP; n++) {
            gram[(n - 1) / 4][(n - 1) % 4] = gram[n / 4][n % 4] - entries[n / 4][n % 4] * factor;
#if LATER
            blend[(n - 1) / 4][(n - 1) % 4] = blend[n / 4][n % 4] - entries[n / 4][n % 4] * solved;
#endif
        }
        gram[QUADS - 1].w = select(factor, -1.0, lane == pivot);
        blend[QUADS - 1].w = solved;
        scale = select(scale, reciprocal, lane == pivot);
    }
    workgroupBarrier();

    var weight = 0.0;
#if LATER
#unroll
    for (var n = 0; n < GROUP; n++) {
        weight = select(weight, gram[n / 4][n % 4] * scale, n == lane);
    }
    rooms[room + SQUARE_AT + lane] = weight;
    workgroupBarrier();
    weight = 1.0 / (1.0 + GROUP + GROUP * mean_of(load_row(SQUARE_AT)));
#else
#unroll
    for (var n = 0; n < QUADS; n++) {
        gram[n] *= scale;
    }
    for (var squaring = 0; squaring < 3; squaring++) {
        blend = gram;
#unroll
        for (var n = 0; n < GROUP; n++) {
            rooms[room + SQUARE_AT + n * PITCH + lane] = gram[n / 4][n % 4];
        }
        workgroupBarrier();
#unroll
        for (var n = 0; n < GROUP; n++) {
            gram[n / 4][n % 4] = inner(load_row(SQUARE_AT + n * PITCH), blend);
        }
        workgroupBarrier();
    }
#unroll
    for (var n = 0; n < QUADS; n++) {
        blend[n] = 2.0 * blend[n] - gram[n];
        gram[n] = vec4f(vec4(0, 1, 2, 3) + 4 * n == vec4(lane)) - blend[n];
    }
    weight = 1.0 + GROUP * inner(gram, gram);
    weight = inverseSqrt(weight) / weight;
#endif
    for (var first = 0; first < AREA; first += LINE) {
#unroll
        for (var k = 0; k < LINE; k++) {
            results[k] = inner(load_row((first + k) * PITCH), blend);
#if LATER
            let facts = load_quad(FACTS_AT + 4 * (first + k));
            results[k] = facts.z + facts.w * (results[k] - y[k]);
#endif
        }
        advance(&y, results);
    }
#if LATER
#else
    workgroupBarrier();
#unroll
    for (var f = 0; f < AREA; f++) {
        let removed = y[f];
        y[f] = rooms[room + f * PITCH + lane];
        rooms[room + f * PITCH + lane] = removed;
    }
    workgroupBarrier();
#unroll
    for (var turn = 0; turn < TURNS; turn++) {
        let f = frequency(turn);
        let entries = load_row(f * PITCH);
        let returned = gate(tuned(BACK, channel) * inner(entries, entries) / (GROUP * covariance[table + f]));
        rooms[room + FACTS_AT + 4 * f + 1] = rooms[room + FACTS_AT + 4 * f + 3] * (returned - 1.0);
    }
    workgroupBarrier();
#unroll
    for (var f = 0; f < AREA; f++) {
        let facts = load_quad(FACTS_AT + 4 * f);
        y[f] = facts.z + (facts.w - 1.0) * y[f] + facts.y * rooms[room + f * PITCH + lane];
    }
#endif

    backward(&y);
    weight = round(weight * LIMITS[2]);
    workgroupBarrier();
#unroll
    for (var n = 0; n < AREA; n++) {
        let window = select(1.0, WINDOW[n / LINES], VOLUME) * WINDOW[n / SIDE % SIDE] * WINDOW[n % SIDE];
        rooms[room + lane * (AREA + 1) + n] = round(clamp(y[n], -LIMITS[1], LIMITS[1]) * (weight * window));
    }
    workgroupBarrier();
    if wanted >= groups {
        return;
    }
    atomicAdd(&work[work_start() + args.channels * channel_samples() + places[thread]], i32(weight));
    for (var first = 0; first < AREA; first += RUN) {
#unroll
        for (var n = 0; n < RUN; n++) {
            atomicAdd(&work[work_start() + place(first + n)], i32(rooms[slot(first + n)]));
        }
    }
}
