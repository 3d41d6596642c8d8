// Formulas for the entries of tables, one after another.

alias real = f32;
alias Totals = array<f32, 8>;

const LARGEST = 3e38;

var<workgroup> cache: array<f32, SHARED>;

fn choose(condition: f32, then: f32, otherwise: f32) -> f32 {
    return select(otherwise, then, condition != 0.0);
}

fn index_of(place: f32) -> i32 {
    return i32(place);
}

fn join(a: f32, b: f32, least: bool) -> f32 {
    return select(a + b, min(a, b), least);
}

fn barrier() {
    storageBarrier();
    workgroupBarrier();
}

fn in_shared(at: i32) -> f32 {
    return cache[at];
}

fn put_shared(at: i32, entry: f32) {
    cache[at] = entry;
}

fn joined(own: f32, thread: i32, lanes: i32, least: bool) -> f32 {
    var total = own;
    for (var apart = 1; apart < lanes; apart *= 32) {
        cache[thread] = total;
        workgroupBarrier();
        let end = min(32 * apart, lanes);
        if thread % end == 0 {
            for (var lane = apart; lane < end; lane += apart) {
                total = join(total, cache[thread + lane], least);
            }
        }
        workgroupBarrier();
    }
    return total;
}

fn in_work(at: i32) -> f32 {
    return work[work_start() + at];
}

fn in_constants(at: i32) -> f32 {
    return constants[at >> 2][at & 3];
}

#if GIVEN
fn in_given(at: i32) -> f32 {
    return given[given_start() + at];
}
#endif

fn put_work(at: i32, entry: f32) {
    work[work_start() + at] = entry;
}

fn put_output(at: i32, entry: f32) {
    output[output_start() + at] = entry;
}

fn run(own_block: u32, own_thread: u32) {
    let thread = i32(own_thread);
    let block = i32(own_block);
    let blocks = args.blocks;
    // A binding that nothing uses would be left out of the layout.
    _ = constants[0];
    _ = work[0];
    _ = output[0];
#if GIVEN
    _ = given[0];
#endif
#include "formula"
}
