//! The check that guards every input and result.

use subband_backend::all_finite;

#[test]
fn one_bad_sample_is_found_wherever_it_is() {
    for len in (0..70).chain([4095, 4096, 4103]) {
        let (mut single, mut double) = (vec![f32::MAX; len], vec![f64::MIN; len]);
        assert!(all_finite(&single) && all_finite(&double), "{len} samples");
        for at in 0..len {
            let bad = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY][at % 3];
            (single[at], double[at]) = (bad, bad.into());
            assert!(!all_finite(&single) && !all_finite(&double), "{bad} at {at} of {len}");
            (single[at], double[at]) = (0.0, 0.0);
        }
    }
}
