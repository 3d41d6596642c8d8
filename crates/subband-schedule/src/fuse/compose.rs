//! Two stationary levels as one, so that the lowpass between them is never stored.

use subband_backend::op::{Direction, Op, Stationary, Stencil};
use subband_signal::Extension::{Periodic, Reflect, Symmetric};

/// With longer filters, the extra arithmetic costs more than the memory that is saved.
const MOST_TAPS: usize = 10;

/// One split that writes the bands of both `ops`, in at most three values.
pub(crate) fn composed(ops: &[Op]) -> Option<Stationary> {
    let [Op::Stationary(fine), Op::Stationary(coarse)] = ops else { return None };
    let [(low, smooth), details @ ..] = &fine.bands[..] else { return None };
    let plain = |op: &Stationary| {
        op.direction == Direction::Split && !op.squared && op.bands[0].0.size() == op.image.size()
    };
    let one_value = details.chunk_by(|a, b| a.0.value == b.0.value).count() == 1
        && details[0].0.value != low.value;
    if !(plain(fine) && plain(coarse) && coarse.image == *low && one_value) {
        return None;
    }
    let bands = coarse.bands.iter().map(|(band, [down, across])| {
        Some((*band, [compose(&smooth[0], down)?, compose(&smooth[1], across)?]))
    });
    let bands: Vec<_> = bands.chain(details.iter().cloned().map(Some)).collect::<Option<_>>()?;
    let compact = |axis: usize| {
        let offsets = || bands.iter().flat_map(|band| band.1[axis].terms()).map(|term| term.0);
        let span = offsets().max().zip(offsets().min()).map_or(0, |(last, first)| last - first);
        span < MOST_TAPS as i64
    };
    (compact(0) && compact(1)).then(|| Stationary::new(Direction::Split, fine.image, bands))
}

/// `first` and then `second`, if extending what lies between is the same as extending the source.
fn compose(first: &Stencil, second: &Stencil) -> Option<Stencil> {
    let reach = |stencil: &Stencil| (stencil.taps.len() - 1) * stencil.step;
    let centred_at_half =
        first.taps.iter().eq(first.taps.iter().rev()) && 2 * first.first + reach(first) as i64 == 1;
    let commutes = match [first, second].map(|stencil| (stencil.extension, stencil.ignored)) {
        [(Periodic, 0), (Periodic, 0)] => true,
        [(Reflect, 0), (Symmetric, 1)] => centred_at_half,
        _ => false,
    };
    let len = reach(first) + reach(second) + 1;
    if !commutes || len > MOST_TAPS {
        return None;
    }
    let mut taps = vec![0.0; len];
    for (m, a) in first.taps.iter().enumerate() {
        for (n, b) in second.taps.iter().enumerate() {
            taps[m * first.step + n * second.step] += a * b;
        }
    }
    let finite = taps.iter().all(|&tap: &f64| (tap as f32).is_finite());
    finite.then(|| Stencil::new(taps, first.first + second.first, 1, first.extension))
}
