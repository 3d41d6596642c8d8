//! Collaborative filtering. The groups are BM3D's (Dabov, Foi, Katkovnik and Egiazarian, 2007, doi:10.1109/TIP.2007.901238),
//! and the filters are of the kind of NL-Bayes and NL-Ridge.

mod preset;

pub use preset::CollaborativePreset;
use subband_backend::op::{Collaborate, Expr, Map, Resize, Stencil};
use subband_backend::{Operator, Plane, Program, Result, SampleCheck};
use subband_signal::Extension;

use crate::checks::check_noise;
use crate::denoise::colour;
use crate::denoise::stabilise::Ports;
use crate::noise::estimate::{Estimate, LEAST_SIGMA, white_patches};
use crate::noise::model::PlaneNoise;
use crate::steps::{filter, map, map_each};
use crate::{Noise, volumes};
use subband_transforms::axes;

/// A sample is cut off so many standard deviations from the bulk, where `f32` would lose the noise.
const MOST_DEVIATIONS: f64 = 3e5;
/// Clipping moves the mean of Gaussian noise by about `exp(−DECAY·z)` standard deviations, where it is seen `z` of them from the end.
const DECAY: f64 = 2.32;

/// Counts of few photons keep their mean in a window of this side, or in a cube of about as many samples.
const WINDOW: usize = 25;
const CUBE: usize = 9;

/// Removes noise by rebuilding each patch as a blend of similar ones. It has no trained weights.
///
/// Unless sigma is given, it estimates the noise's level, its correlation, and how it depends on the brightness. Nothing leaves
/// the device on the way. A flat image, or one with no noise, comes back bit for bit.
#[derive(Debug, Clone, PartialEq)]
pub struct Collaborative {
    preset: CollaborativePreset,
    noise: Noise,
    sigma: Option<f64>,
    strength: f64,
    colour: bool,
    dims: usize,
}

impl Default for Collaborative {
    fn default() -> Self {
        let (preset, noise) = Default::default();
        Self { preset, noise, sigma: None, strength: 1.0, colour: false, dims: 2 }
    }
}

impl Collaborative {
    /// The default preset, for gray images with noise that it estimates.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses how much work it does.
    pub fn with_preset(self, preset: CollaborativePreset) -> Self {
        Self { preset, ..self }
    }

    /// Chooses the kind of noise.
    pub fn with_noise(self, noise: Noise) -> Self {
        Self { noise, ..self }
    }

    /// Gives the standard deviation of white noise, in the image's units.
    pub fn with_sigma(self, sigma: f64) -> Self {
        Self { sigma: Some(sigma), ..self }
    }

    /// Scales the noise that it assumes.
    pub fn with_strength(self, strength: f64) -> Self {
        Self { strength, ..self }
    }

    /// Whether each three planes are the red, green and blue of one image. It then matches patches on their
    /// brightness, and filters that and two differences, which is better by about 2 dB.
    pub fn with_colour(self, colour: bool) -> Self {
        Self { colour, ..self }
    }

    /// Chooses 3 to filter a volume as one. The default is 2, which takes each slice alone.
    pub fn with_dims(self, dims: usize) -> Self {
        Self { dims, ..self }
    }

    /// The image as channels, with their noise.
    fn estimate(
        &self,
        program: &mut Program,
        ports: Ports,
        sigma: Option<Expr>,
    ) -> Result<Estimate> {
        let (count, pictures) = (self.planes().0, [ports.base, ports.noisy]);
        let Some(sigma) = sigma else {
            let searches = Vec::from_iter(self.preset.passes(self.dims).iter().map(|pass| pass.0));
            return Estimate::new(program, pictures, count, self.noise, &searches);
        };
        let mut white = Estimate::white(program, pictures, count)?;
        let sigma = sigma / &white.units.scale;
        white.sigmas = match white.channels[..] {
            [a, b, c] => {
                colour::share_out(program, &sigma, [a, b, c].map(|plane| (plane, 1.0)))?.into()
            }
            _ => vec![sigma],
        };
        Ok(white)
    }

    /// What the passes add to each plane, in the units of `estimate` and stabilised. Its channels have these `sigmas`.
    fn changes(
        &self,
        program: &mut Program,
        estimate: &Estimate,
        sigmas: &[Plane],
    ) -> Result<Vec<Plane>> {
        let (size, count) = (estimate.channels[0].size(), sigmas.len());
        let scaled = estimate.channels.iter().zip(sigmas).map(|(&channel, &sigma)| {
            (Expr::from(channel) / Expr::from(sigma).max(LEAST_SIGMA))
                .clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        });
        let mut noisy = map_each(program, size, scaled)?;
        let passes = self.preset.passes(self.dims);
        let sides =
            if self.dims == 3 { axes::sides_of(program, noisy[0]) } else { vec![size.0, size.1] };
        let padded = Vec::from_iter(sides.iter().map(|&side| side.max(passes[0].0.least_side())));
        if padded != sides {
            for plane in &mut noisy {
                *plane = mirrored(program, (*plane, &sides), &padded)?;
            }
            noisy = map_each(program, noisy[0].size(), noisy.iter().copied().map(Expr::from))?;
        }
        let mut last = Vec::new();
        for (pass, (search, tunings)) in passes.into_iter().enumerate() {
            let noise = match estimate.patches.get(pass) {
                Some(&noise) => noise,
                None => white_patches(program, search, search.dims(), count)?,
            };
            let output = program.temporary_planes(&vec![noisy[0].size(); count]);
            program.push(Collaborate {
                noisy: noisy.clone(),
                slice: (self.dims == 3).then(|| (padded[1], padded[2])),
                last,
                search,
                tunings,
                noise,
                output: output.clone(),
            })?;
            last = output;
        }
        let change =
            |channel: usize| (Expr::from(last[channel]) - noisy[channel]) * sigmas[channel];
        let changes = Vec::from_iter((0..count).map(change));
        let mixed = (0..count).map(|plane| estimate.mixing.plane(plane, &changes));
        // A formula crops an image by itself.
        if self.dims == 2 || padded == sides {
            return map_each(program, size, mixed);
        }
        let planes = map_each(program, noisy[0].size(), mixed)?;
        planes
            .into_iter()
            .map(|plane| volumes::resized(program, (plane, &padded), &sides))
            .collect()
    }

