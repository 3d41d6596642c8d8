//! One job on its way through a session: its device, its plan and its memory.

use std::any::Any;

use subband_backend::{
    AroundHoles, Budget, Checks, Holes, InputPort, OutputPort, Program, Restoring, StripPlan,
    Transfer, WithValidity, available_memory, output_shape, program_of,
};

use super::cost::Cost;
use super::input::{Input, Squares};
use super::{Phase, Session, Summary};
use crate::{
    DType, Description, Device, Error, Operator, Origin, Result, Samples, Sink, Source, Workers,
};

/// Plans that the next job may not need hold no more than this. Under a memory limit, they hold nothing.
const SPARE_BYTES: usize = 256 << 20;
/// This much of the host's memory is left for what no plan counts, such as threads and pieces of files.
const RESERVE_BYTES: usize = 48 << 20;

/// What a [`Job`](super::Job) is given to do its work with.
pub struct Run<'a> {
    pub(super) session: &'a mut Session,
    pub(super) workers: Option<&'a mut dyn Workers>,
    pub(super) summary: Summary,
    /// Why the first try failed, if this is the second, which searches for holes.
    pub(super) not_finite: Option<Error>,
}

/// What a session must know of an operator, apart from its ops.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub squares: Squares,
    pub cost: Cost,
    /// For a filter that takes no statistic, the row and the column of the image at which its result starts.
    pub first: Option<[i64; 2]>,
}

/// A program that is only built if no plan is kept under its key.
pub(super) struct Recipe<'a, K> {
    pub key: K,
    pub build: &'a dyn Fn() -> Result<Program>,
    pub dtype: DType,
    pub cost: Cost,
}

