//! Ranges that a hot pixel or a stray marker, such as −9999, does not stretch.
//!
//! ```
//! let mut samples = Vec::from_iter((0..10_000).map(|n| f64::from(n % 256)));
//! samples[77] = -9999.0;
//! assert_eq!(subband_signal::robust::extent(&samples), [0.0, 255.0]);
//! ```

/// The most samples that a statistic looks at, whatever the picture's size.
pub const PROBES: usize = 4096;
/// The groups that [`bulk`] deals them into.
pub const GROUPS: usize = 256;
/// More distinct outliers than this on one side are a population, such as stars.
const FEW: usize = 8;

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

/// The share on each side that is not part of a picture's bulk.
pub const TAIL: f64 = 0.002;

/// A low and a high quantile, which a GPU finds in one small launch.
///
/// The [`probes`] are dealt in turn into up to [`GROUPS`] groups. The result is the minimum with the place `rank`
/// from the least of their minima, and the maximum with that place from the greatest.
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

/// The least and the greatest sample, without outliers. Of no samples, zeros.
///
/// It grows from the [`bulk`] outwards, up to the first gap between values that is over a quarter of its width so far.
pub fn extent<T: Copy + Into<f64>>(samples: &[T]) -> [f64; 2] {
    grown(samples, 0.25, usize::MAX)
}

/// An [`extent`] for scaling a picture that is stored, where clipping a real peak would lose it.
///
/// It leaves out at most 8 distinct values on each side, and only beyond a gap of twice its width.
pub fn wide_extent<T: Copy + Into<f64>>(samples: &[T]) -> [f64; 2] {
    grown(samples, 2.0, FEW)
}

fn grown<T: Copy + Into<f64>>(samples: &[T], gap: f64, most_left_out: usize) -> [f64; 2] {
    if samples.is_empty() {
        return [0.0; 2];
    }
    let [low, high] = bulk(samples, rank(samples.len(), TAIL));
    let mut values = vec![low, high];
    for chunk in samples.chunks(32) {
        let outside = |sample: &f64| (*sample < low) | (*sample > high);
        let chunk = chunk.iter().map(|&sample| sample.into());
        // This test has no branches, so it vectorises.
        if chunk.clone().fold(false, |any, sample| any | outside(&sample)) {
            values.extend(chunk.filter(outside));
        }
    }
    values.sort_by(f64::total_cmp);
    values.dedup();
    let end = values.len() - 1;
    let mut first = values.partition_point(|&value| value < low).min(most_left_out);
    let mut last =
        values.partition_point(|&value| value < high).max(end.saturating_sub(most_left_out));
    loop {
        let below = if first > 0 { values[first] - values[first - 1] } else { f64::INFINITY };
        let above = if last < end { values[last + 1] - values[last] } else { f64::INFINITY };
        // A flat bulk gives no scale, so the nearest value is always taken.
        let near = first == last || below.min(above) <= gap * (values[last] - values[first]);
        match (near, below < above) {
            (true, true) => first -= 1,
            (true, false) if last < end => last += 1,
            _ => return [values[first], values[last]],
        }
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
    fn stars_and_masks_keep_their_whole_range() {
        let mut stars = ramp(100_000);
        (1..=20).for_each(|star| stars[4001 * star] = 1000.0 * star as f64);
        stars[5] = 1e9;
        assert_eq!([extent(&stars), wide_extent(&stars)], [[100.0, 200.0], [100.0, 20_000.0]]);

        let mut mask = vec![0.0f32; 100_000];
        assert_eq!(extent(&mask), [0.0; 2]);
        (mask[9], mask[10]) = (1.0, -9999.0);
        assert_eq!([extent(&mask), wide_extent(&mask)], [[0.0, 1.0]; 2]);
    }
}
