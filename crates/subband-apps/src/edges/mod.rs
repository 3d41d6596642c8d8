//! Edges, as in Mallat and Zhong, "Characterization of signals from multiscale edges" (1992), with Canny's hysteresis (1986).

mod points;

pub use points::{EdgeLocator, EdgePoint, EdgePoints};
use subband_backend::op::Direction::Split;
use subband_backend::op::{Expr, Hysteresis, Map, Stationary, Statistic};
use subband_backend::{DType, Error, Operator, Plane, Program, Result, Transform};
use subband_signal::Axis;
use subband_transforms::Atrous;

use crate::checks::check_amount;
use crate::noise::difference;
use crate::statistics::outliers::{self, Bulk};
use crate::statistics::valid;
use crate::steps::{filter, map, planes};

/// `tan(π/8)`: a gradient nearer than that to an axis lies along it.
const OCTANT: f64 = std::f64::consts::SQRT_2 - 1.0;
/// Noise alone passes this many of its standard deviations at 4 samples in a million.
const NOISE_MARGIN: f64 = 5.0;

/// Marks the maxima of the à trous gradient's modulus, with hysteresis, in each plane.
///
/// Thresholds are the height of a step, in the image's units. A mark at `[r, c]` stands for an edge
/// near `[r + 1/2, c + 1/2]`, so the last row and column have none.
#[derive(Debug, Clone, PartialEq)]
pub struct Edges {
    level: usize,
    low: Option<f64>,
    high: Option<f64>,
    mark: f64,
}

impl Edges {
    /// Level 2, marks of 1, and thresholds from each image.
    ///
    /// The high threshold is twice the modulus's root mean square, or half its peak if that is less, both for
    /// the image without its outliers, but at least 5 standard deviations of the estimated noise. Unless both are given, low is half of high.
    pub fn new() -> Self {
        Self { level: 2, low: None, high: None, mark: 1.0 }
    }

    /// Chooses the level, from 1 to 16. Each one smooths twice as widely as the last.
    pub fn with_level(self, level: usize) -> Self {
        Self { level, ..self }
    }

    /// Sets the least modulus of a mark.
    pub fn with_low(self, low: f64) -> Self {
        Self { low: Some(low), ..self }
    }

    /// Sets the modulus that some mark of each curve must reach.
    pub fn with_high(self, high: f64) -> Self {
        Self { high: Some(high), ..self }
    }

    /// Sets the value of a mark. Other samples are 0.
    pub fn with_mark(self, mark: f64) -> Self {
        Self { mark, ..self }
    }

    /// `[dy, dx]` on the same grid, without the last row and column, which only mirror those before.
    fn gradient(&self, program: &mut Program, mut image: Plane) -> Result<[Plane; 2]> {
        let size = image.size();
        for scale in 0..self.level - 1 {
            let [smooth, ..] = Atrous::stencils(Split, scale, size);
            image = filter(program, image, smooth, size)?;
        }
        let [_, mut across, mut down] = Atrous::stencils(Split, self.level - 1, size);
        if self.level == 1 {
            (across[0].taps, down[1].taps) = (vec![0.5; 2], vec![0.5; 2]);
        }
        let [dy, dx] = planes(program, (size.0.max(2) - 1, size.1.max(2) - 1));
        program
            .push(Stationary::new(Split, image, vec![(dy, down), (dx, across)]))
            .map(|()| [dy, dx])
    }

    fn modulus(program: &mut Program, gradient: [Plane; 2], gain: f64) -> Result<Plane> {
        let [dy, dx] = gradient.map(Expr::from);
        // Beside an outlier the squares may overflow.
        let ceiling = if program.dtype() == DType::F64 { 1e300 } else { 1e37 };
        map(program, gradient[0].size(), ((&dy * &dy + &dx * &dx).sqrt() * gain).min(ceiling))
    }

    /// The high threshold for an image with no noise.
    ///
    /// In the modulus, an outlier looks like a small object, so it is taken out of the image first.
    fn contrast(&self, program: &mut Program, image: Plane, gain: f64) -> Result<Expr> {
        let width = Bulk::of(program, image, 1)?.width();
        let inliers = map(program, image.size(), outliers::for_statistics(image, &width))?;
        let gradient = self.gradient(program, inliers)?;
        let modulus = Self::modulus(program, gradient, gain)?;
        let whole = valid::windows(program, modulus.size())?;
        let mut reduce = |statistic| valid::reduce_where(program, statistic, modulus, whole);
        let typical = reduce(Statistic::MeanSquare)?.sqrt() * 2.0;
        Ok(typical.min(reduce(Statistic::Peak)? * 0.5))
    }

