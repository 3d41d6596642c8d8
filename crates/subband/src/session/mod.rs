//! Whole jobs: on the right device, in the right precision, whole or in strips, from a source to a sink.

mod batch;
mod cache;
mod cost;
mod devices;
mod input;
pub(crate) mod jobs;
mod monitor;
mod run;

use std::fmt::{self, Debug};
use std::sync::Arc;

pub use batch::Batch;
pub use monitor::{Cancellation, Phase, Progress};
pub use run::Run;
use subband_backend::{Described, InputPort, OutputPort, Program, survey};

use self::cache::PlanCache;
use self::devices::Devices;
use self::monitor::Monitor;
use crate::{
    DType, Device, DeviceInfo, HostThreads, NoiseModel, Origin, Result, Selector, Shape, Sink,
    Source, Workers,
};

/// Runs [`Job`]s, and keeps their devices and plans for the next.
///
/// A job that does not fit the memory goes through in strips, with the same result to rounding. Samples that are NaN, or
/// their origin's nodata, are holes: they enter no statistic, and the result has them too.
///
/// ```
/// use subband::ndarray::Array2;
/// use subband::{Denoiser, InMemory, Session};
///
/// let noisy = Array2::from_shape_fn((2000, 64), |(r, c)| ((r * r + 7 * c * c) % 23) as f32);
/// let (mut session, mut clean) = (Session::new().with_memory_limit(2 << 20), InMemory::default());
/// let summary = session.run(&Denoiser::default(), &noisy, &mut clean)?;
/// assert!(summary.strips > 1);
/// assert_eq!(clean.into_array::<f32>()?.shape(), [2000, 64]);
/// # Ok::<(), subband::Error>(())
/// ```
#[derive(Default)]
pub struct Session {
    devices: Devices,
    precision: Option<DType>,
    limit: Option<usize>,
    /// About how many jobs like the current one there are.
    jobs: f64,
    /// In a batch, the bytes that it may use beside the other sessions.
    share: Option<usize>,
    plans: PlanCache,
    monitor: Monitor,
}

/// What a [`Session`] runs.
///
/// [`Forward`](crate::Forward), [`Inverse`](crate::Inverse), [`Fuse`](crate::Fuse) and the settings of each application are
/// jobs. [`Apply`](crate::Apply) makes one of any operator.
pub trait Job: Sync {
    /// Makes the result of `source` in `sink`.
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()>;

    /// How the result of such an image is best stored. By default, it is stored like the image.
    fn stored_as(&self, picture: &Origin) -> Origin {
        picture.clone()
    }
}

/// How a job ran, and what it found on the way.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The device and the precision.
    pub place: Option<(DeviceInfo, DType)>,
    /// The shape of its result, or of the image that those coefficients are of.
    pub shape: Option<Shape>,
    /// The most strips into which an image was cut.
    pub strips: usize,
    /// The strips of all its images together.
    pub parts: usize,
    /// Why workers got whole images, if these could not be cut.
    pub uncut: Option<&'static str>,
    /// Whether it made a plan, and did not find one from an earlier job.
    pub planned: bool,
    /// The image's minimum and maximum, if the job needed them.
    pub extent: Option<[f64; 2]>,
    /// What a denoiser or [`NoiseLevel`](crate::NoiseLevel) found in each plane, if the noise is additive and its sigma was not given.
    pub noise_models: Vec<NoiseModel>,
    /// The sigma of each of those.
    pub noise_levels: Vec<f64>,
    /// The number of marks that [`Edges`](crate::Edges) made.
    pub marks: usize,
    /// The number of missing samples in its images.
    pub holes: usize,
    /// What its user should know of it.
    pub remarks: Vec<String>,
}

impl Session {
    /// It takes the device `auto`, the precision that each image needs, and the memory that is really there.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the device. `auto` is told each job's precision and size.
    pub fn with_selector(self, selector: Selector) -> Self {
        Self { devices: Devices::new(selector), plans: PlanCache::default(), ..self }
    }

    /// Runs everything on a device that is open already.
    pub fn with_device(self, device: &Device) -> Self {
        let all = [DType::F32, DType::F64, DType::I32].into_iter();
        all.fold(self, |session, dtype| session.with_device_for(dtype, device))
    }

    /// Runs the jobs of one precision on a device that is open already.
    pub fn with_device_for(mut self, precision: DType, device: &Device) -> Self {
        self.devices.set(precision, device);
        Self { plans: PlanCache::default(), ..self }
    }

