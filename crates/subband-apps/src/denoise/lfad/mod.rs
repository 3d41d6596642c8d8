//! Locally- and feature-adaptive diffusion, after Mandava, Regentova and Bebis (2014), doi:10.12785/amis/080101.

mod diffusion;
mod merge;
mod oracle;
mod sure;

pub use oracle::{LfadOracle, OraclePlan};
use subband_backend::op::{Diffuse, Expr, Map};
use subband_backend::{Operator, Plane, Program, Result, SampleCheck};

use self::diffusion::{Links, Settings};
use crate::checks::check_noise;
use crate::denoise::colour;
use crate::denoise::stabilise::Ports;
use crate::noise::colour::OPPONENTS;
use crate::noise::estimate::Estimate;
use crate::noise::model::PlaneNoise;
use crate::statistics::range::Range;
use crate::steps::{maps, planes};
use crate::{Noise, NoiseLevel};

/// With less noise than this, in gray levels, an image is left as it is.
const LEAST_SIGMA: f64 = 1e-3;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mode {
    Plus,
    Blind,
}

/// Removes white noise by diffusion, which each neighbourhood stops by its own estimate of the error.
///
/// Nothing leaves the device on the way. A flat image, or one with no noise, comes back bit for bit.
#[derive(Debug, Clone, PartialEq)]
pub struct Lfad {
    mode: Mode,
    settings: Settings,
    sigma: Option<f64>,
    strength: f64,
    noise: Noise,
    colour: bool,
    range: Range,
}

impl Lfad {
    /// Diffusion along edges, in 24 steps with a lambda of 0.16. It is the better of the two.
    pub fn plus() -> Self {
        let settings = Settings { lambda: 0.16, steps: 24 };
        Self {
            mode: Mode::Plus,
            settings,
            sigma: None,
            strength: 1.0,
            noise: Noise::default(),
            colour: false,
            range: Range::default(),
        }
    }

    /// The diffusion of [`LfadOracle`], in 64 steps with a lambda of 0.6, but with no need of the clean image.
    pub fn blind() -> Self {
        Self { mode: Mode::Blind, settings: Settings::PUBLISHED, ..Self::plus() }
    }

    /// Gives the noise's standard deviation, in the image's units, in place of [`Self::noise_level`]'s.
    pub fn with_sigma(self, sigma: f64) -> Self {
        Self { sigma: Some(sigma), ..self }
    }

    /// Scales the noise that it assumes.
    pub fn with_strength(self, strength: f64) -> Self {
        Self { strength, ..self }
    }

    /// Chooses the kind of noise. Speckle and Poisson noise do not use the range.
    pub fn with_noise(self, noise: Noise) -> Self {
        Self { noise, ..self }
    }

    /// Chooses the roughness that stops diffusion, from 0.001 to 1000.
    pub fn with_lambda(self, lambda: f64) -> Self {
        Self { settings: Settings { lambda, ..self.settings }, ..self }
    }

    /// Chooses 1 to 256 steps.
    pub fn with_steps(self, steps: usize) -> Self {
        Self { settings: Settings { steps, ..self.settings }, ..self }
    }

    /// Whether each three planes are the red, green and blue of one image. They then share a range, and
    /// [`Self::plus`] works on their brightness and two differences, which is better by 1 to 2 dB.
    pub fn with_colour(self, colour: bool) -> Self {
        Self { colour, ..self }
    }

    /// Gives black and white, such as 0 and 255. By default they are each image's minimum and maximum without its outliers.
    pub fn with_range(self, black: f64, white: f64) -> Self {
        Self { range: Range(Some([black, white])), ..self }
    }

    /// What estimates the standard deviation of additive noise: one sample for each plane.
    pub fn noise_level(&self) -> impl Operator + use<> {
        let noise = if self.noise.is_additive() { self.noise } else { Noise::default() };
        NoiseLevel::new().with_noise(noise).with_colour(self.colour && self.mode == Mode::Plus)
    }

    /// The weights of the input's planes in each one that is denoised.
    fn mixtures(&self) -> Vec<Vec<f64>> {
        let count = self.planes().0;
        match self.mode {
            Mode::Plus if self.colour => OPPONENTS.map(Vec::from).into(),
            _ => (0..count).map(|own| (0..count).map(|n| f64::from(n == own)).collect()).collect(),
        }
    }

    /// What is added to `noisy` to denoise it, if `sigma` is not too small.
    fn change(
        &self,
        program: &mut Program,
        noisy: Plane,
        sigma: Plane,
        level: &Expr,
    ) -> Result<Expr> {
        let Settings { lambda, steps } = self.settings;
        if self.mode == Mode::Blind {
            let links = Links::new(program, noisy, level, lambda)?;
            return sure::blend(program, noisy, sigma, steps, |program, pair, _| {
                maps(program, noisy.size(), pair.map(|plane| links.step(plane)))
            });
        }
        sure::blend(program, noisy, sigma, steps, |program, pair, step| {
            let (next, factor) =
                (planes(program, noisy.size()), 0.4 * (1.0 + 2.0 * 0.5f64.powi(step as i32)));
            program
                .push(Diffuse::new(pair.into(), sigma, factor, lambda, next.into()))
                .map(|()| next)
        })
    }
}

