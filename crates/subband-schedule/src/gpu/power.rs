//! A thread makes several results along the stencil's first axis, which share most of their samples.

use subband_signal::Extension;

use super::{Binding, Constant, Field, Launch, Record, Table, Target};
use crate::Power;

const THREADS: usize = 128;

pub(super) fn launch(power: &Power, target: &Target<'_>) -> Launch {
    let ((rows, cols), reach) = (power.inputs[0][0].size(), power.quadrant.len() - 1);
    // Each column of taps is a line. On a checkerboard, a line has only every other place.
    let line = |b: usize| (0..=2 * reach).map(move |n| power.quadrant[n.abs_diff(reach)][b]);
    let shift = |b: usize| line(b).position(|tap| tap != 0.0).unwrap_or(0) % 2;
    let checkered =
        (0..=reach).all(|b| line(b).skip(1 - shift(b)).step_by(2).all(|tap| tap == 0.0));
    let (gap, shifts) =
        (1 + usize::from(checkered), (0..=reach).map(|b| if checkered { shift(b) } else { 0 }));
    let (length, shifts) = (2 * reach / gap + 1, Vec::from_iter(shifts));
    let lines =
        Vec::from_iter((0..=reach).map(|b| {
            Vec::from_iter(line(b).skip(shifts[b]).step_by(gap).chain([0.0]).take(length))
        }));

    let strips = cols.div_ceil(THREADS);
    let each =
        if target.wants_large_blocks(power.branches.len() * strips * rows / 2) { 8 } else { 4 };
    let rise = |p: i64| gap * p as usize;
    let runs = power
        .branches
        .iter()
        .map(|branch| rows.div_ceil(each * rise(branch.p[0])) * rise(branch.p[0]).min(rows));
    let runs = runs.max().unwrap_or(1);

    let mirrored = power.extension == Extension::Symmetric;
    let periods = [rows, cols].map(|side| (side << u32::from(mirrored)) as i64);
    let branches = power.branches.iter().enumerate().map(|(n, branch)| {
        let at = |planes: Option<&Vec<subband_backend::Plane>>| {
            Field::offset(planes.map_or(0, |planes| planes[n].offset))
        };
        let wrapped = |axis: usize, by: i64| Field::Int(by.rem_euclid(periods[axis]));
        let (p, q, reach) = (branch.p, branch.q, reach as i64);
        let span = |axis: usize| reach * (p[axis].abs() + q[axis].abs());
        let slide = |axis: usize| p[axis] * (gap * (each - 1)) as i64;
        // Only a block whose whole footprint is inside uses the flat steps.
        let flat =
            |by: [i64; 2]| Field::Offset(by[0] % rows as i64 * cols as i64 + by[1] % cols as i64);
        Record(vec![
            ("input_at", at(power.inputs.first())),
            ("first_at", at(power.inputs.get(1))),
            ("second_at", at(power.inputs.get(2))),
            ("third_at", at(power.inputs.get(3))),
            ("output_at", at(power.outputs.first())),
            ("other_at", at(power.outputs.get(1))),
            ("p_flat", flat(p)),
            ("q_flat", flat(q)),
            ("sign", Field::Real(if branch.negated { -1.0 } else { 1.0 })),
            ("rise", Field::int(rise(p[0]))),
            ("shear", Field::Int((p[1] * gap as i64).rem_euclid(cols as i64))),
            ("lead_row", wrapped(0, -reach * p[0])),
            ("lead_col", wrapped(1, -reach * p[1])),
            ("p_row", wrapped(0, p[0])),
            ("p_col", wrapped(1, p[1])),
            ("gap_row", wrapped(0, p[0] * gap as i64)),
            ("gap_col", wrapped(1, p[1] * gap as i64)),
            ("q_row", wrapped(0, q[0])),
            ("q_col", wrapped(1, q[1])),
            ("least_row", Field::Int(span(0))),
            ("most_row", Field::Int(rows as i64 - 1 - span(0) - slide(0))),
            ("least_col", Field::Int(span(1) - slide(1).min(0))),
            ("most_col", Field::Int(cols as i64 - THREADS as i64 - span(1) - slide(1).max(0))),
        ])
    });
    let weights =
        power.weights.iter().flatten().map(|&weight| Record(vec![("value", Field::Real(weight))]));
    let used = |line: &[f64]| {
        line.iter().position(|&tap| tap != 0.0).zip(line.iter().rposition(|&tap| tap != 0.0))
    };
    let apart = power.outputs.iter().any(|planes| planes[0].value != power.outputs[0][0].value);
    let mut launch = Launch {
        kernel: "power",
        constants: vec![
            ("ROWS", Constant::Int(each)),
            ("REACH", Constant::Int(reach)),
            ("LINES", Constant::Int(reach + 1)),
            ("GAP", Constant::Int(gap)),
            ("LENGTH", Constant::Int(length)),
            ("SPAN", Constant::Int(length + each - 1)),
            ("TAPS", Constant::Reals(lines.concat())),
            ("SHIFTS", Constant::Ints(shifts)),
            (
                "STARTS",
                Constant::Ints(
                    lines.iter().map(|line| used(line).map_or(0, |(first, _)| first)).collect(),
                ),
            ),
            (
                "ENDS",
                Constant::Ints(
                    lines
                        .iter()
                        .map(|line| used(line).map_or(0, |(_, last)| last + each))
                        .collect(),
                ),
            ),
            ("INPUTS", Constant::Int(power.inputs.len())),
            ("OUTPUTS", Constant::Int(power.outputs.len())),
            ("MIRRORED", Constant::Flag(mirrored)),
            ("APART", Constant::Flag(apart)),
            ("RESIDENT", Constant::Int(32 / target.dtype.bytes())),
        ],
        threads: THREADS,
        blocks: power.branches.len() * runs * strips,
        bindings: vec![Binding::new("output", power.outputs[0][0].value, true)],
        args: Record(vec![
            ("strips", Field::int(strips)),
            ("runs", Field::int(runs)),
            ("rows", Field::int(rows)),
            ("cols", Field::int(cols)),
        ]),
        tables: vec![
            Table::stored("branches", "Branch", branches.collect()),
            Table::constant("weights", "Weight", weights.collect()),
        ],
        ..Launch::default()
    };
    launch.bindings.extend(apart.then(|| Binding::new("other", power.outputs[1][0].value, true)));
    launch.bind_sources(&Vec::from_iter(power.inputs.iter().map(|planes| planes[0].value)));
    launch
}
