//! Thresholds and statistics of coefficients, on their device. Each call plans anew.

use ndarray::{Array2, ArrayD};
use subband_signal::{Axis, named};

use crate::op::{Expr, Gather, Map, Reduce, Regional, Statistic, Summary};
use crate::runner::Scratch;
use crate::{
    Band, Bands, Buffer, Coefficients, Element, Error, Input, Output, Plane, Program, Real, Result,
    Span, host,
};

/// The counts that share a bin. More of them wait less for each other, and stay exact in `f32` for longer.
const LANES: usize = 64;

/// What happens to coefficients above the threshold. Those below it become 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Shrink {
    /// They move towards 0 by the threshold.
    #[default]
    Soft,
    /// They stay.
    Hard,
}

named!(Shrink, "shrinking rule", {
    Soft => "soft",
    Hard => "hard",
});

impl Shrink {
    /// What it takes from `sample`.
    #[doc(hidden)]
    pub fn removed(self, sample: Expr, threshold: Expr) -> Expr {
        match self {
            Self::Soft => sample.min(&threshold).max(threshold * -1.0),
            Self::Hard => threshold.less(sample.abs()).choose(0.0, sample),
        }
    }
}

/// Of one band of one picture.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct BandStatistics {
    pub mean: f64,
    pub deviation: f64,
    pub mean_magnitude: f64,
    pub mean_square: f64,
    pub least: f64,
    pub greatest: f64,
}

fn map(program: &mut Program, like: Plane, formula: Expr) -> Result<Plane> {
    let plane = program.temporary_plane(like.rows, like.cols);
    program.push(Map::new([(plane, formula)])).map(|()| plane)
}

fn reduce(program: &mut Program, statistic: Statistic, input: Plane) -> Result<Plane> {
    let number = program.temporary_plane(1, 1);
    program.push(Reduce::new(statistic, input, number)).map(|()| number)
}

/// Copies `planes` end to end into the next output.
fn put_out(program: &mut Program, planes: &[Plane]) -> Result<()> {
    let sizes = Vec::from_iter(planes.iter().map(|plane| plane.size()));
    let outputs = program.output(planes.iter().map(|plane| plane.samples()).sum()).planes(&sizes);
    program.push(Gather::copying(planes.iter().copied().zip(outputs)))
}

impl<T: Element> Coefficients<T> {
    /// A program whose inputs they are.
    fn program(&self) -> (Program, Bands<Plane>) {
        let mut program = Program::new(T::DTYPE, self.layout().shape().batch());
        let bands = self.layout().planes(|samples| program.input(samples));
        (program, bands)
    }

    fn run(&self, program: &Program) -> Result<Vec<Box<dyn Buffer>>> {
        let mut scratch = Scratch::default();
        let outputs =
            program.outputs().map(|value| self.device.backend().allocate(program.bytes(value)));
        let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
        let mut executable = scratch.compile(&self.device, program)?;
        executable.run(
            &Vec::from_iter(self.buffers.iter().map(|buffer| Input::Buffer(&**buffer))),
            &mut Vec::from_iter(outputs.iter_mut().map(|buffer| Output::Buffer(&mut **buffer))),
            &mut scratch.0,
        )?;
        self.device.synchronize().map(|()| outputs)
    }

    /// A row of numbers for each picture, from one output.
    fn numbers(&self, buffer: &dyn Buffer) -> Result<Array2<f64>> {
        let batch = self.layout().shape().batch();
        let numbers: ArrayD<T> = host::download(
            buffer,
            Span::whole(buffer.bytes()),
            (batch, buffer.bytes() / size_of::<T>() / batch).into(),
        )?;
        Ok(numbers.mapv(Into::into).into_dimensionality().expect("it has two axes"))
    }

    /// Appends an output in the place of each input, where each band is its `formula`.
    fn edit(
        program: &mut Program,
        bands: &Bands<Plane>,
        mut formula: impl FnMut(Band, Plane) -> Result<Expr>,
    ) -> Result<()> {
        for group in Vec::from_iter(bands.iter()).chunk_by(|a, b| a.1.value == b.1.value) {
            let edited =
                group.iter().map(|&(band, &plane)| map(program, plane, formula(band, plane)?));
            let edited = edited.collect::<Result<Vec<_>>>()?;
            put_out(program, &edited)?;
        }
        Ok(())
    }

