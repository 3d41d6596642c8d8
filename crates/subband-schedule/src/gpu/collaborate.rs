use subband_backend::Value;
use subband_backend::op::{Collaborate, Tuning};
use subband_signal::fourier::dct_weight;

use super::{Binding, Constant, Field, Launch, Record, Target, parts};

/// The threads that search for one reference's group.
const LANES: usize = 32;
/// So many neighbouring references share a copy of their surroundings. In a volume, half as many fit.
const REFERENCES: usize = 8;

/// What the header `dct` needs, for patches with so many axes of this side.
pub(super) fn basis(side: usize, dims: u32) -> Vec<(&'static str, Constant)> {
    let weights = (0..side * side).map(|at| dct_weight(side, at / side, at % side));
    vec![
        ("SIDE", Constant::Int(side)),
        ("HALF", Constant::Int(side / 2)),
        ("AXES", Constant::Int(dims as usize)),
        ("LINES", Constant::Int(side.pow(dims - 1))),
        ("AREA", Constant::Int(side.pow(dims))),
        ("BASIS", Constant::Reals(weights.collect())),
    ]
}

/// The launches, which run one after another.
pub(super) fn launches(op: &Collaborate, work: Value, target: &Target<'_>) -> Vec<Launch> {
    let (search, [depth, rows, cols], channels) = (op.search, op.sides(), op.noisy.len());
    let ([deep, down, across], area, is_volume) =
        (op.references(), search.samples(), op.slice.is_some());
    let sized = |kernel| Launch {
        kernel,
        args: Record(vec![("rows", Field::int(rows)), ("cols", Field::int(cols))]),
        ..Launch::default()
    };
    // Shared memory has `f32`, whatever the samples are.
    let floats = |count: usize| (4 * count).div_ceil(target.dtype.bytes());
    let complete = |mut launch: Launch, atomic: bool| {
        let [white, correlated] = op.tunings.map(Tuning::to_array);
        let reals = |value: f64| Constant::Reals(vec![value]);
        launch.constants.extend(basis(search.patch, search.dims()));
        launch.constants.extend([
            ("LATER", Constant::Flag(!op.last.is_empty())),
            ("VOLUME", Constant::Flag(is_volume)),
            ("GROUP", Constant::Int(search.group)),
            ("STEP", Constant::Int(search.step)),
            ("LEAD", Constant::Int(search.first().unsigned_abs())),
            ("REACH", Constant::Int(search.reach)),
            ("WINDOW", Constant::Reals(search.window())),
            ("WHITE", Constant::Reals(white.into())),
            ("CORRELATED", Constant::Reals(correlated.into())),
            ("CHROMA", reals(Collaborate::CHROMA)),
        ]);
        launch.bindings.push(Binding { atomic, ..Binding::new("work", work, true) });
        launch.bind("noisy", "noisy_at", op.noisy[0], false);
        if let Some(&last) = op.last.first() {
            launch.bind("last", "last_at", last, false);
        }
        launch.bind("shares", "shares_at", op.noise.shares, false);
        launch.args.0.extend([
            ("channels", Field::int(channels)),
            ("depth", Field::int(depth)),
            ("deep", Field::int(deep)),
            ("down", Field::int(down)),
            ("across", Field::int(across)),
        ]);
        launch
    };

    let (side, references) =
        (2 * search.reach, if is_volume { REFERENCES / 2 } else { REFERENCES });
    let [height, width] =
        [side, (if is_volume { side } else { LANES }) + (references - 1) * search.step]
            .map(|len| len + search.patch - 1);
    // A warp then reads four rows at once, which this pitch puts on banks of their own.
    let (sheets, width) =
        if is_volume { (height, width.next_multiple_of(LANES / 4)) } else { (1, width) };
    let mut matching = Launch {
        threads: LANES * references,
        blocks: deep * down * across.div_ceil(references),
        shared_samples: floats(sheets * height * width),
        constants: vec![
            ("SPAN", Constant::Int(side)),
            ("KEYS", Constant::Int(if is_volume { 2 * side } else { side })),
            ("HEIGHT", Constant::Int(height)),
            ("WIDTH", Constant::Int(width)),
            ("SHARES", Constant::Reals(vec![Collaborate::GUIDE, op.penalty()])),
        ],
        ..sized(if is_volume { "collaborate_match_cubes" } else { "collaborate_match" })
    };
    matching.bind("correlation", "correlation_at", op.noise.correlation, false);

    let (groups, pitch) = (LANES / search.group, search.group + 4);
    let line = if is_volume { 2 * search.patch } else { search.patch };
    let square = if op.last.is_empty() { search.group } else { 2 };
    let room = (area + square) * pitch + 4 * area + search.group;
    let mut filtering = Launch {
        threads: LANES,
        blocks: channels * (deep * down * across).div_ceil(groups),
        shared_samples: floats(groups * room),
        constants: vec![
            ("ROOM", Constant::Int(room)),
            ("SQUARE", Constant::Int(square)),
            ("QUADS", Constant::Int(search.group / 4)),
            ("TURNS", Constant::Int(area.div_ceil(search.group))),
            ("LINE", Constant::Int(line)),
            ("RUN", Constant::Int(2 * line)),
            (
                "LIMITS",
                Constant::Reals(vec![
                    Collaborate::EXACT,
                    Collaborate::MOST_CHANGE,
                    Collaborate::UNIT,
                ]),
            ),
        ],
        ..sized("collaborate_filter")
    };
    filtering.bind("covariance", "covariance_at", op.noise.covariance, false);

    let mut finishing = parts::columns("collaborate_finish", (rows, cols), 8);
    finishing.blocks *= channels * depth;
    finishing.constants.push(("SHEETS", Constant::Int(if is_volume { search.patch } else { 1 })));
    finishing.bind("output", "output_at", op.output[0], true);
    vec![complete(matching, false), complete(filtering, true), complete(finishing, false)]
}
