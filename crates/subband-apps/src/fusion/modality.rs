//! Which pictures are on one scale, told from their values alone.
//!
//! Blur changes a picture's range and deviation without limit, as in a focus stack of beads. It changes neither
//! the mean nor the background, so those are the evidence.

use ndarray::{ArrayD, ArrayView1};
use subband_signal::robust;

/// A picture's values, without its outliers.
pub(super) struct Spread {
    pub ends: [f64; 2],
    /// The 5th percentile and the median.
    background: [f64; 2],
    /// The mean with the outliers clipped, and with them whole: they may be beads that another picture has blurred.
    means: [f64; 2],
    deviation: f64,
    /// Whether nine tenths of it are near its floor, as in a field of beads.
    sparse: bool,
    /// Whether it shows nothing but noise, as the end of a stack does.
    empty: bool,
    /// The sums over a coarse grid, which blur hardly changes.
    blocks: Vec<f64>,
}

/// The side of that grid.
const BLOCKS: usize = 16;

fn correlation(one: &[f64], other: &[f64]) -> f64 {
    let [one, other] = [one, other].map(|values| {
        let values = ArrayView1::from(values);
        &values - values.mean().unwrap_or_default()
    });
    one.dot(&other) / (one.dot(&one) * other.dot(&other)).sqrt()
}

/// Whether two intervals have at least `share` of their union in common.
fn overlap([a, b]: [f64; 2], [c, d]: [f64; 2], share: f64) -> bool {
    b.min(d) - a.max(c) >= share * (b.max(d) - a.min(c))
}

fn within(factor: f64, one: f64, other: f64) -> bool {
    one.max(other) <= factor * one.min(other)
}

impl Spread {
    pub fn of(picture: &ArrayD<f64>) -> Self {
        let picture = picture.as_standard_layout();
        let samples = picture.as_slice().unwrap_or_default();
        let ends @ [low, high] = robust::wide_extent(samples);
        let mean_of = |term: &dyn Fn(f64) -> f64| {
            samples.iter().map(|&x| term(x)).sum::<f64>() / samples.len() as f64
        };
        let mean = mean_of(&|x| x.clamp(low, high));
        let &[.., rows, cols] = picture.shape() else { unreachable!("the picture was checked") };
        let (side, mut blocks) = (
            [rows, cols].map(|side| side.min(BLOCKS)),
            vec![0.0; rows.min(BLOCKS) * cols.min(BLOCKS)],
        );
        for (row, line) in samples.chunks(cols).enumerate() {
            for column in 0..side[1] {
                let part = &line[column * cols / side[1]..(column + 1) * cols / side[1]];
                blocks[row % rows * side[0] / rows * side[1] + column] +=
                    part.iter().map(|x| x.clamp(low, high) - mean).sum::<f64>();
            }
        }
        let deviation = mean_of(&|x| (x.clamp(low, high) - mean).powi(2)).sqrt();
        // For white noise, the blocks' sums hold as much energy as the samples.
        let energy = blocks.iter().map(|sum| sum * sum).sum::<f64>() / samples.len() as f64;
        Self {
            ends,
            empty: samples.len() >= 16 * blocks.len() && energy <= 4.0 * deviation * deviation,
            sparse: robust::quantiles(samples, [0.9])[0] - low <= 0.25 * (high - low),
            blocks,
            background: robust::quantiles(samples, [0.05, 0.5]),
            means: [mean, mean_of(&|x| x)],
            deviation,
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|spread| spread.ends[1] - spread.ends[0]);
        let one_range = overlap(self.ends, other.ends, 0.75);
        // Any modality may be 0 outside its subject.
        let one_background =
            self.background != [0.0; 2] && overlap(self.background, other.background, 0.5);

        let (gap, wider) =
            ((self.means[0] - other.means[0]).abs(), self.deviation.max(other.deviation));
        let one_mean = gap <= 0.1 * wider
            && (within(3.0, self.deviation, other.deviation)
                || gap <= 0.02 * self.means[0].abs().max(other.means[0].abs()));

        // Above one floor, slices hold about as much or are sparse, and exposures show the same thing at another gain.
        let floor = self.ends[0].min(other.ends[0]);
        let gain_within = |factor| {
            (0..2).any(|kind| within(factor, self.means[kind] - floor, other.means[kind] - floor))
        };
        let exposures = gain_within(20.0) && correlation(&self.blocks, &other.blocks) >= 0.95;
        let one_floor = (self.ends[0] - other.ends[0]).abs() <= 0.25 * own.min(others)
            && (gain_within(1.5) || (self.sparse && other.sparse) || exposures);
        // Noise alone says nothing of a scale, and must not be stretched.
        let (narrower, width) = if own < others { (self, others) } else { (other, own) };
        let noise_on_floor = narrower.empty && (self.ends[0] - other.ends[0]).abs() <= 0.1 * width;
        noise_on_floor || one_range || one_background || one_mean || one_floor
    }
}

/// For each picture, the first one that a chain of like pictures joins it to.
pub(super) fn modalities(spreads: &[Spread]) -> Vec<usize> {
    let mut groups = Vec::from_iter(0..spreads.len());
    for later in 0..spreads.len() {
        for earlier in (0..later).filter(|&earlier| spreads[earlier].is_like(&spreads[later])) {
            let (kept, merged) =
                (groups[earlier].min(groups[later]), groups[earlier].max(groups[later]));
            groups.iter_mut().filter(|group| **group == merged).for_each(|group| *group = kept);
        }
    }
    groups
}
