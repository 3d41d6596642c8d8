// Formulas for the entries of tables, one after another.

alias real = f32;

const LARGEST = 3e38;

var<workgroup> totals: array<f32, SHARED>;

fn choose(condition: f32, then: f32, otherwise: f32) -> f32 {
    return select(otherwise, then, condition != 0.0);
}

fn index_of(place: f32) -> i32 {
    return i32(place);
}

fn add(a: f32, b: f32) -> f32 {
    return a + b;
}

fn barrier() {
    storageBarrier();
    workgroupBarrier();
}

fn share(thread: i32, total: f32) {
    totals[thread] = total;
    workgroupBarrier();
}

fn shared_by(thread: i32) -> f32 {
    return totals[thread];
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
