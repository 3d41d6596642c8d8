// The start of this block's picture in the sink with a given number.

INLINE Sink sink(const Args& args, int number) {
#if HAS_SINK1
    if (number == 1) return PICTURE(sink1);
#endif
#if HAS_SINK2
    if (number == 2) return PICTURE(sink2);
#endif
#if HAS_SINK3
    if (number == 3) return PICTURE(sink3);
#endif
#if HAS_SINK4
    if (number == 4) return PICTURE(sink4);
#endif
#if HAS_SINK5
    if (number == 5) return PICTURE(sink5);
#endif
    return PICTURE(sink0);
}