    /// [`Self::with_precision`] for the jobs to come, or the default again.
    pub fn set_precision(&mut self, precision: Option<DType>) {
        self.precision = precision;
    }

    /// Sets the precision. By default it is `f32` if that holds the samples exactly, and any squares that the job takes.
    pub fn with_precision(self, precision: DType) -> Self {
        Self { precision: Some(precision), ..self }
    }

    /// Bounds the bytes that its plans hold on their device, which for the CPU is the host.
    pub fn with_memory_limit(self, bytes: usize) -> Self {
        Self { limit: Some(bytes), plans: PlanCache::default(), ..self }
    }

    /// Tells `auto` that about so many jobs like the first will come, which may make a GPU worth starting.
    pub fn expecting(self, jobs: usize) -> Self {
        Self { jobs: jobs as f64, ..self }
    }

    /// Has `report` called as each job goes on, often and from any thread.
    pub fn with_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.monitor.report = Some(Arc::new(report));
        self
    }

    /// What stops its job from another thread.
    pub fn cancellation(&self) -> Cancellation {
        self.monitor.cancellation.clone()
    }

    /// The bytes that the plans which it keeps hold on their devices.
    pub fn cached_bytes(&self) -> usize {
        self.plans.bytes()
    }

    /// Runs `job`. If that fails or is cancelled, `sink` is not finished, so a file is left as it was.
    pub fn run(
        &mut self,
        job: &dyn Job,
        source: &dyn Source,
        sink: &mut dyn Sink,
    ) -> Result<Summary> {
        self.start(None, |run| job.run(run, source, sink))
    }

    /// [`Self::run`], where `workers` compute the strips. This process alone reads and writes.
    pub fn run_on(
        &mut self,
        workers: &mut dyn Workers,
        job: &dyn Job,
        source: &dyn Source,
        sink: &mut dyn Sink,
    ) -> Result<Summary> {
        self.start(Some(workers), |run| job.run(run, source, sink))
    }

    /// Runs any program as it is, such as a worker's part. `work` is as in [`Selector::with_samples`].
    pub fn run_program(
        &mut self,
        (program, work): (&Program, usize),
        inputs: &[InputPort<'_>],
        outputs: &mut [OutputPort<'_>],
    ) -> Result<Summary> {
        self.start(None, |run| {
            let device = run.device(program.dtype(), work)?;
            let mut plan =
                run.plan(&device, program, &|| Ok(program.clone()), (inputs, outputs), 0)?;
            run.execute(&mut plan, inputs, outputs, None)?;
            run.keep(program.clone(), plan.device_bytes(), plan);
            Ok(())
        })
    }

    /// The device that it has for `dtype`. If it has none yet, `work` is as in [`Selector::with_samples`].
    pub fn device(&mut self, dtype: DType, work: usize) -> Result<Device> {
        self.devices.get(dtype, (work as f64 * self.jobs.max(1.0)) as usize)
    }

    /// The threads that read, convert and write its jobs' samples.
    pub fn host_threads(&mut self) -> Result<HostThreads> {
        Ok(HostThreads::of(&self.devices.host()?))
    }

    /// An image's origin with its extent and its inliers, which may take a pass over it. Its holes are left out.
    pub fn measure(&self, picture: &dyn Source) -> Result<Origin> {
        let watch = &self.monitor.watch(Phase::Measuring);
        let origin = survey::with_holes(picture, &HostThreads::default(), watch)?;
        survey::measure(&Described::new(picture, origin)?, watch)
    }

    fn start(
        &mut self,
        workers: Option<&mut dyn Workers>,
        mut job: impl FnMut(&mut Run<'_>) -> Result<()>,
    ) -> Result<Summary> {
        let workers = workers.map(|workers| workers as &mut dyn Workers);
        let mut run = Run::new(self, workers);
        let mut result = job(&mut run);
        if let Err(error @ crate::Error::NotFinite(_)) = result {
            (run.not_finite, run.summary) = (Some(error), Summary::default());
            result = job(&mut run);
        }
        let result = result.map(|()| run.summary);
        if matches!(result, Err(crate::Error::Cancelled)) && self.share.is_none() {
            self.monitor.cancellation.reset();
        }
        result
    }
}

impl Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Session({:?}, {} bytes of plans)", self.devices.selector, self.cached_bytes())
    }
}
