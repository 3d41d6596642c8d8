//! A pass of collaborative filtering, with a row of each matrix for each patch.

use ndarray::{Array1, Array2, Axis, s};
use subband_backend::Plane;
use subband_backend::op::{Collaborate, Search, Tuning};
use subband_signal::fourier::dct_weight;

use super::{Values, points};

type Matrix = Array2<f64>;

fn gate(energy: f64) -> f64 {
    1.0 / (1.0 + energy.min(1e4).powi(-4))
}

fn column_means(matrix: &Matrix) -> Array1<f64> {
    matrix.sum_axis(Axis(0)) / matrix.nrows() as f64
}

/// `(I + gram)⁻¹`, by Gauss and Jordan's elimination.
fn regularised_inverse(gram: Matrix) -> Matrix {
    let k = gram.nrows();
    let mut both = ndarray::concatenate![Axis(1), gram + Matrix::eye(k), Matrix::eye(k)];
    for pivot in 0..k {
        let line = &both.row(pivot) / both[[pivot, pivot]];
        for mut row in both.outer_iter_mut() {
            let factor = -row[pivot];
            row.scaled_add(factor, &line);
        }
        both.row_mut(pivot).assign(&line);
    }
    both.slice_move(s![.., k..])
}

/// `X` and the weights.
fn filter(y: &Matrix, pilot: Option<&Matrix>, tuning: Tuning) -> (Matrix, Array1<f64>) {
    let ((k, n), energy) = (y.dim(), column_means(&pilot.unwrap_or(y).pow2()));
    let d = energy.mapv(|energy| 1.0 / (1.0 + tuning.cap * energy));
    if let Some(q) = pilot {
        let u = q * &d * (tuning.gain / k as f64);
        let m = regularised_inverse(u.dot(&q.t()));
        let weight = 1.0 / (1.0 + k as f64 - m.diag().sum());
        return (y + (y.dot(&u.t()).dot(&m).dot(q) - y) * d, Array1::from_elem(k, weight));
    }
    let square = |matrix: Matrix| matrix.dot(&matrix);
    let m = regularised_inverse((y * d * (tuning.gain / n as f64)).dot(&y.t()));
    let b = square(Matrix::eye(k) - square(square(m)));
    let (x, removed) = (b.dot(y), y - b.dot(y));
    let back = column_means(&removed.pow2()).mapv(|energy| gate(tuning.back * energy));
    let weights = b.pow2().sum_axis(Axis(1)).mapv(|sum| (1.0 + k as f64 * sum).powf(-1.5));
    ((x + removed * back) * energy.mapv(|energy| gate(tuning.live * energy)), weights)
}

/// A place along the depth, down and across.
type Point = [usize; 3];

/// Every point of a square or a cube with this side, row by row.
fn lattice(side: usize, dims: u32) -> Vec<Point> {
    (0..side.pow(dims)).map(|n| [n / side / side, n / side % side, n % side]).collect()
}

fn each_axis(a: Point, b: Point, join: impl Fn(usize, usize) -> usize) -> Point {
    [0, 1, 2].map(|axis| join(a[axis], b[axis]))
}

fn number(point: Point, sides: Point) -> usize {
    (point[0] * sides[1] + point[1]) * sides[2] + point[2]
}

fn groups(op: &Collaborate, guide: &[f64], correlation: &[f64]) -> Vec<Vec<Point>> {
    let Search { patch, group, step, phase, reach } = op.search;
    let (sides, dims) = (op.sides(), op.search.dims());
    let (lasts, centre) = (
        sides.map(|len| len.saturating_sub(patch)),
        sides.map(|len| if len > 1 { reach } else { 0 }),
    );
    let [deep, down, across] = lasts.map(|last| {
        Vec::from_iter((0..=last).filter(|&at| at == 0 || at == last || at % step == phase))
    });
    let (window, inside) = (
        lattice(2 * reach, dims),
        Vec::from_iter(lattice(patch, dims).into_iter().map(|at| number(at, sides))),
    );
    let find = |reference: Point| {
        let mut keys = Vec::new();
        for (order, &place) in window.iter().enumerate() {
            let corner = each_axis(
                each_axis(reference, place, usize::wrapping_add),
                centre,
                usize::wrapping_sub,
            );
            if (0..3).any(|axis| corner[axis] > lasts[axis]) || corner == reference {
                continue;
            }
            let [own, other] = [reference, corner].map(|at| &guide[number(at, sides)..]);
            let offset = each_axis(place, centre, usize::abs_diff);
            let alike = if offset.iter().all(|&by| by < 8) {
                correlation[number(offset, [8; 3])].max(0.0)
            } else {
                0.0
            };
            let distance = inside.iter().map(|&at| (other[at] - own[at]).powi(2)).sum::<f64>()
                + op.penalty() * alike;
            keys.push(((distance as f32).to_bits() >> 10, order, corner));
        }
        keys.sort_unstable();
        [reference].into_iter().chain(keys[..group - 1].iter().map(|key| key.2)).collect()
    };
    let references = points(deep.len() * down.len(), across.len());
    references
        .map(|(line, col)| find([deep[line / down.len()], down[line % down.len()], across[col]]))
        .collect()
}

