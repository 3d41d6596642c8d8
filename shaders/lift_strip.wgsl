// Two wide lifting steps on the cosets of a lattice. A workgroup marches down a strip of memory rows,
// TAPS lines at a time.
#include "lattice.wgsl"

const LINES = TAPS;
const PITCH = THREADS + 1;
const BUFFER = LINES * PITCH + GUARD;

// Step 0 changes the coset TARGETS[0], and step 1 the other, which it trails by LAG lines in all.
const LAG = REACH * (1 + SLOPE);
const FIRST_LAG = (REACH - LEADS[0]) * (1 + SLOPE);
const LEADING = LAG - FIRST_LAG;
const WARM_UP = 2 * (1 + SLOPE);

// Cosets that share rows of memory go to and from it together.
const ROW_SKEW = 1 - 2 * TARGETS[0];
const EARLY = select(0, FIRST_LAG + ROW_SKEW, SLOPE == 1 && SPLIT);
const LATE = select(0, min(LEADING - ROW_SKEW, REACH), SLOPE == 1 && !SPLIT);

alias Lines = array<f32, LINES>;
// LINES lines and the REACH before them, the oldest first.
alias Window = array<f32, LINES + REACH>;

// Samples, and at times indices, whose bits need not survive as floats.
var<workgroup> buffers: array<i32, SHARED>;

fn sample(at: i32) -> f32 {
    return bitcast<f32>(buffers[at]);
}

// A thread's column.
struct Column {
    node: i32,
    u: i32,
    y: i32,
    thread: i32,
}

// Where LINES samples of a coset are, from line `first` on.
fn find(column: Column, store: i32, odd: i32, first: i32, start: i32) -> array<i32, LINES> {
    let node = nodes[column.node];
    let side = sides[2 * column.node + store];
    let u = column.u + first * node.u_down + odd * side.odd_u;
    let y = column.y + first * node.y_down + odd * side.odd_y;
    let at = 2 * start + select(side.even_at, side.odd_at, odd == 1);
    let top = locate(node, u, y);
    let du = REACH * node.u_down;
    let dy = REACH * node.y_down;
    let last = vec3u(vec3i(top.u + du, top.y + dy, select(0, top.x + du + node.shear * dy, SHEARED)));
    var indices: array<i32, LINES>;
    if all(last < vec3u(vec3i(node.x_len, node.y_len, node.x_len))) {
        let index = at + doubled_index(side, top);
#unroll
        for (var k = 0; k < TAPS; k++) {
            indices[k] = select((index >> 1) + k * (side.down >> 1), (index + k * side.down) >> 1, HALF_STEPS[store] == 1);
        }
    } else {
        // Unrolled, the divisions would take so many registers that one workgroup fewer fits. So the
        // loop's length is hidden (the shift gives 0), and it fills the thread's spent sums.
        for (var k = 0; k < LINES + (top.u >> 31); k++) {
            let place = locate(node, u + k * node.u_down, y + k * node.y_down);
            buffers[GUARD + k * PITCH + column.thread] = (at + doubled_index(side, place)) >> 1;
        }
#unroll
        for (var k = 0; k < TAPS; k++) {
            indices[k] = buffers[GUARD + k * PITCH + column.thread];
        }
    }
    return indices;
}

fn load(column: Column, odd: i32, first: i32) -> Lines {
    let indices = find(column, 0, odd, first, input_start());
    var lines: Lines;
#unroll
    for (var k = 0; k < TAPS; k++) {
        lines[k] = input[indices[k]];
    }
    return lines;
}

// The workgroup owns the lines from `skew` to `end + skew`.
fn store(column: Column, odd: i32, skew: i32, first: i32, end: i32, lines: Lines) {
    let indices = find(column, 1, odd, first + skew, output_start());
    let gain = select(GAINS[0], nodes[column.node].odd_sign * GAINS[1], odd == 1);
    if first >= 0 && first + LINES <= end {
#unroll
        for (var k = 0; k < TAPS; k++) {
            output[indices[k]] = gain * lines[k];
        }
    } else if end > 0 {
#unroll
        for (var k = 0; k < TAPS; k++) {
            if u32(first + k) < u32(end) {
                output[indices[k]] = gain * lines[k];
            }
        }
    }
}

