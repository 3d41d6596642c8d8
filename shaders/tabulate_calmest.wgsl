// The means over each group's calmest blocks.

fn parity_of(frequency: i32) -> i32 {
    return (frequency / 8 + frequency) % 2;
}

#if SCORES
fn run(block: u32, thread: u32) {
    let number = i32(block * THREADS + thread);
    let parity = number / args.len;
    let own = work_start() + number % args.len;
    if parity > 1 {
        return;
    }
    let label = work[args.groups_at + own];
    let group = clamped(i32(label), args.groups);
    var score = 0.0;
#unroll
    for (var n = 0; n < 32; n++) {
        let f = 2 * n + (n / 4 + parity + 1) % 2;
        score += select(0.0, work[work_start() + args.weights_at + 64 * group + f] * work[f * args.planes * args.count + own], f > 0);
    }
    let key = group * BINS * BINS + (bitcast<i32>(score) & 0x7fffffff) / (0x80000000 / BINS / BINS);
    work[work_start() + args.keys_at + number] = select(-1.0, f32(key), label >= 0.0);
}
#else
#if SELECTS
var<workgroup> bins: array<atomic<i32>, SHARED>;

// How many of the 32 counts from `first` on are passed before `rank`, and their sum.
fn passed(first: i32, rank: i32) -> vec2i {
    var sum = 0;
    var found = vec2(0);
#unroll
    for (var n = 0; n < 32; n++) {
        sum += atomicLoad(&bins[first + n]);
        found = select(found, vec2(n + 1, sum), sum <= rank);
    }
    return found;
}

fn run(block: u32, lane: u32) {
    let thread = i32(lane);
    let group = i32(block / 4);
    let parity = i32(block / 2 % 2);
    let cut = i32(block % 2);
    let keys = work_start() + args.keys_at + parity * args.len;
    var prefix = group;
    var rank = max(i32(work[work_start() + args.counts_at + 2 * group + cut]), 1) - 1;
#unroll
    for (var digit = 0; digit < 2; digit++) {
        for (var bin = thread; bin < BINS; bin += THREADS) {
            atomicStore(&bins[bin], 0);
        }
        workgroupBarrier();
        for (var n = thread; n < args.len; n += THREADS) {
            let digits = u32(i32(work[keys + n])) / select(1u, u32(BINS), digit == 0);
            if digits / BINS == u32(prefix) {
                atomicAdd(&bins[digits % BINS], 1);
            }
        }
        workgroupBarrier();
        if thread < 32 {
            atomicStore(&bins[BINS + thread], passed(32 * thread, 0x7fffffff).y);
        }
        workgroupBarrier();
        if thread == 0 {
            rank = min(rank, passed(BINS, 0x7fffffff).y - 1);
            let coarse = passed(BINS, rank);
            let fine = passed(32 * coarse.x, rank - coarse.y);
            rank -= coarse.y + fine.y;
            atomicStore(&bins[BINS + 32], prefix * BINS + 32 * coarse.x + fine.x);
        }
        workgroupBarrier();
        prefix = atomicLoad(&bins[BINS + 32]);
    }
    if thread < 64 && parity_of(thread) == parity {
        work[work_start() + args.means_at + 128 * group + 64 * cut + thread] = f32(prefix);
    }
}
#else
var<workgroup> all: array<vec4f, THREADS>;

fn run(block: u32, thread: u32) {
    let group = i32(block / 64);
    let f = i32(block % 64);
    let means = work_start() + args.means_at + 128 * group + f;
    let keys = work_start() + args.keys_at + parity_of(f) * args.len;
    let row = work_start() + select(args.first_at, f * args.planes * args.count, f > 0);
    let highest = vec2(work[means], work[means + 64]);
    let lowest = vec2(f32(group * BINS * BINS), min(highest.x + 1.0, highest.y));
    var totals = vec4(0.0);
    for (var n = i32(thread); n < args.len; n += THREADS) {
        let key = vec2(work[keys + n]);
        let counts = (key >= lowest) & (key <= highest);
        let entry = work[row + n];
        totals += select(vec4(0.0), vec4(entry, entry, 1.0, 1.0), counts.xyxy);
    }
    all[thread] = totals;
    storageBarrier();
    for (var half = u32(THREADS / 2); half > 0; half /= 2) {
        workgroupBarrier();
        if thread < half {
            totals += all[thread + half];
            all[thread] = totals;
        }
    }
    if thread == 0 {
        work[means] = totals.x / max(totals.z, 1.0);
        work[means + 64] = totals.y / max(totals.w, 1.0);
    }
}
#endif
#endif
