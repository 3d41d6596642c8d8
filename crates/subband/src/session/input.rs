//! A job's image: whether it is held in memory, what is known of its values, and the precision that they need.

use subband_backend::{
    Bridged, BridgedSlices, Described, Filled, Holes, Volumes, available_memory, survey,
};
use subband_signal::robust;

use super::{Phase, Run};
use crate::{
    DType, Description, Error, InMemory, Origin, Packed, Result, Rows, SamplesMut, Source,
};

/// An image this small is read whole without asking how much memory there is.
const SMALL_BYTES: usize = 16 << 20;

/// Which samples a job squares. Their sums must stay within the precision's range.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Squares {
    None,
    /// It sets outliers aside first.
    Inliers,
    All,
}

/// What holes are filled with.
#[derive(Clone, Copy)]
pub(super) enum Fill {
    Smooth,
    /// The same in whole numbers.
    Rounded,
    /// Each row is a signal, and takes nothing from the others.
    AlongRows,
}

/// An image whose holes are filled.
pub(super) struct Input<'a> {
    source: Box<dyn Source + 'a>,
    pub description: Description,
}

impl Input<'_> {
    /// Its pages as these volumes.
    pub fn into_volumes(self, volumes: &Volumes) -> Result<Self> {
        let source = Box::new(volumes.gather(Box::new(self))?);
        Ok(Self { description: source.description()?, source })
    }

    /// Its volumes with the slices that they lack filled from their neighbours.
    pub fn with_bridged_slices(self) -> Result<Self> {
        if self.origin().holes().is_none() {
            return Ok(self);
        }
        Ok(Self {
            description: self.description.clone(),
            source: Box::new(BridgedSlices::new(self)?),
        })
    }

    pub fn origin(&self) -> &Origin {
        &self.description.origin
    }

    /// The holes of a result that has a plane for each of these `groups` of planes, as in [`Holes::merged`].
    pub fn holes(&self, groups: &[Vec<usize>], all: bool) -> Option<Holes> {
        self.origin().holes().and_then(|holes| holes.merged(groups, all))
    }

    /// Its planes, so many at a time.
    pub fn in_groups_of(&self, count: usize) -> Vec<Vec<usize>> {
        self.slices_in_groups_of(count, 1)
    }

    /// The same for volumes of this `depth`: each slice, with that slice of the others in its group.
    pub fn slices_in_groups_of(&self, count: usize, depth: usize) -> Vec<Vec<usize>> {
        let starts = (0..self.description.shape.batch())
            .step_by(count * depth)
            .flat_map(|start| start..start + depth);
        starts.map(|start| (start..).step_by(depth).take(count).collect()).collect()
    }
}

impl Source for Input<'_> {
    fn description(&self) -> Result<Description> {
        Ok(self.description.clone())
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        self.source.read(rows, samples)
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        self.source.memory(dtype)
    }

    fn packed(&self) -> Option<Packed<'_>> {
        self.source.packed()
    }

    fn reads_in_parallel(&self) -> bool {
        self.source.reads_in_parallel()
    }
}

impl Run<'_> {
    /// One of a job's `pictures`, which is read whole if that leaves most of the memory to the job.
    pub(super) fn open<'a>(
        &mut self,
        source: &'a dyn Source,
        pictures: usize,
    ) -> Result<Input<'a>> {
        self.open_as(source, pictures, Fill::Smooth)
    }

    /// The same, with another `fill`.
    pub(super) fn open_as<'a>(
        &mut self,
        source: &'a dyn Source,
        pictures: usize,
        fill: Fill,
    ) -> Result<Input<'a>> {
        let description = source.description()?;
        if description.layout.is_some() {
            return Err(Error::Invalid(
                "this job takes an image, and was given coefficients".into(),
            ));
        }
        description.shape.check_input_in(1)?;
        let bytes = description.bytes().saturating_mul(pictures);
        let fits = bytes <= self.session.limit.unwrap_or(usize::MAX) / 4
            && (bytes <= SMALL_BYTES
                || (self.workers.is_none() && bytes <= available_memory() / 8));
        let loaded = if fits { source.load(&self.session.host_threads()?)? } else { None };
        let mut source = match loaded {
            Some(loaded) => loaded,
            None => Box::new(Described::new(source, description.origin)?),
        };
        if self.may_have_holes(&source.description()?.origin) {
            source = self.filled(source, fits, fill)?;
        }
        let description = source.description()?;
        self.summary.extent = description.origin.extent();
        Ok(Input { source, description })
    }

    /// NaN alone is not searched for until a run has met it, so that an image without holes costs no pass.
    fn may_have_holes(&self, origin: &Origin) -> bool {
        origin.may_span_nodata() || origin.holes().is_some() || self.not_finite.is_some()
    }

    /// The fill is made once if the image `fits` in memory, and otherwise for each read.
    fn filled<'a>(
        &mut self,
        source: Box<dyn Source + 'a>,
        fits: bool,
        fill: Fill,
    ) -> Result<Box<dyn Source + 'a>> {
        let (threads, watch) =
            (&self.session.host_threads()?, &self.session.monitor.watch(Phase::Measuring));
        let origin = survey::with_holes(&*source, threads, watch)?;
        let Some(holes) = origin.holes().cloned() else { return Ok(source) };
        self.summary.holes += holes.count();
        let source = Described::new(source, origin)?;
        let filled: Box<dyn Source> = match fill {
            Fill::Smooth => Box::new(Filled::new(source, holes, threads, watch)?),
            Fill::Rounded => Box::new(Filled::new(source, holes, threads, watch)?.rounded()),
            Fill::AlongRows => Box::new(Bridged(source, holes)),
        };
        if !fits {
            return Ok(filled);
        }
        Ok(Box::new(InMemory::holding(&*filled, threads, watch)?))
    }

    /// Gives the image's origin its extent and its inliers.
    pub(super) fn measure(&mut self, input: &mut Input<'_>) -> Result<()> {
        input.description.origin =
            survey::measure(input, &self.session.monitor.watch(Phase::Measuring))?;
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
        let mut run = Run::new(self, None);
        let mut input = run.open(picture, 1)?;
        run.precision(&mut input, Squares::Inliers)
    }
}
