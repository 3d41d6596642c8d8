// A step of directional diffusion in one pass.

var<workgroup> likenesses: array<vec4f, THREADS + 4>;
var<workgroup> links: array<vec4f, THREADS + 4>;

var<private> column: i32;
// The offsets of the two columns on either side.
var<private> beside: vec4i;
var<private> fetched: array<f32, 5>;
var<private> next_row: i32;
var<private> guide: vec3f;
var<private> coming: vec3f;
var<private> upper: vec3f;
var<private> lower: vec3f;

fn near(row: i32) -> vec3f {
    let line = column + clamped(row, args.rows) * args.cols;
    return vec3(input[line + beside.y], input[line], input[line + beside.z]);
}

fn fetch(row: i32) {
    let line = column + clamped(row, args.rows) * args.cols;
    fetched = array(input[line + beside.x], input[line + beside.y], input[line], input[line + beside.z], input[line + beside.w]);
}

fn across() -> vec3f {
    let sums = vec3(fetched[0], fetched[1], fetched[2]) + 4.0 * vec3(fetched[1], fetched[2], fetched[3]) + vec3(fetched[2], fetched[3], fetched[4]);
    return select(sums, sums.yyy, vec3(beside.y == 0, true, beside.z == 0));
}

fn advance() {
    guide = coming;
    if next_row + 1 < args.rows {
        let lowest = across();
        coming = upper + 4.0 * lower + lowest;
        upper = lower;
        lower = lowest;
        next_row++;
        fetch(next_row + 2);
    }
}

fn run(block: u32, thread: u32) {
    let band = block / u32(args.strips);
    let plane = i32(band / u32(args.bands)) * args.samples;
    let top = i32(band % u32(args.bands)) * args.band;
    let col = i32(block % u32(args.strips)) * args.strip + i32(thread) - HALO;
    let own = clamped(col, args.cols);
    let scale = 1.0 / (36.0 * args.factor * level[level_start() + args.level_at]);
    column = input_start() + args.input_at + plane + own;
    beside = clamp(own + vec4(-2, -1, 1, 2), vec4(0), vec4(args.cols - 1)) - own;

    next_row = max(top - 3, 0) - 1;
    fetch(next_row);
    upper = across();
    fetch(next_row + 1);
    lower = across();
    fetch(next_row + 2);
    advance();
    advance();

    let here = col == own;
    let right = here && col + 1 < args.cols;
    let weights = vec4f(vec4(right, here, right, here && col > 0)) * sqrt(vec4(1.0, 1.0, 0.5, 0.5));
    let stores = here && thread - HALO < u32(args.strip);
    let slot = thread + 2;
    var partial: array<vec4f, 4>;
    var above: vec3f;
    var middle: vec3f;
    var from_above: vec3f;
    for (var row = top - 5; row < min(top + args.band, args.rows); row++) {
        let below = near(row + 1);
        let difference = (vec4(guide.z, coming.yzx) - guide.y) * scale;
        let like = 1.0 / (1.0 + difference * difference);
        likenesses[slot] = like;
        if u32(row + 2) < u32(args.rows - 1) {
            advance();
        }
        workgroupBarrier();
        let sum = likenesses[slot - 2] + likenesses[slot + 2] + 2.0 * (likenesses[slot - 1] + likenesses[slot + 1]) + 3.0 * like;
        let rough = args.hardness - args.hardness_each * (partial[0] + sum);
        let damping = 1.0 + rough * rough;
        partial = array(partial[1] + 2.0 * sum, partial[2] + 3.0 * sum, partial[3] + 2.0 * sum, sum);
        var link = weights / (damping * damping);
        if u32(row) >= u32(args.rows - 1) {
            link = vec4(link.x, 0.0, 0.0, 0.0);
        }
        links[slot] = link;
        workgroupBarrier();
        let of_left = links[slot - 1];
        let incoming = vec4(of_left.x, from_above);
        let flux = dot(link, vec4(middle.z, below.yzx) - middle.y) + dot(incoming, vec4(middle.x, above) - middle.y);
        if stores && row >= top {
            output[output_start() + args.output_at + plane + row * args.cols + col] = middle.y + flux / (0.5 + dot(link + incoming, vec4(1.0)));
        }
        above = middle;
        middle = below;
        from_above = vec3(of_left.z, link.y, links[slot + 1].w);
    }
}
