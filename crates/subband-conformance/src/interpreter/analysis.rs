//! The ops that are not linear.

use subband_backend::op::{
    Binary, Direction, Hysteresis, Map, Pixels, Reduce, Regional, Statistic, Summary, Term, Unary,
};
use subband_signal::robust;

use super::{Values, nearest_inside, points};

pub(super) fn map(op: &Map, values: &mut Values) {
    let (rows, cols) = op.outputs[0].0.size();
    for (r, c) in points(rows, cols) {
        let mut t = Vec::<f64>::new();
        for term in &op.terms {
            t.push(match *term {
                Term::Constant(value) => value,
                Term::Sample(plane, offset) => values.of(plane)
                    [nearest_inside(plane.size(), (r, c), offset.map(|by| by as isize))],
                Term::At(plane, r, c) => {
                    let [r, c] = [(t[r], plane.rows), (t[c], plane.cols)]
                        .map(|(at, len)| at.clamp(0.0, (len - 1) as f64) as usize);
                    values.of(plane)[r * plane.cols + c]
                }
                Term::Index(axis) => [r, c][axis as usize] as f64,
                Term::Coin => Term::toss((r * cols + c) as u32).into(),
                other => function(other, &t),
            });
        }
        op.outputs.iter().for_each(|&(plane, term)| values.of(plane)[r * cols + c] = t[term]);
    }
}

/// A term that is a function of the earlier ones, `t`.
pub(super) fn function(term: Term, t: &[f64]) -> f64 {
    match term {
        Term::Unary(Unary::Floor, a) => t[a].floor(),
        Term::Unary(Unary::Log, a) => t[a].ln(),
        Term::Unary(Unary::Exp, a) => t[a].exp(),
        Term::Unary(Unary::Abs, a) => t[a].abs(),
        Term::Unary(Unary::Sqrt, a) => t[a].sqrt(),
        Term::Binary(Binary::Add, a, b) => t[a] + t[b],
        Term::Binary(Binary::Subtract, a, b) => t[a] - t[b],
        Term::Binary(Binary::Multiply, a, b) => t[a] * t[b],
        Term::Binary(Binary::Divide, a, b) => t[a] / t[b],
        Term::Binary(Binary::Min, a, b) => t[a].min(t[b]),
        Term::Binary(Binary::Max, a, b) => t[a].max(t[b]),
        Term::Binary(Binary::Less, a, b) => f64::from(t[a] < t[b]),
        Term::Choose(a, b, c) => t[if t[a] == 0.0 { c } else { b }],
        other => panic!("the interpreter has no {other:?}"),
    }
}

fn bulk(samples: &[f64], rank: usize) -> [f64; 2] {
    let probed = Vec::from_iter(robust::probes(samples.len()).map(|at| samples[at]));
    let [minima, maxima] = [f64::min, f64::max].map(|pick| {
        let extreme =
            |group| probed.iter().copied().skip(group).step_by(robust::GROUPS).reduce(pick);
        let mut extremes = Vec::from_iter((0..robust::GROUPS).filter_map(extreme));
        extremes.sort_by(f64::total_cmp);
        extremes
    });
    [minima[rank], maxima[maxima.len() - 1 - rank]]
}

pub(super) fn reduce(op: &Reduce, values: &mut Values) {
    let mut sorted = values.of(op.input).to_vec();
    if let Statistic::Bulk(rank) = op.statistic {
        return values.of(op.output).copy_from_slice(&bulk(&sorted, rank));
    }
    let mut magnitudes: Vec<f64> = sorted.iter().map(|sample| sample.abs()).collect();
    sorted.sort_by(f64::total_cmp);
    magnitudes.sort_by(f64::total_cmp);
    values.of(op.output)[0] = match op.statistic {
        Statistic::Mean => pairwise(values.of(op.input), 1) / magnitudes.len() as f64,
        Statistic::MeanSquare => pairwise(&magnitudes, 2) / magnitudes.len() as f64,
        Statistic::Peak => magnitudes[magnitudes.len() - 1],
        Statistic::Ranked(rank) => magnitudes[rank],
        Statistic::Least => sorted[0],
        Statistic::Greatest => sorted[sorted.len() - 1],
        Statistic::Median | Statistic::UpperMedian => {
            match &sorted[sorted.partition_point(|&sample| sample < 0.0)..] {
                [] => 0.0,
                rest => rest[(rest.len() - usize::from(op.statistic == Statistic::Median)) / 2],
            }
        }
        other => panic!("the interpreter has no {other:?}"),
    };
}

/// A running sum would be less accurate than the backends.
fn pairwise(samples: &[f64], power: i32) -> f64 {
    match samples.split_at(samples.len() / 2) {
        ([], rest) => rest[0].powi(power),
        (left, right) => pairwise(left, power) + pairwise(right, power),
    }
}

pub(super) fn regional(op: &Regional, values: &mut Values) {
    let least = op.summary == Summary::Least;
    values.of(op.output).fill(if least { Regional::CEILING } else { 0.0 });
    for at in 0..op.input.samples() {
        let sample = values.of(op.input)[at].clamp(0.0, Regional::CEILING);
        let label = (values.of(op.labels)[at] as usize).min(op.output.cols - 1);
        let to = &mut values.of(op.output)[label];
        *to = if least { to.min(sample) } else { *to + sample - sample % Regional::UNIT };
    }
}

pub(super) fn hysteresis(op: &Hysteresis, values: &mut Values) {
    let (grades, (rows, cols)) = (values.of(op.input).to_vec(), op.input.size());
    let mut marks: Vec<bool> = grades.iter().map(|grade| *grade > 1.0).collect();
    let mut grown = true;
    while std::mem::take(&mut grown) {
        for (r, c) in points(rows, cols) {
            let around = points(3, 3)
                .map(|(i, j)| ((r + i).clamp(1, rows) - 1) * cols + (c + j).clamp(1, cols) - 1);
            if grades[r * cols + c] > 0.0 && !marks[r * cols + c] && { around }.any(|at| marks[at])
            {
                (marks[r * cols + c], grown) = (true, true);
            }
        }
    }
    values.of(op.output).iter_mut().zip(marks).for_each(|(to, mark)| *to = mark.into());
}

pub(super) fn pixels(op: &Pixels, values: &mut Values) {
    let (count, white) = (op.channels.len(), (1u32 << (8 * op.bytes)) - 1);
    if op.direction == Direction::Merge {
        values.of(op.words).fill(0.0);
    }
    for (pixel, channel) in points(op.channels[0].samples(), count) {
        let bit = 8 * op.bytes * (pixel * count + channel);
        let word = values.of(op.words)[bit / 32] as i32 as u32;
        let sample = &mut values.of(op.channels[channel])[pixel];
        if op.direction == Direction::Split {
            *sample = (word >> (bit % 32) & white).into();
        } else {
            let level = sample.clamp(0.0, white.into()).round() as u32;
            values.of(op.words)[bit / 32] = ((word | level << (bit % 32)) as i32).into();
        }
    }
}