// Filters `window`, and writes the results `step` apart.
fn write_filtered(window: Window, start: i32, step: i32) {
#unroll
    for (var k = 0; k < TAPS; k++) {
        var sum = WEIGHTS[0] * window[k];
#unroll
        for (var tap = 1; tap < TAPS; tap++) {
            sum = fma(WEIGHTS[tap], window[k + tap], sum);
        }
        buffers[start + k * step] = bitcast<i32>(sum);
    }
}

// `lines` plus step `s`'s stencil on `source`.
fn lift(s: i32, source: Window, lines: Lines, sign: f32, turn: i32, thread: i32) -> Lines {
    // While the strip warms up, each pass starts only when there are enough lines for it.
    let first_turn = 1 + s * (1 + SLOPE) - WARM_UP;
    if turn < first_turn {
        return lines;
    }
    let fresh = GUARD + BUFFER * (1 + SLOPE * (2 * s + (turn & 1)));
    write_filtered(source, fresh + thread, PITCH);
    if turn < first_turn + SLOPE {
        return lines;
    }
    workgroupBarrier();

    var run: Window;
    if SLOPE == 1 {
        let stale = GUARD + BUFFER * (2 + 2 * s - (turn & 1)) + LINES * PITCH;
        for (var n = -REACH; n < LINES; n++) {
            run[n + REACH] = sample(select(fresh, stale, n < 0) + thread + n * (PITCH + 1));
        }
        write_filtered(run, GUARD + thread - (REACH - LEADS[s]), PITCH + 1);
    } else if thread < THREADS / LINES * LINES {
        let start = i32(u32(thread) % LINES * PITCH + u32(thread) / LINES * LINES);
        for (var n = 0; n < LINES + REACH; n++) {
            run[n] = sample(fresh + start + n);
        }
        write_filtered(run, GUARD + start + LEADS[s], 1);
    }
    workgroupBarrier();

    var lifted: Lines;
#unroll
    for (var k = 0; k < TAPS; k++) {
        lifted[k] = fma(sign * FACTORS[s], sample(GUARD + k * PITCH + thread), lines[k]);
    }
    return lifted;
}

fn run(index: u32, thread: u32) {
    let block = blocks[index];
    let col = i32(thread) - REACH;
    let end = select(0, block.rows, u32(col) < u32(block.cols));
    let column = Column(block.node, block.u + col * nodes[block.node].u_across, block.y + col * nodes[block.node].y_across, i32(thread));
    let sign = nodes[block.node].step_sign;

    // In the turn that finishes the lines from `top` on, `second` starts there, and `waiting` and the
    // newest lines of `first` start LEADING lines further down.
    var second: array<f32, LAG + LINES>;
    var waiting: array<f32, EARLY + LINES>;
    var first: Window;
    var next_second = load(column, TARGETS[1], LAG - WARM_UP * LINES);
    var next_first: Lines;

    for (var turn = -WARM_UP; turn * LINES < block.rows; turn++) {
        let top = turn * LINES;
        for (var k = 0; k < LAG; k++) {
            second[k] = second[k + LINES];
        }
        for (var k = 0; k < EARLY; k++) {
            waiting[k] = waiting[k + LINES];
        }
        for (var k = 0; k < REACH; k++) {
            first[k] = first[k + LINES];
        }
#unroll
        for (var k = 0; k < TAPS; k++) {
            second[LAG + k] = next_second[k];
            waiting[EARLY + k] = next_first[k];
        }
        if top + LINES < block.rows {
            next_second = load(column, TARGETS[1], top + LINES + LAG);
            next_first = load(column, TARGETS[0], top + LINES + LEADING + EARLY);
        }

        var newest: Window;
        var lines: Lines;
        for (var k = 0; k < LINES + REACH; k++) {
            newest[k] = second[LAG - REACH + k];
        }
#unroll
        for (var k = 0; k < TAPS; k++) {
            lines[k] = waiting[k];
        }
        lines = lift(0, newest, lines, sign, turn, i32(thread));
        if LATE == 0 && top + LEADING + LINES > 0 {
            store(column, TARGETS[0], 0, top + LEADING, end, lines);
        }

        var late: Lines;
#unroll
        for (var k = 0; k < TAPS; k++) {
            first[REACH + k] = lines[k];
            late[k] = first[REACH - LATE + k];
            lines[k] = second[k];
        }
        lines = lift(1, first, lines, sign, turn, i32(thread));
        if top >= 0 {
            if LATE > 0 {
                store(column, TARGETS[0], LEADING - LATE, top, end, late);
            }
            store(column, TARGETS[1], 0, top, end, lines);
        }
    }
}
