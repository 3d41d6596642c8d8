//! Ranges that a hot pixel or a stray marker, such as −9999, does not stretch.
//!
//! ```
//! let mut samples = Vec::from_iter((0..10_000).map(|n| f64::from(n % 256)));
//! samples[77] = -9999.0;
//! assert_eq!(subband_signal::robust::extent(&samples), [0.0, 255.0]);
//! ```

use std::ops::Range;

/// The most samples that a statistic looks at, whatever the image's size.
pub const PROBES: usize = 4096;
/// The groups that [`bulk`] deals them into.
pub const GROUPS: usize = 256;
/// A neighbour supports a sample if it is at least this share as far outside the bulk.
const SUPPORT: f64 = 1.0 / 16.0;
/// A patch is a marker all the same if the gap before it is this many times the range of the rest.
const PATCH_GAP: f64 = 16.0;

/// Where up to [`PROBES`] of `len` samples lie: one in each of as many equal stretches.
///
/// A hash chooses the place within each stretch, since even steps could all fall in a few columns.
pub fn probes(len: usize) -> impl Iterator<Item = usize> {
    let (stretch, longer) = (len / PROBES, len % PROBES);
    (0..len.min(PROBES)).map(move |n| {
        let hash = (n as u32).wrapping_mul(0x9E37_79B9);
        let hash = (hash ^ hash >> 15).wrapping_mul(0x846C_A68B) >> 1;
        n * stretch + n.min(longer) + hash as usize % (stretch + usize::from(n < longer))
    })
}

/// The rank at which [`bulk`] leaves out about `share` of `len` samples on each side.
///
/// Of 8 samples or more, it leaves out at least one.
pub fn rank(len: usize, share: f64) -> usize {
    let (probes, groups) = (len.min(PROBES) as f64, len.min(GROUPS));
    let touched = 1.0 - (1.0 - share.min(1.0)).powf(probes / groups as f64);
    if len < 8 { 0 } else { ((touched * groups as f64).ceil() as usize).min(3 * groups / 4) }
}

/// The share on each side that is not part of an image's bulk.
pub const TAIL: f64 = 0.002;

/// A low and a high quantile, which a GPU finds in one small launch.
///
/// The [`probes`] are dealt in turn into up to [`GROUPS`] groups. The result is the minimum with the place `rank`
/// from the least of their minima, and the maximum with that place from the largest.
///
/// # Panics
/// If there are no more than `rank` groups.
pub fn bulk<T: Copy + Into<f64>>(samples: &[T], rank: usize) -> [f64; 2] {
    // The maxima are negated, so that both sides are found alike.
    let mut minima = [[f64::INFINITY; GROUPS]; 2];
    for (n, at) in probes(samples.len()).enumerate() {
        let sample: f64 = samples[at].into();
        minima[0][n % GROUPS] = minima[0][n % GROUPS].min(sample);
        minima[1][n % GROUPS] = minima[1][n % GROUPS].min(-sample);
    }
    let groups = samples.len().min(GROUPS);
    let [low, high] =
        minima.map(|mut side| *side[..groups].select_nth_unstable_by(rank, f64::total_cmp).1);
    [low, -high]
}

/// The samples that these shares of the [`probes`] lie below. Of no samples, zeros.
pub fn quantiles<T: Copy + Into<f64>, const N: usize>(samples: &[T], shares: [f64; N]) -> [f64; N] {
    let mut sorted = Vec::from_iter(probes(samples.len()).map(|at| samples[at].into()));
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len().saturating_sub(1) as f64;
    shares.map(|share| sorted.get((share * last).round() as usize).copied().unwrap_or_default())
}

/// The minimum and the maximum of an image in row-major order, without its outliers. Of no samples, zeros.
///
/// It grows from the [`bulk`] outwards. A lone sample is taken in if it is within a quarter of the range so far, and
/// one whose neighbour also lies out, as in a star or a small object, from much further.
pub fn extent<T: Copy + Into<f64>>(samples: &[T]) -> [f64; 2] {
    Tails::of(samples).extent()
}

fn grown(mut ends: [f64; 2], tails: &[Vec<Tail>; 2]) -> [f64; 2] {
    let distance = |[low, high]: [f64; 2], value: f64| (low - value).max(value - high);
    let mut outside = tails.concat();
    outside.sort_by(|a, b| distance(ends, a.value).total_cmp(&distance(ends, b.value)));
    for tail in outside {
        let width = ends[1] - ends[0];
        // A flat bulk gives no scale, so the nearest value is always taken.
        if width == 0.0 || distance(ends, tail.value) <= tail.greatest_gap(0.25) * width {
            ends = [ends[0].min(tail.value), ends[1].max(tail.value)];
        }
    }
    ends
}

