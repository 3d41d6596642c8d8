//! The largest coefficients in two passes over host memory.
//!
//! A sample brackets the threshold, so that few values are left to select among (Floyd and Rivest, "Expected time
//! bounds for selection", 1975).

use bytemuck::{Pod, cast_slice_mut};

use crate::device::host::check_room;
use crate::{DType, Element, HostThreads, Result};

/// The samples that a thread takes at a time.
const PART: usize = 1 << 18;
/// About this many samples bracket the threshold.
const PROBES: usize = 1 << 14;

/// [`Coefficients::keep_largest`](crate::Coefficients::keep_largest) in place, for `groups` that each hold their share
/// of `batch` images end to end. NaN counts as the largest.
pub fn keep_largest_in<T: Element>(
    groups: &mut [&mut [T]],
    batch: usize,
    count: usize,
    threads: &HostThreads,
) -> Result<()> {
    let mut pictures = Vec::from_iter((0..batch).map(|_| Vec::new()));
    for group in groups {
        let shares = group.chunks_mut((group.len() / batch).max(1));
        pictures
            .iter_mut()
            .zip(shares)
            .for_each(|(parts, share)| parts.extend(share.chunks_mut(PART)));
    }
    // The threads take either an image each, or the parts of one.
    let alone = &HostThreads::default();
    let (outer, inner) = if batch >= threads.count() { (threads, alone) } else { (alone, threads) };
    outer.each(pictures, |parts| match T::DTYPE {
        // Without its sign, a float's bits are in the order of its magnitude.
        DType::F32 => keep(bits(parts), count, |bits: i32| bits & i32::MAX, inner),
        DType::F64 => keep(bits(parts), count, |bits: i64| bits & i64::MAX, inner),
        DType::I32 => keep(bits(parts), count, |n: i32| (n.unsigned_abs() ^ 1 << 31) as i32, inner),
    })
}

fn bits<T: Pod, K: Pod>(parts: Vec<&mut [T]>) -> Vec<&mut [K]> {
    parts.into_iter().map(cast_slice_mut).collect()
}

/// How one part's keys lie against a bracket.
#[derive(Clone, Default)]
struct Census<K> {
    above: usize,
    /// The keys that equal its ends may be most of them, so they are only counted.
    at_high: usize,
    between: Vec<K>,
    at_low: usize,
}

impl<K: Copy + Ord + Default> Census<K> {
    fn of(part: &[K], key: impl Fn(K) -> K, [low, high]: [K; 2]) -> Self {
        let mut census = Self::default();
        for chunk in part.chunks(64) {
            // These sums have no branches, so they vectorise, and most chunks need nothing more.
            let (mut above, mut below) = (0u32, 0u32);
            for &sample in chunk {
                above += u32::from(key(sample) > high);
                below += u32::from(key(sample) < low);
            }
            census.above += above as usize;
            if (above + below) as usize == chunk.len() {
                continue;
            }
            for own in
                chunk.iter().map(|&sample| key(sample)).filter(|&own| (low <= own) & (own <= high))
            {
                match own {
                    _ if own == high => census.at_high += 1,
                    _ if own == low => census.at_low += 1,
                    _ => census.between.push(own),
                }
            }
        }
        census
    }

    /// How many keys are above `limit`, which is within the bracket, and how many equal it.
    fn against(&self, limit: K, [low, high]: [K; 2]) -> [usize; 2] {
        let weighed = [(high, self.at_high), (low, self.at_low)];
        let weighed = self.between.iter().map(|&own| (own, 1)).chain(weighed);
        weighed.fold([self.above, 0], |[above, equal], (own, count)| {
            [above + count * usize::from(own > limit), equal + count * usize::from(own == limit)]
        })
    }
}

/// The key with the place `count` from the largest, if it is within the bracket.
fn select<K: Copy + Ord>(parts: &[Census<K>], count: usize, [low, high]: [K; 2]) -> Option<K> {
    let total = |of: fn(&Census<K>) -> usize| parts.iter().map(of).sum::<usize>();
    let place = count.checked_sub(total(|part| part.above))?;
    let Some(place) = place.checked_sub(total(|part| part.at_high)) else { return Some(high) };
    let mut between = Vec::from_iter(parts.iter().flat_map(|part| &part.between).copied());
    match place.checked_sub(between.len()) {
        Some(beyond) => (beyond < total(|part| part.at_low)).then_some(low),
        None => Some(*between.select_nth_unstable_by(place, |a, b| b.cmp(a)).1),
    }
}

