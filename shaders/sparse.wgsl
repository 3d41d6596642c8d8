// A whole linear program on PICTURES small pictures, which stay in workgroup memory.

#include "sources.wgsl"
#include "sinks.wgsl"

alias real = f32;

var<workgroup> samples: array<f32, SHARED>;

fn low(word: i32) -> i32 {
    return word & 0xffff;
}

fn high(word: i32) -> i32 {
    return word >> 16;
}

fn sample_at(slot: i32) -> f32 {
    return samples[slot];
}

fn put(slot: i32, sample: f32) {
    samples[slot] = sample;
}

fn slots_at(row: i32) -> Slots {
    return slots[row];
}

fn slot_of(at: i32, length: i32, start: i32, row: i32) -> i32 {
    let index = u32(at) % u32(length);
    return i32(u32(at) / u32(length) * PITCH + index + index / u32(row)) + start;
}

fn copy(stores: bool, number: i32, length: i32, start: i32, row: i32, thread: i32) {
    let count = min(PICTURES, args.pictures - picture * PICTURES) * length;
    for (var first = thread; first < count; first += 8 * THREADS) {
        var held: array<f32, 8>;
#unroll
        for (var k = 0; k < 8; k++) {
            let at = min(first + k * THREADS, count - 1);
            if stores {
                held[k] = samples[slot_of(at, length, start, row)];
            } else {
                held[k] = fetch(number, at);
            }
        }
#unroll
        for (var k = 0; k < 8; k++) {
            let at = first + k * THREADS;
            if at < count {
                if stores {
                    store(number, at, held[k]);
                } else {
                    samples[slot_of(at, length, start, row)] = held[k];
                }
            }
        }
    }
}

fn run(block: u32, thread: u32) {
    let own = i32(thread % PICTURES) * PITCH;
    let has_picture = picture * PICTURES + i32(thread % PICTURES) < args.pictures;
    for (var n = 0; n < PASSES; n++) {
        let code = passes[n].code;
        let tasks = passes[n].tasks;
        if n > 0 && passes[n].earlier == 0 {
            workgroupBarrier();
        }
        // A copy has no tasks. Adding them keeps a driver from working out every copy's addresses before the loop.
#unroll
        for (var c = 0; c < COPIES; c++) {
            if code == -1 - c {
                copy(STORES[c] != 0, BUFFERS[c], SAMPLES[c], STARTS[c], RUNS[c], i32(thread) + tasks);
            }
        }
        for (var task = i32((thread / PICTURES - u32(passes[n].earlier)) % WORKERS); has_picture && task < tasks; task += WORKERS) {
            let first = passes[n].first_row + task;
            switch code {
#include "formula"
                default: {}
            }
        }
    }
}
