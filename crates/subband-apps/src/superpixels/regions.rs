use ndarray::{ArrayRef, Dimension};
use subband_backend::{Element, Error, Result, Shape};

/// The pixels that share a label, such as a superpixel.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Region {
    /// How many there are. If none, the rest is NaN.
    pub size: usize,
    /// Their mean row and column.
    pub centre: [f64; 2],
    /// Their mean in each plane of the image, in its own units. Samples that are NaN are left out.
    pub mean: Vec<f64>,
}

impl Region {
    /// One for each label from 0 to the largest. Negative labels are left out.
    ///
    /// `labels` is `[rows, cols]`, and `picture` has any number of such planes.
    pub fn measure<T: Element, D: Dimension, E: Dimension>(
        labels: &ArrayRef<i32, D>,
        picture: &ArrayRef<T, E>,
    ) -> Result<Vec<Self>> {
        let shape = Shape::from_dims(picture.shape())?;
        if labels.shape() != [shape.rows(), shape.cols()] {
            return Err(Error::Invalid(format!(
                "labels of {:?} do not fit an image of {shape}",
                labels.shape()
            )));
        }
        let count = label_count(labels)?;
        let mut regions =
            vec![Self { size: 0, centre: [0.0; 2], mean: vec![0.0; shape.batch()] }; count];
        let (mut samples, mut counts) = (picture.iter(), vec![0.0; count * shape.batch()]);
        for plane in 0..shape.batch() {
            for ((at, &label), &sample) in labels.iter().enumerate().zip(&mut samples) {
                let Some(region) = regions.get_mut(label as usize) else { continue };
                let sample: f64 = sample.into();
                if !sample.is_nan() {
                    region.mean[plane] += sample;
                    counts[label as usize * shape.batch() + plane] += 1.0;
                }
                if plane == 0 {
                    region.size += 1;
                    region.centre[0] += (at / shape.cols()) as f64;
                    region.centre[1] += (at % shape.cols()) as f64;
                }
            }
        }
        for (Self { size, centre, mean }, counts) in
            regions.iter_mut().zip(counts.chunks(shape.batch()))
        {
            centre.iter_mut().for_each(|sum| *sum /= *size as f64);
            mean.iter_mut().zip(counts).for_each(|(sum, count)| *sum /= count);
        }
        Ok(regions)
    }
}

/// The number of labels from 0 to the largest.
pub(crate) fn label_count<D: Dimension>(labels: &ArrayRef<i32, D>) -> Result<usize> {
    let count = labels.iter().max().map_or(0, |&most| (i64::from(most) + 1).max(0) as usize);
    if count > labels.len().max(1 << 16) {
        return Err(Error::Invalid(format!(
            "a label of {} is far past the number of pixels: renumber them",
            count - 1
        )));
    }
    Ok(count)
}