/// An [`extent`] for where clipping a real peak would lose it, as in a stored image.
///
/// It shrinks from the extremes inwards, and drops a lone value only if the gap before it is wider than all the rest. So
/// peaks of several heights all stay, even if each is one sample, unless they would leave the rest under a 128th of the range.
pub fn wide_extent<T: Copy + Into<f64>>(samples: &[T]) -> [f64; 2] {
    Tails::of(samples).wide_extent()
}

/// A value outside the bulk.
#[derive(Debug, Clone, Copy)]
struct Tail {
    value: f64,
    /// Whether a neighbour in the row also lies out. One of another value is a slope, which no marker has.
    on_a_slope: bool,
    in_a_patch: bool,
}

impl Tail {
    /// In widths of the rest, the gap beyond which it is an outlier.
    fn greatest_gap(self, if_lone: f64) -> f64 {
        match self {
            Self { on_a_slope: true, .. } => PATCH_GAP * PATCH_GAP,
            Self { in_a_patch: true, .. } => PATCH_GAP,
            _ => if_lone,
        }
    }
}

/// An image's bulk and the values outside it, gathered a piece at a time.
#[derive(Debug, Clone)]
pub struct Tails {
    bulk: [f64; 2],
    /// Those below the bulk, and those above it.
    sides: [Vec<Tail>; 2],
}

impl Tails {
    /// A side that has grown to this many values is thinned, so that memory does not follow the image's size.
    const MOST: usize = 1 << 18;

    /// For an image with these samples, or just with these values at its [`probes`].
    pub fn new<T: Copy + Into<f64>>(samples: &[T]) -> Self {
        let found = (!samples.is_empty()).then(|| bulk(samples, rank(samples.len(), TAIL)));
        Self { bulk: found.unwrap_or_default(), sides: Default::default() }
    }

    fn of<T: Copy + Into<f64>>(samples: &[T]) -> Self {
        let mut tails = Self::new(samples);
        tails.take(samples);
        tails
    }

    /// Takes in some whole rows.
    pub fn take<T: Copy + Into<f64>>(&mut self, samples: &[T]) {
        self.take_within(samples, 0..samples.len());
    }

    /// Takes in those of `samples` that are in `range`. The others count only as neighbours.
    pub fn take_within<T: Copy + Into<f64>>(&mut self, samples: &[T], range: Range<usize>) {
        const CHUNK: usize = 32;
        let ends @ [low, high] = self.bulk;
        let outside = |sample: T| (sample.into() < low) | (sample.into() > high);
        // The first test has no branches, so it vectorises.
        let chunks = samples[range.clone()]
            .chunks(CHUNK)
            .enumerate()
            .filter(|(_, chunk)| chunk.iter().fold(false, |any, &x| any | outside(x)));
        let places =
            chunks.flat_map(|(number, chunk)| number * CHUNK..number * CHUNK + chunk.len());
        for at in places.map(|at| range.start + at).filter(|&at| outside(samples[at])) {
            let value: f64 = samples[at].into();
            let side = usize::from(value > high);
            let beside = [at.wrapping_sub(1), at + 1]
                .into_iter()
                .filter_map(|at| Some((*samples.get(at)?).into()));
            let supporting =
                beside.filter(|other: &f64| (other - ends[side]) / (value - ends[side]) >= SUPPORT);
            let on_a_slope = supporting.clone().any(|other| other != value);
            self.push(side, Tail { value, on_a_slope, in_a_patch: supporting.count() > 0 });
        }
    }

    /// Takes in what was gathered from another part of the same image.
    pub fn join(&mut self, other: Self) {
        for (side, tails) in other.sides.into_iter().enumerate() {
            tails.into_iter().for_each(|tail| self.push(side, tail));
        }
    }

    fn push(&mut self, side: usize, tail: Tail) {
        self.sides[side].push(tail);
        if self.sides[side].len() == Self::MOST {
            // Distances that agree in their exponent and 6 more bits are far nearer than any gap that counts.
            self.merge(side, 46);
        }
    }

    /// Sorts a side from the nearest, and keeps the farthest of those whose distances differ only in their last `bits`.
    fn merge(&mut self, side: usize, bits: u32) {
        let end = self.bulk[side];
        let distance = |tail: &Tail| (tail.value - end).abs().to_bits();
        self.sides[side].sort_by_key(distance);
        self.sides[side].dedup_by(|next, kept| {
            let same = distance(next) >> bits == distance(kept) >> bits;
            if same {
                kept.value = next.value;
                kept.on_a_slope |= next.on_a_slope;
                kept.in_a_patch |= next.in_a_patch;
            }
            same
        });
    }

