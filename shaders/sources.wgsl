// Reads the source with a given number.

fn fetch(number: i32, at: i32) -> f32 {
#if HAS_SOURCE1
    if number == 1 {
        return source1[source1_start() + at];
    }
#endif
#if HAS_SOURCE2
    if number == 2 {
        return source2[source2_start() + at];
    }
#endif
#if HAS_SOURCE3
    if number == 3 {
        return source3[source3_start() + at];
    }
#endif
#if HAS_SOURCE4
    if number == 4 {
        return source4[source4_start() + at];
    }
#endif
#if HAS_SOURCE5
    if number == 5 {
        return source5[source5_start() + at];
    }
#endif
#if HAS_SOURCE0
    return source0[source0_start() + at];
#else
    return 0.0;
#endif
}
