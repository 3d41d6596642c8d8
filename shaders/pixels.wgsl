// Between packed pixels and planes.

const PER_WORD = 4u / BYTES;
const BITS = 8u * BYTES;
const WHITE = (1u << BITS) - 1;

#if SPLIT
fn unpacked(n: u32) -> f32 {
    return f32((u32(words[words_start() + args.words_at + i32(n / PER_WORD)]) >> (n % PER_WORD * BITS)) & WHITE);
}
#else
fn sample_at(n: u32) -> f32 {
    let pixel = i32(n / CHANNELS);
    if pixel >= args.pixels {
        return 0.0;
    }
#if COLOUR
    if n % CHANNELS == 1 {
        return green[green_start() + args.green_at + pixel];
    }
    if n % CHANNELS == 2 {
        return blue[blue_start() + args.blue_at + pixel];
    }
#endif
    return red[red_start() + args.red_at + pixel];
}
#endif

fn run(block: u32, thread: u32) {
    let own = block * THREADS + thread;
    if own >= u32(args.count) {
        return;
    }
#if SPLIT
    red[red_start() + args.red_at + i32(own)] = unpacked(own * CHANNELS);
#if COLOUR
    green[green_start() + args.green_at + i32(own)] = unpacked(own * CHANNELS + 1);
    blue[blue_start() + args.blue_at + i32(own)] = unpacked(own * CHANNELS + 2);
#endif
#else
    var word = 0u;
    for (var k = 0u; k < PER_WORD; k++) {
        word |= u32(clamp(sample_at(own * PER_WORD + k), 0.0, f32(WHITE)) + 0.5) << (k * BITS);
    }
    words[words_start() + args.words_at + i32(own)] = i32(word);
#endif
}
