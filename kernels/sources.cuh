// The start of this block's picture in the source with a given number.

INLINE Source source(const Args& args, int number) {
#if HAS_SOURCE1
    if (number == 1) return PICTURE(source1);
#endif
#if HAS_SOURCE2
    if (number == 2) return PICTURE(source2);
#endif
#if HAS_SOURCE3
    if (number == 3) return PICTURE(source3);
#endif
#if HAS_SOURCE4
    if (number == 4) return PICTURE(source4);
#endif
#if HAS_SOURCE5
    if (number == 5) return PICTURE(source5);
#endif
#if HAS_SOURCE0
    return PICTURE(source0);
#else
    return {};
#endif
}
