//! A few planes that stand for all the bands of an image, for the applications that label pixels.
//!
//! They are principal components of the covariance between neighbours, to which white noise adds nothing. So a band that
//! is mostly noise counts for little, as in Switzer and Green's maximum autocorrelation factors (1984).

use nalgebra::DMatrix;
use subband_backend::{
    Channels, Description, Origin, Result, Rows, SampleType, SamplesMut, Shape, Source,
    read_checked,
};
use subband_signal::robust;

/// The statistics come from at most so many rows, and so many pixels of each.
const SAMPLED: [usize; 2] = [128, 128];
/// In widths of the sampled range, how far a value may lie outside it before it is clipped as an outlier.
const STRETCH: f64 = 1.0;

/// The components of each group of an image's planes, as a source.
pub struct Spectra<'a> {
    picture: &'a dyn Source,
    shape: Shape,
    count: usize,
    groups: Vec<Group>,
}

struct Group {
    bands: Vec<Band>,
    /// It has a row for each component, and a column for each band.
    weights: DMatrix<f64>,
}

/// What brings a band to a mean of 0 and a standard deviation of 1.
struct Band {
    plane: usize,
    limits: [f64; 2],
    mean: f64,
    gain: f64,
}

impl Band {
    fn of(plane: usize, samples: &[f64]) -> Self {
        let [low, high] = robust::extent(samples);
        let clipped = || samples.iter().map(|sample| sample.clamp(low, high));
        let count = samples.len().max(1) as f64;
        let mean = clipped().sum::<f64>() / count;
        let deviation = (clipped().map(|x| (x - mean).powi(2)).sum::<f64>() / count).sqrt();
        let margin = STRETCH * (high - low);
        let gain = if low < high && deviation.is_normal() { deviation.recip() } else { 0.0 };
        Self { plane, limits: [low - margin, high + margin], mean, gain }
    }

    fn standard(&self, sample: f64) -> f64 {
        (sample.clamp(self.limits[0], self.limits[1]) - self.mean) * self.gain
    }
}

impl<'a> Spectra<'a> {
    /// `count` planes for each of `groups`. The weaker components are added onto the stronger, so that none is lost.
    pub fn folded(picture: &'a dyn Source, groups: &[Vec<usize>], count: usize) -> Result<Self> {
        Self::new(picture, groups, count, true)
    }

    /// The bands of each of `groups` on one scale or, if there are more than `most`, as many folded components.
    pub fn at_most(picture: &'a dyn Source, groups: &[Vec<usize>], most: usize) -> Result<Self> {
        Self::new(picture, groups, groups[0].len().min(most), groups[0].len() > most)
    }

    fn new(
        picture: &'a dyn Source,
        groups: &[Vec<usize>],
        count: usize,
        mixed: bool,
    ) -> Result<Self> {
        let Description { shape, origin, .. } = picture.description()?;
        let (rows, cols) = (shape.rows(), shape.cols());
        let spread = |side: usize, most: usize| {
            let count = side.min(most);
            (0..count).map(move |n| (2 * n + 1) * side / (2 * count))
        };
        let group = |planes: &Vec<usize>| {
            let is_there = |at| {
                origin
                    .holes()
                    .is_none_or(|holes| planes.iter().any(|&own| !holes.contains(own, at)))
            };
            let (mut line, mut bands, mut sides) = (vec![0.0; cols], Vec::new(), [vec![], vec![]]);
            for &plane in planes {
                let mut pairs = [Vec::new(), Vec::new()];
                for row in spread(rows, SAMPLED[0]) {
                    read_checked(
                        picture,
                        &Rows::new(None, plane, row..row + 1),
                        line[..].as_mut().into(),
                    )?;
                    for col in spread(cols, SAMPLED[1]).filter(|&col| is_there([row, col])) {
                        pairs[0].push(line[col]);
                        pairs[1].push(line[(col + 1).min(cols - 1)]);
                    }
                }
                let band = Band::of(plane, &pairs[0]);
                for (side, samples) in sides.iter_mut().zip(pairs) {
                    side.extend(samples.into_iter().map(|sample| band.standard(sample)));
                }
                bands.push(band);
            }
            let [own, next] =
                sides.map(|side| DMatrix::from_vec(side.len() / planes.len(), planes.len(), side));
            let weights =
                if mixed { weights(&own, &next, count) } else { DMatrix::identity(count, count) };
            Ok(Group { bands, weights })
        };
        let groups = groups.iter().map(group).collect::<Result<Vec<_>>>()?;
        Ok(Self { picture, shape: (groups.len() * count, rows, cols).into(), count, groups })
    }
}

/// `own` and `next` have a column for each band, with the samples of some pixels and of their neighbours.
fn weights(own: &DMatrix<f64>, next: &DMatrix<f64>, count: usize) -> DMatrix<f64> {
    let (total, shared) = (own.tr_mul(own), own.tr_mul(next));
    let eigen = ((&shared + shared.transpose()) / 2.0).symmetric_eigen();
    let mut order = Vec::from_iter(0..own.ncols());
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    let mut weights = DMatrix::zeros(count, own.ncols());
    for (rank, number) in order.into_iter().enumerate() {
        let axis = eigen.eigenvectors.column(number);
        // This is the share of the component that is no noise.
        let gain = eigen.eigenvalues[number] / axis.dot(&(&total * axis)).max(f64::MIN_POSITIVE);
        let mut row = weights.row_mut(rank % count);
        row += axis.transpose() * gain.clamp(0.0, 1.0);
    }
    weights
}

impl Source for Spectra<'_> {
    fn description(&self) -> Result<Description> {
        Ok(Description::picture(self.shape, Origin::new(SampleType::Float32, Channels::Stack)))
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let Group { bands, weights } = &self.groups[rows.plane / self.count];
        let [mut sums, mut own] = [(); 2].map(|()| vec![0.0; samples.as_samples().len()]);
        let weights = weights.row(rows.plane % self.count);
        for (band, weight) in bands.iter().zip(&weights).filter(|term| *term.1 != 0.0) {
            let wanted = Rows::new(None, band.plane, rows.rows.clone());
            read_checked(self.picture, &wanted, SamplesMut::F64(&mut own))?;
            sums.iter_mut().zip(&own).for_each(|(sum, &x)| *sum += weight * band.standard(x));
        }
        samples.copy_from(sums[..].into());
        Ok(())
    }
}
