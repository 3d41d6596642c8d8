//! A step of diffusion along edges.

use subband_backend::op::Diffuse;

use super::{Values, nearest_inside, points};

fn smooth(samples: &[f64], size: (usize, usize), taps: &[f64]) -> Vec<f64> {
    let (reach, total) = (taps.len() as isize / 2, taps.iter().sum::<f64>().powi(2));
    let sample = |place| {
        let term = |(i, j): (usize, usize)| {
            let offset = [i as isize - reach, j as isize - reach];
            taps[i] * taps[j] * samples[nearest_inside(size, place, offset)]
        };
        points(taps.len(), taps.len()).map(term).sum::<f64>() / total
    };
    points(size.0, size.1).map(sample).collect()
}

pub(super) fn diffuse(op: &Diffuse, values: &mut Values) {
    let level = op.factor * values.of(op.level)[0];
    for (&input, &output) in op.input.iter().zip(&op.output) {
        let (u, size @ (rows, cols)) = (values.of(input).to_vec(), input.size());
        let guide = smooth(&u, size, &[1.0, 4.0, 1.0]);
        let (mut flux, mut total) = (vec![0.0; u.len()], vec![0.5; u.len()]);
        for offset @ [down, across] in [[0, 1], [1, 0], [1, 1], [1, -1]] {
            let likeness = |(r, c): (usize, usize)| {
                let difference = guide[nearest_inside(size, (r, c), offset)] - guide[r * cols + c];
                1.0 / (1.0 + (difference / level).powi(2))
            };
            let likenesses = Vec::from_iter(points(rows, cols).map(likeness));
            let moments = smooth(&likenesses, size, &[1.0, 2.0, 3.0, 2.0, 1.0]);
            for (p, (r, c)) in points(rows, cols).enumerate() {
                if r + down as usize >= rows || c.wrapping_add_signed(across) >= cols {
                    continue;
                }
                let damping = 1.0 + ((1.0 - moments[p]) / op.softness).powi(2);
                let link = 1.0 / ((down as f64).hypot(across as f64) * damping.powi(2));
                let q = nearest_inside(size, (r, c), offset);
                for (own, other) in [(p, q), (q, p)] {
                    flux[own] += link * (u[other] - u[own]);
                    total[own] += link;
                }
            }
        }
        (0..u.len()).for_each(|p| values.of(output)[p] = u[p] + flux[p] / total[p]);
    }
}
