//! Superpixels, as in Achanta et al., "SLIC superpixels compared to state-of-the-art superpixel methods" (2012).

use std::fmt::{self, Debug};

use subband_backend::op::{Connect, Expr, Lab, LocalMeans, Stencil};
use subband_backend::{
    Analysis, DType, Device, DeviceArray, Error, Image, Origin, Plane, Program, Real, Result, Shape,
};
use subband_signal::Extension;

use crate::checks::{check_limit, check_range};
use crate::statistics::range::Range;
use crate::steps::{Size, filter, maps};

const STEPS: std::ops::RangeInclusive<usize> = 2..=256;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Spacing {
    Step(usize),
    Count(usize),
}

/// Cuts an image into small, connected regions that follow its edges. The labels are the same on every device.
#[derive(Debug, Clone, PartialEq)]
pub struct Slic {
    spacing: Spacing,
    compactness: f64,
    iterations: usize,
    smooth: bool,
    colour: bool,
    /// Whether each three planes are the [`Spectra`](crate::Spectra) of one image.
    spectra: bool,
    range: Range,
    limit: Option<usize>,
}

impl Slic {
    /// One superpixel for each square with this side, from 2 to 256. Each plane is a gray image.
    pub fn step(side: usize) -> Self {
        let spacing = Spacing::Step(side);
        Self {
            spacing,
            compactness: 10.0,
            iterations: 10,
            smooth: false,
            colour: false,
            spectra: false,
            range: Range::default(),
            limit: None,
        }
    }

    /// About this many superpixels, as far as the limits of [`Self::step`] allow.
    pub fn count(count: usize) -> Self {
        Self { spacing: Spacing::Count(count), ..Self::step(0) }
    }

    /// Chooses how much place counts against colour, from 1 to 100. The default is 10.
    pub fn with_compactness(self, compactness: f64) -> Self {
        Self { compactness, ..self }
    }

    /// Chooses 1 to 1000 iterations. The default is 10.
    pub fn with_iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// Whether the colours are smoothed over 3x3 pixels first, which helps under noise.
    pub fn with_smoothing(self, smooth: bool) -> Self {
        Self { smooth, ..self }
    }

    /// Whether each three planes are the red, green and blue of one sRGB image.
    pub fn with_colour(self, colour: bool) -> Self {
        Self { colour, ..self }
    }

    /// Gives black and white, such as 0 and 255. By default they are each image's minimum and maximum without its outliers.
    pub fn with_range(self, black: f64, white: f64) -> Self {
        Self { range: Range(Some([black, white])), ..self }
    }

    /// Refuses an image that needs more than this many bytes on the device.
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// The same for images that are stored as `origin` says: with their colours, and their fixed range unless it has one.
    pub fn suited_to(&self, origin: &Origin) -> Self {
        let range = Range(self.range.0.or(origin.fixed_range()));
        Self { colour: self.colour || origin.channels().is_colour(), range, ..self.clone() }
    }

    /// The same for three [`Spectra`](crate::Spectra) of each image, which bring their own range.
    pub fn for_spectra(&self) -> Self {
        Self { colour: true, spectra: true, range: Range::default(), ..self.clone() }
    }

    /// Checks the settings, and returns the step for images of `(rows, cols)`.
    pub fn step_for(&self, (rows, cols): (usize, usize)) -> Result<usize> {
        check_range("the compactness", self.compactness, 1.0..=100.0)?;
        check_range("the number of iterations", self.iterations, 1..=1000)?;
        check_range("a side of the image", rows.max(cols), 1..=LocalMeans::MAX_SIDE)?;
        self.range.check()?;
        match self.spacing {
            Spacing::Step(step) => check_range("the step", step, STEPS).map(|()| step),
            Spacing::Count(0) => Err(Error::Invalid("the count must be at least 1, not 0".into())),
            Spacing::Count(count) => {
                let step = (rows as f64 * cols as f64 / count as f64).sqrt().round() as usize;
                Ok(step.clamp(*STEPS.start(), *STEPS.end()))
            }
        }
    }

    /// Compiles it for images of `shape`, and allocates its scratch.
    pub fn plan<T: Real>(&self, device: &Device, shape: impl Into<Shape>) -> Result<SlicPlan<T>> {
        let shape = shape.into();
        let (program, output) = self.program(T::DTYPE, shape)?;
        let held = program.inputs().chain(program.outputs()).map(|value| program.bytes(value));
        check_limit(device, &[&program], held.sum(), self.limit)?;
        Analysis::new(device, &program, [shape, output]).map(SlicPlan)
    }

