// What the three shaders of a collaborative pass share.

const GAIN = 0;
const MEAN = 1;
const CAP = 2;
const LIVE = 3;
const BACK = 4;
const CALM = 5;
const SHARPEN = 6;

fn corner(reference: i32, length: i32) -> i32 {
    return clamped(reference * STEP - LEAD, length - SIDE + 1);
}

fn channel_samples() -> i32 {
    return select(1, args.depth, VOLUME) * args.rows * args.cols;
}

fn members(group: i32) -> i32 {
    return work_start() + 2 * args.channels * channel_samples() + group * GROUP;
}

fn share_of(channel: i32) -> f32 {
    return shares[shares_start() + args.shares_at + channel];
}

fn tuned(constant: i32, channel: i32) -> f32 {
    let share = max(share_of(channel), select(0.0, CHROMA[0], channel > 0));
    return WHITE[constant] + share * (CORRELATED[constant] - WHITE[constant]);
}

// A noisy sample and its last result, counted from the first channel's start.
fn pair(at: i32) -> vec2f {
    let sample = noisy[noisy_start() + args.noisy_at + at];
#if LATER
    return vec2(sample, last[last_start() + args.last_at + at]);
#else
    return vec2(sample);
#endif
}
