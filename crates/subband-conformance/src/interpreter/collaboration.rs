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

fn groups(op: &Collaborate, guide: &Matrix, correlation: &Matrix) -> Vec<Vec<[usize; 2]>> {
    let Search { patch, group, step, phase, reach } = op.search;
    let [down, across] = [guide.nrows(), guide.ncols()].map(|len| {
        Vec::from_iter(
            (0..=len - patch).filter(|&at| at == 0 || at == len - patch || at % step == phase),
        )
    });
    let find = |(i, j): (usize, usize)| {
        let (r, c, mut keys) = (down[i], across[j], Vec::new());
        for (number, (i, j)) in points(2 * reach, 2 * reach).enumerate() {
            let [top, left] = [r + i, c + j].map(|at| at.wrapping_sub(reach));
            if top > guide.nrows() - patch || left > guide.ncols() - patch || [top, left] == [r, c]
            {
                continue;
            }
            let apart = |(i, j): (usize, usize)| {
                (guide[[top + i, left + j]] - guide[[r + i, c + j]]).powi(2)
            };
            let alike = correlation
                .get([i.abs_diff(reach), j.abs_diff(reach)])
                .map_or(0.0, |rho| rho.max(0.0));
            let distance = points(patch, patch).map(apart).sum::<f64>() + op.penalty() * alike;
            keys.push(((distance as f32).to_bits() >> 10, number, [top, left]));
        }
        keys.sort_unstable();
        [[r, c]].into_iter().chain(keys[..group - 1].iter().map(|key| key.2)).collect()
    };
    points(down.len(), across.len()).map(find).collect()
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
    let basis = Matrix::from_shape_fn((p * p, p * p), |(f, n)| {
        dct_weight(p, f / p, n / p) * dct_weight(p, f % p, n % p)
    });
    let [noisy, last] = pictures(values, 0);
    let groups =
        groups(op, &(&last + (noisy - &last) * 0.2), &matrix(values, op.noise.correlation));
    for channel in 0..op.noisy.len() {
        let ([noisy, last], share) =
            (pictures(values, channel), values.of(op.noise.shares)[channel]);
        let (tuning, residual) = (op.tuning(channel, share), &noisy - &last);
        let [source, pilot] = [noisy - &residual * tuning.calm, last - residual * tuning.sharpen];
        let covariance =
            matrix(values, op.noise.covariance).slice_move(s![channel * (far + 1).pow(2).., ..]);
        let (variance, deviation) = (covariance.row(0), covariance.row(0).sqrt());
        let [mut sums, mut weights] = [(); 2].map(|()| Matrix::zeros(source.dim()));
        for corners in &groups {
            let place = |a: usize, n: usize| [corners[a][0] + n / p, corners[a][1] + n % p];
            let [y, q] = [&source, &pilot].map(|from| {
                Matrix::from_shape_fn((k, p * p), |(a, n)| from[place(a, n)]).dot(&basis.t())
            });
            let mut exact = Array1::<f64>::zeros(p * p);
            for (a, b) in points(k, k) {
                let [down, across] =
                    [0, 1].map(|axis| corners[a][axis].abs_diff(corners[b][axis]).min(far));
                exact += &covariance.row(down * (far + 1) + across);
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
                let weight = (65536.0 * own[a]).round_ties_even() * window[n / p] * window[n % p];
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