/// The sum of the planes from `first` on, less `black`, under `weights`. Then the length of the weights.
fn mix(program: &mut Program, first: Plane, weights: &[f64], black: &Expr) -> Result<(Plane, f64)> {
    let terms =
        first.and_following(weights.len()).into_iter().zip(weights).filter(|term| *term.1 != 0.0);
    let sum =
        terms.map(|(plane, &weight)| (Expr::from(plane) - black) * weight).reduce(|a, b| a + b);
    let [mixture] = maps(program, first.size(), [sum.unwrap_or(0.0.into())])?;
    Ok((mixture, weights.iter().map(|weight| weight * weight).sum::<f64>().sqrt()))
}

impl Lfad {
    /// The standard deviation in each of the `mixtures`, which come with the lengths of their weights. Then the
    /// noise in each plane of the `pictures`.
    fn noise_of(
        &self,
        program: &mut Program,
        pictures: [Plane; 2],
        mixtures: &[(Plane, f64)],
        sigma: Option<Expr>,
    ) -> Result<(Vec<Expr>, Vec<PlaneNoise>)> {
        let count = mixtures.len();
        if let Some(sigma) = sigma {
            let each = match *mixtures {
                [a, b, c] if self.mode == Mode::Plus => {
                    colour::share_out(program, &sigma, [a, b, c])?.into()
                }
                _ => vec![sigma.clone(); count],
            };
            let sigmas = each.into_iter().zip(mixtures).map(|(sigma, mixture)| sigma * mixture.1);
            return Ok((sigmas.collect(), vec![PlaneNoise::white(sigma); count]));
        }
        if self.mode == Mode::Plus {
            let estimate = Estimate::new(program, pictures, count, self.noise, &[])?;
            let sigmas =
                self.mixtures().into_iter().map(|weights| estimate.noise_in(&weights).sigma);
            return Ok((sigmas.collect(), estimate.noise()));
        }
        let mut found = Vec::new();
        for plane in 0..count {
            let alone = pictures.map(|first| first.and_following(count)[plane]);
            found.extend(Estimate::new(program, alone, 1, self.noise, &[])?.noise());
        }
        Ok((found.iter().map(|plane| plane.sigma.clone()).collect(), found))
    }

    fn white(
        &self,
        program: &mut Program,
        Ports { noisy: input, base, output }: Ports,
        sigma: Option<Expr>,
    ) -> Result<Vec<PlaneNoise>> {
        let (size, count) = (input.size(), self.planes().0);
        let [black, level] = self.range.under(self.noise).levels(program, input, count)?;
        let mut results = Vec::from_iter(base.and_following(count).into_iter().map(Expr::from));
        let mixed = |weights: Vec<f64>| Ok((mix(program, input, &weights, &black)?, weights));
        let mixtures = self.mixtures().into_iter().map(mixed).collect::<Result<Vec<_>>>()?;
        let planes = Vec::from_iter(mixtures.iter().map(|mixture| mixture.0));
        let (sigmas, found) = self.noise_of(program, [base, input], &planes, sigma)?;
        for (((noisy, length), weights), sigma) in mixtures.into_iter().zip(sigmas) {
            let sigma = sigma * self.strength;
            let least = &level * (LEAST_SIGMA * length);
            let [sigma, quiet] = maps(program, (1, 1), [sigma.max(&least), sigma.less(&least)])?;
            let mut change =
                Expr::from(quiet).choose(0.0, self.change(program, noisy, sigma, &level)?);
            // One formula can read only so many arrays.
            if count > 1 {
                change = maps(program, size, [change])?[0].into();
            }
            for (result, weight) in results.iter_mut().zip(weights).filter(|term| term.1 != 0.0) {
                *result = &*result + &change * (weight / (length * length));
            }
        }
        program.push(Map::new(output.and_following(count).into_iter().zip(results)))?;
        Ok(found)
    }

    /// Appends its ops, and returns the noise that they remove from each plane, which they take for white.
    pub(super) fn push(
        &self,
        program: &mut Program,
        input: Plane,
        output: Plane,
    ) -> Result<Vec<PlaneNoise>> {
        self.output_size(input.rows, input.cols)?;
        self.noise.around(
            program,
            self.sigma,
            [input, output],
            (self.planes().0, false),
            |program, ports, sigma| self.white(program, ports, sigma),
        )
    }
}

impl Operator for Lfad {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        self.push(program, input, output).map(drop)
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        check_noise(self.noise, self.sigma, self.strength)?;
        self.settings.check().and(self.range.check()).map(|()| (rows, cols))
    }

    fn planes(&self) -> (usize, usize) {
        if self.colour { (3, 3) } else { (1, 1) }
    }

    fn sample_check(&self) -> Option<SampleCheck> {
        self.noise.sample_check()
    }
}
