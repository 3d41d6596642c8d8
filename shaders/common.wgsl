// Comes after the generated preamble and before every shader. Each shader follows the CUDA kernel of
// the same name, whose comments explain the method.
//
// The preamble defines THREADS, SHARED, the launch's constants, its buffers and tables, and `args`.
// For each buffer it has a function, such as `input_start()`, for where the current picture starts.
// WGSL has no preprocessor, so the backend applies `#include`, `#if FLAG`, `#else` and `#endif`, and
// `#unroll`, which writes out the next loop.

alias Quad = vec4f;

var<private> picture: i32;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) group: vec3u,
#if SUBGROUPS
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) size: u32,
    @builtin(subgroup_invocation_id) lane: u32,
#else
    @builtin(local_invocation_index) thread: u32,
#endif
) {
#if SUBGROUPS
    let thread = subgroup * size + lane;
#endif
    // Blocks past the limit of the first axis continue along the third.
    let block = group.x + group.z * u32(args.blocks_across);
    picture = i32(group.y);
    if block < u32(args.blocks) {
        run(block, thread);
    }
}

// Drivers disagree on the remainder of a negative number.
fn wrap(index: i32, length: i32) -> i32 {
    let rest = i32(u32(max(index, ~index)) % u32(length));
    return select(rest, length - 1 - rest, index < 0);
}

fn next(index: i32, length: i32) -> i32 {
    return select(index + 1, 0, index + 1 == length);
}

// `b a | a b c`, as often as it takes.
fn mirrored(index: i32, length: i32) -> i32 {
    var at = index;
    while u32(at) >= u32(length) {
        at = select(2 * length - 1 - at, -1 - at, at < 0);
    }
    return at;
}

// The product of two complex numbers.
fn times(z: vec2f, w: vec2f) -> vec2f {
    return vec2(z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x);
}

fn clamped(index: i32, length: i32) -> i32 {
    return clamp(index, 0, length - 1);
}

// `(sum + count / 2) / count`, rounded down.
fn rounded_mean(sum: i32, count: i32) -> i32 {
    let top = sum + count / 2;
    let quotient = i32(u32(max(top, ~top)) / u32(count));
    return select(~quotient, quotient, top >= 0);
}
