// Loads or stores WIDTH samples of BUFFER, whose first and second halves start at `at.x` and `at.y`.
// WGSL cannot pass a storage buffer to a function, so this is repeated for each buffer with the
// names filled in. Where the halves always adjoin, the buffer is an array of vectors.

#if WRITES
fn store_BUFFER(at: vec2i, wanted: vec2<bool>, samples: vecWIDTHf) {
#if VECTORS
    if wanted.x {
        BUFFER[u32(at.x) / WIDTH] = samples;
    }
#else
    for (var j = 0; j < WIDTH; j++) {
        if wanted[j / (WIDTH / 2)] {
            BUFFER[at[j / (WIDTH / 2)] + j % (WIDTH / 2)] = samples[j];
        }
    }
#endif
}
#else
fn load_BUFFER(at: vec2i) -> vecWIDTHf {
#if VECTORS
    return BUFFER[u32(at.x) / WIDTH];
#else
    var samples: vecWIDTHf;
    for (var j = 0; j < WIDTH; j++) {
        samples[j] = BUFFER[at[j / (WIDTH / 2)] + j % (WIDTH / 2)];
    }
    return samples;
#endif
}
#endif
