use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use subband_backend::op::Direction;
use subband_signal::named;

/// The size of a wavelet transform's coefficients.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Scaling {
    /// The wavelet's taps as they are, so the lowpass doubles with each level. PyWavelets' default.
    #[default]
    Standard,
    /// Level `j` is divided by `2^j`, so the lowpass stays in the image's range. Haar then takes half
    /// sums and half differences. This is `swt2`'s `norm=True`.
    HalfSum,
}

named!(Scaling, "scaling", {
    Standard => "standard",
    HalfSum => "half-sum",
});

impl Scaling {
    /// The taps along one axis. Dividing makes Haar's exactly 1/2 and 1.
    pub(crate) fn apply(self, taps: &[f64], direction: Direction) -> Vec<f64> {
        let divisor = match (self, direction) {
            (Self::Standard, _) => 1.0,
            (Self::HalfSum, Direction::Split) => SQRT_2,
            (Self::HalfSum, Direction::Merge) => FRAC_1_SQRT_2,
        };
        taps.iter().map(|tap| tap / divisor).collect()
    }
}
