//! Fills gaps by straight lines: those of signals, and the slices that a volume lacks.

use std::sync::Arc;

use super::{Holes, is_shareable};
use crate::device::host;
use crate::{Description, Result, Rows, SamplesMut, Source};

/// Signals, one to a row, with a straight line across each gap and the nearest sample in a gap at an end.
pub struct Bridged<S>(pub S, pub Arc<Holes>);

/// Replaces the NaN of a signal. One that has nothing else becomes 0.
fn bridge(signal: &mut [f64]) {
    let mut start = 0;
    while let Some(skipped) = signal[start..].iter().position(|sample| sample.is_nan()) {
        let (before, rest) = signal.split_at_mut(start + skipped);
        let length = rest.iter().take_while(|sample| sample.is_nan()).count();
        let (left, right) = (before.last().copied(), rest.get(length).copied());
        let [left, right] = [left.or(right), right.or(left)].map(Option::unwrap_or_default);
        for (number, sample) in rest[..length].iter_mut().enumerate() {
            let share = (number + 1) as f64 / (length + 1) as f64;
            *sample = left + (share * right - share * left);
        }
        start += skipped + length;
    }
}

impl<S: Source> Source for Bridged<S> {
    fn description(&self) -> Result<Description> {
        self.0.description()
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let Self(signals, holes) = self;
        if !holes.touch(rows) {
            return signals.read(rows, samples);
        }
        let mut own = host::zeros::<f64>(samples.as_samples().len())?;
        signals.read(rows, SamplesMut::F64(&mut own))?;
        holes.mark(rows, SamplesMut::F64(&mut own), f64::NAN);
        own.chunks_mut(holes.shape().cols()).for_each(bridge);
        samples.copy_from(own[..].into());
        Ok(())
    }

    fn reads_in_parallel(&self) -> bool {
        self.0.description().is_ok_and(|own| is_shareable(&self.0, own.dtype))
    }
}

/// Filled volumes, with each slice that is all holes on the line between the nearest slices that are not.
pub struct BridgedSlices<S> {
    volumes: S,
    depth: usize,
    is_missing: Vec<bool>,
}

impl<S: Source> BridgedSlices<S> {
    /// The origin of `volumes` has their holes.
    pub fn new(volumes: S) -> Result<Self> {
        let Description { shape, origin, .. } = volumes.description()?;
        let is_missing = |slice| origin.holes().is_some_and(|holes| holes.cover(slice));
        let is_missing = Vec::from_iter((0..shape.batch()).map(is_missing));
        Ok(Self { volumes, depth: shape.depth(), is_missing })
    }
}

impl<S: Source> Source for BridgedSlices<S> {
    fn description(&self) -> Result<Description> {
        self.volumes.description()
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let (own, first) = (rows.plane, rows.plane / self.depth * self.depth);
        let is_there = |&slice: &usize| !self.is_missing[slice];
        let (before, after) =
            ((first..=own).rfind(is_there), (own..first + self.depth).find(is_there));
        let [before, after] =
            [before.or(after), after.or(before)].map(|slice| slice.unwrap_or(own));
        let of = |slice| Rows::new(None, slice, rows.rows.clone());
        if before == after {
            return self.volumes.read(&of(before), samples);
        }
        let count = samples.as_samples().len();
        let (mut near, mut far) = (host::zeros::<f64>(count)?, host::zeros::<f64>(count)?);
        self.volumes.read(&of(before), SamplesMut::F64(&mut near))?;
        self.volumes.read(&of(after), SamplesMut::F64(&mut far))?;
        let share = (own - before) as f64 / (after - before) as f64;
        near.iter_mut().zip(far).for_each(|(near, far)| *near += share * far - share * *near);
        samples.copy_from(near[..].into());
        Ok(())
    }

    fn reads_in_parallel(&self) -> bool {
        self.description().is_ok_and(|own| is_shareable(&self.volumes, own.dtype))
    }
}
