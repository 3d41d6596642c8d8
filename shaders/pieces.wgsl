// Where the arrays that the passes of `Connect` share start in `work`.

fn parents() -> i32 { return work_start(); }
fn states() -> i32 { return parents() + args.samples; }
fn owners() -> i32 { return states() + args.samples; }
fn waiting() -> i32 { return owners() + args.samples; }
fn heads() -> i32 { return waiting() + args.samples; }
fn links() -> i32 { return heads() + args.samples; }
fn queue() -> i32 { return links() + args.samples; }
fn means() -> i32 { return queue() + args.samples; }
fn kept() -> i32 { return means() + CHANNELS * args.samples; }
fn hosts() -> i32 { return kept() + args.count; }
fn bits() -> i32 { return hosts() + CHANNELS * args.count; }
fn totals() -> i32 { return bits() + 32 * args.chunks; }
fn listed() -> i32 { return totals() + args.chunks; }
fn queued() -> i32 { return listed() + 1; }
fn unfinished() -> i32 { return queued() + 1; }

#if ATOMIC
fn word(at: i32) -> i32 { return atomicLoad(&work[at]); }
fn put(at: i32, number: i32) { atomicStore(&work[at], number); }
#else
fn word(at: i32) -> i32 { return work[at]; }
fn put(at: i32, number: i32) { work[at] = number; }
#endif
