//! A program prepared to run within a budget: whole, or as stages that each go through in strips.

use std::fmt::{self, Debug};

use super::cut::{Cut, Heights};
use super::fit::{AMPLE_BYTES, Budget, Fit, size, too_little};
use super::pipeline::{Residency, StripPipeline, port_bytes};
use super::port::{Checks, InputPort, OutputPort, Place};
use super::workers::{self, Workers};
use super::{reduction, staged};
use crate::ir::geometry::Geometry;
use crate::ir::stages::{Feed, Stage, stages};
use crate::{Device, Error, Program, Result, Watch};

/// Runs a program on ports of any size, with bounded memory. Its results are those of one piece, to rounding.
pub struct StripPlan {
    program: Program,
    residency: Residency,
    route: Route,
    uncut: Option<&'static str>,
}

enum Route {
    Whole(Pass),
    /// A stage that computes nothing has no pass.
    Staged(Vec<(Stage, Option<Pass>)>),
}

/// One way through an image.
pub(super) enum Pass {
    Local(Box<StripPipeline>),
    Shared(Cut),
}

impl From<StripPipeline> for Pass {
    fn from(pipeline: StripPipeline) -> Self {
        Self::Local(Box::new(pipeline))
    }
}

impl Pass {
    pub fn cut(&self) -> &Cut {
        match self {
            Self::Local(pipeline) => &pipeline.cut,
            Self::Shared(cut) => cut,
        }
    }

    pub fn local(&mut self) -> Option<&mut StripPipeline> {
        if let Self::Local(pipeline) = self { Some(pipeline) } else { None }
    }

    pub fn run(
        &mut self,
        pictures: usize,
        inputs: &[InputPort<'_>],
        outputs: &mut [OutputPort<'_>],
        workers: &mut Option<&mut dyn Workers>,
        watch: Watch<'_>,
    ) -> Result<()> {
        let groups = pictures / self.cut().program.batch();
        match (self, workers) {
            (Self::Local(pipeline), _) => pipeline.run(groups, inputs, outputs, None, watch),
            (Self::Shared(cut), Some(workers)) => {
                workers::run(*workers, (cut, groups), inputs, outputs, watch)
            }
            (Self::Shared(_), None) => Err(Error::Invalid("the plan needs its workers".into())),
        }
    }
}

fn residency(inputs: &[InputPort<'_>], outputs: &[OutputPort<'_>]) -> Residency {
    Residency([
        inputs.iter().map(InputPort::place).collect(),
        outputs.iter().map(OutputPort::place).collect(),
    ])
}

/// The stages of one image, each with its heights unless it is too small to cut.
type Cuttable = Vec<(Stage, Option<Heights>)>;

fn cuttable(program: &Program) -> Result<Cuttable, &'static str> {
    let stages = stages(program).map_err(|_| "its formulas have no room for a strip's place")?;
    let with_heights = |stage: Stage| {
        let has_rows = !Geometry::of(&stage.program)?.planes.is_empty();
        let heights = has_rows.then(|| Heights::of(&stage.program)).transpose()?;
        Ok((stage, heights))
    };
    stages.into_iter().map(with_heights).collect()
}

impl StripPlan {
    /// Plans `program` for such ports, within `budget`, or within less if the device turns out to be smaller.
    ///
    /// If it cannot fit, the error says what it needs.
    pub fn new(
        device: &Device,
        program: &Program,
        (inputs, outputs): (&[InputPort<'_>], &[OutputPort<'_>]),
        mut budget: Budget,
    ) -> Result<Self> {
        let residency = residency(inputs, outputs);
        // A file is far slower than the bus, so its strips would gain less than pinning their memory costs.
        let gains = |host: &[u8]| device.backend().overlaps_copies_of(host);
        let overlaps =
            inputs.iter().any(|port| matches!(port, InputPort::Memory(all) if gains(all)))
                && outputs.iter().all(|port| port.place() == Place::Memory);
        let mut refusal = None;
        loop {
            let fit = Fit { device, program, residency: &residency, budget };
            let fitted = Self::fit(&fit, overlaps);
            let mut plan = fitted.map_err(|error| refusal.take().unwrap_or(error))?;
            let needed = plan.device_bytes();
            budget.device = needed / 2;
            match plan.try_memory() {
                Ok(()) => return Ok(plan),
                Err(Error::OutOfMemory(message)) => {
                    let why = cuttable(program).err();
                    let why = why.map(|why| format!(", and cannot be split: {why}"));
                    refusal = Some(Error::OutOfMemory(format!(
                        "{message}. This job needs {}{}",
                        size(needed.div_ceil(1024)),
                        why.unwrap_or_default()
                    )));
                }
                Err(error @ Error::Unsupported(_)) => refusal = Some(error),
                Err(error) => return Err(error),
            }
        }
    }

