// Lifting on the two cosets of a lattice, a tile to a workgroup.
//
// WGSL has no templates: the arguments that would be template parameters are constants at every
// call, and the driver folds them when it inlines.
#include "lattice.wgsl"

const FULL_ROWS = ROWS + 2 * HALO;
const FULL_COLS = COLS + 2 * HALO;

// Where [0, 0] lies for the coset that step 0 reads and the one it writes, and where a stencil's
// first pass goes.
const FIRST_MARGIN = HALO - min(TRIM, LEADS[0]);
const SOURCE = HALO * PITCH + HALO;
const TARGET = (FULL_ROWS + FIRST_MARGIN) * PITCH + HALO;
const PARTIAL = (2 * FULL_ROWS - TRIM) * PITCH;

// Loads that are in flight together.
const BURST = 8;

var<workgroup> samples: array<f32, SHARED>;

// A thread's column of one coset, which it walks round from the row `start`.
struct Column {
    busy: bool,
    odd: i32,
    b: i32,
    before: i32,
    height: u32,
    group: u32,
    start: u32,
    slot: i32,
}

fn own_column(side: i32, tile: Block, store: bool, thread: u32) -> Column {
    let width = select(u32(FULL_COLS), u32(COLS), store);
    let lane = thread % (2 * width);
    let interleaved = sides[side].interleaved != 0;
    var c: Column;
    c.group = thread / (2 * width);
    c.odd = i32(select(lane / width, lane & 1, interleaved));
    c.b = i32(select(lane % width, lane >> 1, interleaved)) - select(HALO, 0, store);
    let first_target = c.odd == TARGETS[0];
    let shortest = select(FULL_ROWS - TRIM, ROWS, store);
    let tallest = select(FULL_ROWS, ROWS, store);
    c.before = select(select(HALO, FIRST_MARGIN, first_target), 0, store);
    c.height = u32(select(tallest, shortest, first_target));
    c.busy = c.group < THREADS / (2 * width) && u32(c.b + c.before) < select(c.height + COLS - ROWS, u32(tile.cols), store);
    let crossing = i32(c.group) + sides[side].slope * c.b + c.odd * sides[side].odd_lag + c.before;
    c.start = u32(select(wrap(crossing, tallest), wrap(crossing, shortest), first_target));
    c.slot = select(SOURCE, TARGET, first_target) - c.before * PITCH + c.b;
    return c;
}

// What finds a column's samples in memory: a step if no cut of the torus crosses the tile, and
// otherwise the whole wrap rule.
struct Path {
    top: i32,
    u: i32,
    y: i32,
    side: Side,
    node: Node,
}

fn path_of(side: Side, tile: Block, corner: i32, c: Column, start: i32) -> Path {
    let node = nodes[tile.node];
    let whole = corner + c.b * side.across - c.before * side.down + c.odd * side.to_odd;
    return Path(
        2 * start + select(select(side.even_at, side.odd_at, c.odd != 0), whole, corner >= 0),
        tile.u + c.b * node.u_across - c.before * node.u_down + c.odd * side.odd_u,
        tile.y + c.b * node.y_across - c.before * node.y_down + c.odd * side.odd_y,
        side,
        node,
    );
}

fn index_of(path: Path, row: i32, cut: bool) -> i32 {
    if !cut {
        return (path.top + row * path.side.down) >> 1;
    }
    var place = locate(path.node, path.u + row * path.node.u_down, path.y + row * path.node.y_down);
    if ZIGZAG && (place.y & path.side.zigzag) != 0 {
        place.x = next(place.x, path.node.x_len);
    }
    return (path.top + doubled_index(path.side, place)) >> 1;
}

fn row_of(c: Column, k: u32) -> i32 {
    return i32(min(c.start + k, c.start + k - c.height));
}

fn load(c: Column, path: Path, cut: bool) {
    const GROUPS = THREADS / (2 * FULL_COLS);
    const TURNS = (FULL_ROWS + GROUPS - 1) / GROUPS;
    for (var first = 0u; first < TURNS; first += BURST) {
        var loaded: array<f32, BURST>;
        for (var n = 0u; n < BURST; n++) {
            let k = (first + n) * GROUPS;
            if k < FULL_ROWS && (k + GROUPS <= FULL_ROWS - TRIM || k + c.group < c.height) {
                loaded[n] = input[index_of(path, row_of(c, k), cut)];
            }
        }
        for (var n = 0u; n < BURST; n++) {
            let k = (first + n) * GROUPS;
            if k < FULL_ROWS && (k + GROUPS <= FULL_ROWS - TRIM || k + c.group < c.height) {
                samples[c.slot + row_of(c, k) * PITCH] = loaded[n];
            }
        }
    }
}

