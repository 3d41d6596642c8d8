//! Writes pyramid steps and lifting as [`Pipeline`]s.

use subband_backend::Plane;
use subband_backend::op::{Direction, Lift, Node};
use subband_schedule::{Frame, March, Pass, Patch, coordinates, cover, offset};
use subband_signal::{Coset, Point};

use crate::pipeline::chain::{Pipeline, Signal, Term};
use crate::pipeline::port::Port;

/// A pipeline, and the patches of `[line, x]` that it must cover.
pub(crate) type Lowered = (Pipeline, Vec<Patch>);

/// A plane as four signals, by the parity of the row and of the column.
pub(crate) type Phases = [[Signal; 2]; 2];

/// Starting a line costs about as much as this many of its samples.
pub(crate) const LINE_COST: i64 = 128;

const DOWN: usize = 0;
const ACROSS: usize = 1;

pub(crate) fn whole(plane: Plane) -> Vec<Patch> {
    vec![Patch { origin: [0, 0], size: [plane.rows as i64, plane.cols as i64] }]
}

pub(crate) fn load_phases(pipeline: &mut Pipeline, plane: Plane) -> Phases {
    [0, 1].map(|parity| pipeline.load(Port::alternate_rows(plane, parity)))
}

pub(crate) fn store_phases(pipeline: &mut Pipeline, plane: Plane, phases: Phases) {
    for (parity, row) in (0..).zip(phases) {
        pipeline.store(Port::alternate_rows(plane, parity), &row.map(|signal| (1.0, signal)));
    }
}

fn along(axis: usize, by: i64) -> Point {
    if axis == DOWN { [by, 0] } else { [0, by] }
}

/// The terms of `Σ taps[t] · x[2i + first + t]`, where `x` has these two phases along `axis`.
fn decimate(
    phases: [Signal; 2],
    axis: usize,
    taps: &[f64],
    first: i64,
) -> impl Iterator<Item = Term> {
    (first..)
        .zip(taps)
        .map(move |(n, &tap)| (tap, phases[(n & 1) as usize].shifted(along(axis, n >> 1))))
}

/// The terms of one phase of the transpose of [`decimate`]. There is always one, though it may be 0.
fn interpolate(
    band: Signal,
    axis: usize,
    taps: &[f64],
    first: i64,
    phase: usize,
) -> impl Iterator<Item = Term> {
    let of_phase = (first..).zip(taps).filter(move |(n, _)| (n & 1) as usize == phase);
    of_phase.map(move |(n, &tap)| (tap, band.shifted(along(axis, -(n >> 1))))).chain([(0.0, band)])
}

fn scaled(terms: impl Iterator<Item = Term>, factor: f64) -> impl Iterator<Item = Term> {
    terms.map(move |(weight, signal)| (weight * factor, signal))
}

pub(crate) fn march(march: &March) -> Lowered {
    let mut pipeline = Pipeline::default();
    let band = |k: usize| {
        let plane =
            march.detail.value.plane(march.phases[k].offset, march.coarse.rows, march.coarse.cols);
        // Of a line's two rows, only the even row's odd columns belong to the band's row before.
        (march.phases[k].gain, Port::pitched(plane, march.pitch, i64::from(k == 1)))
    };
    if march.direction == Direction::Split {
        let mut image = load_phases(&mut pipeline, march.fine);
        let coarse = subtract_lowpass(&mut pipeline, march, &mut image, None);
        pipeline.store(Port::plain(march.coarse), &[(1.0, coarse)]);
        (0..march.levels).for_each(|level| lift_phases(&mut pipeline, march, &mut image, level));
        if march.levels == 0 {
            store_phases(&mut pipeline, march.detail, image);
        } else {
            (0..4).for_each(|k| pipeline.store(band(k).1, &[(band(k).0, image[k / 2][k % 2])]));
        }
    } else {
        let mut image = match march.levels {
            0 => load_phases(&mut pipeline, march.detail),
            _ => [[0, 1], [2, 3]].map(|row| {
                row.map(|k| {
                    let [samples, _] = pipeline.load(band(k).1);
                    pipeline.sum([(band(k).0, samples)])
                })
            }),
        };
        (0..march.levels)
            .rev()
            .for_each(|level| lift_phases(&mut pipeline, march, &mut image, level));
        let [coarse, _] = pipeline.load(Port::plain(march.coarse));
        subtract_lowpass(&mut pipeline, march, &mut image, Some(coarse));
        store_phases(&mut pipeline, march.fine, image);
    }
    (pipeline.finish(), whole(march.coarse))
}

