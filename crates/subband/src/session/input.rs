//! A job's picture: whether it is held in memory, what is known of its values, and the precision that they need.

use subband_backend::{available_memory, survey};
use subband_signal::robust;

use super::{Phase, Run};
use crate::{DType, Description, Error, Origin, Packed, Result, Rows, SamplesMut, Source};

/// A picture this small is read whole without asking how much memory there is.
const SMALL_BYTES: usize = 16 << 20;

/// Which samples a job squares. Their sums must stay within the precision's range.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Squares {
    None,
    /// It sets outliers aside first.
    Inliers,
    All,
}

pub(super) struct Input<'a> {
    source: &'a dyn Source,
    loaded: Option<Box<dyn Source>>,
    pub description: Description,
}

impl Input<'_> {
    fn inner(&self) -> &dyn Source {
        self.loaded.as_deref().unwrap_or(self.source)
    }

    pub fn origin(&self) -> &Origin {
        &self.description.origin
    }
}

impl Source for Input<'_> {
    fn description(&self) -> Result<Description> {
        Ok(self.description.clone())
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        self.inner().read(rows, samples)
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        self.inner().memory(dtype)
    }

    fn packed(&self) -> Option<Packed<'_>> {
        self.inner().packed()
    }

    fn reads_in_parallel(&self) -> bool {
        self.inner().reads_in_parallel()
    }
}

impl Run<'_> {
    /// One of a job's `pictures`, which is read whole if that leaves most of the memory to the job.
    pub(super) fn open<'a>(
        &mut self,
        source: &'a dyn Source,
        pictures: usize,
    ) -> Result<Input<'a>> {
        let description = source.description()?;
        if description.layout.is_some() {
            return Err(Error::Invalid(
                "this job takes a picture, and was given coefficients".into(),
            ));
        }
        description.shape.check_input()?;
        let bytes = description.bytes().saturating_mul(pictures);
        let fits = bytes <= self.session.limit.unwrap_or(usize::MAX) / 4
            && (bytes <= SMALL_BYTES
                || (self.workers.is_none() && bytes <= available_memory() / 8));
        let loaded = if fits { source.load(&self.session.host_threads()?)? } else { None };
        let description = loaded.as_ref().map_or(Ok(description), |loaded| loaded.description())?;
        self.summary.extent = description.origin.extent();
        Ok(Input { source, loaded, description })
    }

    /// Gives the picture's origin its extent and its inliers.
    pub(super) fn measure(&mut self, input: &mut Input<'_>) -> Result<()> {
        input.description.origin = self.session.measure(input)?;
        self.summary.extent = input.origin().extent();
        Ok(())
    }

    pub(super) fn probes(&self, input: &Input<'_>) -> Result<Vec<f64>> {
        survey::probes(input, &self.session.monitor.watch(Phase::Measuring))
    }

    pub(super) fn precision(&mut self, input: &mut Input<'_>, squares: Squares) -> Result<DType> {
        let (chosen, sample_type) = (self.session.precision, input.origin().sample_type());
        let usual = chosen.unwrap_or(sample_type.precision());
        if squares == Squares::None || (!sample_type.is_float() && sample_type.bytes() < 8) {
            return Ok(usual);
        }
        let peak_of = |[low, high]: [f64; 2]| low.abs().max(high.abs());
        if squares == Squares::Inliers && input.origin().extent().is_none() {
            // Where the bulk is of an ordinary size so are the inliers, and no pass is needed to find them.
            let probes = self.probes(input)?;
            let bulk = robust::bulk(&probes, robust::rank(probes.len(), robust::TAIL));
            if (1e-12..1e7).contains(&peak_of(bulk)) {
                return Ok(usual);
            }
        }
        self.measure(input)?;
        let origin = input.origin();
        let peak = if squares == Squares::All { origin.extent() } else { origin.inliers() }
            .map_or(0.0, peak_of);
        let within = |limit: f64| peak == 0.0 || (limit.recip()..limit).contains(&peak);
        match chosen.unwrap_or(if within(1e12) { usual } else { DType::F64 }) {
            DType::F32 if within(1e12) => Ok(DType::F32),
            DType::F64 if within(1e140) => Ok(DType::F64),
            dtype => Err(Error::Invalid(format!(
                "its values reach {peak:.1e}, and {dtype} cannot hold their squares: rescale it"
            ))),
        }
    }
}

impl super::Session {
    /// The precision in which it would run a job on `picture` that squares its samples, such as a denoiser.
    pub fn precision_for_squares(&mut self, picture: &dyn Source) -> Result<DType> {
        let mut run = Run { session: self, workers: None, summary: Default::default() };
        let mut input = run.open(picture, 1)?;
        run.precision(&mut input, Squares::Inliers)
    }
}
