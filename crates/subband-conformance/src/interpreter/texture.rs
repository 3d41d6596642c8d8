//! Quadrature filters, window statistics and the steps of k-means.

use std::f64::consts::TAU;

use subband_backend::Plane;
use subband_backend::op::{Centroids, Nearest, Product, Quadrature, Surface, Window};
use subband_signal::fourier::Complex64;

use super::{Values, points};

fn mirrored(mut index: i64, len: usize) -> usize {
    while !(0..len as i64).contains(&index) {
        index = if index < 0 { -1 - index } else { 2 * len as i64 - 1 - index };
    }
    index as usize
}

pub(super) fn quadrature(op: &Quadrature, values: &mut Values) {
    let (input, side, mut outputs) =
        (values.of(op.input).to_vec(), 2 * op.radius + 1, op.outputs.iter());
    let places = |count: usize, len: usize| {
        Vec::from_iter(
            (0..count * op.stride + side)
                .map(|n| mirrored(op.first + n as i64 - op.radius as i64, len)),
        )
    };
    let (rows, cols) = (places(op.size().0, op.input.rows), places(op.size().1, op.input.cols));
    for (filter, sign) in op.filters.iter().flat_map(|filter| {
        [1.0, -1.0].into_iter().take(1 + usize::from(filter.twin)).map(move |sign| (filter, sign))
    }) {
        let tap = |(i, j): (usize, usize)| -> Complex64 {
            let term = |product: &Product| {
                product.down[i.abs_diff(op.radius)]
                    * Complex64::new(product.across[0][j], product.across[1][j])
            };
            let parity = (i as i64 - op.radius as i64).signum() as f64;
            filter.even.iter().map(term).sum::<Complex64>()
                + sign * parity * filter.odd.iter().map(term).sum::<Complex64>()
        };
        let (taps, output) = (
            Vec::from_iter(points(side, side).map(tap)),
            *outputs.next().expect("the op was checked"),
        );
        for (n, (r, c)) in points(op.size().0, op.size().1).enumerate() {
            let samples = points(side, side).map(|(i, j)| {
                input[rows[r * op.stride + i] * op.input.cols + cols[c * op.stride + j]]
            });
            let response: Complex64 =
                taps.iter().zip(samples).map(|(tap, sample)| tap * sample).sum();
            let turns =
                (sign * filter.turns[0] * r as f64).fract() + (filter.turns[1] * c as f64).fract();
            match (op.stride, response * Complex64::cis(TAU * turns)) {
                (1, _) => values.of(output)[n] = response.norm(),
                (_, turned) => {
                    values.of(output)[2 * n..2 * n + 2].copy_from_slice(&[turned.re, turned.im])
                }
            }
        }
    }
}

pub(super) fn window(op: &Window, values: &mut Values) {
    for Surface { input, weights, mean, deviation, .. } in &op.surfaces {
        let (given, stride, (rows, cols)) =
            (values.of(*input).to_vec(), weights.len(), mean.size());
        let sample = |(r, c): (usize, usize)| {
            let node = |(i, j): (usize, usize)| {
                let at = (r / stride + i) * input.cols + 2 * (c / stride + j);
                weights[r % stride][i]
                    * weights[c % stride][j]
                    * Complex64::new(given[at], given[at + 1])
            };
            if stride == 0 {
                given[r * input.cols + c]
            } else {
                points(6, 6).map(node).sum::<Complex64>().norm()
            }
        };
        let surface = Vec::from_iter(points(rows, cols).map(sample));
        let around = |at: usize, len: usize| {
            Vec::from_iter(
                (0..op.side).map(|n| mirrored((at + n) as i64 - op.side as i64 / 2, len)),
            )
        };
        for (r, c) in points(rows, cols) {
            let (down, across) = (around(r, rows), around(c, cols));
            let mean_of = |term: &dyn Fn(f64) -> f64| {
                let row =
                    |r: &usize| across.iter().map(|c| term(surface[r * cols + c])).sum::<f64>();
                down.iter().map(row).sum::<f64>() / op.side.pow(2) as f64
            };
            let centre = mean_of(&|sample| sample);
            values.of(*mean)[r * cols + c] = centre;
            if let Some(deviation) = deviation {
                values.of(*deviation)[r * cols + c] =
                    mean_of(&|sample| (sample - centre).powi(2)).sqrt();
            }
        }
    }
}

fn coordinates(planes: &[Plane], values: &mut Values) -> Vec<Vec<f64>> {
    let point = |(r, c): (usize, usize)| {
        planes
            .iter()
            .map(|&plane| values.of(plane)[r * plane.cols + c])
            .chain([r as f64, c as f64])
            .collect()
    };
    points(planes[0].rows, planes[0].cols).map(point).collect()
}

pub(super) fn nearest(op: &Nearest, values: &mut Values) {
    let (centres, scales) = (values.of(op.centres).to_vec(), values.of(op.scales).to_vec());
    for (n, point) in coordinates(&op.points, values).into_iter().enumerate() {
        let distance = |centre: &[f64]| {
            (0..point.len())
                .map(|axis| (scales[axis] * (point[axis] - centre[axis])).powi(2))
                .sum::<f64>()
        };
        let distances = centres.chunks(point.len()).map(distance).enumerate();
        let (label, least) =
            distances.min_by(|a, b| a.1.total_cmp(&b.1)).expect("a plane is not empty");
        (values.of(op.labels)[n], values.of(op.distances)[n]) = (label as f64, least);
    }
}

pub(super) fn centroids(op: &Centroids, values: &mut Values) {
    let (all, labels) = (coordinates(&op.points, values), values.of(op.labels).to_vec());
    for (n, (centre, axis)) in points(op.centres.rows, op.centres.cols).enumerate() {
        let own = Vec::from_iter(
            all.iter()
                .zip(&labels)
                .filter(|(_, label)| **label == centre as f64)
                .map(|(point, _)| point[axis]),
        );
        values.of(op.centres)[n] = if own.is_empty() {
            values.of(op.previous)[n]
        } else {
            own.iter().sum::<f64>() / own.len() as f64
        };
    }
}