    fn sorted(mut self) -> Self {
        (0..2).for_each(|side| self.merge(side, 0));
        self
    }

    /// The minimum and the maximum.
    pub fn extremes(&self) -> [f64; 2] {
        let values = |side: usize| self.sides[side].iter().map(|tail| tail.value);
        [values(0).fold(self.bulk[0], f64::min), values(1).fold(self.bulk[1], f64::max)]
    }

    /// The image's [`extent`].
    pub fn extent(self) -> [f64; 2] {
        let Self { bulk, sides } = self.sorted();
        grown(bulk, &sides)
    }

    /// The image's [`wide_extent`].
    pub fn wide_extent(self) -> [f64; 2] {
        let Self { bulk, mut sides } = self.sorted();
        let narrow = grown(bulk, &sides);
        let width = narrow[1] - narrow[0];
        [0, 1].map(|side| {
            while let Some(tail) = sides[side].pop() {
                let next = sides[side].last().map_or(bulk[side], |next| next.value);
                let rest = (next - narrow[1 - side]).abs();
                if rest == 0.0 || (tail.value - next).abs() <= tail.greatest_gap(1.0) * rest {
                    let blinding = !tail.in_a_patch
                        && width > 0.0
                        && (tail.value - narrow[side]).abs() > 128.0 * width;
                    return if blinding { narrow[side] } else { tail.value };
                }
            }
            bulk[side]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ramp(len: usize) -> Vec<f64> {
        Vec::from_iter((0..len).map(|n| 100.0 + (n * 37 % 101) as f64))
    }

    #[test]
    fn probes_are_distinct_and_reach_every_column() {
        for len in [1, 7, 4095, 4096, 4097, 70_001, 4096 * 64] {
            let places = Vec::from_iter(probes(len));
            assert!(
                places.windows(2).all(|pair| pair[0] < pair[1]) && places[places.len() - 1] < len
            );
            assert_eq!(places.len(), len.min(PROBES));
        }
        assert!((0..64).all(|column| probes(4096 * 64).any(|at| at % 64 == column)));
    }

    #[test]
    fn outliers_of_any_size_and_on_both_sides_are_left_out() {
        for (len, outlier) in [(202, 500.0), (5000, 65535.0), (100_000, f64::MAX)] {
            let mut samples = ramp(len);
            (samples[3], samples[len - 1]) = (outlier, -outlier);
            assert_eq!([extent(&samples), wide_extent(&samples)], [[100.0, 200.0]; 2]);
        }
    }

    #[test]
    fn long_tails_are_thinned_without_moving_the_ends() {
        let mut tails = Tails::new(&ramp(4096));
        tails.take(&Vec::from_iter((0..1_000_000).map(|n| 200.0 + f64::from(n) / 4000.0)));
        tails.take(&[150.0, 1e9, 150.0]);
        assert!(tails.sides[1].len() < Tails::MOST);
        let ends = [100.0, 200.0 + 999_999.0 / 4000.0];
        assert_eq!(
            [tails.extremes(), tails.clone().extent(), tails.wide_extent()],
            [[100.0, 1e9], ends, ends]
        );
    }

    #[test]
    fn stars_and_masks_keep_their_whole_range() {
        let mut stars = ramp(100_000);
        (1..=20).for_each(|star| stars[4001 * star] = 500.0 * star as f64);
        stars[5] = 1e9;
        assert_eq!([extent(&stars), wide_extent(&stars)], [[100.0, 200.0], [100.0, 10_000.0]]);
        (1..=20).for_each(|pixel| stars[4001 * pixel] *= 6.0);
        assert_eq!(wide_extent(&stars), [100.0, 200.0]);

        let mut star = ramp(100_000);
        star[500..503].copy_from_slice(&[900.0, 3000.0, 901.0]);
        star[7000..7003].fill(-99_999.0);
        assert_eq!([extent(&star), wide_extent(&star)], [[100.0, 3000.0]; 2]);

        let mut mask = vec![0.0f32; 100_000];
        assert_eq!(extent(&mask), [0.0; 2]);
        (mask[9], mask[10]) = (1.0, -9999.0);
        assert_eq!([extent(&mask), wide_extent(&mask)], [[0.0, 1.0]; 2]);
    }
}
