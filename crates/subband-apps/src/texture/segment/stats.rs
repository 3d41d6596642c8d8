//! What k-means needs to know of the features before it starts.

use std::convert::identity;
use std::ops::Add;

use ndarray::{Array1, Array3, ArrayRef3, ArrayView2, Axis, s};
use subband_backend::op::{Expr, Map, Statistic};
use subband_backend::{Device, DeviceArray, Holes, Program, Real, Result, Routine};
use subband_signal::Axis::{Column, Row};

use crate::steps::{Size, fixed, map, reduce};

/// About how many pixels the centres are fitted to.
const SAMPLES: f64 = 16384.0;
/// The weight of a pixel's place, against its texture.
const POSITION_WEIGHT: f64 = 0.5;

/// The distance between the rows and the columns that are sampled, and how many there are.
pub(super) fn grid((rows, cols): Size) -> (usize, Size) {
    let step = ((rows * cols) as f64 / SAMPLES).sqrt().ceil() as usize;
    (step, (rows.div_ceil(step), cols.div_ceil(step)))
}

pub(super) struct FeatureStats<T> {
    /// The features on the [`grid`]. Beside holes they are of any pixels, whose rows and columns follow as two more planes.
    pub sample: Array3<T>,
    /// What gives each plane, and then a pixel's row and column, its weight in a distance.
    pub scales: Array1<f64>,
}

impl<T: Real> FeatureStats<T> {
    fn new(sample: Array3<T>, deviations: &[f64], peak: f64, (rows, cols): Size) -> Self {
        let (least, share) = (1e-4 * peak + 1e-30, (deviations.len() as f64).sqrt());
        let position = POSITION_WEIGHT / ((rows as f64).hypot(cols as f64) / 12f64.sqrt());
        let textures = deviations.iter().map(|deviation| (share * deviation.max(least)).recip());
        Self { sample, scales: textures.chain([position; 2]).collect() }
    }

    /// The same for the pixels that are no `holes`, of which there is at least one.
    pub fn beside(features: &ArrayRef3<T>, holes: &Holes) -> Self {
        let (planes, rows, cols) = features.dim();
        let (valid, sampled) = (rows * cols - holes.count(), grid((rows, cols)).1);
        let count = valid.min(sampled.0 * sampled.1);
        let places = holes.valid_places((0..count).map(|number| number * valid / count));
        let sample = Array3::from_shape_fn((planes + 2, 1, count), |(plane, _, number)| {
            let place = [places[number] / cols, places[number] % cols];
            match plane.checked_sub(planes) {
                Some(axis) => T::from_f64(place[axis] as f64),
                None => features[[plane, place[0], place[1]]],
            }
        });
        let wide = sample.mapv(Into::<f64>::into);
        let deviations = Vec::from_iter(wide.outer_iter().map(|plane| plane.std(0.0)));
        let peak = wide.slice(s![..planes, .., ..]).fold(0.0, |peak: f64, &own| peak.max(own));
        // Places are weighed by the data's own spread, as if it filled an image of this size.
        let side = |axis: usize| (deviations[planes + axis] * 12f64.sqrt()).round() as usize;
        Self::new(sample, &deviations[..planes], peak, (side(0).max(1), side(1).max(1)))
    }

    /// Measures features that are not on the device.
    pub fn on_host(features: &ArrayRef3<T>) -> Self {
        let (_, rows, cols) = features.dim();
        let step = grid((rows, cols)).0 as isize;
        let measure = |plane: ArrayView2<'_, T>| {
            let (samples, count) =
                (plane.to_slice().expect("strips leave no gaps"), plane.len() as f64);
            let mean = gather(samples, identity, f64::add) / count;
            let variance = gather(samples, |x| (x - mean).powi(2), f64::add) / count;
            (variance.sqrt(), gather(samples, identity, f64::max))
        };
        let (deviations, peaks): (Vec<_>, Vec<_>) = features.outer_iter().map(measure).unzip();
        let peak = peaks.into_iter().fold(0.0, f64::max);
        Self::new(
            features.slice(s![.., ..;step, ..;step]).to_owned(),
            &deviations,
            peak,
            (rows, cols),
        )
    }
}

/// Joins 0 and each sample's `term`, in lanes that vectorise.
fn gather<T: Real>(
    samples: &[T],
    term: impl Fn(f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let ((chunks, rest), mut lanes) = (samples.as_chunks::<16>(), [0.0; 16]);
    let mut take = |chunk: &[T]| {
        lanes.iter_mut().zip(chunk).for_each(|(lane, &x)| *lane = join(*lane, term(x.into())));
    };
    chunks.iter().for_each(|chunk| take(chunk));
    take(rest);
    lanes.into_iter().fold(0.0, join)
}

/// Takes the planes as a batch.
pub(super) struct FeatureStatsPlan<T: Real> {
    routine: Routine,
    sample: DeviceArray<T>,
    /// Each plane's standard deviation and peak.
    moments: DeviceArray<T>,
}

impl<T: Real> FeatureStatsPlan<T> {
    pub fn new(device: &Device, planes: usize, size: Size) -> Result<Self> {
        let (mut program, (step, (rows, cols))) = (Program::new(T::DTYPE, planes), grid(size));
        let plane = program.input(size.0 * size.1).plane(0, size.0, size.1);
        let sample = program.output(rows * cols).plane(0, rows, cols);
        program.push(Map::new([(
            sample,
            Expr::at(plane, Expr::index(Row) * step as f64, Expr::index(Column) * step as f64),
        )]))?;
        let mean = reduce(&mut program, Statistic::Mean, plane)?;
        let centred = map(&mut program, size, Expr::from(plane) - mean)?;
        let moments = [
            reduce(&mut program, Statistic::MeanSquare, centred)?.sqrt(),
            reduce(&mut program, Statistic::Peak, plane)?,
        ];
        let places = program.output(2).planes(&[(1, 1); 2]);
        program.push(Map::new(places.into_iter().zip(moments)))?;
        Ok(Self {
            routine: Routine::new(device, &program)?,
            sample: device.zeros((planes, rows, cols))?,
            moments: device.zeros((planes, 2))?,
        })
    }

    pub fn run(&mut self, features: &DeviceArray<T>) -> Result<FeatureStats<T>> {
        self.routine.run(&[features], &mut [&mut self.sample, &mut self.moments])?;
        let moments = self.moments.to_ndarray()?.mapv(Into::<f64>::into);
        let deviations = Vec::from_iter(moments.index_axis(Axis(1), 0).iter().copied());
        let peak = moments.index_axis(Axis(1), 1).fold(0.0, |peak: f64, &own| peak.max(own));
        Ok(FeatureStats::new(
            fixed(self.sample.to_ndarray()?),
            &deviations,
            peak,
            (features.shape().rows(), features.shape().cols()),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_the_host_each_plane_is_scaled_by_its_own_deviation() {
        let features = Array3::from_shape_fn((4, 7, 11), |(plane, r, c)| {
            50.0 + plane as f64 * ((r * 11 + c) as f64).powi(2).sin()
        });
        let least = 1e-4 * features.fold(0.0, |peak: f64, &x| peak.max(x));
        for (plane, scale) in features.outer_iter().zip(&FeatureStats::on_host(&features).scales) {
            assert!((2.0 * plane.std(0.0).max(least) * scale - 1.0).abs() < 1e-12);
        }
    }
}
