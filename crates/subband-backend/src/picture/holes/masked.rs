//! Tells a program where the holes are, and gives them back to its result.

use super::{Holes, is_shareable};
use crate::{
    DType, Description, HostThreads, Operator, Plane, Program, Result, Rows, SampleCheck, Samples,
    SamplesMut, Sink, Source,
};

/// An operator whose statistics leave holes out. It takes its planes as [`WithValidity`] has them.
#[derive(Debug, Clone, PartialEq)]
pub struct AroundHoles<O>(pub O);

impl<O: Operator> Operator for AroundHoles<O> {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        program.set_validity(input.and_following(self.planes().0).pop());
        self.0.apply(program, input, output)
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        self.0.output_size(rows, cols)
    }

    fn planes(&self) -> (usize, usize) {
        let (taken, made) = self.0.planes();
        (taken + 1, made)
    }

    fn dims(&self) -> usize {
        self.0.dims()
    }

    fn sample_check(&self) -> Option<SampleCheck> {
        self.0.sample_check()
    }
}

/// A filled image with one more plane after each group of its own, which is 0 at that group's holes and 1 elsewhere.
pub struct WithValidity<'a> {
    picture: &'a dyn Source,
    /// It has a plane for each group.
    holes: &'a Holes,
    group: usize,
    /// The slices of a volume, which count as one plane, or else 1.
    depth: usize,
}

impl<'a> WithValidity<'a> {
    /// `holes` has a plane for each group of the image's planes, or with `dims` of 3 a volume for each group of its volumes.
    pub fn new(picture: &'a dyn Source, holes: &'a Holes, dims: usize) -> Result<Self> {
        let shape = picture.description()?.shape;
        let depth = if dims == 3 { shape.depth() } else { 1 };
        Ok(Self { picture, holes, group: shape.batch() / holes.shape().batch(), depth })
    }
}

impl Source for WithValidity<'_> {
    fn description(&self) -> Result<Description> {
        let (own, shape) = (self.picture.description()?, self.holes.shape());
        let (count, rows, cols) =
            (shape.batch() / self.depth * (self.group + 1), shape.rows(), shape.cols());
        let shape = if self.depth > 1 {
            (count, self.depth, rows, cols).into()
        } else {
            (count, rows, cols).into()
        };
        Ok(Description::plain(shape, own.dtype))
    }

    fn read(&self, rows: &Rows, mut samples: SamplesMut<'_>) -> Result<()> {
        let (each, own) = ((self.group + 1) * self.depth, self.group * self.depth);
        let (group, member) = (rows.plane / each, rows.plane % each);
        if member < own {
            let own = Rows::new(None, group * own + member, rows.rows.clone());
            return self.picture.read(&own, samples);
        }
        let count = samples.as_samples().len();
        samples.slice(0..count).fill_with(|_| 1.0);
        self.holes.mark(
            &Rows::new(None, group * self.depth + member - own, rows.rows.clone()),
            samples,
            0.0,
        );
        Ok(())
    }

    fn reads_in_parallel(&self) -> bool {
        self.picture.description().is_ok_and(|own| is_shareable(self.picture, own.dtype))
    }
}

/// Puts NaN into the holes of an image on its way to a sink. Integers become `f64` for that.
pub struct Restoring<'a> {
    sink: &'a mut dyn Sink,
    holes: &'a Holes,
    words: Vec<f64>,
}

impl<'a> Restoring<'a> {
    /// `holes` are the result's.
    pub fn new(sink: &'a mut dyn Sink, holes: &'a Holes) -> Self {
        Self { sink, holes, words: Vec::new() }
    }
}

fn real(dtype: DType) -> DType {
    if dtype == DType::I32 { DType::F64 } else { dtype }
}

impl Sink for Restoring<'_> {
    fn use_threads(&mut self, threads: &HostThreads) {
        self.sink.use_threads(threads);
    }

    fn begin(&mut self, description: &Description) -> Result<()> {
        self.sink.begin(&description.clone().with_dtype(real(description.dtype)))
    }

    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()> {
        let dtype = real(samples.dtype());
        if dtype == samples.dtype() && !self.holes.touch(rows) {
            return self.sink.write(rows, samples);
        }
        self.words.resize(self.words.len().max(samples.len()), 0.0);
        let bytes = &mut bytemuck::cast_slice_mut(&mut self.words)[..samples.len() * dtype.bytes()];
        SamplesMut::from_bytes(dtype, bytes).copy_from(samples);
        self.holes.mark(rows, SamplesMut::from_bytes(dtype, bytes), f64::NAN);
        self.sink.write(rows, Samples::from_bytes(dtype, bytes))
    }

    fn finish(&mut self) -> Result<()> {
        self.sink.finish()
    }

    fn pending_bytes(&self) -> usize {
        self.sink.pending_bytes()
    }
}