    fn even(
        &self,
        program: &mut Program,
        ports: Ports,
        sigma: Option<Expr>,
    ) -> Result<Vec<PlaneNoise>> {
        let (count, size) = (self.planes().0, ports.base.size());
        let estimate = self.estimate(program, ports, sigma)?;
        let assumed = estimate.sigmas.iter().map(|sigma| (sigma * self.strength).min(1e6));
        let assumed =
            Vec::from_iter(assumed.map(|sigma| sigma.less(LEAST_SIGMA).choose(0.0, sigma)));
        let variance =
            assumed.iter().fold(Expr::from(0.0), |sum, sigma| sum + sigma.squared()) / count as f64;
        // More strength removes more, but the noise is no greater for it.
        let variance = variance / self.strength.max(1.0).powi(2);
        let numbers = map_each(program, (1, 1), assumed.into_iter().chain([variance]))?;
        let changes = self.changes(program, &estimate, &numbers[..count])?;

        let (units, variance) = (&estimate.units, Expr::from(numbers[count]));
        let (deviation, mut results) = (variance.sqrt() * &units.scale, Vec::new());
        let planes = ports.base.and_following(count).into_iter().zip(changes);
        for ((base, mut change), [least, greatest]) in planes.zip(&units.extremes) {
            if let Some(stabiliser) = &estimate.stabiliser {
                change = map(
                    program,
                    size,
                    stabiliser.change(units.level(base), change.into(), &variance),
                )?;
            }
            if let Some([_, counted]) = &estimate.shape {
                change = without_drift(program, change, counted)?;
            }
            let mut result = Expr::from(base) + &units.scale * change;
            if let Some([clipped, _]) = &estimate.shape {
                let pull = |distance: Expr| {
                    ((&distance / &deviation).clamp(0.0, 30.0) * -DECAY).exp() * &deviation
                };
                let unclipped = &result + pull(greatest - &result) - pull(&result - least);
                result = (clipped * &variance).choose(unclipped, result);
            }
            result = result.clamp(least, greatest);
            // One formula can read only so many arrays.
            results.push(if count > 1 { map(program, size, result)?.into() } else { result });
        }
        program.push(Map::new(ports.output.and_following(count).into_iter().zip(results)))?;
        Ok(estimate.noise())
    }

    /// Appends its ops, and returns the noise of each plane.
    pub(super) fn push(
        &self,
        program: &mut Program,
        input: Plane,
        output: Plane,
    ) -> Result<Vec<PlaneNoise>> {
        self.output_size(input.rows, input.cols)?;
        let even = |program: &mut Program, ports, sigma| self.even(program, ports, sigma);
        self.noise.around(program, self.sigma, [input, output], (self.planes().0, true), even)
    }
}

/// An image or a volume with its far ends mirrored out to the sides `to`.
fn mirrored(program: &mut Program, array: (Plane, &[usize]), to: &[usize]) -> Result<Plane> {
    let [rows, cols] = *to else { return volumes::resized(program, array, to) };
    let larger = program.temporary_plane(rows, cols);
    program.push(Resize::new(array.0, larger)).map(|()| larger)
}

/// `change`, without its local mean if the image is of `counted` photons. Patches with none weigh more than those with one,
/// which would darken it.
fn without_drift(program: &mut Program, change: Plane, counted: &Expr) -> Result<Plane> {
    let mean =
        Stencil::new([1.0 / WINDOW as f64; WINDOW], -(WINDOW as i64 / 2), 1, Extension::Symmetric);
    let drift = match program.slice() {
        Some(_) => {
            volumes::local_mean(program, (change, &axes::sides_of(program, change)), CUBE, 1)?
        }
        None => filter(program, change, [mean.clone(), mean], change.size())?,
    };
    map(program, change.size(), Expr::from(change) - counted * drift)
}

impl Operator for Collaborative {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        self.push(program, input, output).map(drop)
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        volumes::check_dims(self.dims)?;
        check_noise(self.noise, self.sigma, self.strength).map(|()| (rows, cols))
    }

    fn planes(&self) -> (usize, usize) {
        if self.colour { (3, 3) } else { (1, 1) }
    }

    fn dims(&self) -> usize {
        self.dims
    }

    fn sample_check(&self) -> Option<SampleCheck> {
        self.noise.sample_check()
    }
}
