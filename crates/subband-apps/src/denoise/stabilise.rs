//! Noise that grows with the brightness, made white for a denoiser and then turned back.

use ndarray::{ArrayRef, Dimension};
use subband_backend::op::{Expr, Map};
use subband_backend::{Error, Plane, Program, Real, Result, SampleCheck};
use subband_signal::robust;

use crate::Noise;
use crate::noise::difference;
use crate::noise::model::PlaneNoise;
use crate::statistics::{outliers, valid};
use crate::steps::map;

/// What is added before the logarithm, as a share of the mean. It lets zeros in, and shortens their tail.
const FLOOR: f64 = 0.1;
/// The least brightness of one count, likewise.
const LEAST_COUNT: f64 = 1e-4;
/// The most that the negative samples may weigh, against the positive ones.
const NEGATIVE_SHARE: f64 = 0.25;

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
        if noise.is_additive() {
            return Ok(Self { noise, mean: 0.0.into(), unit: 1.0.into() });
        }
        let positive = map(program, noisy.size(), Expr::from(noisy).max(0.0))?;
        let mean = valid::mean(program, positive)?;
        let unit = match (noise, sigma) {
            (Noise::Speckle, _) => &mean * FLOOR,
            (_, Some(sigma)) => (&mean * LEAST_COUNT).max(sigma * sigma),
            _ => (&mean * LEAST_COUNT).max(difference::variance(program, positive)? / &mean),
        };
        let unit = map(program, (1, 1), Expr::from(0.0).less(&mean).choose(unit, 1.0))?.into();
        Ok(Self { noise, mean, unit })
    }

    pub fn forward(&self, picture: Plane) -> Expr {
        let counts = Expr::from(picture).max(0.0) / &self.unit;
        match self.noise {
            Noise::Auto | Noise::Camera | Noise::Gaussian => picture.into(),
            Noise::Speckle => (counts + 1.0).ln(),
            Noise::Poisson => (counts + 0.375).sqrt() * 2.0,
        }
    }

    /// The mean of a logarithm or a root is too low by a factor, which is found from the image's own mean.
    pub fn inverse(&self, program: &mut Program, denoised: Plane) -> Result<Expr> {
        let counts = match self.noise {
            Noise::Auto | Noise::Camera | Noise::Gaussian => return Ok(denoised.into()),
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
        let mean = valid::mean(program, counts)?;
        Ok(Expr::from(0.0).less(&mean).choose(&self.mean / &mean, 0.0) * counts)
    }
}

/// The planes of one run of a denoiser. It adds to `base` what it would change in `noisy`.
#[derive(Clone, Copy)]
pub(crate) struct Ports {
    pub noisy: Plane,
    pub base: Plane,
    pub output: Plane,
}

fn check_positive(probes: &[f64]) -> Result<()> {
    let [low, high] = robust::quantiles(probes, [robust::TAIL, 1.0 - robust::TAIL]);
    // The least value may be an outlier, or the marker of missing samples.
    let least = probes.iter().copied().fold(f64::INFINITY, f64::min);
    let levels = probes.iter().filter(|&&x| x > least).map(|x| x.max(low).min(high));
    let [negative, positive] =
        [-1.0, 1.0].map(|sign| levels.clone().map(|x| (sign * x).max(0.0)).sum::<f64>());
    if negative <= NEGATIVE_SHARE * positive && !probes.iter().all(|&x| x < 0.0) {
        return Ok(());
    }
    Err(Error::Invalid(
        "speckle and Poisson noise need intensities or counts, and much of this image is negative: if it is in \
         decibels, choose gaussian noise or convert it by 10^(x/10); if an offset was subtracted, add it back"
            .into(),
    ))
}

impl Noise {
    /// Refuses an image that cannot have this noise, such as one in decibels.
    ///
    /// The denoisers do so themselves for an image in host memory, but cannot for one that is already on a device.
    pub fn check<T: Real, D: Dimension>(self, picture: &ArrayRef<T, D>) -> Result<()> {
        let Some(check) = self.sample_check() else { return Ok(()) };
        let picture = picture.as_standard_layout();
        let samples = picture.as_slice().unwrap_or_default();
        check(&Vec::from_iter(robust::probes(samples.len()).map(|at| samples[at].into())))
    }

    pub(crate) fn sample_check(self) -> Option<SampleCheck> {
        (!self.is_additive()).then_some(check_positive)
    }

    /// The result `restored` for the plane `inliers`, with the outliers of `original` put back.
    pub(crate) fn with_outliers(self, restored: Expr, [original, inliers]: [Plane; 2]) -> Expr {
        let own = if self.is_additive() { original.into() } else { Expr::from(original).max(0.0) };
        (Expr::from(original) - inliers).choose(own, restored)
    }

    /// Has `denoise` work on the even form of `count` planes without their outliers. It is given that noise's standard deviation,
    /// unless it is to estimate that: in any form if it `models` the noise, and otherwise only if the noise is additive.
    /// It returns the noise that it took, and so does this.
    pub(crate) fn around(
        self,
        program: &mut Program,
        sigma: Option<f64>,
        [original, output]: [Plane; 2],
        (count, models): (usize, bool),
        denoise: impl FnOnce(&mut Program, Ports, Option<Expr>) -> Result<Vec<PlaneNoise>>,
    ) -> Result<Vec<PlaneNoise>> {
        let input = outliers::set_aside(program, original, count, (self, sigma))?;
        if self.is_additive() {
            let ports = Ports { noisy: input, base: original, output };
            return denoise(program, ports, sigma.map(Expr::from));
        }
        let [white, denoised] =
            [(); 2].map(|()| program.temporary_planes(&vec![input.size(); count]));
        let noisy = input.and_following(count);
        let stabilisers = noisy
            .iter()
            .map(|&plane| Stabiliser::new(program, self, sigma, plane))
            .collect::<Result<Vec<_>>>()?;
        program.push(Map::new((0..count).map(|n| (white[n], stabilisers[n].forward(noisy[n])))))?;
        let sigma = match sigma {
            Some(sigma) if self == Self::Poisson => Some(f64::from(sigma > 0.0).into()),
            Some(sigma) => Some(sigma.into()),
            None if models => None,
            None => {
                let mut sum = Expr::from(0.0);
                for n in 0..count {
                    // Dark parts keep less noise than the rest, and would pull an estimate down.
                    sum = sum
                        + difference::estimate_where(
                            program,
                            white[n],
                            noisy[n],
                            &stabilisers[n].mean,
                        )?;
                }
                Some(map(program, (1, 1), sum / count as f64)?.into())
            }
        };
        let ports = Ports { noisy: white[0], base: white[0], output: denoised[0] };
        let found = denoise(program, ports, sigma)?;
        let restore = |n: usize| {
            let restored = stabilisers[n].inverse(program, denoised[n])?;
            let planes = [original.and_following(count)[n], noisy[n]];
            map(program, input.size(), self.with_outliers(restored, planes))
        };
        let restored = (0..count).map(restore).collect::<Result<Vec<_>>>()?;
        program.push(Map::new(
            output.and_following(count).into_iter().zip(restored.into_iter().map(Expr::from)),
        ))?;
        Ok(found)
    }
}