fn store(c: Column, path: Path, rows: i32, cut: bool) {
    const GROUPS = THREADS / (2 * COLS);
    let gain = select(GAINS[0], path.node.odd_sign * GAINS[1], c.odd != 0);
    for (var k = 0u; k < ROWS; k += GROUPS) {
        let row = row_of(c, k);
        if (k + GROUPS <= ROWS || k + c.group < ROWS) && row < rows {
            output[index_of(path, row, cut)] = gain * samples[c.slot + row * PITCH];
        }
    }
}

// A short stencil is done in one pass, which filters across as it reads.
fn sample(at: i32) -> f32 {
    if TAPS > 2 {
        return samples[at];
    }
    return WEIGHTS[0] * samples[at] + select(0.0, WEIGHTS[REACH] * samples[at + REACH], TAPS == 2);
}

// Cuts `lines` lines of `length` into runs, one to a thread, and filters them from `source` into
// `sink`, which is added to if the pass is the stencil's last.
fn filter_lines(thread: u32, lines: u32, length: u32, along_rows: bool, source: i32, sink: i32, factor: f32) {
    let pair = select(1u, 2u, along_rows);
    let runs = THREADS / (pair * lines) * pair;
    let run = ((length + runs - 1) / runs) | (pair - 1);
    let last_run = (length - 1) % run + 1;
    let step = select(PITCH, 1, along_rows);
    let first = (thread / (pair * lines) * pair + thread % pair) * run;
    if first >= length {
        return;
    }
    let start = i32(thread / pair % lines) * select(1, PITCH, along_rows) + i32(first) * step;
    let whole = first + run <= length;

    var window: array<f32, TAPS>;
    for (var tap = 1; tap < TAPS; tap++) {
        window[tap] = sample(source + start + (tap - 1) * step);
    }
    for (var k = 0u; k < run; k++) {
        if k == last_run && !whole {
            break;
        }
        let at = start + i32(k) * step;
        for (var tap = 1; tap < TAPS; tap++) {
            window[tap - 1] = window[tap];
        }
        window[REACH] = sample(source + at + REACH * step);
        var sum = WEIGHTS[0] * window[0];
        for (var tap = 1; tap < TAPS; tap++) {
            sum = fma(WEIGHTS[tap], window[tap], sum);
        }
        if along_rows || TAPS <= 2 {
            sum = fma(factor, sum, samples[sink + at]);
        }
        samples[sink + at] = sum;
    }
}

// Step `s` writes the core and a margin, which is what the later steps read.
fn lift(s: i32, thread: u32, sign: f32) {
    let margins = u32((STEPS - 1 - s) * REACH);
    let before = (STEPS - 1 - s) / 2 * REACH + select(0, LEADS[1], s % 2 == 0);
    let sink = select(SOURCE, TARGET, s % 2 == 0) - before * (PITCH + 1);
    let source = select(TARGET, SOURCE, s % 2 == 0) - (before + LEADS[s]) * (PITCH + 1);
    if TAPS <= 2 {
        filter_lines(thread, COLS + margins, ROWS + margins, false, source, sink, sign * FACTORS[s]);
    } else {
        filter_lines(thread, COLS + margins + REACH, ROWS + margins, false, source, PARTIAL, 1.0);
        workgroupBarrier();
        filter_lines(thread, ROWS + margins, COLS + margins, true, PARTIAL, sink, sign * FACTORS[s]);
    }
    workgroupBarrier();
}

fn run(block: u32, thread: u32) {
    let tile = blocks[block];
    let loader = own_column(2 * tile.node, tile, false, thread);
    if loader.busy {
        let path = path_of(sides[2 * tile.node], tile, tile.load_at, loader, input_start());
        if tile.load_at >= 0 {
            load(loader, path, false);
        } else {
            load(loader, path, true);
        }
    }
    workgroupBarrier();

    let sign = nodes[tile.node].step_sign;
    lift(0, thread, sign);
    lift(1, thread, sign);
    if STEPS == 4 {
        lift(STEPS - 2, thread, sign);
        lift(STEPS - 1, thread, sign);
    }

    let storer = own_column(2 * tile.node + 1, tile, true, thread);
    if storer.busy {
        let path = path_of(sides[2 * tile.node + 1], tile, tile.store_at, storer, output_start());
        if tile.store_at >= 0 {
            store(storer, path, tile.rows, false);
        } else {
            store(storer, path, tile.rows, true);
        }
    }
}
