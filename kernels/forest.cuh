// Union-find. A sample's parent is an earlier sample of its group, itself if it is a root, or a mark below 0.
// Parents only ever fall, so no order of threads can make a cycle, and the groups are the same in every order.

// Halves the path on its way, or a long curve would cost its length at every sample.
INLINE int root(int* parents, int at) {
    while (at >= 0) {
        const int parent = __ldcg(parents + at);
        if (parent == at || parent < 0) return parent;
        const int above = __ldcg(parents + parent);
        if (above != parent) atomicMin(parents + at, above);
        at = above;
    }
    return at;
}

INLINE void join(int* parents, int a, int b) {
    while (true) {
        a = root(parents, a), b = root(parents, b);
        if (a == b) return;
        const int later = max(a, b);
        b = min(a, b);
        // If another thread was first, its parent for `later` has still to be joined.
        a = atomicMin(parents + later, b);
        if (a == later) return;
    }
}