    /// `overlaps` says whether the copies of its ports gain by overlapping.
    fn fit(fit: &Fit<'_>, overlaps: bool) -> Result<Self> {
        let Fit { device, program, residency, budget } = *fit;
        let plan = |route| Self {
            program: program.clone(),
            residency: residency.clone(),
            route,
            uncut: None,
        };
        let in_strips = |stages: Cuttable| -> Result<Self> {
            let held = reduction::held_bytes(program);
            let budget = Budget { host: budget.host.saturating_sub(held), ..budget };
            let passes = stages.into_iter().map(|(stage, heights)| {
                let place = |feed: &Feed| match *feed {
                    Feed::Input(port) => residency.0[0][port],
                    _ => Place::Stream,
                };
                let outputs = staged::output_ports(&stage)
                    .map(|port| port.map_or(Place::Stream, |port| residency.0[1][port]));
                let residency =
                    &Residency([stage.feeds.iter().map(place).collect(), outputs.collect()]);
                let fit = Fit { device, program: &stage.program, residency, budget };
                let pipeline = match heights {
                    Some(heights) => Some(fit.in_strips(&heights)?),
                    None if stage.results.is_empty() => None,
                    None => Some(fit.whole()?),
                };
                Ok((stage, pipeline.map(Pass::from)))
            });
            Ok(plan(Route::Staged(passes.collect::<Result<_>>()?)))
        };
        let fits =
            |plan: &Self| plan.device_bytes() <= budget.device && plan.host_bytes() <= budget.host;

        // A GPU overlaps its copies with work only in strips, which pays unless they take several passes.
        let large = port_bytes(program) / program.batch() > AMPLE_BYTES.min(budget.device);
        if large
            && overlaps
            && !device.backend().uses_host_memory()
            && let Ok(stages) = cuttable(program)
            && stages.len() == 1
            && let Ok(plan) = in_strips(stages)
            && fits(&plan)
        {
            return Ok(plan);
        }
        let whole = fit.whole().map(|pipeline| plan(Route::Whole(pipeline.into())));
        if whole.as_ref().is_ok_and(fits) {
            return whole;
        }
        let needs = |plan: &Self| Budget { device: plan.device_bytes(), host: plan.host_bytes() };
        let stages = match cuttable(program) {
            Ok(stages) => stages,
            Err(why) => {
                let why = format!("and cannot be split: {why}");
                return Err(too_little(device, budget, needs(&whole?), &why));
            }
        };
        let whole = whole.map(|whole| needs(&whole));
        let plan = in_strips(stages)?;
        if fits(&plan) {
            return Ok(plan);
        }
        // Where nothing is copied, one piece may need less.
        let least = whole.into_iter().chain([needs(&plan)]).min_by_key(|needs| needs.device);
        let why = "even in strips, and less with fewer levels or shorter filters";
        Err(too_little(device, budget, least.unwrap_or(budget), why))
    }

    /// Plans about equal work for `count` [`Workers`], in parts of about `bytes` at most, which they may cut again.
    pub fn shared(program: &Program, count: usize, bytes: usize) -> Result<Self> {
        let one = program.with_batch(1);
        let parts = |stage: &Program, heights: &Heights, pictures: usize| {
            let least = port_bytes(stage).div_ceil(bytes.clamp(1, AMPLE_BYTES));
            let least = least.min(heights.rows() / (2 * heights.roomy)).max(1);
            let mut even = (least..).filter(|parts| (parts * pictures).is_multiple_of(count));
            even.next().filter(|_| pictures < 4 * count).unwrap_or(least)
        };
        let plan = |route, uncut| Self {
            program: program.clone(),
            residency: Residency(Default::default()),
            route,
            uncut,
        };
        let whole = |uncut| Ok(plan(Route::Whole(Pass::Shared(Cut::whole(one.clone()))), uncut));
        let stages = match cuttable(program) {
            Ok(stages) => stages,
            Err(why) => return whole(Some(why)),
        };
        let is_cut = |(stage, heights): &(Stage, Option<Heights>)| {
            heights.as_ref().is_some_and(|heights| {
                heights.for_count(parts(&stage.program, heights, program.batch())).is_some()
            })
        };
        if !stages.iter().any(is_cut) {
            return whole(None);
        }
        // With several stages, the images of a batch go one after another.
        let pictures = if stages.len() == 1 { program.batch() } else { 1 };
        let passes = stages.into_iter().map(|(stage, heights)| {
            let height =
                |heights: &Heights| heights.for_count(parts(&stage.program, heights, pictures));
            let cut = match heights.as_ref().and_then(|heights| Some((heights, height(heights)?))) {
                Some((heights, height)) => Some(heights.cut(&stage.program, height)?),
                None => (!stage.results.is_empty()).then(|| Cut::whole(stage.program.clone())),
            };
            Ok((stage, cut.map(Pass::Shared)))
        });
        Ok(plan(Route::Staged(passes.collect::<Result<_>>()?), None))
    }

