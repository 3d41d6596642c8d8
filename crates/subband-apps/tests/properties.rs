//! Random settings and sizes on the CPU.

use ndarray::{Array2, Array3, ArrayD, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use subband_apps::{
    Collaborative, CollaborativePreset, Gabor, GaborMethod, Lfad, LfadOracle, Noise, Region, Slic,
};
use subband_backend::{Device, Operator, Real};

type Size = (usize, usize);

fn cpu() -> Device {
    subband_cpu::Cpu::new().open().unwrap()
}

fn sizes() -> impl Strategy<Value = Size> {
    (1..40usize, 1..40usize)
}

fn noise(size: Size, seed: u64) -> Array2<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    Array2::from_shape_simple_fn(size, || random.u8(..).into())
}

fn apply<T: Real>(operator: impl Operator, picture: &Array2<T>) -> ArrayD<f64> {
    let mut prepared = cpu().prepare(operator, picture.dim()).unwrap();
    prepared.run(picture).unwrap().to_ndarray().unwrap().mapv(Into::into)
}

/// The number of 4-connected pieces of one label.
fn pieces(mut labels: ArrayD<i32>) -> usize {
    let mut count = 0;
    while let Some((at, &label)) = labels.indexed_iter().find(|(_, label)| **label >= 0) {
        let mut open = vec![[at[0], at[1]]];
        while let Some([r, c]) = open.pop() {
            if let Some(own) = labels.get_mut([r, c]).filter(|own| **own == label) {
                *own = -1;
                open.extend([
                    [r + 1, c],
                    [r, c + 1],
                    [r.wrapping_sub(1), c],
                    [r, c.wrapping_sub(1)],
                ]);
            }
        }
        count += 1;
    }
    count
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn gabor_at_full_rank_is_exact(size in sizes(), scales in 2..4usize, orientations in 2..8usize, side in 2..14usize, window in 1..50usize) {
        let gabor = Gabor::new().with_scales(scales).with_orientations(orientations).with_kernel_size(side).with_window(window);
        let picture = noise(size, 0);
        let error = apply(gabor.clone().with_rank(side + 1), &picture) - apply(gabor.with_method(GaborMethod::Direct), &picture);
        prop_assert!(error.iter().all(|error| error.abs() < 1e-5));
    }

    #[test]
    fn superpixels_are_connected_and_numbered_without_gaps(size in sizes(), step in 2..20usize, compactness in 1.0..100.0, colour: bool, seed: u64) {
        let planes = if colour { 3 } else { 1 };
        let picture: Array3<f64> = noise((planes * size.0, size.1), seed).into_shape_with_order((planes, size.0, size.1)).unwrap();
        let slic = Slic::step(step).with_compactness(compactness).with_colour(colour);
        let labels = slic.plan(&cpu(), picture.dim()).unwrap().run(&picture).unwrap().to_ndarray().unwrap();
        let labels = labels.into_shape_with_order(size).unwrap().into_dyn();
        let regions = Region::measure(&labels, &picture).unwrap();
        prop_assert!(regions.iter().all(|region| region.size > 0));
        prop_assert_eq!(pieces(labels), regions.len());
    }

    #[test]
    fn diffusion_makes_no_new_extremes(size in sizes(), steps in 1..6usize, sigma in 0.0..500.0, plus: bool, seed: u64) {
        let lfad = if plus { Lfad::plus() } else { Lfad::blind() }.with_steps(steps).with_sigma(sigma);
        let denoised = apply(lfad, &noise(size, seed).mapv(|level| level as f32));
        prop_assert!(denoised.iter().all(|level| (-1e-3..255.001).contains(level)));
    }

    #[test]
    fn collaboration_is_finite_and_makes_no_new_extremes(size in (1..70usize, 1..70usize), sigma in prop::option::of(-6.0..6.0f64), strength in 0.0..100.0, kind in 0..5usize, fast: bool, power in 1..9i32, seed: u64) {
        let preset = if fast { CollaborativePreset::Fast } else { CollaborativePreset::Default };
        let mut own = Collaborative::new().with_preset(preset).with_strength(strength).with_noise(Noise::ALL[kind]);
        if let Some(exponent) = sigma.filter(|_| Noise::ALL[kind] != Noise::Camera) {
            own = own.with_sigma(10f64.powf(exponent));
        }
        let denoised = apply(own, &noise(size, seed).mapv(|level| (level as f32 / 255.0).powi(power)));
        let most = if Noise::ALL[kind].is_additive() { 1.0 } else { f64::MAX };
        prop_assert!(denoised.iter().all(|level| (0.0..=most).contains(level)));
    }

    #[test]
    fn the_oracle_never_makes_it_worse(size in sizes(), steps in 1..6usize, seed: u64) {
        let (device, clean) = (cpu(), noise(size, 0) / 8.0);
        let noisy = noise(size, seed) / 4.0 + &clean;
        let [given, known] = [&noisy, &clean].map(|picture| device.upload(picture).unwrap());
        let mut plan = LfadOracle::new().with_steps(steps).plan(&device, size).unwrap();
        let denoised = plan.run(&given, &known).unwrap().to_ndarray().unwrap();
        prop_assert!((denoised - &clean).pow2().sum() <= (noisy - &clean).pow2().sum() + 1e-3);
    }
}

/// A running sum would carry the texture's rounding errors into the flat part.
#[test]
fn gabor_deviations_of_a_flat_area_stay_small_in_f32() {
    let mut picture = noise((300, 40), 0).mapv(|level| 256.0 * level as f32);
    picture.slice_mut(s![100.., ..]).fill(1.0);
    let features = apply(Gabor::new(), &picture);
    assert!(features.slice(s![.., ..80, ..]).iter().all(|feature| *feature > 100.0));
    assert!(features.slice(s![.., 200.., ..]).iter().all(|feature| feature.abs() < 1e-5));
}

/// The envelope is nearly of rank 1 at some of these counts, and far from it at others.
#[test]
fn every_number_of_orientations_agrees_with_the_exact_filters() {
    let picture = noise((24, 24), 1);
    for (orientations, scales) in (2..=32).flat_map(|count| [(count, 2), (count, 3 + count % 14)]) {
        let bank = Gabor::new()
            .with_scales(scales)
            .with_orientations(orientations)
            .with_frequencies(0.1, 0.4);
        let bank = bank.with_kernel_size(if scales == 2 { 128 } else { 40 }).with_window(8);
        let exact = apply(bank.clone().with_method(GaborMethod::Fft), &picture);
        let error = (apply(bank, &picture) - &exact).pow2().sum() / exact.pow2().sum();
        assert!(error.sqrt() < 0.01, "{scales} scales and {orientations} orientations: {error}");
    }
}
