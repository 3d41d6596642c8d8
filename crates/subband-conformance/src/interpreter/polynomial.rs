//! Polynomials of a stencil, a power at a time.

use subband_backend::op::{Branch, Direction, Polynomial};

use super::filters::sample;
use super::{Values, points};

fn filtered(op: &Polynomial, branch: &Branch, terms: &[f64], mut power: Vec<f64>) -> Vec<f64> {
    let (plane, last) = (branch.parent, op.quadrant.len() as i64 - 1);
    let taps = (-last..=last).flat_map(|a| (-last..=last).map(move |b| (a, b)));
    let taps = taps
        .map(|(a, b)| (a, b, op.quadrant[a.unsigned_abs() as usize][b.unsigned_abs() as usize]));
    let (taps, mut sums) =
        (Vec::from_iter(taps.filter(|tap| tap.2 != 0.0)), vec![0.0; power.len()]);
    for (degree, term) in terms.iter().enumerate() {
        let stencil = |(r, c): (usize, usize)| {
            let tap = |&(a, b, weight): &(i64, i64, f64)| {
                let at = [0, 1]
                    .map(|axis| [r, c][axis] as i64 + a * branch.p[axis] + b * branch.q[axis]);
                weight
                    * sample(
                        &power,
                        plane,
                        [plane.rows, plane.cols].map(|len| (op.extension, len)),
                        at,
                    )
            };
            taps.iter().map(tap).sum::<f64>() * if branch.negated { -1.0 } else { 1.0 }
        };
        if degree > 0 {
            power = points(plane.rows, plane.cols).map(stencil).collect();
        }
        sums.iter_mut().zip(&power).for_each(|(sum, sample)| *sum += term * sample);
    }
    sums
}

pub(super) fn polynomial(op: &Polynomial, values: &mut Values) {
    for branch in &op.branches {
        let splits = op.direction == Direction::Split;
        let [one, other] = [0, 1].map(|k| {
            filtered(
                op,
                branch,
                &op.polynomials[k],
                values.of(if splits { branch.parent } else { branch.children[k] }).to_vec(),
            )
        });
        if splits {
            values.of(branch.children[0]).copy_from_slice(&one);
            values.of(branch.children[1]).copy_from_slice(&other);
        } else {
            values
                .of(branch.parent)
                .iter_mut()
                .zip(one.iter().zip(other))
                .for_each(|(to, (a, b))| *to = a + b);
        }
    }
}
