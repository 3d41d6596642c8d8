//! A plan with its buffers on a device, checked and ready to be timed.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use subband::ndarray::{Array2, Array3, ArrayD, ArrayRef, Axis, Dimension, Zip};
use subband::signal::mirror;
use subband::{Coefficients, Cpu, Device, DeviceArray, Layout, Plan, Shape};

use crate::Result;
use crate::cases::{Size, Work};

/// The largest error allowed, for input within ±1 and coefficients up to `USUAL_PEAK`.
pub(crate) const TOLERANCE: f64 = 2e-5;
/// Modes that extrapolate noise go far past this, and their rounding errors grow alike.
const USUAL_PEAK: f64 = 8.0;

/// Uniform within ±1, and the same every time.
pub(crate) fn noise(size: Size) -> Array2<f32> {
    let mut random = fastrand::Rng::with_seed(0);
    Array2::from_shape_simple_fn(size, || 2.0 * random.f32() - 1.0)
}

/// A random image, and its bands as the CPU computes them in `f64`.
pub struct Problem {
    layout: Layout,
    picture: Array2<f32>,
    bands: Vec<ArrayD<f64>>,
    tolerance: f64,
}

impl Problem {
    /// Draws the image, and transforms it.
    pub fn new(layout: Layout) -> Result<Self> {
        let shape = layout.shape();
        let picture = noise((shape.batch() * shape.rows(), shape.cols()));
        let samples = picture.mapv(f64::from).into_shape_with_order(shape.dims())?;
        let exact = Plan::new(&Cpu::new().open()?, layout.clone()).forward(&samples)?;
        let bands: Vec<ArrayD<f64>> =
            layout.bands().map(|band| exact.band(band)).collect::<subband::Result<_>>()?;
        let peak = bands
            .iter()
            .fold(USUAL_PEAK, |peak, band| band.fold(peak, |peak, x| peak.max(x.abs())));
        Ok(Self { layout, picture, bands, tolerance: TOLERANCE * peak / USUAL_PEAK })
    }

    /// The image, or the slices of a volume one below another.
    pub fn picture(&self) -> &Array2<f32> {
        &self.picture
    }
}

/// Several sets of buffers, which the calls take in turn.
pub struct Workload {
    plan: Plan<f32>,
    sets: Vec<(DeviceArray<f32>, Coefficients<f32>)>,
    turn: usize,
}

impl Workload {
    /// Uploads `problem`, and fails unless both directions give the right result.
    pub fn new(device: &Device, problem: &Problem) -> Result<Self> {
        let mut plan = Plan::new(device, problem.layout.clone());
        let (mut sets, samples) =
            (Vec::new(), problem.picture.to_shape(problem.layout.shape().dims())?);
        for _ in 0..rotation(4 * problem.picture.len()) {
            let picture = device.upload(&samples)?;
            let coefficients = plan.forward(&picture)?;
            sets.push((picture, coefficients));
        }
        for (band, exact) in problem.layout.bands().zip(&problem.bands) {
            check(band, &sets[0].1.band(band)?, exact, problem.tolerance)?;
        }
        check(
            "the inverse",
            &plan.inverse(&sets[0].1)?.to_ndarray()?,
            &samples,
            problem.tolerance,
        )?;
        Ok(Self { plan, sets, turn: 0 })
    }

    /// Queues one call.
    pub fn call(&mut self, work: Work) -> Result<()> {
        self.turn = (self.turn + 1) % self.sets.len();
        let (picture, coefficients) = &mut self.sets[self.turn];
        match work {
            Work::Forward => self.plan.forward_into(picture, coefficients)?,
            Work::Inverse => self.plan.inverse_into(coefficients, picture)?,
            Work::Roundtrip => {
                self.plan.forward_into(picture, coefficients)?;
                self.plan.inverse_into(coefficients, picture)?;
            }
            Work::ForwardAdjoint => self.plan.forward_adjoint_into(coefficients, picture)?,
            Work::InverseAdjoint => self.plan.inverse_adjoint_into(picture, coefficients)?,
        }
        Ok(())
    }

