//! One feature vector for a picture or a region.

use ndarray::{Array1, Array2, ArrayRef2, Axis};
use subband_backend::partition::zeros;
use subband_backend::{Error, Real, Result, Strips};

use super::Gabor;
use crate::steps::fixed;
use crate::superpixels::regions::label_count;

impl Gabor {
    /// The mean and the deviation of each filter's magnitudes over a whole picture, in the order of the planes.
    ///
    /// `strips` says where the filters run, and keeps its plan for the next picture of this size.
    pub fn describe<T: Real>(
        &self,
        strips: &mut Strips,
        picture: &ArrayRef2<T>,
    ) -> Result<Array1<f64>> {
        let whole = fixed(zeros(picture.dim().into())?);
        Ok(self.describe_regions(strips, picture, &whole)?.remove_axis(Axis(0)))
    }

    /// [`Self::describe`] for each label from 0 to the greatest, one to a row. Negative labels are left
    /// out, and a label that no pixel has gets zeros.
    pub fn describe_regions<T: Real>(
        &self,
        strips: &mut Strips,
        picture: &ArrayRef2<T>,
        labels: &ArrayRef2<i32>,
    ) -> Result<Array2<f64>> {
        if labels.dim() != picture.dim() {
            return Err(Error::Invalid(format!(
                "the labels are {:?}, but the picture is {:?}",
                labels.dim(),
                picture.dim()
            )));
        }
        let regions = label_count(labels)?;
        let magnitudes = strips.apply(self.clone().magnitudes(), picture)?;
        let mut features = Array2::zeros((regions, 2 * magnitudes.len_of(Axis(0))));
        for (filter, plane) in magnitudes.outer_iter().enumerate() {
            let means_of = |term: &dyn Fn(usize, f64) -> f64| {
                let mut totals = vec![(0.0, 0.0f64); regions];
                for (&label, &magnitude) in
                    labels.iter().zip(&plane).filter(|(label, _)| **label >= 0)
                {
                    let (sum, count) = &mut totals[label as usize];
                    (*sum, *count) = (*sum + term(label as usize, magnitude.into()), *count + 1.0);
                }
                Array1::from_iter(totals.into_iter().map(|(sum, count)| sum / count.max(1.0)))
            };
            let means = means_of(&|_, magnitude| magnitude);
            let variances = means_of(&|label, magnitude| (magnitude - means[label]).powi(2));
            features.column_mut(2 * filter).assign(&means);
            features.column_mut(2 * filter + 1).assign(&variances.sqrt());
        }
        Ok(features)
    }
}
