// A separable filter bank with downsampling, on the torus.

var<workgroup> columns: array<f32, SHARED>;

fn slot(channel: i32, row: i32, col: i32) -> i32 {
    return (channel * ROWS + row) * THREADS + (col & 1) * (THREADS / 2) + (col >> 1);
}

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let left = i32(block % u32(args.strips)) * COLS;
    let height = 2 * args.band_rows;
    let width = 2 * args.band_cols;
    let column = image_start() + args.image_at + wrap(2 * left + args.first + i32(thread), width);

    var samples: array<f32, 2 * ROWS + TAPS - 2>;
    var row = wrap(2 * top + args.first, height);
    for (var k = 0; k < 2 * ROWS + TAPS - 2; k++) {
        samples[k] = image[column + row * width];
        row = next(row, height);
    }
    for (var channel = 0; channel < CHANNELS; channel++) {
        for (var i = 0; i < ROWS; i++) {
            var sum = 0.0;
            for (var tap = 0; tap < TAPS; tap++) {
                sum += FILTERS[channel * TAPS + tap] * samples[2 * i + tap];
            }
            columns[slot(channel, i, i32(thread))] = sum;
        }
    }
    workgroupBarrier();

    let j = i32(thread % (THREADS / 2));
    if j >= COLS || left + j >= args.band_cols {
        return;
    }
    for (var i = i32(thread / (THREADS / 2)); i < min(ROWS, args.band_rows - top); i += 2) {
        var bands: array<f32, CHANNELS * CHANNELS>;
        for (var band = 0; band < CHANNELS * CHANNELS; band++) {
            bands[band] = 0.0;
            for (var tap = 0; tap < TAPS; tap++) {
                bands[band] += FILTERS[band / CHANNELS * TAPS + tap] * columns[slot(band % CHANNELS, i, tap) + j];
            }
        }
        let at = (top + i) * args.band_cols + left + j;
#if HAS_BASE
        bands[0] = base[base_start() + args.base_at + at] + args.factor * bands[0];
#endif
        low[low_start() + args.band0_at + at] = bands[0];
#if HAS_DETAILS
        details[details_start() + args.band1_at + at] = bands[1];
        details[details_start() + args.band2_at + at] = bands[2];
        details[details_start() + args.band3_at + at] = bands[3];
#endif
    }
}