/// Two keys that are very likely on either side of the one with the place `count` from the largest.
fn bracket<K: Copy + Ord>(parts: &[&mut [K]], key: impl Fn(K) -> K, count: usize) -> [K; 2] {
    let samples: usize = parts.iter().map(|part| part.len()).sum();
    // An odd step does not fall into a few columns of a band whose width is a power of two.
    let (step, mut skipped, mut probes) = ((samples / PROBES).max(16) | 1, 0, Vec::new());
    for part in parts {
        probes.extend(part.iter().skip(skipped).step_by(step).map(|&sample| key(sample)));
        skipped = (skipped + step - part.len() % step) % step;
    }
    let (last, expected) = (probes.len() - 1, count / step);
    let spread = 4 + 4 * expected.min(probes.len().saturating_sub(expected)).isqrt();
    [expected + spread, expected.saturating_sub(spread)]
        .map(|place| *probes.select_nth_unstable_by(place.min(last), |a, b| b.cmp(a)).1)
}

fn keep<K: Copy + Ord + Default + Send + Sync>(
    mut parts: Vec<&mut [K]>,
    count: usize,
    key: impl Fn(K) -> K + Copy + Sync,
    threads: &HostThreads,
) -> Result<()> {
    let samples: usize = parts.iter().map(|part| part.len()).sum();
    if count >= samples {
        return Ok(());
    }
    let mut ends = bracket(&parts, key, count);
    let mut censuses = vec![Census::default(); parts.len()];
    let limit = loop {
        threads.each(parts.iter().zip(&mut censuses), |(part, census)| {
            *census = Census::of(part, key, ends);
            Ok(())
        })?;
        if let Some(limit) = select(&censuses, count, ends) {
            break limit;
        }
        // The bracket missed, so it moves to all that lies on the right side of it.
        let keys = parts.iter().flat_map(|part| part.iter().map(|&sample| key(sample)));
        let above: usize = censuses.iter().map(|census| census.above).sum();
        let larger = count < above;
        check_room(3 * size_of::<K>() * if larger { above } else { samples - above })?;
        let [low, high] = ends;
        ends = if larger { [high, keys.fold(high, K::max)] } else { [keys.fold(low, K::min), low] };
    };
    let counts = Vec::from_iter(censuses.iter().map(|census| census.against(limit, ends)));
    let mut left = count - counts.iter().map(|[above, _]| above).sum::<usize>();
    let shares = counts.into_iter().map(|[_, equal]| {
        let ties = equal.min(left);
        left -= ties;
        ties
    });
    threads.each(parts.iter_mut().zip(shares), |(part, ties)| {
        // The ties that are kept lie before `end`.
        let mut equal = part.iter().enumerate().filter(|(_, sample)| key(**sample) == limit);
        let end = ties.checked_sub(1).and_then(|last| equal.nth(last)).map_or(0, |(at, _)| at + 1);
        let (early, late) = part.split_at_mut(end);
        early.iter_mut().for_each(|x| *x = if key(*x) >= limit { *x } else { K::default() });
        late.iter_mut().for_each(|x| *x = if key(*x) > limit { *x } else { K::default() });
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: Element>(values: &[T], count: usize) {
        let magnitude = |at: usize| f64::abs(values[at].into());
        let mut order = Vec::from_iter(0..values.len());
        order.sort_by(|&a, &b| magnitude(b).total_cmp(&magnitude(a)));
        let mut expected = vec![T::default(); values.len()];
        order.iter().take(count).for_each(|&at| expected[at] = values[at]);

        let mut found = values.to_vec();
        let (first, second) = found.split_at_mut(values.len() / 3);
        keep_largest_in(&mut [first, second], 1, count, &HostThreads::default()).unwrap();
        assert!(found == expected, "{count} of {}", values.len());
    }

    #[test]
    fn it_keeps_what_a_stable_sort_puts_first() {
        let mut random = fastrand::Rng::with_seed(0);
        for (len, levels) in [(1, 9), (7, 2), (500, 1), (5000, 20), (5000, 1 << 20), (600_000, 300)]
        {
            let values = Vec::from_iter((0..len).map(|_| random.i32(-levels..levels)));
            for count in [0, 1, len / 50, len / 2, len - 1, len] {
                check(&Vec::from_iter(values.iter().map(|&n| n as f32 / 4.0)), count);
            }
            check(&Vec::from_iter(values.iter().map(|&n| f64::from(n))), len / 3);
            check(&[&values[..], &[i32::MIN]].concat(), len / 4 + 1);
        }
    }

    #[test]
    fn a_pattern_that_misleads_the_probes_changes_nothing() {
        for sign in [1, -1] {
            let level = |at: i32| 50_000 + if at % 17 == 0 { sign * 30_000 } else { at };
            let values = Vec::from_iter((0..17_000).map(level));
            [3, 500, 8000, 16_990].into_iter().for_each(|count| check(&values, count));
        }
    }
}
