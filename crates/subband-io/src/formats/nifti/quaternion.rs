//! NIfTI's qform: a rotation as a quaternion, a size for each axis, and a sign for the third.

/// The matrix of the quaternion's last three numbers. The third of `sizes` has the sign.
pub(super) fn matrix([b, c, d]: [f64; 3], sizes: [f64; 3], offset: [f64; 3]) -> [[f64; 4]; 3] {
    let length = b * b + c * c + d * d;
    // Near a half turn, the first number is lost in the others' rounding.
    let (a, [b, c, d]) = match 1.0 - length {
        rest @ 1e-7.. => (rest.sqrt(), [b, c, d]),
        _ => (0.0, [b, c, d].map(|part| part / length.sqrt())),
    };
    let rotation = [
        [a * a + b * b - c * c - d * d, 2.0 * (b * c - a * d), 2.0 * (b * d + a * c)],
        [2.0 * (b * c + a * d), a * a + c * c - b * b - d * d, 2.0 * (c * d - a * b)],
        [2.0 * (b * d - a * c), 2.0 * (c * d + a * b), a * a + d * d - b * b - c * c],
    ];
    [0, 1, 2].map(|row| {
        let [x, y, z] = [0, 1, 2].map(|col| rotation[row][col] * sizes[col]);
        [x, y, z, offset[row]]
    })
}

/// The quaternion and the sizes that [`matrix`] takes. A sheared matrix has none.
pub(super) fn parts(affine: &[[f64; 4]; 3]) -> Option<([f64; 3], [f64; 3])> {
    let mut sizes =
        [0, 1, 2].map(|col| affine.iter().map(|row| row[col].powi(2)).sum::<f64>().sqrt());
    let minor = |n: usize| {
        affine[(n + 1) % 3][0] * affine[(n + 2) % 3][1]
            - affine[(n + 2) % 3][0] * affine[(n + 1) % 3][1]
    };
    sizes[2] *= (0..3).map(|n| minor(n) * affine[n][2]).sum::<f64>().signum();
    let r = affine.map(|row| [0, 1, 2].map(|col| row[col] / sizes[col]));
    // Each row is the quaternion times one of its numbers. The largest loses the fewest digits.
    let products = [
        [
            1.0 + r[0][0] + r[1][1] + r[2][2],
            r[2][1] - r[1][2],
            r[0][2] - r[2][0],
            r[1][0] - r[0][1],
        ],
        [
            r[2][1] - r[1][2],
            1.0 + r[0][0] - r[1][1] - r[2][2],
            r[0][1] + r[1][0],
            r[0][2] + r[2][0],
        ],
        [
            r[0][2] - r[2][0],
            r[0][1] + r[1][0],
            1.0 - r[0][0] + r[1][1] - r[2][2],
            r[1][2] + r[2][1],
        ],
        [
            r[1][0] - r[0][1],
            r[0][2] + r[2][0],
            r[1][2] + r[2][1],
            1.0 - r[0][0] - r[1][1] + r[2][2],
        ],
    ];
    let best = products[(0..4).max_by(|&m, &n| products[m][m].total_cmp(&products[n][n]))?];
    let length = best.iter().map(|part| part * part).sum::<f64>().sqrt().copysign(best[0]);
    let quaternion = [1, 2, 3].map(|n| best[n] / length);
    let back = matrix(quaternion, [1.0; 3], [0.0; 3]);
    let same = (0..9).all(|n| (back[n / 3][n % 3] - r[n / 3][n % 3]).abs() < 1e-3);
    same.then_some((quaternion, sizes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_rotation_comes_back_and_no_shear_does() {
        let mut random = fastrand::Rng::with_seed(0);
        for number in 0..500 {
            let axis = [(); 3].map(|()| random.f64() - 0.5);
            let sine = if number % 5 == 0 { 1.0 } else { random.f64() };
            let turn = axis.map(|x| x * sine / axis.iter().map(|x| x * x).sum::<f64>().sqrt());
            let mut affine = matrix(turn, [0.5, 2.0, [3.0, -3.0][number % 2]], [0.0; 3]);
            let (quaternion, sizes) = parts(&affine).unwrap();
            let back = matrix(quaternion, sizes, [0.0; 3]);
            assert!(
                (0..12).all(|n| (back.as_flattened()[n] - affine.as_flattened()[n]).abs() < 1e-9)
            );
            affine.iter_mut().for_each(|row| row[2] += 0.1 * row[1]);
            assert_eq!(parts(&affine), None);
        }
    }
}