    /// The program from images of `shape` to their labels, and the shape of those.
    pub fn program(&self, dtype: DType, shape: Shape) -> Result<(Program, Shape)> {
        self.program_with(dtype, shape, false)
    }

    /// [`Self::program`], which takes the images [with their validity](subband_backend::WithValidity) if they have `holes`.
    pub fn program_with(
        &self,
        dtype: DType,
        shape: Shape,
        holes: bool,
    ) -> Result<(Program, Shape)> {
        let channels = self.channels();
        let size @ (rows, cols) = (shape.rows(), shape.cols());
        self.step_for(size)?;
        shape.check_input()?;
        if !shape.batch().is_multiple_of(channels) {
            return Err(Error::Invalid(format!(
                "{shape} does not have {channels} planes for each image"
            )));
        }
        let output = match shape.batch() / channels {
            1 if self.colour => size.into(),
            pictures if self.colour => (pictures, rows, cols).into(),
            _ => shape,
        };
        let mut program = Program::new(dtype, output.batch());
        let input =
            program.input((channels + usize::from(holes)) * rows * cols).plane(0, rows, cols);
        program.set_validity(holes.then(|| input.and_following(channels + 1)[channels]));
        let labels = program.output_of(DType::I32, rows * cols).plane(0, rows, cols);
        self.push(&mut program, input, labels).map(|_| (program, output))
    }

    fn channels(&self) -> usize {
        if self.colour { 3 } else { 1 }
    }

    /// Appends the ops, and returns the most labels that there can be.
    pub(crate) fn push(&self, program: &mut Program, input: Plane, output: Plane) -> Result<usize> {
        let (size, channels): (Size, _) = (input.size(), self.channels());
        let ends: [Expr; 2] = self.range.ends(program, input, channels)?;
        let ends = maps(program, (1, 1), ends)?[0].value.plane(0, 1, 2);
        let mut integers = |count| {
            program.temporary_of(DType::I32, count * input.samples()).planes(&vec![size; count])
        };
        let (colours, clusters) = (integers(channels), integers(1)[0]);
        let lab = if self.spectra {
            // As one tall gray image, they all get the same linear scale.
            let first = if self.smooth { smoothed(program, input)? } else { input };
            let tall = |plane: Plane| vec![plane.value.plane(plane.offset, 3 * size.0, size.1)];
            Lab::new(tall(first), ends, false, tall(colours[0]))
        } else {
            Lab::new(input.and_following(channels), ends, self.smooth, colours.clone())
        };
        program.push(lab)?;
        let weight = (16.0 * self.compactness).round_ties_even() as usize;
        let means = LocalMeans::new(
            colours.clone(),
            self.step_for(size)?,
            weight,
            self.iterations,
            clusters,
        );
        let count = means.cells();
        program.push(means)?;
        program.push(Connect::new(clusters, count, colours, output)).map(|()| count)
    }
}

/// Three planes from `first` on, under `[1 2 1] × [1 2 1]`.
fn smoothed(program: &mut Program, first: Plane) -> Result<Plane> {
    let taps = Stencil::new([0.25, 0.5, 0.25], -1, 1, Extension::Constant);
    let mut planes = Vec::new();
    for plane in first.and_following(3) {
        planes.push(filter(program, plane, [taps.clone(), taps.clone()], first.size())?);
    }
    Ok(maps(program, first.size(), [0, 1, 2].map(|number| planes[number].into()))?[0])
}

/// A [`Slic`] compiled for one device, shape and precision. On a GPU, calls return once the work is queued.
pub struct SlicPlan<T: Real>(Analysis<T>);

impl<T: Real> SlicPlan<T> {
    /// The shape of its labels: a plane for each image.
    pub fn output_shape(&self) -> Shape {
        self.0.output_shape()
    }

    /// The device memory that it holds for intermediate results.
    pub fn scratch_bytes(&self) -> usize {
        self.0.scratch_bytes()
    }

    /// Each pixel's superpixel. They are numbered from 0 with no gaps, and each is one 4-connected piece.
    pub fn run(&mut self, image: &(impl Image<T> + ?Sized)) -> Result<DeviceArray<i32>> {
        let mut labels = self.0.device().zeros(self.output_shape())?;
        self.run_into(image, &mut labels).map(|()| labels)
    }

    /// Overwrites `labels` with those of `image`.
    pub fn run_into(
        &mut self,
        image: &(impl Image<T> + ?Sized),
        labels: &mut DeviceArray<i32>,
    ) -> Result<()> {
        self.0.run_into(image, labels)
    }
}

impl<T: Real> Debug for SlicPlan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SlicPlan({} {} on {})", self.output_shape(), T::DTYPE, self.0.device().info())
    }
}