type Ports<'a, 'b, 'c> = (&'a [InputPort<'b>], &'a [OutputPort<'c>]);

impl<'a> Run<'a> {
    pub(super) fn new(session: &'a mut Session, workers: Option<&'a mut dyn Workers>) -> Self {
        Self { session, workers, summary: Summary::default(), not_finite: None }
    }

    /// The device for so much `work` in `dtype`. The first job stands for the size of all.
    pub(super) fn device(&mut self, dtype: DType, work: usize) -> Result<Device> {
        // With no holes, a second try would end as the first did.
        if let Some(error) = self.not_finite.clone().filter(|_| self.summary.holes == 0) {
            return Err(error);
        }
        let device = self.session.device(dtype, work)?;
        self.summary.place = Some((device.info(), dtype));
        Ok(device)
    }

    /// The plan that is kept under `key` if it is `usable`, or else what `make` makes once there is room.
    pub(super) fn kept_or<K: PartialEq + 'static, P: 'static>(
        &mut self,
        key: &K,
        usable: impl Fn(&P) -> bool,
        make: impl Fn() -> Result<P>,
    ) -> Result<P> {
        let Session { plans, limit, share, .. } = self.session;
        if let Some(plan) = plans.take(key).filter(usable) {
            return Ok(plan);
        }
        self.summary.planned = true;
        plans.shrink_to(if limit.or(*share).is_some() { 0 } else { SPARE_BYTES });
        match make() {
            Err(Error::OutOfMemory(_)) if plans.bytes() > 0 => {
                plans.shrink_to(0);
                make()
            }
            made => made,
        }
    }

    pub(super) fn keep(&mut self, key: impl Any + Send, bytes: usize, plan: impl Any + Send) {
        self.session.plans.put(key, bytes, plan);
    }

    /// The sink has yet to fill `pending` bytes of the host's memory.
    pub(super) fn plan<K: PartialEq + 'static>(
        &mut self,
        device: &Device,
        key: &K,
        build: &dyn Fn() -> Result<Program>,
        ports: Ports<'_, '_, '_>,
        pending: usize,
    ) -> Result<StripPlan> {
        let limit = self.session.limit.unwrap_or(usize::MAX);
        if let Some(workers) = &self.workers {
            return StripPlan::shared(&build()?, workers.count(), limit / 2);
        }
        let make = || within_memory(device, &build()?, ports, limit, pending);
        let plan = self.kept_or(key, |plan: &StripPlan| plan.takes(ports.0, ports.1), make)?;
        // Only a limit bounds what a GPU holds.
        let on_device = if self.session.limit.is_some() { plan.device_bytes() } else { 0 };
        let bytes = plan.host_bytes().max(on_device).saturating_add(pending);
        self.check_share(if plan.is_whole() { bytes } else { usize::MAX })?;
        Ok(plan)
    }

    /// Fails if it runs beside other jobs, and so many `bytes` are more than its share. The batch then gives it more.
    pub(super) fn check_share(&self, bytes: usize) -> Result<()> {
        if self.session.share.is_some_and(|share| bytes > share) {
            return Err(Error::OutOfMemory(
                "this job needs more than its share of a batch's memory".into(),
            ));
        }
        Ok(())
    }

    pub(super) fn execute(
        &mut self,
        plan: &mut StripPlan,
        inputs: &[InputPort<'_>],
        outputs: &mut [OutputPort<'_>],
        checks: Option<Checks<'_>>,
    ) -> Result<()> {
        let watch = self.session.monitor.watch(Phase::Computing);
        let workers = self.workers.as_deref_mut().map(|workers| workers as &mut dyn Workers);
        plan.run(inputs, outputs, workers, checks, &watch)?;
        self.summary.strips = plan.strips();
        self.summary.parts = plan.parts();
        self.summary.uncut = plan.uncut();
        watch(1.0)
    }

    /// Runs a program from `source` to `sink`. It returns the `numbers` of its second output, if it is to have one.
    pub(super) fn transfer<K: PartialEq + Clone + Send + 'static>(
        &mut self,
        Recipe { key, build, dtype, cost }: Recipe<'_, K>,
        source: &dyn Source,
        (result, numbers): (&Description, usize),
        sink: &mut dyn Sink,
    ) -> Result<Vec<f64>> {
        let mut restoring = None;
        let sink: &mut dyn Sink = match result.origin.holes().filter(|_| result.layout.is_none()) {
            Some(holes) => restoring.insert(Restoring::new(sink, holes)),
            None => sink,
        };
        self.summary.shape = Some(result.shape);
        let given = source.description()?;
        let shape = given.shape;
        let work = cost.work(shape.samples(), given.bytes().saturating_add(result.bytes()));
        let device = &self.device(dtype, work)?;
        if let Some(workers) = &mut self.workers {
            workers.expect(work);
        }
        let (key, cancellation) = ((key, shape, dtype), self.session.cancellation());
        let mut words = vec![0f64; numbers];
        let extra = &mut bytemuck::cast_slice_mut(&mut words)[..numbers * dtype.bytes()];
        let threads = &self.session.host_threads()?;
        let transfer =
            Transfer { device, threads, source, dtype, result, check: &|| cancellation.check() };
        transfer.run(sink, &mut |inputs, outputs, checks, pending| {
            let mut outputs: Vec<OutputPort<'_>> = outputs;
            outputs.extend((numbers > 0).then_some(OutputPort::Memory(extra)));
            let mut plan = self.plan(device, &key, build, (inputs, &outputs), pending)?;
            self.execute(&mut plan, inputs, &mut outputs, Some(checks))?;
            if self.workers.is_none() {
                self.keep(key.clone(), plan.device_bytes(), plan);
            }
            Ok(())
        })?;
        let extra = Samples::from_bytes(dtype, extra);
        Ok((0..numbers).map(|at| extra.get(at)).collect())
    }

    /// Runs `operator` on an image, in the precision that it `needs`. The result is stored as `stored_as` says.
    pub(super) fn operate<O: Operator + PartialEq + Clone + 'static>(
        &mut self,
        (operator, needs): (&O, Needs),
        mut input: Input<'_>,
        (stored_as, numbers): (&dyn Fn(&Origin) -> Origin, usize),
        sink: &mut dyn Sink,
    ) -> Result<Vec<f64>> {
        let shape = input.description.shape;
        let made = output_shape(operator, shape)?;
        if sink.needs_extent() {
            self.measure(&mut input)?;
        }
        let dtype = self.precision(&mut input, needs.squares)?;
        if let Some(check) = operator.sample_check() {
            check(&self.probes(&input)?)?;
        }
        let (taken, each) = operator.planes();
        let depth = if operator.dims() == 3 { shape.depth() } else { 1 };
        let (groups, size) = (input.slices_in_groups_of(taken, depth), (made.rows(), made.cols()));
        let sources = match taken == each {
            true => input.in_groups_of(1),
            false => groups.iter().flat_map(|group| vec![group.clone(); each]).collect(),
        };
        let mut origin = stored_as(input.origin()).with_holes(input.holes(&sources, false));
        if size != (shape.rows(), shape.cols()) {
            origin = reframed(origin, needs.first, size);
        }
        let result = Description::picture(made, origin).with_dtype(dtype);
        let holes = input.holes(&groups, false).filter(|_| needs.first.is_none());
        self.apply((operator, needs.cost), (&input, holes.as_ref()), (&result, numbers), sink)
    }

    /// Runs `operator` for `result`. Its statistics leave out the `holes`, which have a plane for each group that it takes.
    pub(super) fn apply<O: Operator + PartialEq + Clone + 'static>(
        &mut self,
        (operator, cost): (&O, Cost),
        (source, holes): (&dyn Source, Option<&Holes>),
        (result, numbers): (&Description, usize),
        sink: &mut dyn Sink,
    ) -> Result<Vec<f64>> {
        let masked =
            holes.map(|holes| WithValidity::new(source, holes, operator.dims())).transpose()?;
        let around = AroundHoles(operator.clone());
        let (source, applied): (&dyn Source, &dyn Operator) = match &masked {
            Some(masked) => (masked, &around),
            None => (source, operator),
        };
        let (shape, dtype) = (source.description()?.shape, result.dtype);
        let build = &|| Ok(program_of(applied, dtype, shape)?.0);
        let recipe = Recipe { key: (operator.clone(), masked.is_some()), build, dtype, cost };
        self.transfer(recipe, source, (result, numbers), sink)
    }
}

/// The origin of a result of another `size`, which starts at the row and the column `first` or else lies nowhere.
fn reframed(origin: Origin, first: Option<[i64; 2]>, size: (usize, usize)) -> Origin {
    let holes = first.zip(origin.holes()).and_then(|(first, holes)| holes.framed(first, size));
    let metadata = first.map(|first| origin.metadata().clone().shifted(first.map(|at| at as f64)));
    let alpha = first.zip(origin.alpha()).map(|(first, alpha)| alpha.framed(first, size));
    origin.with_metadata(metadata.unwrap_or_default()).with_holes(holes).with_alpha(alpha)
}

/// A plan takes half of the memory that is there, and nearly all of it only if it cannot do with less.
fn within_memory(
    device: &Device,
    program: &Program,
    ports: Ports<'_, '_, '_>,
    limit: usize,
    pending: usize,
) -> Result<StripPlan> {
    let free = available_memory().saturating_sub(pending.saturating_add(RESERVE_BYTES));
    match StripPlan::new(device, program, ports, Budget { device: limit, host: free / 2 }) {
        Err(Error::OutOfMemory(_)) => {
            StripPlan::new(device, program, ports, Budget { device: limit, host: free / 10 * 9 })
        }
        planned => planned,
    }
}
