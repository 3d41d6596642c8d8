//! A block goes down a strip of one surface, a chunk of rows at a time.

use subband_backend::op::{Surface, Window};

use super::{Binding, Constant, Field, Launch, Record, Table, Target};

/// One launch for each run of surfaces that are alike.
pub(super) fn launches(op: &Window, target: &Target<'_>) -> Vec<Launch> {
    let kind = |surface: &Surface| (surface.input.value, surface.input.size());
    let groups = op.surfaces.chunk_by(|a, b| kind(a) == kind(b) && a.weights == b.weights);
    let large = target.is_busy(op.surfaces[0].mean.samples() / 2048);
    let beside_others = target.hardware.overlap
        && large
        && op.surfaces.iter().any(|surface| !surface.weights.is_empty());
    groups.map(|surfaces| launch(op.side, surfaces, beside_others, target)).collect()
}

fn launch(side: usize, surfaces: &[Surface], beside_others: bool, target: &Target<'_>) -> Launch {
    let Surface { input, ref weights, mean, deviation, .. } = surfaces[0];
    let halo = (side - 1).next_multiple_of(32);
    let shared = |rows: usize, cols: usize| 2 * rows * (2 * cols + halo + 8);
    let fits = |&(rows, cols): &(usize, usize)| {
        cols + halo <= target.hardware.threads && target.fits(shared(rows, cols))
    };
    let (chunk, cols) =
        [(16, 128), (8, 128), (8, 96), (8, 64)].into_iter().find(fits).unwrap_or((8, 32));
    // A chunk's windows end in it, so the last results need rows past the end.
    let (strips, chunks) = (mean.cols.div_ceil(cols), (mean.rows + (side - 1) / 2).div_ceil(chunk));
    // Memory bounds a surface that is not interpolated. A few long blocks then leave room for the filters of the others.
    let blocks = if beside_others && weights.is_empty() {
        target.hardware.processors / 2
    } else {
        8 * target.hardware.processors
    };
    let wanted = blocks.div_ceil(strips * surfaces.len() * target.batch).max(1);
    let share = chunks.div_ceil(wanted).max(2);

    let results =
        surfaces.iter().flat_map(|surface| [Some(surface.mean), surface.deviation]).flatten();
    let aligned = target.hardware.tuned
        && results
            .map(|plane| plane.offset)
            .chain([mean.cols, mean.value.samples])
            .all(|count| count % 4 == 0);
    let places = surfaces.iter().map(|surface| {
        Record(vec![
            ("input_at", Field::offset(surface.input.offset)),
            ("mean_at", Field::offset(surface.mean.offset)),
            ("deviation_at", Field::offset(surface.deviation.map_or(0, |plane| plane.offset))),
        ])
    });
    let registers = (side + 96) * target.dtype.bytes() / 4;
    let mut launch = Launch {
        kernel: "window",
        constants: vec![
            ("SIDE", Constant::Int(side)),
            ("ROWS", Constant::Int(chunk)),
            ("COLS", Constant::Int(cols)),
            ("SPAN", Constant::Int(chunk + side - 1)),
            ("COARSE", Constant::Flag(!weights.is_empty())),
            ("DEVIATIONS", Constant::Flag(deviation.is_some())),
            ("ALIGNED", Constant::Flag(aligned)),
            ("NARROW", Constant::Flag(side < chunk)),
            ("RESIDENT", Constant::Int((65536 / registers / (cols + halo)).max(1))),
        ],
        threads: cols + halo,
        blocks: surfaces.len() * strips * chunks.div_ceil(share),
        shared_samples: shared(chunk, cols),
        bindings: vec![
            Binding {
                width: if aligned { 4 } else { 1 },
                ..Binding::new("output", mean.value, true)
            },
            Binding {
                width: if weights.is_empty() { 1 } else { 2 },
                ..Binding::new("input", input.value, false)
            },
        ],
        args: Record(vec![
            ("strips", Field::int(strips)),
            ("shares", Field::int(chunks.div_ceil(share))),
            ("share", Field::int(share)),
            ("chunks", Field::int(chunks)),
            ("rows", Field::int(mean.rows)),
            ("cols", Field::int(mean.cols)),
            ("input_rows", Field::int(input.rows)),
            ("input_cols", Field::int(input.cols)),
        ]),
        tables: vec![Table::stored("surfaces", "Surface", places.collect())],
        ..Launch::default()
    };
    if !weights.is_empty() {
        launch.constants.extend([
            ("STRIDE", Constant::Int(weights.len())),
            ("NODES", Constant::Int(chunk / weights.len() + Surface::NODES - 1)),
            ("WEIGHTS", Constant::Reals(weights.as_flattened().to_vec())),
        ]);
    }
    launch
}
