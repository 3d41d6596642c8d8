//! The method of Mandava, Regentova and Bebis (2014) in full, which stops each region's diffusion by the true error.

use std::fmt::{self, Debug};

use subband_backend::op::{Expr, Map, Statistic, Summary};
use subband_backend::{
    Device, DeviceArray, Error, Operator, Plane, Program, Real, Result, Routine, Shape,
};

use super::diffusion::{Feature, Links, Settings};
use super::merge::{NONE, Regions};
use crate::checks::{check_limit, check_range};
use crate::denoise::stabilise::Stabiliser;
use crate::statistics::outliers;
use crate::statistics::range::Range;
use crate::steps::{Size, map, maps, reduce};
use crate::{Noise, Slic};

/// The side of a first region.
const STEP: usize = 8;
/// Ten times the ratio of variances that merges at first.
const TENTHS: f64 = 11.0;
/// A pass that leaves this much of the error is the last.
const STALL: f64 = 0.998;
/// The planes that a plan holds beside its scratch.
const PICTURES: usize = 7;

/// Locally- and feature-adaptive diffusion as published. **It needs the clean image**, so it is for experiments.
///
/// Each superpixel takes the number of steps that brings it nearest to the clean image. Regions of like variance
/// then merge, and it goes on from there until that gains no more. [`Lfad`](crate::Lfad) needs no clean image.
#[derive(Debug, Clone, PartialEq)]
pub struct LfadOracle {
    settings: Settings,
    merges: usize,
    noise: Noise,
    range: Range,
    limit: Option<usize>,
}

impl Default for LfadOracle {
    fn default() -> Self {
        Self::new()
    }
}

impl LfadOracle {
    /// The defaults are a lambda of 0.6, 64 steps in each pass, and at most 8 rounds of merging.
    pub fn new() -> Self {
        Self {
            settings: Settings::PUBLISHED,
            merges: 8,
            noise: Noise::Gaussian,
            range: Range::default(),
            limit: None,
        }
    }

    /// Chooses the roughness that stops diffusion, from 0.001 to 1000. The published value is 10.
    pub fn with_lambda(self, lambda: f64) -> Self {
        Self { settings: Settings { lambda, ..self.settings }, ..self }
    }

    /// Chooses 1 to 256 steps in each pass.
    pub fn with_steps(self, steps: usize) -> Self {
        Self { settings: Settings { steps, ..self.settings }, ..self }
    }

    /// Chooses the kind of noise. Speckle and Poisson noise do not use the range.
    pub fn with_noise(self, noise: Noise) -> Self {
        Self { noise, ..self }
    }

    /// Chooses the most rounds of merging, up to 1000.
    pub fn with_merges(self, merges: usize) -> Self {
        Self { merges, ..self }
    }

    /// Gives black and white, such as 0 and 255. By default they are the noisy image's minimum and maximum without its outliers.
    pub fn with_range(self, black: f64, white: f64) -> Self {
        Self { range: Range(Some([black, white])), ..self }
    }

    /// Refuses an image that needs more than this many bytes on the device.
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// What makes the feature that slows diffusion down: 0 where the image is smoothest, and 1 where it is busiest.
    pub fn feature(&self) -> impl Operator + use<> {
        Roughness(self.range)
    }

    /// Checks the settings.
    pub fn check(&self) -> Result<()> {
        check_range("the number of merges", self.merges, 0..=1000)?;
        self.settings.check().and(self.range.check())
    }

    /// Compiles it for gray images of `(rows, cols)`, and allocates all that it needs.
    pub fn plan<T: Real>(&self, device: &Device, size: (usize, usize)) -> Result<OraclePlan<T>> {
        self.check()?;
        Slic::step(STEP).step_for(size)?;
        Shape::from(size).check_input()?;
        let [mut start, mut pass, mut merge, mut finish] =
            [(); 4].map(|()| Program::new(T::DTYPE, 1));
        let count = self.start(&mut start, size)?;
        self.pass(&mut pass, size, count)?;
        Self::merge(&mut merge, size, count)?;
        self.finish(&mut finish, size)?;
        // The caller has three images there too.
        let arrays = (PICTURES + 3) * size.0 * size.1 * size_of::<T>();
        check_limit(device, &[&start, &pass, &merge, &finish], arrays, self.limit)?;
        let (routine, array) = (|program| Routine::new(device, program), || device.zeros(size));
        Ok(OraclePlan {
            merges: self.merges,
            routines: [routine(&start)?, routine(&pass)?, routine(&merge)?, routine(&finish)?],
            pictures: [array()?, array()?],
            labels: [array()?, array()?],
            fixed: device.zeros((3, size.0, size.1))?,
            numbers: [device.zeros((1, 2))?, device.zeros((1, 2))?],
            error: device.zeros((1, 1))?,
        })
    }

