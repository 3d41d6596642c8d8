//! Arthur and Vassilvitskii's k-means++ (2007), and Lloyd's steps.
//! The host only draws the seeds and decides when to stop.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, ArrayRef3, Axis, s};
use subband_backend::op::{Centroids, Gather, Nearest};
use subband_backend::{DType, Device, DeviceArray, Plane, Program, Real, Result, Routine};

use crate::steps::Size;

const RESTARTS: usize = 16;
const MOST_STEPS: usize = 100;
/// Between two looks at whether the centres still move.
const STEPS_AT_ONCE: usize = 5;
/// The most that is spent on running the restarts together.
const AMPLE_BYTES: usize = 256 << 20;

/// A program's inputs: the points, the centres and the scales.
fn inputs(
    program: &mut Program,
    planes: usize,
    (rows, cols): Size,
    count: usize,
) -> (Vec<Plane>, Plane, Plane) {
    let points = program.input(planes * rows * cols).planes(&vec![(rows, cols); planes]);
    let [centres, scales] =
        [count, 1].map(|rows| program.input(rows * (planes + 2)).plane(0, rows, planes + 2));
    (points, centres, scales)
}

/// Finds the nearest of some centres for points of one size, in each of a batch of runs.
pub(super) struct Assigner<T: Real> {
    routine: Routine,
    centres: DeviceArray<T>,
    scales: DeviceArray<T>,
    pub labels: DeviceArray<i32>,
    distances: DeviceArray<T>,
}

impl<T: Real> Assigner<T> {
    /// Each array has the rows of one run after another's.
    pub fn new(
        device: &Device,
        runs: usize,
        planes: usize,
        size: Size,
        count: usize,
    ) -> Result<Self> {
        let mut program = Program::new(T::DTYPE, runs);
        let (points, centres, scales) = inputs(&mut program, planes, size, count);
        let [labels, distances] = [DType::I32, T::DTYPE]
            .map(|dtype| program.output_of(dtype, size.0 * size.1).plane(0, size.0, size.1));
        program.push(Nearest::new(points, centres, scales, labels, distances))?;
        Ok(Self {
            routine: Routine::new(device, &program)?,
            centres: device.zeros((runs * count, centres.cols))?,
            scales: device.zeros((runs, scales.cols))?,
            labels: device.zeros((runs * size.0, size.1))?,
            distances: device.zeros((runs * size.0, size.1))?,
        })
    }

    pub fn scale_by(&mut self, scales: &ArrayRef1<f64>) -> Result<()> {
        let runs = self.scales.shape().rows();
        self.scales.assign(&Array2::from_shape_fn((runs, scales.len()), |(_, axis)| {
            T::from_f64(scales[axis])
        }))
    }

    pub fn run(&mut self, points: &DeviceArray<T>, centres: &ArrayRef2<f64>) -> Result<()> {
        self.centres.assign(&centres.mapv(T::from_f64))?;
        self.routine.run(
            &[points, &self.centres, &self.scales],
            &mut [&mut self.labels, &mut self.distances],
        )
    }

    /// A row for each run.
    fn distances(
        &mut self,
        points: &DeviceArray<T>,
        centres: &ArrayRef2<f64>,
    ) -> Result<Array2<f64>> {
        self.run(points, centres)?;
        let (runs, distances) =
            (self.scales.shape().rows(), self.distances.to_ndarray()?.mapv(Into::into));
        let each = distances.len() / runs;
        Ok(distances.into_shape_with_order((runs, each)).expect("the runs are alike"))
    }
}

