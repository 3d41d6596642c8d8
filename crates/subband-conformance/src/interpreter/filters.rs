//! The ops that filter an extended array.

use subband_backend::Plane;
use subband_backend::op::{
    Axial, Dense, Direction, Overlay, Refold, Reversible, Separable, Stationary,
};
use subband_signal::Extension;

use super::{Values, points};

/// Sample `index` of the extended `line`, one reflection or period at a time.
fn extended(line: &dyn Fn(usize) -> f64, len: usize, rule: Extension, index: i64) -> f64 {
    let (len, again) = (len as i64, |index| extended(line, len, rule, index));
    let end = index.clamp(0, len - 1);
    let (at_end, outwards) = (|| line(end as usize), (index - end).signum());
    match rule {
        _ if index == end => at_end(),
        Extension::Zero => 0.0,
        Extension::Constant => at_end(),
        Extension::Reflect | Extension::Antireflect | Extension::Smooth if len == 1 => at_end(),
        Extension::Periodic => again(index.rem_euclid(len)),
        Extension::Periodization => again(index.rem_euclid(len + len % 2).min(len - 1)),
        // Whole periods go first, or a deep level would recurse very far.
        Extension::Symmetric | Extension::Antisymmetric if index.abs() > 2 * len => {
            again(index % (2 * len))
        }
        Extension::Reflect if index.abs() > 2 * len => again(index % (2 * len - 2)),
        Extension::Symmetric => again(2 * end + outwards - index),
        Extension::Antisymmetric => -again(2 * end + outwards - index),
        Extension::Reflect => again(2 * end - index),
        Extension::Antireflect => 2.0 * at_end() - again(2 * end - index),
        Extension::Smooth => {
            at_end() + (index - end).abs() as f64 * (at_end() - again(end - outwards))
        }
        other => panic!("the interpreter has no mode {other}"),
    }
}

/// The rule and the length of each axis.
type Rules = [(Extension, usize); 2];

pub(super) fn sample(
    samples: &[f64],
    plane: Plane,
    [down, across]: Rules,
    [r, c]: [i64; 2],
) -> f64 {
    let row = |r: usize| extended(&|c| samples[r * plane.cols + c], across.1, across.0, c);
    extended(&row, down.1, down.0, r)
}

pub(super) fn axial(op: &Axial, values: &mut Values) {
    let (bank, [length, band_len]) = (&op.bank, op.lengths());
    let [outer, _, inner] = op.axis.shape_of(op.arrays[0].0);
    // The weight of each sample of the array in each extended one.
    let terms = |position: i64| -> Vec<(usize, f64)> {
        if (0..length as i64).contains(&position) {
            return vec![(position as usize, 1.0)];
        }
        let (rule, len) = if bank.pads_with_zero {
            (Extension::Periodic, length + length % 2)
        } else {
            (bank.extension, length)
        };
        let weight = |at: usize| extended(&|n| f64::from(n == at), len, rule, position);
        (0..length).map(|at| (at, weight(at))).filter(|term| term.1 != 0.0).collect()
    };
    op.side(op.direction == Direction::Split)
        .into_iter()
        .for_each(|plane| values.of(plane).fill(0.0));
    for (i, tap) in points(band_len, bank.filters[0].len()) {
        for (at, share) in terms((bank.stride * i + bank.dilation * tap) as i64 + bank.first) {
            for (array, bands) in &op.arrays {
                for ((&band, taps), (line, place)) in bands
                    .iter()
                    .zip(&bank.filters)
                    .flat_map(|own| points(outer, inner).map(move |point| (own, point)))
                {
                    let mut ends = [
                        (*array, (line * length + at) * inner + place),
                        (band, (line * band_len + i) * inner + place),
                    ];
                    if op.direction == Direction::Merge {
                        ends.reverse();
                    }
                    values.of(ends[1].0)[ends[1].1] +=
                        share * taps[tap] * values.of(ends[0].0)[ends[0].1];
                }
            }
        }
    }
}

pub(super) fn separable(op: &Separable, values: &mut Values) {
    let (filters, split) = (op.bank.filters(), op.direction == Direction::Split);
    let results = if split { op.bands.clone() } else { vec![op.image] };
    results.iter().for_each(|plane| values.of(*plane).fill(0.0));
    // What a tap reads for sample `n` of the result.
    let reached = |n: usize, tap: usize| {
        let offset = i64::from(op.bank.first()) + tap as i64;
        if split {
            Some(2 * n as i64 + offset)
        } else {
            Some(n as i64 - offset).filter(|n| n % 2 == 0).map(|n| n / 2)
        }
    };
    for (k, &band) in op.bands.iter().enumerate() {
        let (down, across) = (&filters[k % filters.len()], &filters[k / filters.len()]);
        let (source, sink) = if split { (op.image, band) } else { (band, op.image) };
        let (samples, rules) =
            (values.of(source).to_vec(), [source.rows, source.cols].map(|len| (op.extension, len)));
        for (i, j) in points(sink.rows, sink.cols) {
            for (s, t) in points(down.len(), across.len()) {
                let Some((r, c)) = reached(i, s).zip(reached(j, t)) else { continue };
                values.of(sink)[i * sink.cols + j] +=
                    down[s] * across[t] * sample(&samples, source, rules, [r, c]);
            }
        }
    }
    if let Some(base) = op.base {
        for at in 0..base.plane.samples() {
            values.of(results[0])[at] =
                values.of(base.plane)[at] + base.factor * values.of(results[0])[at];
        }
    }
}

