//! Runs a program's stages in turn, and works out the reductions between them on the host.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use super::plan::Pass;
use super::port::{InputPort, OutputPort, Staging};
use super::reduction::Reduction;
use super::workers::Workers;
use crate::ir::stages::{Feed, Stage};
use crate::op::Term;
use crate::{DType, Program, Result, Role, Samples, SamplesMut, Value, Watch};

/// The samples of a stored array that the host looks at in one go.
const CHUNK: usize = 1 << 18;

/// For each of a stage's results, the whole program's output that it is, unless it is only reduced.
pub(super) fn output_ports(stage: &Stage) -> impl Iterator<Item = Option<usize>> {
    stage.results.iter().map(|value| match value.role {
        Role::Output(port) if stage.reductions.is_empty() => Some(port),
        _ => None,
    })
}

pub(super) fn run(
    whole: &Program,
    stages: &mut [(Stage, Option<Pass>)],
    (inputs, outputs): (&[InputPort<'_>], &mut [OutputPort<'_>]),
    workers: &mut Option<&mut dyn Workers>,
    watch: Watch<'_>,
) -> Result<()> {
    // With nothing between them, the strips of one image overlap those of the next.
    let plain = |stage: &Stage| stage.feeds.iter().all(|feed| matches!(feed, Feed::Input(_)));
    let together = matches!(stages, [(stage, _)] if plain(stage) && stage.ready.is_empty());
    let pictures = if together { whole.batch() } else { 1 };
    let several = stages.iter().filter(|stage| stage.1.is_some()).count() > 1;
    let weight = |stage: &Stage| (stage.program.ops().len() + 2) as f64;
    let total = stages.iter().map(|stage| weight(&stage.0)).sum::<f64>()
        * (whole.batch() / pictures) as f64;

    let mut done = 0.0;
    for first in (0..whole.batch()).step_by(pictures) {
        let own = |value: Value| {
            let bytes = value.samples * value.dtype.bytes();
            first * bytes..(first + pictures) * bytes
        };
        let inputs = inputs.iter().zip(whole.inputs()).map(|(port, value)| port.part(own(value)));
        let outputs = outputs.iter_mut().zip(whole.outputs());
        let mut outputs = Vec::from_iter(outputs.map(|(port, value)| port.part(own(value))));
        let mut picture = Feeds { whole, inputs: inputs.collect(), reduced: HashMap::new() };
        for (stage, pass) in stages.iter_mut() {
            let mut run = |feeds: &Feeds<'_>, ports: &mut [OutputPort<'_>], part: Range<f64>| {
                let watch = |share: f64| {
                    let share = part.start + share * (part.end - part.start);
                    watch((done + share * weight(stage)) / total)
                };
                let inputs = Vec::from_iter(stage.feeds.iter().map(|&feed| feeds.port(feed)));
                match pass {
                    Some(pass) => pass.run(pictures, &inputs, ports, workers, &watch),
                    None => watch(0.0),
                }
            };
            let idle = || watch(done / total);
            if stage.reductions.is_empty() {
                picture.put_out(stage, &mut outputs, &mut run, &idle)?;
            } else {
                picture.reduce(stage, &mut run, &idle)?;
            }
            if let Some(pipeline) = pass.as_mut().and_then(Pass::local).filter(|_| several) {
                pipeline.release();
            }
            done += weight(stage);
        }
    }
    Ok(())
}

/// What the stages of one image are fed with.
struct Feeds<'a> {
    whole: &'a Program,
    inputs: Vec<InputPort<'a>>,
    /// Each is under its op's number.
    reduced: HashMap<usize, Reduction>,
}

/// Computes a stage's results, as this part of the stage's progress.
type Run<'a> = &'a mut dyn FnMut(&Feeds<'_>, &mut [OutputPort<'_>], Range<f64>) -> Result<()>;

