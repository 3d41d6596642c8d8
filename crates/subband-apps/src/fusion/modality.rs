//! Which pictures are on one scale, told from their values alone.
//!
//! Blur changes a picture's range and deviation without limit, as in a focus stack of beads. It changes neither
//! the mean nor the background, so those are the evidence.

use ndarray::ArrayD;
use subband_signal::robust;

/// A picture's values, without its outliers.
pub(super) struct Spread {
    pub ends: [f64; 2],
    /// The 5th percentile and the median.
    background: [f64; 2],
    /// The mean with the outliers clipped, and with them whole: they may be beads that another picture has blurred.
    means: [f64; 2],
    deviation: f64,
}

/// Whether two intervals have at least `share` of their union in common.
fn overlap([a, b]: [f64; 2], [c, d]: [f64; 2], share: f64) -> bool {
    b.min(d) - a.max(c) >= share * (b.max(d) - a.min(c))
}

fn within_thrice(one: f64, other: f64) -> bool {
    one.max(other) <= 3.0 * one.min(other)
}

impl Spread {
    pub fn of(picture: &ArrayD<f64>) -> Self {
        let picture = picture.as_standard_layout();
        let samples = picture.as_slice().unwrap_or_default();
        let ends @ [low, high] = robust::extent(samples);
        let mean_of = |term: &dyn Fn(f64) -> f64| {
            samples.iter().map(|&x| term(x)).sum::<f64>() / samples.len() as f64
        };
        let mean = mean_of(&|x| x.clamp(low, high));
        Self {
            ends,
            background: robust::quantiles(samples, [0.05, 0.5]),
            means: [mean, mean_of(&|x| x)],
            deviation: mean_of(&|x| (x.clamp(low, high) - mean).powi(2)).sqrt(),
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
            && (within_thrice(self.deviation, other.deviation)
                || gap <= 0.02 * self.means[0].abs().max(other.means[0].abs()));

        // Slices of a stack, and exposures, differ in how much they hold above one floor.
        let floor = self.ends[0].min(other.ends[0]);
        let one_floor = (self.ends[0] - other.ends[0]).abs() <= 0.25 * own.min(others)
            && (0..2)
                .any(|kind| within_thrice(self.means[kind] - floor, other.means[kind] - floor));
        one_range || one_background || one_mean || one_floor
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