    fn passes(&self) -> Vec<&Pass> {
        match &self.route {
            Route::Whole(pass) => vec![pass],
            Route::Staged(stages) => stages.iter().filter_map(|stage| stage.1.as_ref()).collect(),
        }
    }

    /// One pass keeps its memory. Several take turns, so each only tries whether it can have its own.
    fn try_memory(&mut self) -> Result<()> {
        let passes = match &mut self.route {
            Route::Whole(pass) => vec![pass],
            Route::Staged(stages) => {
                stages.iter_mut().filter_map(|stage| stage.1.as_mut()).collect()
            }
        };
        let several = passes.len() > 1;
        for pipeline in passes.into_iter().filter_map(Pass::local) {
            pipeline.allocate()?;
            if several {
                pipeline.release();
            }
        }
        Ok(())
    }

    fn most(&self, bytes: fn(&StripPipeline) -> usize) -> usize {
        let own = |pass: &Pass| if let Pass::Local(pipeline) = pass { bytes(pipeline) } else { 0 };
        self.passes().into_iter().map(own).max().unwrap_or(0)
    }

    /// The most that it holds on the device.
    pub fn device_bytes(&self) -> usize {
        self.most(StripPipeline::device_bytes)
    }

    /// The most that it holds in host memory.
    pub fn host_bytes(&self) -> usize {
        let staged = matches!(self.route, Route::Staged(_));
        self.most(StripPipeline::host_bytes)
            + if staged { reduction::held_bytes(&self.program) } else { 0 }
    }

    /// Whether each image goes through in one piece.
    pub fn is_whole(&self) -> bool {
        matches!(self.route, Route::Whole(_))
    }

    /// The most strips into which a pass cuts each image.
    pub fn strips(&self) -> usize {
        self.passes().iter().map(|pass| pass.cut().strips.len()).max().unwrap_or(1)
    }

    /// The strips of all the images of its batch.
    pub fn parts(&self) -> usize {
        self.strips() * self.program.batch()
    }

    /// Why workers get whole images, if these cannot be cut.
    pub fn uncut(&self) -> Option<&'static str> {
        self.uncut
    }

    /// The program that it runs.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Whether it can run on these ports.
    pub fn takes(&self, inputs: &[InputPort<'_>], outputs: &[OutputPort<'_>]) -> bool {
        let program = &self.program;
        let inputs_fit = inputs.len() == program.inputs().count()
            && inputs.iter().zip(program.inputs()).all(|(port, value)| {
                !matches!(port, InputPort::Memory(all) if all.len() != program.bytes(value))
            });
        let outputs_fit = outputs.len() == program.outputs().count()
            && outputs.iter().zip(program.outputs()).all(|(port, value)| {
                !matches!(port, OutputPort::Memory(all) if all.len() != program.bytes(value))
            });
        let shared = matches!(self.passes().first(), Some(Pass::Shared(_)) | None);
        inputs_fit && outputs_fit && (shared || self.residency == residency(inputs, outputs))
    }

    /// Runs it once. A [shared](Self::shared) plan needs its `workers`. After an error, it must not be used again.
    pub fn run(
        &mut self,
        inputs: &[InputPort<'_>],
        outputs: &mut [OutputPort<'_>],
        mut workers: Option<&mut dyn Workers>,
        checks: Option<Checks<'_>>,
        watch: Watch<'_>,
    ) -> Result<()> {
        if !self.takes(inputs, outputs) {
            return Err(Error::Invalid("the arrays are not those that were planned for".into()));
        }
        let pictures = self.program.batch();
        if let Route::Whole(Pass::Local(pipeline)) = &mut self.route
            && pipeline.copies_whole()
        {
            let groups = pictures / pipeline.cut.program.batch();
            return pipeline.run(groups, inputs, outputs, checks, watch);
        }
        checks.map_or(Ok(()), |checks| checks.inputs(inputs))?;
        match &mut self.route {
            Route::Whole(pass) => pass.run(pictures, inputs, outputs, &mut workers, watch)?,
            Route::Staged(stages) => {
                staged::run(&self.program, stages, (inputs, outputs), &mut workers, watch)?;
            }
        }
        checks.map_or(Ok(()), |checks| checks.outputs(outputs))
    }
}

impl Debug for StripPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StripPlan({} strips, {} bytes)", self.strips(), self.device_bytes())
    }
}
