// A separable filter bank with upsampling, on the torus.

const PHASE_TAPS = TAPS / 2;
const BAND_ROWS = ROWS / 2 + PHASE_TAPS - 1;

var<workgroup> columns: array<f32, SHARED>;

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let left = i32(block % u32(args.strips)) * COLS;
    let width = 2 * args.band_cols;
    let lead = (args.first >> 1) + PHASE_TAPS - 1;
    let col = wrap(left / 2 - lead + i32(thread), args.band_cols);

    var bands: array<array<f32, BAND_ROWS>, CHANNELS * CHANNELS>;
    var row = wrap(top / 2 - lead, args.band_rows);
    for (var k = 0; k < BAND_ROWS; k++) {
        let at = row * args.band_cols + col;
        bands[0][k] = low[low_start() + args.band0_at + at];
#if HAS_DETAILS
        bands[1][k] = details[details_start() + args.band1_at + at];
        bands[2][k] = details[details_start() + args.band2_at + at];
        bands[3][k] = details[details_start() + args.band3_at + at];
#endif
        row = next(row, args.band_rows);
    }
    for (var across = 0; across < CHANNELS; across++) {
        for (var i = 0; i < ROWS; i++) {
            var sum = 0.0;
            for (var down = 0; down < CHANNELS; down++) {
                for (var k = 0; k < PHASE_TAPS; k++) {
                    sum += FILTERS[down * TAPS + TAPS - 2 - 2 * k + i % 2] * bands[across * CHANNELS + down][i / 2 + k];
                }
            }
            columns[(across * ROWS + i) * THREADS + i32(thread)] = sum;
        }
    }
    workgroupBarrier();

    let x = 2 * i32(thread);
    if x >= COLS || left + x >= width {
        return;
    }
    for (var i = 0; i < min(ROWS, 2 * args.band_rows - top); i++) {
        var pair = vec2f();
        for (var channel = 0; channel < CHANNELS; channel++) {
            for (var k = 0; k < PHASE_TAPS; k++) {
                let tap = channel * TAPS + TAPS - 2 - 2 * k;
                pair += vec2f(FILTERS[tap], FILTERS[tap + 1]) * columns[(channel * ROWS + i) * THREADS + i32(thread) + k];
            }
        }
        let at = (top + i) * width + left + x;
#if HAS_BASE
        let under = base_start() + args.base_at + at;
        pair = vec2f(base[under], base[under + 1]) + args.factor * pair;
#endif
        image[image_start() + args.image_at + at] = pair.x;
        image[image_start() + args.image_at + at + 1] = pair.y;
    }
}
