// Copies from a sheared and twisted torus.

fn along_axis(point: vec2i) -> vec2i {
    return select(point.yx, point, ALONG_ROW_INDEX);
}

fn run(block: u32, thread: u32) {
    let top = i32(block / u32(args.strips)) * ROWS;
    let col = i32(block % u32(args.strips) * THREADS + thread);
    if col >= args.cols {
        return;
    }
    for (var r = top; r < min(top + ROWS, args.rows); r++) {
        let c = (col << u32(args.output_shift)) + (r & args.output_shift);
        let point = along_axis(vec2(r + args.first_row, c + args.first_col));
        let inside = wrap(point.x, args.x_len);
        let y = wrap(point.y + args.twist * ((point.x - inside) / args.x_len), args.y_len);
        let found = along_axis(vec2(wrap(inside + args.shear * y, args.x_len), y));
        let at = found.x * args.input_cols + (found.y >> u32(args.input_shift));
        let to = output_start() + args.output_at + r * args.cols + col;
        if ((args.odd_points >> u32(2 * (r & 1) + (c & 1))) & 1) == 1 {
            output[to] = odd[odd_start() + args.odd_at + at];
        } else {
            output[to] = even[even_start() + args.even_at + at];
        }
    }
}