    /// [`Self::keep_largest`], unless the last that is kept equals the first that is not. Returns whether it did.
    pub(crate) fn keep_largest_on_device(&mut self, count: usize) -> Result<bool> {
        const LINE: usize = 1024;
        let (mut program, bands) = self.program();
        let (mut planes, samples) = (
            Vec::from_iter(bands.iter().map(|(_, &plane)| plane)),
            self.layout().coefficients() / program.batch(),
        );
        // Zeros fill the last row, and rank below everything that matters.
        let (rows, zeros) = (samples / LINE + 1, program.temporary_plane(1, LINE - samples % LINE));
        program.push(Map::new([(zeros, 0.0.into())]))?;
        planes.push(zeros);
        let all = program.temporary(rows * LINE);
        let places = all.planes(&Vec::from_iter(planes.iter().map(|plane| plane.size())));
        program.push(Gather::copying(planes.into_iter().zip(places)))?;
        let mut ranked = |above: usize| {
            reduce(
                &mut program,
                Statistic::Ranked(rows * LINE - 1 - above),
                all.plane(0, rows, LINE),
            )
        };
        let [kept, dropped] = [ranked(count.saturating_sub(1))?, ranked(count)?];
        Self::edit(&mut program, &bands, |_, plane| {
            Ok(Expr::from(dropped).less(Expr::from(plane).abs()).choose(plane, 0.0))
        })?;
        put_out(&mut program, &[kept, dropped])?;

        let mut outputs = self.run(&program)?;
        let ends = self.numbers(&*outputs.pop().expect("it was just put out"))?;
        let clear = ends.outer_iter().all(|ends| ends[0] > ends[1] || ends[1] == 0.0);
        if clear {
            self.buffers = outputs;
        }
        Ok(clear)
    }
}

impl<T: Real> Coefficients<T> {
    /// Shrinks each band by its own `threshold`. With 0, a band stays as it is.
    pub fn threshold(&mut self, shrink: Shrink, threshold: impl Fn(Band) -> f64) -> Result<()> {
        let (mut program, bands) = self.program();
        Self::edit(&mut program, &bands, |band, plane| match threshold(band) {
            limit if limit >= 0.0 && limit.is_finite() => {
                Ok(Expr::from(plane) - shrink.removed(plane.into(), limit.into()))
            }
            limit => Err(Error::Invalid(format!(
                "the threshold of band {band} must be finite and not negative, but is {limit}"
            ))),
        })?;
        self.run(&program).map(|edited| self.buffers = edited)
    }

    /// Those of every band, for each picture of the batch. They describe its texture.
    pub fn statistics(&self) -> Result<Vec<Bands<BandStatistics>>> {
        let ((mut program, bands), mut numbers) = (self.program(), Vec::new());
        for (_, &plane) in bands.iter() {
            let mean = reduce(&mut program, Statistic::Mean, plane)?;
            let centred = map(&mut program, plane, Expr::from(plane) - mean)?;
            let magnitudes = map(&mut program, plane, Expr::from(plane).abs())?;
            numbers.push(mean);
            for (statistic, input) in [
                (Statistic::MeanSquare, centred),
                (Statistic::Mean, magnitudes),
                (Statistic::Least, plane),
                (Statistic::Greatest, plane),
            ] {
                numbers.push(reduce(&mut program, statistic, input)?);
            }
        }
        put_out(&mut program, &numbers)?;
        let numbers = self.numbers(&*self.run(&program)?[0])?;
        let picture = |row: ndarray::ArrayView1<'_, f64>| {
            let mut numbers = row.iter().copied();
            let mut band = |_: &Plane| {
                let [mean, variance, mean_magnitude, least, greatest] =
                    [(); 5].map(|()| numbers.next().unwrap_or_default());
                BandStatistics {
                    mean,
                    deviation: variance.sqrt(),
                    mean_magnitude,
                    mean_square: variance + mean * mean,
                    least,
                    greatest,
                }
            };
            let scales =
                bands.scales.iter().map(|planes| planes.iter().map(&mut band).collect()).collect();
            Bands::new(bands.lowpass.as_ref().map(band), scales)
        };
        Ok(numbers.outer_iter().map(picture).collect())
    }

    /// How many of a band's coefficients are in each of 1 to 65,536 equal `bins` of `range`, with a row for each
    /// picture of the batch. The end bins also take what lies beyond them.
    pub fn histogram(
        &self,
        band: Band,
        range: std::ops::Range<f64>,
        bins: usize,
    ) -> Result<Array2<usize>> {
        self.layout().band_shape(band)?;
        let width = range.end - range.start;
        if !(width > 0.0 && width.is_finite() && (1..=1 << 16).contains(&bins)) {
            return Err(Error::Invalid(format!(
                "a histogram needs a finite, rising range and 1 to 65536 bins, not {range:?} and {bins}"
            )));
        }
        let (mut program, bands) = self.program();
        let (plane, col) = (*bands.get(band).expect("it has a shape"), Expr::index(Axis::Column));
        let bin = ((Expr::from(plane) - range.start) * (bins as f64 / width))
            .floor()
            .max(0.0)
            .min(bins as f64 - 1.0);
        let lane = &col - (&col * (LANES as f64).recip()).floor() * LANES as f64;
        let (labels, ones) = (
            map(&mut program, plane, bin * LANES as f64 + lane)?,
            map(&mut program, plane, 1.0.into())?,
        );
        let counts = program.output(bins * LANES).plane(0, 1, bins * LANES);
        program.push(Regional::new(Summary::Total, ones, labels, counts))?;
        let counts = self.numbers(&*self.run(&program)?[0])?;
        Ok(Array2::from_shape_fn((counts.nrows(), bins), |(item, bin)| {
            (0..LANES).map(|lane| counts[[item, bin * LANES + lane]] as usize).sum()
        }))
    }
}
