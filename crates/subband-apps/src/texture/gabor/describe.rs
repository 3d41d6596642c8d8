//! One feature vector for an image or a region.

use ndarray::{Array1, Array2, Array3, ArrayRef2, ArrayView2, Axis};
use subband_backend::{
    Description, Error, Real, Result, Rows, Samples, Sink, Strips, check_room, with_samples,
};

use super::Gabor;
use crate::superpixels::regions::label_count;

impl Gabor {
    /// The mean and the standard deviation of each filter's magnitudes over a whole image, in the order of the planes.
    ///
    /// `strips` says where the filters run, and keeps its plan for the next image of this size.
    pub fn describe<T: Real>(
        &self,
        strips: &mut Strips,
        picture: &ArrayRef2<T>,
    ) -> Result<Array1<f64>> {
        Ok(self.moments(strips, picture, None)?.remove_axis(Axis(0)))
    }

    /// [`Self::describe`] for each label from 0 to the largest, one to a row. Negative labels are left
    /// out, and a label that no pixel has gets zeros.
    pub fn describe_regions<T: Real>(
        &self,
        strips: &mut Strips,
        picture: &ArrayRef2<T>,
        labels: &ArrayRef2<i32>,
    ) -> Result<Array2<f64>> {
        self.moments(strips, picture, Some(labels.view()))
    }

    fn moments<T: Real>(
        &self,
        strips: &mut Strips,
        picture: &ArrayRef2<T>,
        labels: Option<ArrayView2<'_, i32>>,
    ) -> Result<Array2<f64>> {
        let mut moments = Moments::new(labels);
        strips.apply_rows(&self.clone().magnitudes(), &picture.view(), T::DTYPE, &mut moments)?;
        Ok(moments.features(1).remove_axis(Axis(0)))
    }
}

/// A sink that keeps only the mean and the standard deviation of each plane, or of each labelled region of it, without its holes.
#[derive(Debug)]
pub struct Moments<'a> {
    labels: Option<ArrayView2<'a, i32>>,
    regions: usize,
    /// The regions of one plane come after those of another.
    sums: Vec<Sums>,
}

/// The sums are of differences from the first sample, so a large mean does not swamp the standard deviation.
#[derive(Debug, Clone, Copy, Default)]
struct Sums {
    count: f64,
    first: f64,
    sum: f64,
    squares: f64,
}

impl Sums {
    fn add(&mut self, sample: impl Into<f64>) {
        let sample = sample.into();
        if sample.is_nan() {
            return;
        }
        if self.count == 0.0 {
            self.first = sample;
        }
        let difference = sample - self.first;
        self.count += 1.0;
        self.sum += difference;
        self.squares += difference * difference;
    }
}

impl<'a> Moments<'a> {
    /// Negative labels are left out. With no labels, each plane is one region.
    pub fn new(labels: Option<ArrayView2<'a, i32>>) -> Self {
        Self { labels, regions: 1, sums: Vec::new() }
    }

    /// The planes as those of so many `pictures`: `[pictures, regions, features]`, with each mean before its standard deviation.
    pub fn features(&self, pictures: usize) -> Array3<f64> {
        let planes = self.sums.len() / self.regions.max(1) / pictures.max(1);
        Array3::from_shape_fn((pictures, self.regions, 2 * planes), |(picture, region, feature)| {
            let Sums { count, first, sum, squares } =
                self.sums[(picture * planes + feature / 2) * self.regions + region];
            let [mean, square] = [sum, squares].map(|total| total / count.max(1.0));
            if feature % 2 == 0 { first + mean } else { (square - mean * mean).max(0.0).sqrt() }
        })
    }
}

impl Sink for Moments<'_> {
    fn begin(&mut self, Description { shape, .. }: &Description) -> Result<()> {
        if let Some(labels) = &self.labels {
            let size = (shape.rows(), shape.cols());
            if labels.dim() != size {
                return Err(Error::Invalid(format!(
                    "the labels are {:?}, but the image is {size:?}",
                    labels.dim()
                )));
            }
            self.regions = label_count(labels)?;
        }
        check_room(shape.batch() * self.regions * size_of::<Sums>())?;
        self.sums = vec![Sums::default(); shape.batch() * self.regions];
        Ok(())
    }

    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()> {
        let sums = &mut self.sums[rows.plane * self.regions..][..self.regions];
        with_samples!(samples, |samples| match &self.labels {
            None => samples.iter().for_each(|&sample| sums[0].add(sample)),
            Some(labels) => {
                let labels = labels.slice_axis(Axis(0), rows.rows.clone().into());
                for (&label, &sample) in labels.iter().zip(samples).filter(|pair| *pair.0 >= 0) {
                    sums[label as usize].add(sample);
                }
            }
        });
        Ok(())
    }
}
