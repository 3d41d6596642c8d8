// A formula for each sample.

#include "sources.wgsl"

alias real = f32;

fn choose(condition: f32, then: f32, otherwise: f32) -> f32 {
    return select(otherwise, then, condition != 0.0);
}

fn index_of(place: f32) -> i32 {
    return i32(place);
}

fn coin(row: i32, col: i32, cols: i32) -> f32 {
    let start = u32(row * cols + col) + 0x9E3779B9;
    let mixed = (start ^ (start >> 16)) * 0x7FEB352D;
    return select(1.0, -1.0, (mixed ^ (mixed >> 15)) * 0x846CA68B >= 0x80000000);
}

fn number(n: i32) -> f32 {
    return numbers[n].value;
}

fn sample_of(source: i32, n: i32, row: i32, col: i32) -> f32 {
    let place = places[n];
    return fetch(source, place.at + clamp(row + place.down, 0, place.rows - 1) * place.cols + clamp(col + place.across, 0, place.cols - 1));
}

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = i32(block % u32(args.strips) * THREADS + thread);
    if col >= args.cols {
        return;
    }
    // A binding that nothing uses would be left out of the layout.
    _ = numbers[0];
    var results: array<f32, ROWS * OUTPUTS>;
#unroll
    for (var k = 0; k < ROWS; k++) {
        let row = min(top + k, args.rows - 1);
#include "formula"
    }
#unroll
    for (var k = 0; k < ROWS; k++) {
#unroll
        for (var n = 0; n < OUTPUTS; n++) {
            output[output_start() + places[FIRST_OUTPUT + n].at + min(top + k, args.rows - 1) * args.cols + col] = results[k * OUTPUTS + n];
        }
    }
}