    fn thresholds(&self, program: &mut Program, image: Plane, gain: f64) -> Result<[Expr; 2]> {
        let high = match (self.low, self.high) {
            (_, Some(high)) => high.into(),
            (Some(low), None) => Expr::from(low) * 2.0,
            (None, None) => {
                // At level 1 the gradient is also the mean of two lines.
                let averaging = if self.level == 1 { 0.5f64.sqrt() } else { 1.0 };
                let spread = Atrous::new(self.level).noise_gains()?.scales[self.level - 1][0]
                    * averaging
                    * gain;
                self.contrast(program, image, gain)?
                    .max(difference::estimate(program, image)? * (NOISE_MARGIN * spread))
            }
        };
        Ok([self.low.map_or(&high * 0.5, Expr::from), high])
    }

    /// A plane that is 1 at each mark, and the modulus around every sample.
    fn find(&self, program: &mut Program, image: Plane) -> Result<(Plane, Ridge)> {
        let gain = Atrous::new(self.level).step_gains()?[self.level - 1].recip();
        // The thresholds come first, so that the gradient reuses their scratch memory.
        let [low, high] = self.thresholds(program, image, gain)?;
        let limits = planes::<2>(program, (1, 1));
        program.push(Map::new(limits.into_iter().zip([low, high])))?;

        let gradient = self.gradient(program, image)?;
        let [dy, dx] = gradient.map(Expr::from);
        let modulus = Self::modulus(program, gradient, gain)?;
        let ridge = Ridge::new(modulus, &dy, &dx);
        let inside = Expr::index(Axis::Row).less(image.rows as f64 - 1.0)
            * Expr::index(Axis::Column).less(image.cols as f64 - 1.0);
        // On an even slope, only rounding tells a sample's modulus from its neighbours'. That
        // follows the sample's size, or what the slope reaches within a few hundred samples.
        let epsilon =
            if program.dtype() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
        let rounding = (Expr::from(image).abs()
            + &ridge.at * f64::from(256 >> self.level).max(1.0))
            * (8.0 * epsilon);
        let stands_out = (ridge.before.min(&ridge.after) + rounding).less(&ridge.at) * inside;
        let crest =
            ridge.at.less(&ridge.after).choose(0.0, ridge.before.less(&ridge.at) * stands_out);
        let grade = ridge.at.less(limits[0]).choose(0.0, ridge.at.less(limits[1]).choose(1.0, 2.0));
        let candidates = valid::only(program.validity(), crest * grade, 0.0);
        let (candidates, [marks]) =
            (map(program, image.size(), candidates)?, planes(program, image.size()));
        program.push(Hysteresis::new(candidates, marks)).map(|()| (marks, ridge))
    }
}

/// The modulus at a sample and at its two neighbours along the gradient.
struct Ridge {
    before: Expr,
    at: Expr,
    after: Expr,
    /// The step to the next neighbour, as `[rows, columns]`.
    step: [Expr; 2],
}

impl Ridge {
    fn new(modulus: Plane, dy: &Expr, dx: &Expr) -> Self {
        let (has_rows, has_cols) =
            ((dx.abs() * OCTANT).less(dy.abs()), (dy.abs() * OCTANT).less(dx.abs()));
        let rising = (dx * dy).less(0.0);
        let along = |of: &dyn Fn([i32; 2]) -> Expr| {
            has_rows.choose(
                has_cols.choose(rising.choose(of([-1, 1]), of([1, 1])), of([1, 0])),
                of([0, 1]),
            )
        };
        Self {
            before: along(&|step| Expr::near(modulus, step.map(|by| -by))),
            at: modulus.into(),
            after: along(&|step| Expr::near(modulus, step)),
            step: [0, 1].map(|axis| along(&|step| f64::from(step[axis]).into())),
        }
    }
}

impl Default for Edges {
    fn default() -> Self {
        Self::new()
    }
}

impl Operator for Edges {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        self.output_size(input.rows, input.cols)?;
        let (marks, _) = self.find(program, input)?;
        program.push(Map::new([(output, Expr::from(marks) * self.mark)]))
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        Atrous::new(self.level).band_sizes(rows, cols)?;
        check_amount("the low threshold", self.low)?;
        check_amount("the high threshold", self.high)?;
        check_amount("the mark", Some(self.mark))?;
        match (self.low, self.high) {
            (Some(low), Some(high)) if low > high => Err(Error::Invalid(format!(
                "the low threshold, {low}, is above the high one, {high}"
            ))),
            _ => Ok((rows, cols)),
        }
    }
}