pub(super) fn refold(op: &Refold, values: &mut Values) {
    // Row `i` is sample `i` alone, extended.
    let matrix = |Overlay { first, extension, ignored, .. }: Overlay, from: usize, to: usize| {
        let weight = |i: usize, n: usize| {
            extended(&|at| f64::from(at == i), to - ignored, extension, first + n as i64)
        };
        Vec::from_iter((0..to).map(|i| {
            Vec::from_iter((0..from).map(|n| (n, weight(i, n))).filter(|term| term.1 != 0.0))
        }))
    };
    for &(input, output, [down, across]) in &op.planes {
        let (samples, down, across) = (
            values.of(input).to_vec(),
            matrix(down, input.rows, output.rows),
            matrix(across, input.cols, output.cols),
        );
        for (r, c) in points(output.rows, output.cols) {
            let row = |&(from, weight): &(usize, f64)| {
                weight
                    * across[c]
                        .iter()
                        .map(|(col, own)| own * samples[from * input.cols + col])
                        .sum::<f64>()
            };
            values.of(output)[r * output.cols + c] = down[r].iter().map(row).sum();
        }
    }
}

pub(super) fn stationary(op: &Stationary, values: &mut Values) {
    let ends = |band: Plane| {
        if op.direction == Direction::Split { (op.image, band) } else { (band, op.image) }
    };
    op.bands.iter().for_each(|band| values.of(ends(band.0).1).fill(0.0));
    for (band, [down, across]) in &op.bands {
        let (source, sink) = ends(*band);
        let samples = values.of(source).to_vec();
        let rules = [
            (down.extension, source.rows - down.ignored),
            (across.extension, source.cols - across.ignored),
        ];
        for (i, j) in points(sink.rows, sink.cols) {
            for (s, t) in points(down.taps.len(), across.taps.len()) {
                let at = [
                    (i + s * down.step) as i64 + down.first,
                    (j + t * across.step) as i64 + across.first,
                ];
                let term = sample(&samples, source, rules, at).powi(1 + i32::from(op.squared));
                values.of(sink)[i * sink.cols + j] += down.taps[s] * across.taps[t] * term;
            }
        }
    }
}

pub(super) fn dense(op: &Dense, values: &mut Values) {
    let (samples, rules) = (
        values.of(op.input).to_vec(),
        [op.input.rows, op.input.cols].map(|len| (op.extension, len)),
    );
    for (r, c) in points(op.output.rows, op.output.cols) {
        let term = |((i, j), tap): ((usize, usize), &f64)| {
            tap * sample(
                &samples,
                op.input,
                rules,
                [(r + i) as i64 + op.first[0], (c + j) as i64 + op.first[1]],
            )
        };
        values.of(op.output)[r * op.output.cols + c] =
            points(op.height(), op.width).zip(&op.taps).map(term).sum();
    }
}

pub(super) fn reversible(op: &Reversible, values: &mut Values) {
    let (image, split) = (op.image, op.direction == Direction::Split);
    let size = [image.rows.max(2), image.cols.max(2)];
    let in_image =
        |r: usize, c: usize| (image, r.min(image.rows - 1) * image.cols + c.min(image.cols - 1));
    let in_bands = |r: usize, c: usize| {
        let band = op.bands[r % 2 + c % 2 * 2];
        (band, r / 2 * band.cols + c / 2)
    };
    let mut grid = ndarray::Array2::from_shape_fn(size, |(r, c)| {
        let (plane, at) = if split { in_image(r, c) } else { in_bands(r, c) };
        values.of(plane)[at] as i32
    });
    let mut steps = [(0, 1), (0, 0), (1, 1), (1, 0)];
    if !split {
        steps.reverse();
    }
    for (axis, parity) in steps {
        for mut line in grid.lanes_mut(ndarray::Axis(axis)) {
            for n in (parity..size[axis]).step_by(2) {
                let sum = line[n.abs_diff(1)]
                    .wrapping_add(line[if n + 1 < size[axis] { n + 1 } else { n - 1 }]);
                let change = if parity == 1 { -(sum >> 1) } else { sum.wrapping_add(2) >> 2 };
                line[n] = line[n].wrapping_add(if split { change } else { -change });
            }
        }
    }
    let written = if split { size } else { [image.rows, image.cols] };
    for (r, c) in points(written[0], written[1]) {
        let (plane, at) = if split { in_bands(r, c) } else { in_image(r, c) };
        values.of(plane)[at] = grid[[r, c]].into();
    }
}
