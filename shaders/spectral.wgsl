// A tree of filters on PICTURES small pictures, as a gain for each frequency and leaf.

#include "sources.wgsl"
#include "sinks.wgsl"

alias real = f32;

var<workgroup> samples: array<f32, SHARED>;

var<private> spectrum: array<f32, COLS>;
var<private> own: i32;
var<private> line: i32;
// The current plane's buffer, this thread's column in it, and its row of gains.
var<private> buffer_number: i32;
var<private> at: i32;
var<private> first_gain: i32;

fn gain(k: i32) -> f32 {
    return gains[first_gain + k / 4 * ROWS][k % 4];
}

fn take(stage: i32, n: i32) -> f32 {
    if stage == 0 {
        return fetch(buffer_number, at + n * COLS);
    }
    if stage == 2 {
#if MERGE
        return spectrum[n];
#else
        return gain(n) * spectrum[n];
#endif
    }
    return samples[own + select(n * PITCH + line, line * PITCH + n, stage == 1)];
}

fn opposite(stage: i32, n: i32) -> f32 {
    let other = select(select(COLS, ROWS, stage == 1) - line, 0, line == 0);
    return samples[own + select(n * PITCH + other, other * PITCH + n, stage == 1)];
}

fn put(stage: i32, n: i32, sample: f32) {
    if stage == 1 {
#if MERGE
        spectrum[n] += gain(n) * sample;
#else
        spectrum[n] = sample;
#endif
    } else if stage == 3 {
        store(buffer_number, at + n * COLS, sample);
    } else {
        samples[own + select(n * PITCH + line, line * PITCH + n, stage == 2)] = sample;
    }
}

fn run(block: u32, thread: u32) {
    let member = i32(thread / LINES);
    let has_picture = member < PICTURES && picture * PICTURES + member < args.pictures;
    let inputs = select(1, args.leaves, MERGE);
    own = member * ROWS * PITCH;
    line = i32(thread % LINES);
    for (var step = 0; step < 2 * (args.leaves + 1); step++) {
        let number = step / 2;
        let stage = step % 2 + select(2, 0, number < inputs);
        buffer_number = places[number].buffer;
        at = places[number].at + member * places[number].stride + line;
        first_gain = (number - select(1, 0, MERGE)) * QUADS * ROWS + line;
        if has_picture && line < select(COLS, ROWS, stage == 1 || stage == 2) {
            switch stage {
#include "formula"
                default: {}
            }
        }
        workgroupBarrier();
    }
}
