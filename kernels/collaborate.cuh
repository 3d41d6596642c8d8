// What the three kernels of a collaborative pass share. The work has each channel's sums, each channel's weights,
// and then the numbers of each group's members in their window.

enum { GAIN, MEAN, CAP, LIVE, BACK, CALM, SHARPEN };

INLINE int corner(int reference, int length) { return clamped(reference * STEP - LEAD, length - SIDE + 1); }

INLINE int channel_samples(const Args& args) { return (VOLUME ? args.depth : 1) * args.rows * args.cols; }

INLINE int* members(const Args& args, int group) {
    return PICTURE(work) + 2 * args.channels * channel_samples(args) + group * GROUP;
}

INLINE float share_of(const Args& args, int channel) { return __ldg(PICTURE(shares) + args.shares_at + channel); }

template <int CONSTANT>
INLINE real tuned(const Args& args, int channel) {
    const real share = max(real(share_of(args, channel)), channel ? CHROMA[0] : real(0));
    return WHITE[CONSTANT] + share * (CORRELATED[CONSTANT] - WHITE[CONSTANT]);
}

INLINE const real* noisy_plane(const Args& args, int channel) {
    return PICTURE(noisy) + args.noisy_at + channel * channel_samples(args);
}

INLINE const real* last_plane(const Args& args, int channel) {
#if LATER
    return PICTURE(last) + args.last_at + channel * channel_samples(args);
#else
    return noisy_plane(args, channel);
#endif
}