    /// The program from the noisy and the clean image, to the noisy one in gray levels, its labels, and what every pass
    /// reads: the links and the clean image. Returns the most labels that there can be.
    fn start(&self, program: &mut Program, size: Size) -> Result<usize> {
        let [noisy, clean] = [(); 2].map(|()| input(program, size));
        let [picture, labels] = [(); 2].map(|()| output(program, size));
        let fixed = program.output(3 * noisy.samples()).planes(&[size; 3]);
        let noisy = outliers::set_aside(program, noisy, 1, (self.noise, None))?;
        let clean = outliers::set_aside(program, clean, 1, (self.noise, None))?;
        let (stabiliser, noisy) = self.whitened(program, noisy)?;
        let [black, level] = self.range.under(self.noise).levels(program, noisy, 1)?;
        let mut clean = stabiliser.forward(clean);
        if !self.noise.is_additive() {
            // The noise's transform has a mean, which the way back removes.
            let gap = map(program, size, Expr::from(noisy) - &clean)?;
            clean = clean + reduce(program, Statistic::Mean, gap)?;
        }
        program.push(Map::new([(picture, (Expr::from(noisy) - &black) / &level)]))?;
        let [right, down] = Links::formulas(program, picture, &1.0.into(), self.settings.lambda)?;
        let [clean] = maps(program, size, [(clean - black) / level])?;
        program.push(Map::new(fixed.into_iter().zip([right, down, clean.into()])))?;
        Slic::step(STEP).with_smoothing(true).with_range(0.0, 255.0).push(program, picture, labels)
    }

    /// The program from an image, its labels and what is fixed, to each region's best snapshot and a measure of the error.
    fn pass(&self, program: &mut Program, size: Size, count: usize) -> Result<()> {
        let [mut picture, labels] = [(); 2].map(|()| input(program, size));
        let fixed = program.input(3 * picture.samples()).planes(&[size; 3]);
        let (regions, links) = (Regions { labels, count }, Links([fixed[0], fixed[1]]));
        let square = |picture: &Expr| (picture - fixed[2]) * (picture - fixed[2]);
        let [errors] = maps(program, size, [square(&picture.into())])?;
        let (mut least, mut best) =
            (regions.summary(program, Summary::Total, errors)?, Expr::from(picture));
        for _ in 0..self.settings.steps {
            // The step before is chosen from in the same pass.
            let next = links.step(picture);
            let [errors, next, chosen] = maps(program, size, [square(&next), next, best])?;
            let totals = Expr::from(regions.summary(program, Summary::Total, errors)?);
            let [lower, improved] =
                maps(program, (1, count), [totals.min(least), totals.less(least)])?;
            (picture, least, best) = (next, lower, regions.spread(improved).choose(next, chosen));
        }
        let [result, error] = [size, (1, 1)].map(|size| output(program, size));
        program.push(Map::new([(result, best)]))?;
        let mean = reduce(program, Statistic::Mean, least)?;
        program.push(Map::new([(error, mean)]))
    }

    /// The program from an image, its labels and the last round's numbers, to new labels and this round's.
    fn merge(program: &mut Program, size: Size, count: usize) -> Result<()> {
        let [picture, labels, tenths] = [size, size, (1, 1)].map(|size| input(program, size));
        let round = Regions { labels, count }.merge(program, picture, tenths.into())?;
        let (labels, numbers) = (output(program, size), program.output(2).planes(&[(1, 1); 2]));
        program.push(Map::new([(labels, round.labels)]))?;
        program.push(Map::new(numbers.into_iter().zip([round.tenths, round.ratio])))
    }

    /// The program from the noisy image and the result in gray levels, to the result in the image's units.
    fn finish(&self, program: &mut Program, size: Size) -> Result<()> {
        let [original, diffused] = [(); 2].map(|()| input(program, size));
        let inliers = outliers::set_aside(program, original, 1, (self.noise, None))?;
        let (stabiliser, noisy) = self.whitened(program, inliers)?;
        let [black, level] = self.range.under(self.noise).levels(program, noisy, 1)?;
        // Stored as it was at the start, so that what did not change comes back bit for bit.
        let [start] = maps(program, size, [(Expr::from(noisy) - black) / &level])?;
        let denoised = map(program, size, (Expr::from(diffused) - start) * level + noisy)?;
        let (result, restored) = (output(program, size), stabiliser.inverse(program, denoised)?);
        program.push(Map::new([(result, self.noise.with_outliers(restored, [original, inliers]))]))
    }