/// SplitMix64's top 53 bits, as numbers from 0 up to 1.
fn uniforms(mut state: u64) -> impl FnMut() -> f64 {
    move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((z ^ z >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }
}

pub(super) struct KMeans<T: Real> {
    /// The restarts that go as one batch.
    runs: usize,
    /// A copy for each of them.
    points: DeviceArray<T>,
    /// What makes those from one, if there are several.
    copier: Option<(Routine, DeviceArray<T>)>,
    to_one: Assigner<T>,
    to_all: Assigner<T>,
    steps: Routine,
    /// Before some steps, before the last of them, and after it.
    centres: [DeviceArray<T>; 3],
}

impl<T: Real> KMeans<T> {
    /// One restart leaves most of a GPU idle, so all go together unless it is to be `frugal`. The result is the same.
    pub fn new(
        device: &Device,
        planes: usize,
        size: Size,
        count: usize,
        frugal: bool,
    ) -> Result<Self> {
        let alone = frugal
            || device.backend().uses_host_memory()
            || RESTARTS * Self::bytes(planes, size, count) > AMPLE_BYTES;
        let runs = if alone { 1 } else { RESTARTS };
        let mut program = Program::new(T::DTYPE, runs);
        let (points, mut centres, scales) = inputs(&mut program, planes, size, count);
        for left in (0..STEPS_AT_ONCE).rev() {
            let [labels, distances] = [DType::I32, T::DTYPE]
                .map(|dtype| program.temporary_of(dtype, size.0 * size.1).plane(0, size.0, size.1));
            let moved = if left < 2 {
                program.output(centres.samples())
            } else {
                program.temporary(centres.samples())
            };
            let moved = moved.plane(0, centres.rows, centres.cols);
            program.push(Nearest::new(points.clone(), centres, scales, labels, distances))?;
            program.push(Centroids::new(points.clone(), labels, centres, moved))?;
            centres = moved;
        }
        let copier = || -> Result<_> {
            let (mut program, all) = (Program::new(T::DTYPE, 1), (planes * size.0, size.1));
            let one = program.input(all.0 * all.1).plane(0, all.0, all.1);
            let copies = program.output(runs * one.samples()).planes(&vec![all; runs]);
            program.push(Gather::copying(copies.into_iter().map(|copy| (one, copy))))?;
            Ok((Routine::new(device, &program)?, device.zeros((planes, size.0, size.1))?))
        };
        let zeros = || device.zeros((runs * count, centres.cols));
        Ok(Self {
            runs,
            points: device.zeros((runs * planes, size.0, size.1))?,
            copier: (!alone).then(copier).transpose()?,
            to_one: Assigner::new(device, runs, planes, size, 1)?,
            to_all: Assigner::new(device, runs, planes, size, count)?,
            steps: Routine::new(device, &program)?,
            centres: [zeros()?, zeros()?, zeros()?],
        })
    }

    /// At most what [`Self::new`] allocates, if it is frugal.
    pub fn bytes(planes: usize, size: Size, count: usize) -> usize {
        size_of::<T>() * ((planes + 8) * size.0 * size.1 + 8 * (count + 1) * (planes + 2))
            + (16 << 10)
    }

    /// The centres of the run whose points are nearest to theirs.
    pub fn fit(
        &mut self,
        points: &ArrayRef3<T>,
        scales: &ArrayRef1<f64>,
        seed: u64,
    ) -> Result<Array2<f64>> {
        match &mut self.copier {
            Some((copier, one)) => {
                one.assign(points).and_then(|()| copier.run(&[one], &mut [&mut self.points]))
            }
            None => self.points.assign(points),
        }?;
        self.to_one.scale_by(scales)?;
        self.to_all.scale_by(scales)?;
        let (mut uniform, mut best) = (uniforms(seed), None);
        let count = self.centres[0].shape().rows() / self.runs;
        for _ in 0..RESTARTS / self.runs {
            let seeds = self.draw_seeds(
                points,
                &Array2::from_shape_simple_fn((self.runs, count), &mut uniform),
            )?;
            let centres = self.settle(&seeds)?;
            let distances = self.to_all.distances(&self.points, &centres)?;
            for (distances, centres) in
                distances.outer_iter().zip(centres.axis_chunks_iter(Axis(0), count))
            {
                let inertia = distances.sum();
                if best.as_ref().is_none_or(|(least, _)| inertia < *least) {
                    best = Some((inertia, centres.to_owned()));
                }
            }
        }
        Ok(best.unwrap_or_default().1)
    }

    /// `draws` has a number for each seed of each run.
    fn draw_seeds(&mut self, points: &ArrayRef3<T>, draws: &Array2<f64>) -> Result<Array2<f64>> {
        let ((planes, rows, cols), count) = (points.dim(), draws.ncols());
        let mut seeds = Array2::zeros((self.runs * count, planes + 2));
        let mut nearest = Array2::from_elem((self.runs, rows * cols), f64::INFINITY);
        for number in 0..count {
            if number > 0 {
                let distances = self
                    .to_one
                    .distances(&self.points, &seeds.slice(s![number - 1..;count, ..]))?;
                nearest.zip_mut_with(&distances, |least, distance| *least = least.min(*distance));
            }
            for (run, nearest) in nearest.outer_iter().enumerate() {
                let (goal, mut sum) = (draws[[run, number]] * nearest.sum(), 0.0);
                let passes = |distance: &f64| {
                    sum += distance;
                    sum > goal
                };
                let drawn = match number {
                    0 => (draws[[run, 0]] * nearest.len() as f64) as usize,
                    _ => nearest.iter().position(passes).unwrap_or(nearest.len() - 1),
                };
                let (row, col) = (drawn / cols, drawn % cols);
                let coordinates =
                    points.slice(s![.., row, col]).into_iter().map(|&sample| sample.into());
                seeds
                    .row_mut(run * count + number)
                    .assign(&Array1::from_iter(coordinates.chain([row as f64, col as f64])));
            }
        }
        Ok(seeds)
    }

    /// Once no label changes, no centre does, so further steps do no harm.
    fn settle(&mut self, seeds: &ArrayRef2<f64>) -> Result<Array2<f64>> {
        let ([before, last_but_one, after], mut centres) =
            (&mut self.centres, seeds.mapv(T::from_f64).into_dyn());
        before.assign(&centres)?;
        for _ in 0..MOST_STEPS / STEPS_AT_ONCE {
            self.steps
                .run(&[&self.points, before, &self.to_all.scales], &mut [last_but_one, after])?;
            centres = after.to_ndarray()?;
            if centres == last_but_one.to_ndarray()? {
                break;
            }
            std::mem::swap(before, after);
        }
        Ok(Array2::from_shape_fn(seeds.dim(), |(number, axis)| centres[[number, axis]].into()))
    }
}
