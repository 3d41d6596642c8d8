//! A thread makes a run of units down an axis, or a few that lie apart along the last one.

use subband_backend::Plane;
use subband_backend::op::Axial;

use super::parts::THREADS;
use super::{Binding, Constant, Field, Launch, Record, Table, Target};
use crate::Polyphase;
use crate::fuse::cascade::Alignment;

/// What the kernels need to know of the weights.
pub(super) fn filters(phases: &Polyphase) -> Vec<(&'static str, Constant)> {
    vec![
        ("TAPS", Constant::Int(phases.taps())),
        ("FILTERS", Constant::Reals(phases.weights.concat().concat())),
        ("GAIN", Constant::Reals(vec![phases.gain])),
    ]
}

/// `starts` has where the terms of each unit on a border begin, and then their end.
fn tables(phases: &Polyphase) -> Vec<Table> {
    let term = |source: usize, index: usize, [first, second]: [f64; 2]| {
        Record(vec![
            ("index", Field::offset(index)),
            ("source", Field::int(source)),
            ("first", Field::Real(first)),
            ("second", Field::Real(second)),
        ])
    };
    let (mut starts, mut terms) = (Vec::new(), vec![term(0, 0, [0.0; 2])]);
    for own in phases.borders.iter().chain([&Vec::new()]) {
        starts.push(Record(vec![("at", Field::int(terms.len()))]));
        terms.extend(own.iter().map(|own| term(own.source, own.index, own.weights)));
    }
    vec![Table::stored("starts", "Start", starts), Table::stored("terms", "Term", terms)]
}

/// One for each array.
pub(super) fn launches(op: &Axial, target: &Target<'_>) -> Vec<Launch> {
    let (phases, [outer, _, inner]) = (Polyphase::of(op), op.axis.shape_of(op.arrays[0].0));
    let Polyphase { splits, dilation, units, ref interior, .. } = phases;
    // Along the last axis, neighbouring threads share their loads through the cache.
    let (run, each) = match (inner, phases.taps()) {
        (2.., _) => (8, 1),
        (_, ..=16) => (1, 2),
        _ => (1, 1),
    };
    // Such threads have few loads in flight, so they need to be many.
    let resident = if each > 1 && target.dtype.bytes() == 4 { 8 } else { 1 };
    let chunks =
        if run == 1 { units } else { units.div_ceil(run * dilation) * dilation.min(units) };
    let (count, tables) = (outer * chunks * inner, tables(&phases));
    let launch = |(array, bands): &(Plane, Vec<Plane>)| {
        let (low, high) = (bands[0], bands[bands.len() - 1]);
        let pairs = phases.stride == 2 && inner == 1;
        let wide =
            pairs && target.hardware.tuned && array.lies_on(2) && op.lengths()[0].is_multiple_of(2);
        let mut bindings = vec![
            Binding { width: 1 + usize::from(wide), ..Binding::new("image", array.value, !splits) },
            Binding::new("low", low.value, splits),
        ];
        bindings
            .extend((high.value != low.value).then(|| Binding::new("high", high.value, splits)));
        let mut constants = filters(&phases);
        constants.extend([
            ("SPLIT", Constant::Flag(splits)),
            ("APART", Constant::Flag(high.value != low.value)),
            ("WIDE", Constant::Flag(wide)),
            ("WRAPS", Constant::Flag(phases.wraps)),
            ("DILATED", Constant::Flag(phases.stride == 1)),
            ("RESULTS", Constant::Int(phases.weights.len())),
            ("SOURCES", Constant::Int(phases.weights[0].len())),
            ("STEP", Constant::Int(phases.step())),
            ("LEAD", Constant::Int(phases.first.rem_euclid(2) as usize * usize::from(wide))),
            ("RESIDENT", Constant::Int(resident)),
            ("RUN", Constant::Int(run)),
            ("EACH", Constant::Int(each)),
            ("SPAN", Constant::Int(phases.step() * (run - 1) + phases.taps())),
        ]);
        let sizes = [
            ("count", count),
            ("inner", inner),
            ("chunks", chunks),
            ("dilation", dilation),
            ("units", units),
            ("head", interior.start),
            ("tail", interior.end),
            ("source_len", phases.lengths[0]),
            ("result_len", phases.lengths[1]),
            ("image_at", array.offset),
            ("low_at", low.offset),
            ("high_at", high.offset),
        ];
        let sizes = sizes.into_iter().map(|(name, size)| (name, Field::offset(size)));
        Launch {
            kernel: "axial",
            constants,
            threads: THREADS,
            blocks: count.div_ceil(each * THREADS),
            bindings,
            args: Record(sizes.chain([("first", Field::Offset(phases.first))]).collect()),
            tables: tables.clone(),
            ..Launch::default()
        }
    };
    op.arrays.iter().map(launch).collect()
}
