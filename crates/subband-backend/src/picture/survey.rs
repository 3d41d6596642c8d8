//! What must be known of a whole image before a job can start, from its rows.

use subband_signal::robust::{self, Tails};

use super::holes::Patched;
use super::rows::PIECE;
use crate::device::host;
use crate::{
    DType, Description, GRAIN, Holes, HostThreads, Origin, Result, Rows, Samples, SamplesMut,
    Source, Watch, read_checked, scan, with_samples,
};

/// An image's origin with its holes, which are searched for unless it has them.
pub fn with_holes(source: &dyn Source, threads: &HostThreads, watch: Watch<'_>) -> Result<Origin> {
    let Description { shape, dtype, origin, .. } = source.description()?;
    if origin.holes().is_some_and(|holes| holes.fit(shape)) {
        return Ok(origin);
    }
    let origin = origin.with_holes(None);
    let finite = |ports: Vec<&[u8]>| {
        ports.iter().all(|bytes| Samples::from_bytes(dtype, bytes).all_finite())
    };
    if origin.nodata().is_none()
        && (source.packed().is_some() || source.memory(dtype).is_some_and(finite))
    {
        return Ok(origin);
    }
    let Some(holes) = Holes::find(source, threads, watch)? else { return Ok(origin) };
    let origin = if origin.may_span_nodata() { origin.alike(origin.channels()) } else { origin };
    Ok(origin.with_holes(Some(holes)))
}

/// The samples at an image's [`robust::probes`]. The statistics of `robust` give the same for them as for the image.
///
/// They are dealt among the samples that are there, if its origin has holes. If all are holes, there is one 0.
pub fn probes(source: &dyn Source, watch: Watch<'_>) -> Result<Vec<f64>> {
    let Description { shape, origin, .. } = source.description()?;
    shape.check_input_in(1)?;
    let Some(holes) = origin.holes() else {
        return samples_at(source, Vec::from_iter(robust::probes(shape.samples())), watch);
    };
    match holes.valid_places(robust::probes(shape.samples() - holes.count())) {
        places if places.is_empty() => Ok(vec![0.0]),
        places => samples_at(&Patched(source, holes, 0.0), places, watch),
    }
}

fn samples_at(source: &dyn Source, places: Vec<usize>, watch: Watch<'_>) -> Result<Vec<f64>> {
    let Description { shape, dtype, .. } = source.description()?;
    if let Some([bytes]) = source.memory(dtype).as_deref() {
        let samples = Samples::from_bytes(dtype, bytes);
        let values = Vec::from_iter(places.iter().map(|&at| samples.get(at)));
        if host::all_finite(&values) {
            return Ok(values);
        }
    }
    if let Some(packed) = source.packed() {
        let mut values = vec![0.0; places.len()];
        for (value, &at) in values.chunks_mut(1).zip(&places) {
            packed.unpack(at, SamplesMut::F64(value));
        }
        return Ok(values);
    }
    let (rows, cols) = (shape.rows(), shape.cols());
    let (mut values, mut piece) = (Vec::new(), Vec::new());
    while let Some(&next) = places.get(values.len()) {
        watch(values.len() as f64 / places.len() as f64)?;
        // Rows that are near each other are read together.
        let first = next / cols;
        let limit = (first + PIECE.div_ceil(cols)).min((first / rows + 1) * rows);
        let (mut end, rest) = (first + 1, &places[values.len()..]);
        let near = |at: &&usize| {
            let taken = **at / cols < limit.min(end + 4);
            end = if taken { **at / cols + 1 } else { end };
            taken
        };
        let count = rest.iter().take_while(near).count();
        piece.resize((end - first) * cols, 0.0);
        let wanted = Rows::new(None, first / rows, first % rows..first % rows + end - first);
        read_checked(source, &wanted, SamplesMut::F64(&mut piece))?;
        values.extend(rest[..count].iter().map(|at| piece[at - first * cols]));
    }
    Ok(values)
}

/// The values of an image that lie outside its bulk, from which its ranges follow.
///
/// The holes that its origin has are left out. Any other NaN is refused, and so is infinity.
pub fn tails(source: &dyn Source, watch: Watch<'_>) -> Result<Tails> {
    let Description { shape, dtype, origin, .. } = source.description()?;
    let probes = probes(source, &|done| watch(0.2 * done))?;
    let middle = || robust::quantiles(&probes, [0.5])[0];
    let patched = origin.holes().map(|holes| Patched(source, holes, middle()));
    let source = patched.as_ref().map_or(source, |patched| patched);
    let (mut tails, mut done) = (Tails::new(&probes), 0);
    scan(source, if dtype == DType::I32 { DType::F64 } else { dtype }, &mut |_, samples| {
        with_samples!(samples, |samples| tails.take(samples));
        done += samples.len();
        watch(0.2 + 0.8 * done as f64 / shape.samples() as f64)
    })?;
    Ok(tails)
}

/// The extent and the [inliers](robust::wide_extent) of finite samples, which are the same on any number of threads.
pub fn ranges<T: Copy + Into<f64> + Sync>(samples: &[T], threads: &HostThreads) -> [[f64; 2]; 2] {
    let mut tails = Tails::new(samples);
    let mut parts = vec![tails.clone(); samples.len().div_ceil(GRAIN)];
    let gathered = threads.each(parts.iter_mut().enumerate(), |(number, part)| {
        part.take_within(samples, number * GRAIN..samples.len().min((number + 1) * GRAIN));
        Ok(())
    });
    gathered.expect("no part fails");
    parts.into_iter().for_each(|part| tails.join(part));
    [tails.extremes(), tails.wide_extent()]
}

/// An image's origin with its extent and its inliers, which are found unless it has them.
pub fn measure(source: &dyn Source, watch: Watch<'_>) -> Result<Origin> {
    let origin = source.description()?.origin;
    if origin.extent().is_some() {
        return Ok(origin);
    }
    let tails = tails(source, watch)?;
    let extremes = tails.extremes();
    let inliers = if origin.sample_type().bytes() == 1 { extremes } else { tails.wide_extent() };
    Ok(origin.with_extent(extremes).with_inliers(inliers))
}
