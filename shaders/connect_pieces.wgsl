// Finds the connected pieces of a picture of labels, their sizes and means, and the largest of each label.

#include "pieces.wgsl"
#if JOINS
#include "forest.wgsl"
#endif

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = i32(block % u32(args.strips) * THREADS + thread);
#if STARTS
    for (var at = kept() + i32(block * THREADS + thread); at <= unfinished(); at += args.blocks * THREADS) {
        put(at, 0);
    }
#endif
    if col >= args.cols {
        return;
    }
    let rows = min(ROWS, args.rows - top);
    var pixels: array<i32, ROWS>;
#unroll
    for (var k = 0; k < ROWS; k++) {
        pixels[k] = (top + min(k, rows - 1)) * args.cols + col;
    }

#if STARTS
    var pairs: array<vec2i, ROWS>;
#unroll
    for (var k = 0; k < ROWS; k++) {
        let at = labels_start() + args.labels_at + pixels[k];
        pairs[k] = vec2(labels[at], labels[at - i32(col > 0)]);
    }
    var first = 0;
#unroll
    for (var k = 0; k < ROWS; k++) {
        if k == 0 || pairs[k].x != pairs[max(k, 1) - 1].x {
            first = pixels[k];
            if col == 0 || pairs[k].x != pairs[k].y {
                put(states() + first, 0);
                put(owners() + first, -1);
                for (var c = 0; c < CHANNELS; c++) {
                    put(means() + c * args.samples + first, 0);
                }
            }
        }
        put(parents() + pixels[k], first);
    }
#endif
#if JOINS
    for (var row = top; row < top + rows; row++) {
        let at = row * args.cols + col;
        let own = labels_start() + args.labels_at + at;
        let up = select(0, args.cols, row > 0);
        let back = i32(col > 0);
        let left = (back > 0) & (labels[own - back] == labels[own]);
        let above = (up > 0) & (labels[own - up] == labels[own]);
        let corner = labels[own - up - back] == labels[own];
        let cut = row % SEGMENT == 0;
        if left && (cut || !above || !corner) {
            join(at, at - 1);
        }
        if cut && above && !(left && corner) {
            join(at, at - up);
        }
    }
#endif
#if ROOTS
    var found = pixels;
    for (var moved = true; moved;) {
        moved = false;
#unroll
        for (var k = 0; k < ROWS; k++) {
            let parent = word(parents() + found[k]);
            moved |= parent != found[k];
            found[k] = parent;
        }
    }
#unroll
    for (var k = 0; k < ROWS; k++) {
        put(parents() + pixels[k], found[k]);
    }
#endif
#if SUMS
    var pieces: array<i32, ROWS>;
    var terms: array<vec4i, ROWS>;
#unroll
    for (var k = 0; k < ROWS; k++) {
        pieces[k] = word(parents() + pixels[k]);
        terms[k].w = 1;
#unroll
        for (var c = 0; c < CHANNELS; c++) {
            terms[k][c] = colours[colours_start() + args.colours_at + c * args.samples + pixels[k]];
        }
    }
    var sums = vec4(0);
#unroll
    for (var k = 0; k < ROWS; k++) {
        sums += terms[k] * i32(k < rows);
        if k + 1 == ROWS || pieces[min(k + 1, ROWS - 1)] != pieces[k] {
            atomicAdd(&work[states() + pieces[k]], sums.w);
#unroll
            for (var c = 0; c < CHANNELS; c++) {
                atomicAdd(&work[means() + c * args.samples + pieces[k]], sums[c]);
            }
            sums = vec4(0);
        }
    }
#endif
#if LARGEST
    var firsts = 0u;
#unroll
    for (var k = 0; k < ROWS; k++) {
        firsts |= u32((word(parents() + pixels[k]) == pixels[k]) & (k < rows)) << k;
    }
    for (; firsts != 0; firsts &= firsts - 1) {
        let piece = (top + i32(firstTrailingBit(firsts))) * args.cols + col;
        let size = word(states() + piece);
        let slot = kept() + clamped(labels[labels_start() + args.labels_at + piece], args.count);
        for (var c = 0; c < CHANNELS; c++) {
            let mean = means() + c * args.samples + piece;
            put(mean, rounded_mean(word(mean), size));
        }
        var holder = word(slot);
        loop {
            let held = select(0, word(states() + max(holder, 1) - 1), holder > 0);
            if held > size || (held == size && holder <= piece) {
                break;
            }
            let swap = atomicCompareExchangeWeak(&work[slot], holder, piece + 1);
            if swap.exchanged {
                break;
            }
            holder = swap.old_value;
        }
    }
#endif
}
