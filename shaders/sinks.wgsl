// Writes the sink with a given number.

fn store(number: i32, at: i32, sample: f32) {
#if HAS_SINK1
    if number == 1 {
        sink1[sink1_start() + at] = sample;
        return;
    }
#endif
#if HAS_SINK2
    if number == 2 {
        sink2[sink2_start() + at] = sample;
        return;
    }
#endif
#if HAS_SINK3
    if number == 3 {
        sink3[sink3_start() + at] = sample;
        return;
    }
#endif
#if HAS_SINK4
    if number == 4 {
        sink4[sink4_start() + at] = sample;
        return;
    }
#endif
#if HAS_SINK5
    if number == 5 {
        sink5[sink5_start() + at] = sample;
        return;
    }
#endif
    sink0[sink0_start() + at] = sample;
}