    fn whitened(&self, program: &mut Program, noisy: Plane) -> Result<(Stabiliser, Plane)> {
        let stabiliser = Stabiliser::new(program, self.noise, None, noisy)?;
        map(program, noisy.size(), stabiliser.forward(noisy)).map(|white| (stabiliser, white))
    }
}

#[derive(Debug)]
struct Roughness(Range);

impl Operator for Roughness {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        let [black, level] = self.0.levels(program, input, 1)?;
        let raised = map(program, input.size(), Expr::from(input) - black)?;
        let feature = Feature::new(program, raised, &level)?;
        program.push(Map::new([(output, feature.roughness())]))
    }
}

fn input(program: &mut Program, (rows, cols): Size) -> Plane {
    program.input(rows * cols).plane(0, rows, cols)
}

fn output(program: &mut Program, (rows, cols): Size) -> Plane {
    program.output(rows * cols).plane(0, rows, cols)
}

/// An [`LfadOracle`] compiled for one device, size and precision. A few numbers cross to the host in each round.
pub struct OraclePlan<T: Real> {
    merges: usize,
    /// The start, a pass, a round of merging, and the end.
    routines: [Routine; 4],
    /// In each pair, the first is current and the second is written.
    pictures: [DeviceArray<T>; 2],
    labels: [DeviceArray<T>; 2],
    numbers: [DeviceArray<T>; 2],
    fixed: DeviceArray<T>,
    error: DeviceArray<T>,
}

impl<T: Real> OraclePlan<T> {
    /// The device memory that it holds.
    pub fn scratch_bytes(&self) -> usize {
        let shape = self.fixed.shape();
        self.routines.iter().map(Routine::bytes).sum::<usize>()
            + PICTURES * shape.rows() * shape.cols() * size_of::<T>()
    }

    /// The denoised image, in a new array.
    pub fn run(
        &mut self,
        noisy: &DeviceArray<T>,
        clean: &DeviceArray<T>,
    ) -> Result<DeviceArray<T>> {
        let mut output = self.error.device().zeros(self.pictures[0].shape())?;
        self.run_into(noisy, clean, &mut output).map(|()| output)
    }

    /// Overwrites `output` with the denoised image.
    pub fn run_into(
        &mut self,
        noisy: &DeviceArray<T>,
        clean: &DeviceArray<T>,
        output: &mut DeviceArray<T>,
    ) -> Result<()> {
        let shape = self.pictures[0].shape();
        for (name, array) in [("noisy image", noisy), ("clean image", clean), ("output", output)] {
            if array.shape() != shape {
                return Err(Error::Invalid(format!(
                    "the {name} is {}, but must be {shape}",
                    array.shape()
                )));
            }
        }
        self.routines[0].run(
            &[noisy, clean],
            &mut [&mut self.pictures[0], &mut self.labels[0], &mut self.fixed],
        )?;
        self.numbers[0].assign(&ndarray::array![[T::from_f64(TENTHS), T::default()]])?;
        let mut error = self.pass()?;
        for _ in 0..self.merges {
            let ([labels, merged], [numbers, next]) = (&mut self.labels, &mut self.numbers);
            self.routines[2].run(&[&self.pictures[0], labels, numbers], &mut [merged, next])?;
            if next.to_ndarray()?[[0, 1]].into() >= NONE {
                break;
            }
            self.labels.reverse();
            self.numbers.reverse();
            let before = std::mem::replace(&mut error, self.pass()?);
            if error >= STALL * before {
                break;
            }
        }
        self.routines[3].run(&[noisy, &self.pictures[0]], &mut [output])
    }

    /// Returns the error that is left, in units that do not change.
    fn pass(&mut self) -> Result<f64> {
        let [picture, next] = &mut self.pictures;
        self.routines[1]
            .run(&[picture, &self.labels[0], &self.fixed], &mut [next, &mut self.error])?;
        self.pictures.reverse();
        Ok(self.error.to_ndarray()?[[0, 0]].into())
    }
}

impl<T: Real> Debug for OraclePlan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "OraclePlan({} {} on {})",
            self.pictures[0].shape(),
            T::DTYPE,
            self.error.device().info()
        )
    }
}
