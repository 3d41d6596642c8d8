//! Fills the holes of signals, each from its own samples alone.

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