/// `image -= up(low)` with `low = down(image) - coarse`, which is returned.
pub(crate) fn subtract_lowpass(
    pipeline: &mut Pipeline,
    march: &March,
    image: &mut Phases,
    coarse: Option<Signal>,
) -> Signal {
    let unfold = |half: &[f64]| -> (Vec<f64>, i64) {
        (half[1..].iter().rev().chain(half).copied().collect(), 1 - half.len() as i64)
    };
    let ((down, down_first), (up, up_first)) = (unfold(&march.down), unfold(&march.up));
    let columns =
        [0, 1].map(|c| pipeline.sum(decimate([image[0][c], image[1][c]], DOWN, &down, down_first)));
    let low = pipeline.sum(
        decimate(columns, ACROSS, &down, down_first).chain(coarse.map(|coarse| (-1.0, coarse))),
    );
    for c in 0..2 {
        let wide = pipeline.sum(interpolate(low, ACROSS, &up, up_first, c));
        for (r, row) in image.iter_mut().enumerate() {
            row[c] = pipeline.add(row[c], scaled(interpolate(wide, DOWN, &up, up_first, r), -1.0));
        }
    }
    low
}

/// Level 0 lifts the quincunx cosets, and level 1 the even and odd columns.
fn lift_phases(pipeline: &mut Pipeline, march: &March, image: &mut Phases, level: usize) {
    let (p, q) = if level == 0 { ([1, 0], [0, 1]) } else { ([1, 1], [-1, 1]) };
    for &(target, factor) in &march.steps {
        for r in 0..2 {
            let c = (target as usize + if level == 0 { r } else { 0 }) % 2;
            let terms =
                [(factor, [1, 0]), (factor, [-1, 0]), (-factor, [0, 1]), (-factor, [0, -1])].map(
                    |(weight, at)| {
                        let [dr, dc] = offset(at, [p, q]);
                        let (row, col) = (r as i64 + dr, c as i64 + dc);
                        (
                            weight,
                            image[(row & 1) as usize][(col & 1) as usize]
                                .shifted([row >> 1, col >> 1]),
                        )
                    },
                );
            image[r][c] = pipeline.add(image[r][c], terms);
        }
    }
}

/// Lines are rows of memory, so no node is transposed: its stencil just slopes across the lines.
pub(crate) fn lift(op: &Lift, node: &Node) -> Lowered {
    let (pass, frame) = (Pass::new(op), Frame::new(node, op.direction));
    let basis = [frame.down.map(|n| n * frame.down[0].signum()), frame.along_row];
    let parent = [[0, 0], node.p]
        .map(|origin| Port::lattice(node, node.parent, node.sampling.parent(), origin, basis));
    let children =
        node.children.map(|child| Port::lattice(node, child, node.sampling.child(), [0, 0], basis));
    let [sources, sinks] =
        if op.direction == Direction::Split { [parent, children] } else { [children, parent] };
    // In a paired port, the sample to the right of an even one is the partner of this even one.
    let right = || coordinates([-node.p[0], 1 - node.p[1]], basis);

    let mut pipeline = Pipeline::default();
    let mut cosets = pipeline.load(sources[0]);
    cosets[1] = if sources[0].paired {
        cosets[1].shifted(right().map(|n| -n))
    } else {
        pipeline.load(sources[1])[0]
    };

    let [down, across] = [frame.down, frame.across].map(|axis| coordinates(axis, basis));
    for &(target, factor) in &pass.steps {
        let lead = op.lifting.lead(target) as i64;
        let filter = |(weight, signal): Term, axis: Point| {
            let term = |(n, tap): (i64, &f64)| (weight * tap, signal.shifted(axis.map(|a| a * n)));
            let mut terms: Vec<Term> = (-lead..).zip(&op.lifting.taps).map(term).collect();
            terms.sort_by_key(|term| term.1.at);
            terms
        };
        let source = cosets[usize::from(target == Coset::Even)];
        let mut terms = filter((factor * frame.step_sign, source), down);
        if terms.len() > 2 {
            terms = vec![(1.0, pipeline.sum(terms))];
        }
        cosets[target as usize] = pipeline
            .add(cosets[target as usize], terms.into_iter().flat_map(|term| filter(term, across)));
    }

    let (even, odd) = ((pass.gains[0], cosets[0]), (pass.gains[1] * frame.odd_sign, cosets[1]));
    if sinks[0].paired {
        pipeline.store(sinks[0], &[even, (odd.0, odd.1.shifted(right()))]);
    } else {
        pipeline.store(sinks[0], &[even]);
        pipeline.store(sinks[1], &[odd]);
    }
    let pipeline = pipeline.finish();
    let halo = pipeline.halo();
    let patches =
        cover(node, basis, |size| (size[0] + 2 * halo[0]) * (size[1] + 2 * halo[1] + LINE_COST));
    (pipeline, patches)
}
