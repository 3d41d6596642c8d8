//! Which images are on one scale, told from their values alone.
//!
//! Blur changes an image's range and standard deviation without limit, as in a focus stack of beads. It changes neither
//! the mean nor the background, so those are the evidence.

use ndarray::ArrayView1;
use subband_backend::{DType, Description, Result, Samples, Source, Watch, scan, survey};
use subband_signal::robust;

/// An image's values, without its outliers.
pub(super) struct Spread {
    pub ends: [f64; 2],
    /// The 5th percentile and the median.
    background: [f64; 2],
    /// The mean with the outliers clipped, and with them whole: they may be beads that another image has blurred.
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
    pub fn of(picture: &dyn Source, watch: Watch<'_>) -> Result<Self> {
        let probes = survey::probes(picture, &|_| watch(0.0))?;
        let ends @ [low, high] = survey::tails(picture, &|done| watch(done / 2.0))?.wide_extent();
        let Description { shape, origin, .. } = picture.description()?;
        let (rows, cols, holes) = (shape.rows(), shape.cols(), origin.holes());
        let count = (shape.samples() - holes.map_or(0, |holes| holes.count())).max(1) as f64;
        let side = [rows, cols].map(|side| side.min(BLOCKS));
        // Sums of differences from a value near the mean need only one pass, and lose no digits.
        let pivot = probes.iter().map(|x| x.clamp(low, high)).sum::<f64>() / probes.len() as f64;
        let mut blocks = vec![[0.0; 2]; side[0] * side[1]];
        let [mut whole, mut squares, mut done] = [0.0; 3];
        scan(picture, DType::F64, &mut |piece, samples| {
            let Samples::F64(samples) = samples else { unreachable!("they were asked for so") };
            for (row, line) in piece.rows.clone().zip(samples.chunks(cols)) {
                for column in 0..side[1] {
                    let [sum, size] = &mut blocks[row * side[0] / rows * side[1] + column];
                    let is_there = |&col: &usize| {
                        holes.is_none_or(|holes| !holes.contains(piece.plane, [row, col]))
                    };
                    let own = column * cols / side[1]..(column + 1) * cols / side[1];
                    for sample in own.filter(is_there).map(|col| line[col]) {
                        let difference = sample.clamp(low, high) - pivot;
                        *sum += difference;
                        *size += 1.0;
                        squares += difference * difference;
                        whole += sample;
                    }
                }
            }
            done += samples.len() as f64;
            watch(0.5 + 0.5 * done / shape.samples() as f64)
        })?;
        let shift = blocks.iter().map(|[sum, _]| sum).sum::<f64>() / count;
        let blocks = Vec::from_iter(blocks.iter().map(|[sum, size]| sum - size * shift));
        let deviation = (squares / count - shift * shift).max(0.0).sqrt();
        // For white noise, the blocks' sums hold as much energy as the samples.
        let energy = blocks.iter().map(|sum| sum * sum).sum::<f64>() / count;
        Ok(Self {
            ends,
            empty: shape.samples() >= 16 * blocks.len() && energy <= 4.0 * deviation * deviation,
            sparse: robust::quantiles(&probes, [0.9])[0] - low <= 0.25 * (high - low),
            blocks,
            background: robust::quantiles(&probes, [0.05, 0.5]),
            means: [pivot + shift, whole / count],
            deviation,
        })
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

/// For each image, the first one that a chain of like images joins it to.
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
