//! Noise that grows with the brightness, made white for a denoiser and then turned back.

use subband_backend::op::{Expr, Map, Statistic};
use subband_backend::{Plane, Program, Result};
use subband_signal::named;

use crate::noise;
use crate::steps::{map, reduce};

/// What is added before the logarithm, as a share of the mean. It lets zeros in, and shortens their tail.
const FLOOR: f64 = 0.1;
/// The least brightness of one count, likewise.
const LEAST_COUNT: f64 = 1e-4;

/// How the noise depends on the brightness `y`, with a sigma that is estimated unless it is given.
///
/// With any but the first, samples below 0 count as 0, and the result has the picture's mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Noise {
    /// Its deviation is sigma.
    #[default]
    Gaussian,
    /// It is `sigma · y`, as in ultrasound and radar. The logarithm is denoised.
    Speckle,
    /// It is `sigma · √y`, with a sigma of 1 for counts of photons. Anscombe's transform is denoised.
    Poisson,
}

named!(Noise, "noise", {
    Gaussian => "gaussian",
    Speckle => "speckle",
    Poisson => "poisson",
});

/// The transform for one noisy plane.
pub(crate) struct Stabiliser {
    noise: Noise,
    mean: Expr,
    /// What the samples are divided by.
    unit: Expr,
}

impl Stabiliser {
    pub fn new(
        program: &mut Program,
        noise: Noise,
        sigma: Option<f64>,
        noisy: Plane,
    ) -> Result<Self> {
        if noise == Noise::Gaussian {
            return Ok(Self { noise, mean: 0.0.into(), unit: 1.0.into() });
        }
        let positive = map(program, noisy.size(), Expr::from(noisy).max(0.0))?;
        let mean = reduce(program, Statistic::Mean, positive)?;
        let unit = match (noise, sigma) {
            (Noise::Speckle, _) => &mean * FLOOR,
            (_, Some(sigma)) => (&mean * LEAST_COUNT).max(sigma * sigma),
            _ => (&mean * LEAST_COUNT).max(noise::variance(program, positive)? / &mean),
        };
        let unit = map(program, (1, 1), Expr::from(0.0).less(&mean).choose(unit, 1.0))?.into();
        Ok(Self { noise, mean, unit })
    }

    pub fn forward(&self, picture: Plane) -> Expr {
        let counts = Expr::from(picture).max(0.0) / &self.unit;
        match self.noise {
            Noise::Gaussian => picture.into(),
            Noise::Speckle => (counts + 1.0).ln(),
            Noise::Poisson => (counts + 0.375).sqrt() * 2.0,
        }
    }

    /// The mean of a logarithm or a root is too low by a factor, which is found from the picture's own mean.
    pub fn inverse(&self, program: &mut Program, denoised: Plane) -> Result<Expr> {
        let counts = match self.noise {
            Noise::Gaussian => return Ok(denoised.into()),
            Noise::Speckle => Expr::from(denoised).exp() - 1.0,
            Noise::Poisson => {
                // Mäkitalo and Foi's closed form of the unbiased inverse, which is 0 at its lower end.
                let (root, level) = (1.5f64.sqrt(), Expr::from(denoised).max(1.5f64.sqrt()));
                let small =
                    ((Expr::from(0.625 * root) / &level - 1.375) / &level + 0.25 * root) / &level;
                &level * &level * 0.25 + small - 0.125
            }
        };
        let counts = map(program, denoised.size(), counts.max(0.0))?;
        let mean = reduce(program, Statistic::Mean, counts)?;
        Ok(Expr::from(0.0).less(&mean).choose(&self.mean / &mean, 0.0) * counts)
    }
}

impl Noise {
    /// Has `denoise` work on the white form of `count` planes, given that noise's deviation if it is known.
    pub(crate) fn around(
        self,
        program: &mut Program,
        sigma: Option<f64>,
        [input, output]: [Plane; 2],
        count: usize,
        denoise: impl FnOnce(&mut Program, [Plane; 2], Option<Expr>) -> Result<()>,
    ) -> Result<()> {
        if self == Self::Gaussian {
            return denoise(program, [input, output], sigma.map(Expr::from));
        }
        let [white, denoised] =
            [(); 2].map(|()| program.temporary_planes(&vec![input.size(); count]));
        let noisy = input.and_following(count);
        let stabilisers = noisy
            .iter()
            .map(|&plane| Stabiliser::new(program, self, sigma, plane))
            .collect::<Result<Vec<_>>>()?;
        program.push(Map::new((0..count).map(|n| (white[n], stabilisers[n].forward(noisy[n])))))?;
        let mut sum = Expr::from(0.0);
        for (stabiliser, (&noisy, &white)) in stabilisers.iter().zip(noisy.iter().zip(&white)) {
            sum = sum
                + match sigma {
                    Some(sigma) => {
                        if self == Self::Poisson { f64::from(sigma > 0.0) } else { sigma }.into()
                    }
                    // Dark parts keep less noise than the rest, and would pull an estimate down.
                    None => noise::estimate_where(program, white, noisy, &stabiliser.mean)?,
                };
        }
        let sigma = map(program, (1, 1), sum / count as f64)?;
        denoise(program, [white[0], denoised[0]], Some(sigma.into()))?;
        let restore = |n: usize| {
            stabilisers[n]
                .inverse(program, denoised[n])
                .and_then(|formula| map(program, input.size(), formula))
        };
        let restored = (0..count).map(restore).collect::<Result<Vec<_>>>()?;
        program.push(Map::new(
            output.and_following(count).into_iter().zip(restored.into_iter().map(Expr::from)),
        ))
    }
}
