//! What noise an image has.

mod bands;
mod bins;
pub(crate) mod colour;
mod correlation;
mod curve;
mod depth;
pub(crate) mod difference;
pub(crate) mod estimate;
pub(crate) mod model;
mod stabiliser;
pub(crate) mod units;
mod usable;

use subband_signal::named;

/// What is known of the noise. The rest is estimated, and a given sigma is that of white noise.
///
/// With speckle and Poisson noise, samples below 0 count as 0, and the result has the image's mean. An image that is
/// largely negative, as decibels are, is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Noise {
    /// Its level, its correlation and its dependence on the brightness are estimated. With a sigma, it is Gaussian.
    #[default]
    Auto,
    /// The same, by a bolder rule for the uneven noise of a processed photograph. That can take fine tissue for noise.
    Camera,
    /// Its standard deviation is sigma, whatever the brightness.
    Gaussian,
    /// It is `sigma · y` at the brightness `y`, as in ultrasound and radar. The logarithm is denoised.
    Speckle,
    /// It is `sigma · √y`, with a sigma of 1 for counts of photons. Anscombe's transform is denoised.
    Poisson,
}

named!(Noise, "noise", {
    Auto => "auto",
    Camera => "camera",
    Gaussian => "gaussian",
    Speckle => "speckle",
    Poisson => "poisson",
});

impl Noise {
    /// Whether it takes samples of either sign, which speckle and Poisson noise do not.
    pub fn is_additive(self) -> bool {
        !matches!(self, Self::Speckle | Self::Poisson)
    }
}
