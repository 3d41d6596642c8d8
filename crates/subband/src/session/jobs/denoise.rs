//! Denoising by any method, and the estimate of the noise.

use subband_backend::{Filled, Restoring};

use super::filters::features;
use super::plane;
use crate::session::cost::Cost;
use crate::session::input::{Input, Squares};
use crate::session::run::Needs;
use crate::{
    DType, DenoiseMethod, Denoiser, Description, Device, Error, Job, LfadOracle, NoiseLevel,
    NoiseModel, Operator, OraclePlan, Origin, Phase, Real, Result, Rows, Run, Sink, Source,
    Volumes,
};

fn cost(method: &DenoiseMethod) -> Cost {
    match method {
        DenoiseMethod::Atrous(_) | DenoiseMethod::Contourlet(_) => Cost::SHRINKAGE,
        DenoiseMethod::Nsct(_) => Cost::NSCT_SHRINKAGE,
        DenoiseMethod::Collaborative => Cost::COLLABORATION,
        _ => Cost::LFAD,
    }
}

impl Job for Denoiser {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        self.check()?;
        let input = run.open(source, 1)?;
        let shape = input.description.shape;
        if self.dims != Some(3) {
            return denoise(self, run, input, sink);
        }
        shape.check_input_in(3)?;
        let volumes = Volumes::of(&input.description);
        let own = self.for_depth(volumes.shape().depth());
        match (shape == shape.stacked(), own.dims) {
            (true, None) => {
                run.summary.remarks.push(format!(
                    "it is under {} slices deep, so each was denoised alone",
                    Self::LEAST_DEPTH
                ));
                denoise(&own, run, input, sink)
            }
            (true, Some(_)) => {
                denoise(self, run, input.into_volumes(&volumes)?, &mut volumes.scatter(sink))
            }
            // Such an image has its volumes in order, and its result keeps their shape.
            (false, _) => denoise(self, run, input, sink),
        }
    }
}

fn denoise(
    denoiser: &Denoiser,
    run: &mut Run<'_>,
    mut input: Input<'_>,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (mut operator, shape) = (denoiser.operator(input.origin())?, input.description.shape);
    if operator.dims() == 3 {
        input = input.with_bridged_slices()?;
    }
    let mut numbers = 0;
    if !denoiser.noise.is_additive() {
        // The summary then tells of negative samples, which count as 0.
        run.measure(&mut input)?;
    } else if denoiser.sigma.is_none() {
        operator = operator.reporting();
        numbers =
            NoiseModel::LEN * shape.batch() / if operator.dims() == 3 { shape.depth() } else { 1 };
    }
    let needs =
        Needs { squares: Squares::Inliers, cost: cost(denoiser.chosen_method()), first: None };
    let report = run.operate((&operator, needs), input, (&Origin::clone, numbers), sink)?;
    summarise(run, &report);
    Ok(())
}

impl Job for NoiseLevel {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let input = run.open(source, 1)?;
        let needs = Needs { squares: Squares::Inliers, cost: Cost::EDGES, first: None };
        let numbers = NoiseModel::LEN * input.description.shape.batch();
        let stored_as = |origin: &Origin| self.stored_as(origin);
        let report =
            run.operate((&self.clone().reporting(), needs), input, (&stored_as, numbers), sink)?;
        summarise(run, &report);
        Ok(())
    }

    fn stored_as(&self, picture: &Origin) -> Origin {
        features(picture, 1)
    }
}

fn summarise(run: &mut Run<'_>, report: &[f64]) {
    let models = NoiseModel::from_report(report);
    run.summary.noise_levels = models.iter().map(|model| model.sigma).collect();
    run.summary.noise_models = models;
}

/// The job of the method `lfad-oracle`. Each plane must fit in memory.
#[derive(Clone, Copy)]
pub struct Oracle<'a> {
    /// Its settings.
    pub denoiser: &'a Denoiser,
    /// The image without noise.
    pub clean: &'a dyn Source,
}

impl Job for Oracle<'_> {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        self.denoiser.check()?;
        let mut input = run.open(source, 2)?;
        let (shape, clean) = (input.description.shape, self.clean.description()?.shape);
        if shape != clean {
            return Err(Error::Invalid(format!("it is {shape}, but the clean image is {clean}")));
        }
        run.measure(&mut input)?;
        self.denoiser.noise.check(&ndarray::Array1::from(run.probes(&input)?))?;
        let dtype = run.precision(&mut input, Squares::Inliers)?;
        let mut oracle = self.denoiser.oracle(input.origin());
        if let Some(limit) = run.session.limit {
            oracle = oracle.with_limit(limit);
        }
        let result = Description::picture(shape, input.origin().clone()).with_dtype(dtype);
        let consult = if dtype == DType::F32 { consult::<f32> } else { consult::<f64> };
        let threads = run.session.host_threads()?;
        let clean = Filled::of(self.clean, &threads, &run.session.monitor.watch(Phase::Measuring))?;
        match result.origin.holes() {
            Some(holes) => {
                consult(run, oracle, [&input, &*clean], &result, &mut Restoring::new(sink, holes))
            }
            None => consult(run, oracle, [&input, &*clean], &result, sink),
        }
    }
}

fn consult<T: Real>(
    run: &mut Run<'_>,
    oracle: LfadOracle,
    [noisy, clean]: [&dyn Source; 2],
    result: &Description,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (shape, cancellation) = (result.shape, run.session.cancellation());
    let device = run.device(T::DTYPE, Cost::LFAD.work(shape.samples(), 3 * result.bytes()))?;
    let device = device.watched(move || cancellation.check());
    let key = (oracle, (shape.rows(), shape.cols()));
    let make = || Ok((device.clone(), key.0.plan(&device, key.1)?));
    let (device, mut plan): (Device, OraclePlan<T>) = run.kept_or(&key, |_| true, make)?;
    run.check_share(plan.scratch_bytes())?;
    let watch = run.session.monitor.watch(Phase::Computing);
    run.summary.shape = Some(shape);
    sink.begin(result)?;
    for number in 0..shape.batch() {
        watch(number as f64 / shape.batch() as f64)?;
        let upload = |picture| device.upload(&plane::<T>(picture, number)?);
        let denoised = plan.run(&upload(noisy)?, &upload(clean)?)?.to_ndarray()?;
        let samples = crate::Samples::from(denoised.as_slice().expect("it is in row-major order"));
        if !samples.all_finite() {
            return Err(Error::NotFinite(format!(
                "the result overflowed {}: rescale the image",
                T::DTYPE
            )));
        }
        sink.write(&Rows::new(None, number, 0..shape.rows()), samples)?;
    }
    run.keep(key, plan.scratch_bytes(), (device, plan));
    sink.finish()
}
