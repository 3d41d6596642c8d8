//! The 1-D banks against PyWavelets and the rules that define each mode.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use subband_signal::{Extension, Wavelet};

fn signal(len: usize) -> Vec<f64> {
    (0..len).map(|n| ((n * n) as f64).sin()).collect()
}

#[test]
fn every_wavelet_equals_pywavelets() {
    let (forwards, mut seen) = (signal(128), Vec::new());
    let backwards: Vec<f64> = forwards.iter().rev().copied().collect();
    for line in include_str!("pywt.txt").lines().filter(|line| !line.starts_with('#')) {
        let (name, numbers) = line.split_once(' ').unwrap();
        let wavelet: Wavelet = name.parse().unwrap();
        let [low, high] = wavelet.split(&forwards, Extension::Periodization);
        let merged = wavelet.merge(&forwards, &backwards, Extension::Periodization, 256).unwrap();
        for (found, expected) in [low[0], high[0], merged[0]].into_iter().zip(numbers.split(' ')) {
            assert!(
                (found - expected.parse::<f64>().unwrap()).abs() < 1e-14,
                "{name}: {found} is not {expected}"
            );
        }
        seen.push(name.to_owned());
    }
    assert!(Wavelet::names().iter().all(|name| seen.contains(name) || name.starts_with("cdf")));
}

#[test]
fn the_cdf_names_are_biorthogonal_splines() {
    let filters = |name: &str| name.parse::<Wavelet>().unwrap().filters().map(Vec::from);
    for (alias, name) in
        [("cdf5/3", "bior2.2"), ("CDF53", "bior2.2"), ("cdf9/7", "bior4.4"), ("9-7", "bior4.4")]
    {
        assert_eq!(filters(alias), filters(name), "{alias}");
    }
}

#[test]
fn each_mode_extends_as_pywt_pad_does() {
    for (mode, expected) in [
        ("zero", [0, 0, 0, 0, 1, 2, 7, 0, 0, 0, 0]),
        ("constant", [1, 1, 1, 1, 1, 2, 7, 7, 7, 7, 7]),
        ("symmetric", [7, 7, 2, 1, 1, 2, 7, 7, 2, 1, 1]),
        ("reflect", [1, 2, 7, 2, 1, 2, 7, 2, 1, 2, 7]),
        ("periodic", [7, 1, 2, 7, 1, 2, 7, 1, 2, 7, 1]),
        ("smooth", [-3, -2, -1, 0, 1, 2, 7, 12, 17, 22, 27]),
        ("antisymmetric", [7, -7, -2, -1, 1, 2, 7, -7, -2, -1, 1]),
        ("antireflect", [-11, -10, -5, 0, 1, 2, 7, 12, 13, 14, 19]),
        ("periodization", [1, 2, 7, 7, 1, 2, 7, 7, 1, 2, 7]),
    ] {
        let extension: Extension = mode.parse().unwrap();
        let sample =
            |at| extension.terms(at, 3).map(|(n, weight)| weight * [1.0, 2.0, 7.0][n]).sum::<f64>();
        assert_eq!((-4..7).map(sample).collect::<Vec<_>>(), expected.map(f64::from), "{mode}");
    }
}

#[test]
fn bad_wavelets_name_the_cause() {
    for (result, cause) in [
        ("db0".parse::<Wavelet>(), "unknown wavelet 'db0': choose from haar"),
        (Wavelet::orthogonal(&[]), "from 1 to"),
        (Wavelet::orthogonal(&[1.0, f64::NAN]), "must be finite"),
        (Wavelet::biorthogonal(&[1.0, 1.0], &[1.0; 4]), "pad them with zeros"),
    ] {
        assert!(result.as_ref().unwrap_err().to_string().contains(cause), "{result:?}");
    }
    assert!(!Wavelet::orthogonal(&[1.0, 1.0]).unwrap().reconstructs());
    assert!(Wavelet::orthogonal(&[0.5f64.sqrt(); 2]).unwrap().reconstructs());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_merge_undoes_a_split(name in select(Wavelet::names()), mode in select(Extension::ALL), len in 0..70usize) {
        let (wavelet, signal) = (name.parse::<Wavelet>().unwrap(), signal(len));
        let [low, high] = wavelet.split(&signal, mode);
        let restored = wavelet.merge(&low, &high, mode, len).unwrap();
        prop_assert!(restored.iter().zip(&signal).all(|(a, b)| (a - b).abs() < 1e-9));
    }
}
