//! Sampling against worked examples, and the DFT and DCT against their defining sums.

use std::f64::consts::{PI, TAU};

use ndarray::{Array2, array};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use subband_signal::Axis;
use subband_signal::fourier::{Complex64, dct2, dft2, idct2, idft2};
use subband_signal::sampling::{downsample, quincunx_merge, quincunx_split, shear, upsample};

#[test]
fn sampling_moves_samples_as_documented() {
    let image = array![[1, 2, 3], [4, 5, 6]];
    assert_eq!(downsample(&image, 1, 2, 0).unwrap(), array![[1, 3], [4, 6]]);
    assert_eq!(downsample(&image, 0, 2, 1).unwrap(), array![[4, 5, 6]]);
    assert_eq!(upsample(&array![1, 2], 0, 3, 1).unwrap(), array![0, 1, 0, 0, 2, 0]);
    assert_eq!(shear(&image, Axis::Column, 1), array![[1, 2, 3], [5, 6, 4]]);
    assert_eq!(shear(&image, Axis::Row, -1), array![[1, 5, 3], [4, 2, 6]]);
}

#[test]
fn bad_sampling_names_the_cause() {
    let image = array![[1, 2, 3], [4, 5, 6]];
    for (error, cause) in [
        (downsample(&image, 2, 2, 0).unwrap_err(), "no axis 2"),
        (upsample(&image, 2, 2, 0).unwrap_err(), "no axis 2"),
        (downsample(&image, 0, 0, 0).unwrap_err(), "less than the factor, 0"),
        (upsample(&image, 0, usize::MAX, 0).unwrap_err(), "too large"),
        (quincunx_split(&image).unwrap_err(), "even width, not 3"),
        (quincunx_merge(&image, &image.t()).unwrap_err(), "one size"),
    ] {
        assert!(error.to_string().contains(cause), "{error}");
    }
}

fn picture(rows: usize, cols: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, cols), |(r, c)| ((r * cols + c + 1) as f64).powi(2).sin())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, failure_persistence: None, ..Default::default() })]

    #[test]
    fn sampling_inverts(rows in 0..9usize, half in 0..9usize, slope: i32, factor in 1..5usize) {
        let image = picture(rows, 2 * half);
        let [even, odd] = quincunx_split(&image).unwrap();
        prop_assert_eq!(&quincunx_merge(&even, &odd).unwrap(), &image);
        for axis in [Axis::Row, Axis::Column] {
            prop_assert_eq!(&shear(&shear(&image, axis, slope.into()), axis, -i64::from(slope)), &image);
            let spread = upsample(&image, axis as usize, factor, factor - 1).unwrap();
            prop_assert_eq!(&downsample(&spread, axis as usize, factor, factor - 1).unwrap(), &image);
        }
    }

    #[test]
    fn the_dft_is_its_sum(rows in 0..14usize, cols in 0..14usize) {
        let image = picture(rows, cols);
        let spectrum = dft2(&image);
        for ((u, v), found) in spectrum.indexed_iter() {
            let turns = |r, c| (u * r) as f64 / rows as f64 + (v * c) as f64 / cols as f64;
            let sum: Complex64 = image.indexed_iter().map(|((r, c), x)| x * Complex64::cis(-TAU * turns(r, c))).sum();
            prop_assert!((found - sum).norm() < 1e-11);
        }
        prop_assert!((idft2(&spectrum) - &image).iter().all(|error| error.norm() < 1e-13));
    }

    #[test]
    fn the_dct_is_its_sum(rows in 0..14usize, cols in 0..14usize) {
        let basis = |len: usize| Array2::from_shape_fn((len, len), |(k, n)| {
            (PI * k as f64 * (n as f64 + 0.5) / len as f64).cos() * (if k == 0 { 1.0 } else { 2.0 } / len as f64).sqrt()
        });
        let image = picture(rows, cols);
        let spectrum = dct2(&image);
        prop_assert!((basis(rows).dot(&image).dot(&basis(cols).t()) - &spectrum).iter().all(|error| error.abs() < 1e-13));
        prop_assert!((idct2(&spectrum) - &image).iter().all(|error| error.abs() < 1e-13));
    }
}
