//! What users are told of an image's noise.

use subband_backend::op::{Expr, Map};
use subband_backend::{Operator, Plane, Program, Result};
use subband_signal::Axis;

use super::Noise;
use super::curve::Curve;
use super::estimate::Estimate;
use crate::statistics::outliers;

/// A report has a sigma, whether it varies, and the two ends of the curve. The curve's variances, the correlation, and that between slices follow.
const HEAD: usize = 4;
const POINTS: usize = 33;

/// The noise that was found in a plane.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct NoiseModel {
    /// Its standard deviation, in the image's units. If that depends on the brightness, it is the root mean square.
    pub sigma: f64,
    /// Its correlation between samples that are so many rows and columns apart.
    pub correlation: [[f64; 8]; 8],
    /// Its correlation between neighbouring slices, if a volume was denoised by the collaborative method. Otherwise it is 0.
    pub depth_correlation: f64,
    /// If it depends on the brightness, rising levels across the image's range, each with the standard deviation there.
    pub curve: Vec<[f64; 2]>,
}

impl NoiseModel {
    /// The numbers for each plane in the second output of an operator that is reporting.
    #[doc(hidden)]
    pub const LEN: usize = HEAD + POINTS + 64 + 1;

    /// Reads that output.
    #[doc(hidden)]
    pub fn from_report(numbers: &[f64]) -> Vec<Self> {
        let read = |numbers: &[f64; Self::LEN]| {
            let [sigma, varies, low, high, ref rest @ ..] = *numbers;
            let (variances, correlation) = rest.split_at(POINTS);
            let point = |(n, variance): (usize, &f64)| {
                [low + (high - low) * n as f64 / (POINTS - 1) as f64, sigma * variance.sqrt()]
            };
            let curve =
                variances.iter().enumerate().map(point).filter(|_| sigma * varies > 0.0).collect();
            let entry = |at: usize| if sigma > 0.0 { correlation[at] } else { f64::from(at == 0) };
            let correlation =
                std::array::from_fn(|row| std::array::from_fn(|col| entry(8 * row + col)));
            Self { sigma, correlation, depth_correlation: entry(64), curve }
        };
        numbers.as_chunks().0.iter().map(read).collect()
    }

    /// The strongest of its correlations between neighbours along an axis. White noise has 0.
    pub fn neighbour_correlation(&self) -> f64 {
        let along = [self.correlation[0][1], self.correlation[1][0], self.depth_correlation];
        along.into_iter().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or_default()
    }
}

/// A [`NoiseModel`] within a program.
#[derive(Clone)]
pub(crate) struct PlaneNoise {
    pub sigma: Expr,
    /// Each channel's share of its variance, and that channel's correlation. White noise has none.
    pub correlations: Vec<(Expr, Plane)>,
    pub depth_correlation: Option<Expr>,
    /// It comes with the smallest and the largest level that it was found for.
    pub curve: Option<(Curve, [Expr; 2])>,
}

impl PlaneNoise {
    pub fn white(sigma: Expr) -> Self {
        Self { sigma, correlations: Vec::new(), depth_correlation: None, curve: None }
    }

    /// Gives the program another output, for [`NoiseModel::from_report`].
    pub fn report(program: &mut Program, planes: &[Self]) -> Result<()> {
        let (mut rows, col) = (Vec::new(), Expr::index(Axis::Column));
        let mut row = |formula: Expr| {
            let row = program.temporary_table(1, NoiseModel::LEN);
            program.push(Map::new([(row, formula)])).map(|()| Expr::from(row))
        };
        for Self { sigma, correlations, depth_correlation, curve } in planes {
            let offset = &col - (HEAD + POINTS) as f64;
            let parts =
                correlations.iter().map(|(share, table)| share * Expr::at(*table, 0.0, &offset));
            let correlation = parts.reduce(|a, b| a + b).unwrap_or(offset.less(1.0));
            let deep = depth_correlation.clone().unwrap_or(0.0.into());
            let correlation = offset.less(64.0).choose(correlation, deep);
            let mut middle = Expr::from(0.0);
            if let Some((curve, [low, high])) = curve {
                let level = (&col - HEAD as f64) / (POINTS - 1) as f64 * (high - low) + low;
                let head = [curve.varies(), low.clone(), high.clone()].into_iter().zip(1..);
                // One formula can have only so many terms.
                middle = row(head.fold(curve.at(level), |rest, (number, at)| {
                    (&col - f64::from(at)).choose(rest, number)
                }))?;
            }
            rows.push(row(col.choose(offset.less(0.0).choose(middle, correlation), sigma))?);
        }
        let all = program.output_table(rows.len(), NoiseModel::LEN).value;
        let outputs = all.plane(0, 1, NoiseModel::LEN).and_following(rows.len());
        program.push(Map::new(outputs.into_iter().zip(rows)))
    }
}

/// Estimates the standard deviation of the noise, as one sample for each plane.
///
/// It is [`NoiseModel::sigma`], and a session's summary has the whole model. Outliers, holes and flat areas such as black bars
/// are left out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NoiseLevel {
    noise: Noise,
    colour: bool,
    reports: bool,
}

impl NoiseLevel {
    /// The estimator.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses [`Noise::Gaussian`], which is even, or [`Noise::Camera`].
    pub fn with_noise(self, noise: Noise) -> Self {
        Self { noise, ..self }
    }

    /// Whether each three planes are the red, green and blue of one image. They are then estimated together, as the
    /// default denoiser does it.
    pub fn with_colour(self, colour: bool) -> Self {
        Self { colour, ..self }
    }

    /// Gives its program a second output with the models. Only a session runs that.
    #[doc(hidden)]
    pub fn reporting(self) -> Self {
        Self { reports: true, ..self }
    }
}

impl Operator for NoiseLevel {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        let count = self.planes().0;
        let noisy = outliers::set_aside(program, input, count, (self.noise, None))?;
        let found = Estimate::new(program, [input, noisy], count, self.noise, &[])?.noise();
        let sigmas = found.iter().map(|plane| plane.sigma.clone());
        program.push(Map::new(output.and_following(count).into_iter().zip(sigmas)))?;
        if self.reports { PlaneNoise::report(program, &found) } else { Ok(()) }
    }

    fn output_size(&self, _: usize, _: usize) -> Result<(usize, usize)> {
        if !self.noise.is_additive() {
            let why = format!(
                "the estimate takes auto, camera or gaussian noise, and auto finds {} noise",
                self.noise
            );
            return Err(subband_backend::Error::Invalid(why));
        }
        Ok((1, 1))
    }

    fn planes(&self) -> (usize, usize) {
        if self.colour { (3, 3) } else { (1, 1) }
    }
}
