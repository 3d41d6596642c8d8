//! Each mark's place, to a fraction of a sample.

use subband_backend::op::{Expr, Map};
use subband_backend::{
    Description, Device, Image, Operator, Plane, Program, Real, Result, Rows, Samples, Sink, Source,
};

use super::{Edges, Ridge};

/// A mark of [`Edges`], placed between the samples.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct EdgePoint {
    /// Its image in the batch.
    pub plane: usize,
    /// The `[row, column]` of the mark.
    pub sample: [usize; 2],
    /// Where the modulus peaks, with the centres of samples at whole numbers.
    pub position: [f64; 2],
    /// The modulus at the mark.
    pub strength: f64,
}

impl Edges {
    /// The marks of `image` in row-major order, each with its place to a fraction of a sample.
    pub fn points<T: Real>(
        &self,
        device: &Device,
        image: &(impl Image<T> + ?Sized),
    ) -> Result<Vec<EdgePoint>> {
        let mut plan = device.prepare::<T>(self.locator(), image.picture_shape()?)?;
        let (found, mut points) = (plan.run(image)?.to_ndarray()?, EdgePoints::default());
        subband_backend::copy(&found, &found.description()?, &mut points)?;
        Ok(points.into_points())
    }

    /// What makes the result that [`EdgePoints`] takes.
    pub fn locator(&self) -> EdgeLocator {
        EdgeLocator(self.clone())
    }
}

/// Makes three planes of each: a mark's modulus, and the row and column offsets to the top of the parabola through its
/// ridge.
#[derive(Debug, Clone, PartialEq)]
pub struct EdgeLocator(Edges);

impl Operator for EdgeLocator {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        let (marks, Ridge { before, at, after, step: [down, across] }) =
            self.0.find(program, input)?;
        let shift = (&before - &after) / (((before - &at) + (after - &at)) * 2.0);
        let formulas = [at, down * &shift, across * &shift]
            .map(|formula| Expr::from(marks).choose(formula, 0.0));
        program.push(Map::new(output.and_following(3).into_iter().zip(formulas)))
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        self.0.output_size(rows, cols)
    }

    fn planes(&self) -> (usize, usize) {
        (1, 3)
    }
}

/// A sink for an [`EdgeLocator`]'s result, which keeps only the marks.
#[derive(Debug, Default)]
pub struct EdgePoints {
    /// Each sample that is neither 0 nor a hole, after its image, row, column, and place among the three planes.
    samples: Vec<([usize; 4], f64)>,
}

impl EdgePoints {
    /// The marks in row-major order.
    pub fn into_points(mut self) -> Vec<EdgePoint> {
        self.samples.sort_unstable_by_key(|sample| sample.0);
        let point = |samples: &[([usize; 4], f64)]| {
            let ([plane, row, col, _], mut values) = (samples[0].0, [0.0; 3]);
            samples.iter().for_each(|&(place, value)| values[place[3]] = value);
            let position = [row as f64 + 0.5 + values[1], col as f64 + 0.5 + values[2]];
            EdgePoint { plane, sample: [row, col], position, strength: values[0] }
        };
        self.samples.chunk_by(|a, b| a.0[..3] == b.0[..3]).map(point).collect()
    }
}

impl Sink for EdgePoints {
    fn begin(&mut self, _: &Description) -> Result<()> {
        self.samples.clear();
        Ok(())
    }

    fn write(&mut self, Rows { plane, rows, .. }: &Rows, samples: Samples<'_>) -> Result<()> {
        let cols = samples.len() / rows.len();
        for at in (0..samples.len()).filter(|&at| samples.get(at).abs() > 0.0) {
            self.samples
                .push(([plane / 3, rows.start + at / cols, at % cols, plane % 3], samples.get(at)));
        }
        Ok(())
    }
}
