// Union-find, on the parents at the start of `work`.

fn root(start: i32) -> i32 {
    var at = start;
    while at >= 0 {
        let parent = atomicLoad(&work[work_start() + at]);
        if parent == at || parent < 0 {
            return parent;
        }
        let above = atomicLoad(&work[work_start() + parent]);
        if above != parent {
            atomicMin(&work[work_start() + at], above);
        }
        at = above;
    }
    return at;
}

fn join(one: i32, other: i32) {
    var pair = vec2(one, other);
    loop {
        pair = vec2(root(pair.x), root(pair.y));
        if pair.x == pair.y {
            return;
        }
        let later = max(pair.x, pair.y);
        pair.y = min(pair.x, pair.y);
        pair.x = atomicMin(&work[work_start() + later], pair.y);
        if pair.x == later {
            return;
        }
    }
}
