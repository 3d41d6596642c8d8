//! What must be known of a whole picture before a job can start, from its rows.

use subband_signal::robust::{self, Tails};

use super::rows::PIECE;
use crate::device::host;
use crate::{
    DType, Description, GRAIN, HostThreads, Origin, Result, Rows, Samples, SamplesMut, Source,
    Watch, read_checked, scan, with_samples,
};

/// The samples at a picture's [`robust::probes`]. The statistics of `robust` give the same for them as for the picture.
pub fn probes(source: &dyn Source, watch: Watch<'_>) -> Result<Vec<f64>> {
    let Description { shape, dtype, .. } = source.description()?;
    shape.check_input()?;
    let places = Vec::from_iter(robust::probes(shape.samples()));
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

/// The values of a picture that lie outside its bulk, from which its ranges follow. NaN and infinity are refused.
pub fn tails(source: &dyn Source, watch: Watch<'_>) -> Result<Tails> {
    let Description { shape, dtype, .. } = source.description()?;
    let probes = probes(source, &|done| watch(0.2 * done))?;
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

/// A picture's origin with its extent and its inliers, which are found unless it has them.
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
