// Walks along an extended axis with no division. The schedule's `Fold` explains the numbers.

constexpr int FAR = 1 << 30;

struct Walk {
    const Fold& fold;
    int phase, turns = 0;

    INLINE Walk(const Fold& fold, int position) : fold(fold), phase(position + fold.first) {
        if (fold.period == FAR || unsigned(phase) < fold.period) return;
        const int wrapped = wrap(phase, fold.period);
        turns = (phase - wrapped) / fold.period, phase = wrapped;
    }

    INLINE void advance() {
        phase += fold.step;
        if (phase >= fold.period) phase -= fold.period, turns++;
    }

    INLINE int index() const { return max(0, min(min(phase, fold.turn - phase), fold.last)); }
    INLINE real weight() const { return unsigned(phase) <= fold.last ? real(1) : fold.outside; }
};
