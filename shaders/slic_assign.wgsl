// Gives each pixel the nearest of the nine centres around its cell.

const FAR = -(1 << 28);
const OWN = 1 * 4 + 1;

var<workgroup> table: array<atomic<i32>, SHARED>;

fn first_row(cell: i32) -> i32 {
    return i32(u32(cell * args.rows + args.grid_rows - 1) / u32(args.grid_rows));
}

fn cell_of(col: i32) -> i32 {
    return i32(u32(min(col, args.cols - 1) * args.grid_cols) / u32(args.cols));
}

fn fetch(row: i32, col: i32) -> vec3i {
    var colour: vec3i;
#unroll
    for (var c = 0; c < CHANNELS; c++) {
        colour[c] = colours[colours_start() + args.colours_at + c * args.samples + row * args.cols + min(col, args.cols - 1)];
    }
    return colour;
}

// `sums` are of the colours and of the rows' places.
fn flush(to: i32, sums: vec4i, x: i32, count: i32) {
#unroll
    for (var c = 0; c < CHANNELS; c++) {
        atomicAdd(&table[to + c], sums[c]);
    }
    atomicAdd(&table[to + CHANNELS], sums.w);
    atomicAdd(&table[to + CHANNELS + 1], count * x);
    atomicAdd(&table[to + POINT], count);
}

fn run(block: u32, thread: u32) {
    let start = i32(block % u32(args.strips)) * THREADS;
    let band = block / u32(args.strips);
    let cell_row = i32(band / u32(args.parts));
    let top = first_row(cell_row) + i32(band % u32(args.parts)) * args.part;
    let bottom = min(top + args.part, first_row(cell_row + 1));
    let col = start + i32(thread);
    let cell_col = cell_of(col);
    let left = cell_of(start) - 1;
    let pitch = (cell_of(start + THREADS - 1) + 2 - left) * RECORD;
    let stored = work_start() + ((cell_row - 1) * args.grid_cols + left) * RECORD;

    var ahead: array<vec3i, 4>;
#unroll
    for (var k = 0; k < 4; k++) {
        ahead[k] = fetch(min(top + k, bottom - 1), col);
    }
    for (var n = i32(thread); n < pitch; n += THREADS) {
#unroll
        for (var j = 0; j < 3; j++) {
            var word = select(0, FAR, n % RECORD < POINT);
            if word != 0 && u32(cell_row + j - 1) < u32(args.grid_rows) && u32(left + n / RECORD) < u32(args.grid_cols) {
                word = atomicLoad(&work[stored + j * args.grid_cols * RECORD + n]);
            }
            atomicStore(&table[j * pitch + n], word);
        }
    }
    workgroupBarrier();

    let corner = (cell_col - 1 - left) * RECORD;
    let x = i32(u32(col * args.weight + args.side / 2) / u32(args.side));
    var factors: array<vec3i, 9>;
    var bases: array<i32, 9>;
    var heights: array<i32, 9>;
#unroll
    for (var n = 0; n < 9; n++) {
        let centre = corner + n / 3 * pitch + n % 3 * RECORD;
        let across = atomicLoad(&table[centre + CHANNELS + 1]) - x;
        var colour = vec3(0);
#unroll
        for (var c = 0; c < CHANNELS; c++) {
            colour[c] = atomicLoad(&table[centre + c]);
        }
        factors[n] = -32 * colour;
        bases[n] = 16 * (across * across + dot(colour, colour)) + n / 3 * 4 + n % 3;
        heights[n] = select(FAR, 4 * atomicLoad(&table[centre + CHANNELS]), abs(across) <= args.weight);
    }

    var y = i32(u32(top * args.weight + args.side / 2) / u32(args.side));
    var rest = top * args.weight + args.side / 2 - y * args.side;
    var current = OWN;
    var count = 0;
    var sums = vec4(0);
    for (var row = top; row < bottom && col < args.cols; row += 4) {
#unroll
        for (var k = 0; k < 4; k++) {
            if row + k < bottom {
                var best = 0x7ffffff0 + OWN;
#unroll
                for (var n = 0; n < 9; n++) {
                    let down = 4 * y - heights[n];
                    best = select(best, min(best, bases[n] + down * down + dot(factors[n], ahead[k])), abs(down) <= 4 * args.weight);
                }
                best &= 15;
#if LABELS
                labels[labels_start() + args.labels_at + (row + k) * args.cols + col] = (cell_row + (best >> 2) - 1) * args.grid_cols + cell_col + (best & 3) - 1;
#else
                if best != current && count > 0 {
                    flush(corner + (current >> 2) * pitch + (current & 3) * RECORD + POINT, sums, x, count);
                    sums = vec4(0);
                    count = 0;
                }
                current = best;
                count++;
                sums += vec4(ahead[k], y);
#endif
                ahead[k] = fetch(min(row + k + 4, bottom - 1), col);
                rest += args.rise_rest;
                y += args.rise + i32(rest >= args.side);
                rest -= select(0, args.side, rest >= args.side);
            }
        }
    }
#if LABELS
#else
    if count > 0 {
        flush(corner + (current >> 2) * pitch + (current & 3) * RECORD + POINT, sums, x, count);
    }
    workgroupBarrier();
    for (var n = i32(thread); n < pitch; n += THREADS) {
#unroll
        for (var j = 0; j < 3; j++) {
            let sum = atomicLoad(&table[j * pitch + n]);
            if n % RECORD >= POINT && sum != 0 {
                atomicAdd(&work[stored + j * args.grid_cols * RECORD + n], sum);
            }
        }
    }
#endif
}
