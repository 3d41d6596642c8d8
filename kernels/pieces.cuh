// The arrays that the passes of `Connect` share. A piece is known by its first pixel.

struct Pieces {
    // For each pixel: its parent, which ends as its piece.
    int* parents;
    // For each piece: its size, until that becomes minus the round in which it joined a region.
    int* states;
    // For each piece: its region, or -1.
    int* owners;
    // For each channel and piece: the sum of its colours, and then their mean.
    int* means;
    // The pixels that the first round left on the border of a piece with no region.
    int* waiting;
    // For a piece that is still waiting late on, a chain of its places in `waiting`: the first, and each one's next.
    int *heads, *links;
    // The pieces that have joined a region since then, in order.
    int* queue;
    // What follows starts as zeros. For each label: one more than its largest piece.
    int* kept;
    // For each region and channel: the mean of the piece that starts it.
    int* hosts;
    // A bit for each pixel, set for kept pieces. For each 1024 pixels, their bits, and then those before them.
    int *bits, *totals;
    // The lengths of `waiting` and `queue`, and the last round that left a pixel waiting.
    int *listed, *queued, *unfinished;

    INLINE Pieces(const Args& args) {
        parents = PICTURE(work), states = parents + args.samples, owners = states + args.samples, waiting = owners + args.samples;
        heads = waiting + args.samples, links = heads + args.samples, queue = links + args.samples;
        means = queue + args.samples, kept = means + CHANNELS * args.samples, hosts = kept + args.count;
        bits = hosts + CHANNELS * (offset_t)args.count, totals = bits + 32 * args.chunks;
        listed = totals + args.chunks, queued = listed + 1, unfinished = queued + 1;
    }
};