    /// Fails unless both adjoints, one after the other, give the image back, as the transposes of inverses do.
    pub fn check_adjoints(&mut self, problem: &Problem) -> Result<()> {
        let samples = problem.picture.to_shape(problem.layout.shape().dims())?;
        let coefficients = self.plan.inverse_adjoint(&self.sets[0].0)?;
        let found = self.plan.forward_adjoint(&coefficients)?.to_ndarray()?;
        check("the adjoints", &found, &samples, problem.tolerance)
    }

    /// The bytes that a call must move: its input read once, and its output written once.
    pub fn bytes(&self, work: Work) -> usize {
        let (layout, ways) = (self.plan.layout(), if work == Work::Roundtrip { 2 } else { 1 });
        ways * 4 * (layout.shape().samples() + layout.coefficients())
    }

    /// The plan's scratch.
    pub fn scratch_bytes(&self) -> usize {
        self.plan.scratch_bytes()
    }
}

pub(crate) fn check<T: Copy + Into<f64>, D: Dimension>(
    what: impl std::fmt::Display,
    found: &ArrayRef<f32, D>,
    exact: &ArrayRef<T, D>,
    tolerance: f64,
) -> Result<()> {
    if Zip::from(found)
        .and(exact)
        .all(|&found, &exact| (f64::from(found) - exact.into()).abs() <= tolerance)
    {
        return Ok(());
    }
    Err(format!("{what} is not within {tolerance:e} of the right result").into())
}

/// Enough sets that no input is still in a cache when its turn comes. A small image would be in
/// one anyway, so it has a single set.
pub(crate) fn rotation(bytes: usize) -> usize {
    if bytes < 4 << 20 { 1 } else { (128usize << 20).div_ceil(bytes).clamp(2, 16) }
}

/// The time of a call over several samples, in seconds.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    /// The median.
    pub median: f64,
    /// The fastest and the slowest sample.
    pub spread: [f64; 2],
}

static BRIEF: AtomicBool = AtomicBool::new(false);

/// Makes [`time`] take fewer and shorter samples from now on, for experiments with hundreds of them.
pub(crate) fn be_brief() {
    BRIEF.store(true, Ordering::Relaxed);
}

/// Times `call`. Each sample queues calls for at least 10 ms, and waits for the device.
pub fn time(device: &Device, mut call: impl FnMut() -> Result<()>) -> Result<Timing> {
    // An idle GPU lowers its clocks, and takes a while to raise them again.
    let brief = BRIEF.load(Ordering::Relaxed);
    let (mut samples, [sample, warm_up]) = (
        if brief { 5 } else { 11 },
        if brief { [4, 20] } else { [10, 100] }.map(Duration::from_millis),
    );
    let mut run = |calls: u32| -> Result<f64> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        device.synchronize()?;
        Ok(start.elapsed().as_secs_f64())
    };
    let (mut calls, start) = (1, Instant::now());
    loop {
        let seconds = run(calls)?;
        if seconds < sample.as_secs_f64() {
            calls *= 2;
        } else if start.elapsed() > warm_up {
            samples = if seconds > if brief { 0.05 } else { 0.25 } { 3 } else { samples };
            break;
        }
    }
    let mut times =
        (0..samples).map(|_| Ok(run(calls)? / f64::from(calls))).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(Timing { median: times[samples / 2], spread: [times[0], times[samples - 1]] })
}

/// The planes of one of the project's images, mirrored out to `size`.
pub(crate) fn photograph(name: &str, size: Size) -> Result<Array3<f32>> {
    // Beside a binary that was built elsewhere, or else where it was built.
    let folders = ["datasets", concat!(env!("CARGO_MANIFEST_DIR"), "/../datasets")];
    let folder = folders
        .into_iter()
        .find(|folder| Path::new(folder).is_dir())
        .ok_or("this case needs the folder datasets")?;
    let picture = subband::io::read(format!("{folder}/{name}.png"))?.into_array::<f32>()?;
    let shape = Shape::from_dims(picture.shape())?;
    let planes = picture.into_shape_with_order((shape.batch(), shape.rows(), shape.cols()))?;
    Ok(Array3::from_shape_fn((shape.batch(), size.0, size.1), |(n, r, c)| {
        planes[[n, mirror(r, shape.rows()), mirror(c, shape.cols())]]
    }))
}

/// The first plane of [`photograph`].
pub(crate) fn gray_photograph(name: &str, size: Size) -> Result<Array2<f32>> {
    Ok(photograph(name, size)?.index_axis_move(Axis(0), 0))
}
