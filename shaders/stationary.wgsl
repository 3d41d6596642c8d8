// Separable, dilated filters with no sampling.

#include "fold.wgsl"
#include "sources.wgsl"
#include "sinks.wgsl"

const SLOTS = ROWS + CARRIED;

var<workgroup> lines: array<f32, SHARED>;

var<private> starts: array<i32, SOURCES>;
var<private> signs: array<f32, SOURCES>;
var<private> walks: array<Walk, SOURCES>;
var<private> samples: array<f32, SOURCES * ROWS>;

fn load() {
    var inside = true;
#unroll
    for (var s = 0; s < SOURCES; s++) {
        inside &= (walks[s].phase >= 0) & (walks[s].phase + ROWS * args.row_step <= folds[2 * s].last);
    }
    if inside {
        load_straight();
    } else {
        load_folded();
    }
}

fn load_straight() {
#unroll
    for (var s = 0; s < SOURCES; s++) {
#unroll
        for (var k = 0; k < ROWS; k++) {
            samples[s * ROWS + k] = fetch(s, starts[s] + (walks[s].phase + k * args.row_step) * planes[s].cols);
        }
        walks[s].phase += ROWS * args.row_step;
    }
}

fn load_folded() {
#unroll
    for (var s = 0; s < SOURCES; s++) {
        let fold = folds[2 * s];
#unroll
        for (var k = 0; k < ROWS; k++) {
            samples[s * ROWS + k] = fetch(s, starts[s] + index_at(fold, walks[s]) * planes[s].cols);
#if WEIGHTED
            samples[s * ROWS + k] *= weight_at(fold, walks[s]);
#endif
            walks[s] = advanced(fold, walks[s]);
        }
    }
}

fn run(block: u32, thread: u32) {
    let strip = block / u32(args.phases);
    let run = strip / u32(args.strips);
    let top = i32(run % u32(args.residues)) + i32(run / u32(args.residues)) * args.run * args.row_step;
    let count = min(args.run, (args.rows - top + args.row_step - 1) / args.row_step);
    let place = strip % u32(args.strips) * STRIP + min(thread, STRIP + GROUP * REACH - 1);
    let col = i32(block % u32(args.phases) * GROUP + place % GROUP) + min(i32(place / GROUP), args.groups + REACH) * args.col_step;
    let owns = thread < STRIP && col < args.cols;

#unroll
    for (var s = 0; s < SOURCES; s++) {
        let across = walk_from(folds[2 * s + 1], col);
        starts[s] = planes[s].at + index_at(folds[2 * s + 1], across);
        let weight = weight_at(folds[2 * s + 1], across);
        signs[s] = select(weight, abs(weight), SQUARED);
        walks[s] = walk_from(folds[2 * s], top);
    }
    load();
    var sums: array<f32, CHANNELS * SLOTS>;
    var half = 0u;

    for (var i = i32(-CARRIED); i < count; i += ROWS) {
#unroll
        for (var k = 0; k < ROWS; k++) {
#if SQUARED
#unroll
            for (var s = 0; s < SOURCES; s++) {
                samples[s * ROWS + k] *= samples[s * ROWS + k];
            }
#endif
#unroll
            for (var p = 0; p < DOWN_PRODUCTS; p++) {
                sums[DOWN_TO[p] + k] += DOWN[p] * samples[DOWN_FROM[p] + k];
            }
        }
        if i + ROWS < count {
            load();
        }

        if i + ROWS > 0 {
            let own = half + thread;
            half = SHARED / 2 - half;
#unroll
            for (var c = 0; c < CHANNELS; c++) {
#unroll
                for (var k = 0; k < ROWS; k++) {
                    lines[own + (c * ROWS + k) * THREADS] = select(1.0, signs[CHANNEL_SOURCES[c]], WEIGHTED) * sums[c * SLOTS + k];
                }
            }
            workgroupBarrier();
#unroll
            for (var k = 0; k < ROWS; k++) {
                if owns && i + k >= 0 && i + k < count {
                    var results = array<f32, SINKS>();
#unroll
                    for (var p = 0; p < ACROSS_PRODUCTS; p++) {
                        results[ACROSS_TO[p]] += ACROSS[p] * lines[own + u32(ACROSS_FROM[p] + k * THREADS)];
                    }
#unroll
                    for (var n = 0; n < SINKS; n++) {
                        store(SINK_VALUES[n], planes[SOURCES + n].at + (top + (i + k) * args.row_step) * args.cols + col, results[n]);
                    }
                }
            }
        }
#unroll
        for (var c = 0; c < CHANNELS; c++) {
#unroll
            for (var n = 0; n < CARRIED; n++) {
                sums[c * SLOTS + n] = sums[c * SLOTS + n + ROWS];
            }
#unroll
            for (var k = 0; k < ROWS; k++) {
                sums[c * SLOTS + CARRIED + k] = 0.0;
            }
        }
    }
}
