//! One job on its way through a session: its device, its plan and its memory.

use std::any::Any;

use subband_backend::{
    Budget, Checks, InputPort, OutputPort, Program, StripPlan, Transfer, available_memory,
    output_shape, program_of,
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
}

/// What a session must know of an operator, apart from its ops.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub squares: Squares,
    pub cost: Cost,
}

/// A program that is only built if no plan is kept under its key.
pub(super) struct Recipe<'a, K> {
    pub key: K,
    pub build: &'a dyn Fn() -> Result<Program>,
    pub dtype: DType,
    pub cost: Cost,
}

type Ports<'a, 'b, 'c> = (&'a [InputPort<'b>], &'a [OutputPort<'c>]);

impl Run<'_> {
    /// The device for so much `work` in `dtype`. The first job stands for the size of all.
    pub(super) fn device(&mut self, dtype: DType, work: usize) -> Result<Device> {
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

    /// Runs `operator` on a picture, in the precision that it `needs`. The result is stored as `stored_as` says.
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
        let result = Description::picture(made, stored_as(input.origin())).with_dtype(dtype);
        let build = &|| Ok(program_of(operator, dtype, shape)?.0);
        let recipe = Recipe { key: operator.clone(), build, dtype, cost: needs.cost };
        self.transfer(recipe, &input, (&result, numbers), sink)
    }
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