impl Feeds<'_> {
    fn port(&self, feed: Feed) -> InputPort<'_> {
        let dtype = self.whole.dtype();
        match feed {
            Feed::Input(port) => self.inputs[port].borrowed(),
            Feed::Reduction(op) => {
                let reduction = &self.reduced[&op];
                generated(dtype, move |at| reduction.result(at))
            }
            Feed::RowNumbers => generated(dtype, |at| at as f64),
            Feed::Coins => generated(dtype, |at| Term::toss(at as u32).into()),
        }
    }

    /// Gives `take` each chunk of a value that needs no computing, if it is `wanted`.
    fn scan(
        &self,
        (value, feed): (Value, Feed),
        wanted: &dyn Fn(Range<usize>) -> bool,
        take: &mut dyn FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mentioned = self.whole.ops().iter().flat_map(|op| [op.reads(), op.writes()].concat());
        let cols = mentioned.filter(|plane| plane.value == value).map(|plane| plane.cols).next();
        let step = CHUNK.next_multiple_of(cols.unwrap_or(1));
        let (port, size) = (self.port(feed), value.dtype.bytes());
        let mut staging = Staging::default();
        for start in (0..value.samples).step_by(step) {
            let end = value.samples.min(start + step);
            if wanted(start..end) {
                take(start * size, port.get(start * size..end * size, &mut staging)?)?;
            }
        }
        Ok(())
    }

    fn reduce(&mut self, stage: &Stage, run: Run<'_>, idle: &dyn Fn() -> Result<()>) -> Result<()> {
        let ops = self.whole.ops();
        let earlier = |plane| {
            self.reduced.iter().find(|(op, _)| ops[**op].writes() == [plane]).map(|one| one.1)
        };
        let start = |&op: &usize| Ok((op, Reduction::new(&ops[op], earlier)?));
        let mut open = stage.reductions.iter().map(start).collect::<Result<Vec<_>>>()?;
        // How many passes a median takes is not known beforehand.
        let mut part = 0.0..if open.iter().any(|one| one.1.takes_passes()) { 0.5 } else { 1.0 };
        while !open.is_empty() {
            let shared = Mutex::new(&mut open);
            let lock = || shared.lock().expect("no reduction panics");
            let take = |value: Value, at: usize, data: &[u8]| {
                for (_, reduction) in lock().iter_mut().filter(|one| one.1.input.value == value) {
                    reduction
                        .take(at / value.dtype.bytes(), Samples::from_bytes(value.dtype, data));
                }
                Ok(())
            };
            for &(value, feed) in &stage.ready {
                let wanted = |samples: Range<usize>| {
                    lock().iter().any(|one| one.1.input.value == value && one.1.wants(&samples))
                };
                self.scan((value, feed), &wanted, &mut |at, data| {
                    idle().and(take(value, at, data))
                })?;
            }
            if lock().iter().any(|one| stage.results.contains(&one.1.input.value)) {
                let port = |&value: &Value| {
                    OutputPort::Stream(Box::new(move |at, data| take(value, at, data)))
                };
                run(self, &mut Vec::from_iter(stage.results.iter().map(port)), part.clone())?;
            }
            self.reduced.extend(open.extract_if(.., |one| one.1.end_pass()));
            part = part.end..(1.0 + part.end) / 2.0;
        }
        Ok(())
    }

    fn put_out(
        &self,
        stage: &Stage,
        outputs: &mut [OutputPort<'_>],
        run: Run<'_>,
        idle: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        for &(value, feed) in &stage.ready {
            let Role::Output(port) = value.role else { continue };
            self.scan((value, feed), &|_| true, &mut |at, data| {
                idle().and(outputs[port].put(at, data))
            })?;
        }
        let wanted = Vec::from_iter(output_ports(stage).flatten());
        let ports = outputs.iter_mut().enumerate().filter(|(port, _)| wanted.contains(port));
        let borrowed = ports.map(|(_, port)| match port {
            OutputPort::Memory(all) => OutputPort::Memory(all),
            OutputPort::Stream(write) => OutputPort::Stream(Box::new(write)),
        });
        run(self, &mut Vec::from_iter(borrowed), 0.0..1.0)
    }
}

/// An input whose samples follow from their numbers.
fn generated<'a>(dtype: DType, sample: impl Fn(usize) -> f64 + Sync + 'a) -> InputPort<'a> {
    InputPort::Stream(Box::new(move |at, bytes| {
        let first = at / dtype.bytes();
        SamplesMut::from_bytes(dtype, bytes).fill_with(|n| sample(first + n));
        Ok(())
    }))
}
