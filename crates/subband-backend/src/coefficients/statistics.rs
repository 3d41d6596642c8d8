//! Statistics and histograms of bands.

use ndarray::Array2;
use subband_signal::Axis;

use super::edit::{map, program_on, put_out, reduce};
use crate::op::{Expr, Regional, Statistic, Summary};
use crate::{Band, Bands, Coefficients, Error, Plane, Real, Result};

/// The counts that share a bin. More of them wait less for each other, and stay exact in `f32` for longer.
const LANES: usize = 64;

/// The statistics of one band of one image.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct BandStatistics {
    pub mean: f64,
    pub deviation: f64,
    pub mean_magnitude: f64,
    pub mean_square: f64,
    pub least: f64,
    pub greatest: f64,
}

impl<T: Real> Coefficients<T> {
    /// Those of every band, for each image of the batch. They describe its texture.
    pub fn statistics(&self) -> Result<Vec<Bands<BandStatistics>>> {
        let ((mut program, bands), mut numbers) = (program_on(self.layout(), T::DTYPE), Vec::new());
        for (_, &plane) in bands.iter() {
            let mean = reduce(&mut program, Statistic::Mean, plane)?;
            let centred = map(&mut program, plane, Expr::from(plane) - mean)?;
            let magnitudes = map(&mut program, plane, Expr::from(plane).abs())?;
            numbers.push(mean);
            for (statistic, input) in [
                (Statistic::MeanSquare, centred),
                (Statistic::Mean, magnitudes),
                (Statistic::Least, plane),
                (Statistic::Greatest, plane),
            ] {
                numbers.push(reduce(&mut program, statistic, input)?);
            }
        }
        put_out(&mut program, &numbers)?;
        let numbers = self.numbers(&*self.run(&program)?[0])?;
        let picture = |row: ndarray::ArrayView1<'_, f64>| {
            let mut numbers = row.iter().copied();
            let mut band = |_: &Plane| {
                let [mean, variance, mean_magnitude, least, greatest] =
                    [(); 5].map(|()| numbers.next().unwrap_or_default());
                BandStatistics {
                    mean,
                    deviation: variance.sqrt(),
                    mean_magnitude,
                    mean_square: variance + mean * mean,
                    least,
                    greatest,
                }
            };
            let scales =
                bands.scales.iter().map(|planes| planes.iter().map(&mut band).collect()).collect();
            Bands::new(bands.lowpass.as_ref().map(band), scales)
        };
        Ok(numbers.outer_iter().map(picture).collect())
    }

    /// How many of a band's coefficients are in each of 1 to 65,536 equal `bins` of `range`, with a row for each
    /// image of the batch. The end bins also take what lies beyond them.
    pub fn histogram(
        &self,
        band: Band,
        range: std::ops::Range<f64>,
        bins: usize,
    ) -> Result<Array2<usize>> {
        self.layout().band_shape(band)?;
        let width = range.end - range.start;
        if !(width > 0.0 && width.is_finite() && (1..=1 << 16).contains(&bins)) {
            return Err(Error::Invalid(format!(
                "a histogram needs a finite, rising range and 1 to 65536 bins, not {range:?} and {bins}"
            )));
        }
        let (mut program, bands) = program_on(self.layout(), T::DTYPE);
        let (plane, col) = (*bands.get(band).expect("it has a shape"), Expr::index(Axis::Column));
        let bin = ((Expr::from(plane) - range.start) * (bins as f64 / width))
            .floor()
            .max(0.0)
            .min(bins as f64 - 1.0);
        let lane = &col - (&col * (LANES as f64).recip()).floor() * LANES as f64;
        let (labels, ones) = (
            map(&mut program, plane, bin * LANES as f64 + lane)?,
            map(&mut program, plane, 1.0.into())?,
        );
        let counts = program.output(bins * LANES).plane(0, 1, bins * LANES);
        program.push(Regional::new(Summary::Total, ones, labels, counts))?;
        let counts = self.numbers(&*self.run(&program)?[0])?;
        Ok(Array2::from_shape_fn((counts.nrows(), bins), |(item, bin)| {
            (0..LANES).map(|lane| counts[[item, bin * LANES + lane]] as usize).sum()
        }))
    }
}
