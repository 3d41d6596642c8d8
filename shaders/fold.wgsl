// Walks along an extended axis with no division. The schedule's `Fold` explains the numbers.

const FAR = 1 << 30;

struct Walk {
    phase: i32,
    turns: i32,
}

fn walk_from(fold: Fold, position: i32) -> Walk {
    let phase = position + fold.first;
    if fold.period == FAR || u32(phase) < u32(fold.period) {
        return Walk(phase, 0);
    }
    let wrapped = wrap(phase, fold.period);
    return Walk(wrapped, (phase - wrapped) / fold.period);
}

fn advanced(fold: Fold, walk: Walk) -> Walk {
    let phase = walk.phase + fold.step;
    let turned = phase >= fold.period;
    return Walk(select(phase, phase - fold.period, turned), walk.turns + i32(turned));
}

fn index_at(fold: Fold, walk: Walk) -> i32 {
    return clamp(min(walk.phase, fold.turn - walk.phase), 0, fold.last);
}

fn weight_at(fold: Fold, walk: Walk) -> f32 {
    return select(fold.outside, 1.0, u32(walk.phase) <= u32(fold.last));
}