pub(super) fn collaborate(op: &Collaborate, values: &mut Values) {
    let matrix = |values: &mut Values, plane: Plane| {
        Matrix::from_shape_vec(plane.size(), values.of(plane).to_vec()).expect("it is a plane")
    };
    let pictures = |values: &mut Values, channel: usize| {
        [op.noisy[channel], *op.last.get(channel).unwrap_or(&op.noisy[channel])]
            .map(|plane| matrix(values, plane))
    };
    let (p, k, far, window) =
        (op.search.patch, op.search.group, op.search.offsets() - 1, op.search.window());
    let (dims, inside) = (op.search.dims(), lattice(p, op.search.dims()));
    let product = |along: &dyn Fn(usize) -> f64| (3 - dims as usize..3).map(along).product::<f64>();
    let basis = Matrix::from_shape_fn((inside.len(), inside.len()), |(f, n)| {
        product(&|axis| dct_weight(p, inside[f][axis], inside[n][axis]))
    });
    let [noisy, last] = pictures(values, 0);
    let groups =
        groups(op, &Vec::from_iter(&last + (noisy - &last) * 0.2), values.of(op.noise.correlation));
    for channel in 0..op.noisy.len() {
        let ([noisy, last], share) =
            (pictures(values, channel), values.of(op.noise.shares)[channel]);
        let (tuning, residual) = (op.tuning(channel, share), &noisy - &last);
        let [source, pilot] = [noisy - &residual * tuning.calm, last - residual * tuning.sharpen];
        let covariance =
            matrix(values, op.noise.covariance).slice_move(s![channel * (far + 1).pow(dims).., ..]);
        let (variance, deviation) = (covariance.row(0), covariance.row(0).sqrt());
        let [mut sums, mut weights] = [(); 2].map(|()| Matrix::zeros(source.dim()));
        for corners in &groups {
            let place = |a: usize, n: usize| {
                let at = number(each_axis(corners[a], inside[n], usize::wrapping_add), op.sides());
                [at / source.ncols(), at % source.ncols()]
            };
            let [y, q] = [&source, &pilot].map(|from| {
                Matrix::from_shape_fn((k, inside.len()), |(a, n)| from[place(a, n)]).dot(&basis.t())
            });
            let mut exact = Array1::<f64>::zeros(inside.len());
            for (a, b) in points(k, k) {
                let apart = each_axis(corners[a], corners[b], |a, b| a.abs_diff(b).min(far));
                exact += &covariance.row(number(apart, [far + 1; 3]));
            }
            let exact =
                &variance + (exact.mapv(|sum| sum.max(0.0) / k as f64) - variance) * (0.95 * share);
            let mut kept = (column_means(&q).pow2() * (tuning.mean * k as f64) / exact).mapv(gate);
            kept[0] = 1.0;
            let [white_y, white_q] =
                [&y, &q].map(|patches| (patches - column_means(patches)) / &deviation);
            let (x, own) = filter(&white_y, (!op.last.is_empty()).then_some(&white_q), tuning);
            let changes = (x * &deviation + kept * column_means(&y) - y).dot(&basis);
            for ((a, n), change) in changes.indexed_iter() {
                let weight =
                    (65536.0 * own[a]).round_ties_even() * product(&|axis| window[inside[n][axis]]);
                sums[place(a, n)] += (weight * change.clamp(-8.0, 8.0)).round_ties_even();
                weights[place(a, n)] += weight;
            }
        }
        values
            .of(op.output[channel])
            .iter_mut()
            .zip(source + sums / weights)
            .for_each(|(to, from)| *to = from);
    }
}
