//! From images to coefficients, and back.

use std::any::Any;

use crate::session::cost::Cost;
use crate::session::input::{Fill, Squares};
use crate::session::run::Recipe;
use crate::{
    Coefficients, DType, Description, Device, Element, Error, Job, Layout, Nsct, Result,
    ReversibleDwt, Run, Sink, Source, Transform, Volumes,
};

/// The job that makes the coefficients of an image of any size. For one size, a [`Layout`] is that job too.
#[derive(Debug, Clone, PartialEq)]
pub struct Forward<T>(pub T);

impl<T: Transform + Clone> Job for Forward<T> {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        Layout::of(self.0.clone(), &source.description()?)?.run(run, source, sink)
    }
}

fn is<T: Transform>(layout: &Layout) -> bool {
    (layout.transform() as &dyn Any).is::<T>()
}

fn cost(layout: &Layout) -> Cost {
    if is::<Nsct>(layout) { Cost::NSCT } else { Cost::TRANSFORM }
}

impl Job for Layout {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let fill = match self.transform().dims() {
            1 => Fill::AlongRows,
            _ if is::<ReversibleDwt>(self) => Fill::Rounded,
            _ => Fill::Smooth,
        };
        let mut input = run.open_as(source, 1, fill)?;
        if input.description.shape == self.shape().stacked()
            && input.description.shape != self.shape()
        {
            let volumes = Volumes::of(&Description::picture(self.shape(), input.origin().clone()));
            input = input.into_volumes(&volumes)?;
        }
        if self.transform().dims() == 3 {
            input = input.with_bridged_slices()?;
        }
        let shape = input.description.shape;
        if shape != self.shape() {
            return Err(Error::Invalid(format!(
                "the image is {shape}, but must be {}",
                self.shape()
            )));
        }
        if sink.needs_extent() {
            run.measure(&mut input)?;
        }
        let dtype = if is::<ReversibleDwt>(self) {
            DType::I32
        } else {
            run.precision(&mut input, Squares::None)?
        };
        let result = Description::coefficients(self.clone(), dtype, input.origin().clone());
        let build = &|| self.forward_program(dtype);
        let recipe = Recipe { key: Forward(self.clone()), build, dtype, cost: cost(self) };
        run.transfer(recipe, &input, (&result, 0), sink).map(drop)
    }
}

/// The job that makes the image of some coefficients.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Inverse {
    keep: Option<usize>,
}

impl Inverse {
    /// Reconstructs from all the coefficients.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reconstructs from only the `count` [largest](Coefficients::keep_largest) of each plane. They must then all fit in memory.
    pub fn keeping(count: usize) -> Self {
        Self { keep: Some(count) }
    }
}

fn largest<T: Element>(
    source: &dyn Source,
    layout: &Layout,
    count: usize,
    device: &Device,
) -> Result<Box<dyn Source>> {
    let mut coefficients = Coefficients::<T>::zeros(device, layout)?;
    crate::copy(source, &source.description()?.with_dtype(T::DTYPE), &mut coefficients)?;
    coefficients.keep_largest(count)?;
    Ok(Box::new(coefficients))
}

impl Job for Inverse {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let Description { shape, dtype, origin, layout: Some(layout), .. } =
            source.description()?
        else {
            return Err(Error::Invalid(
                "the inverse takes coefficients, and was given an image".into(),
            ));
        };
        let dtype =
            if dtype == DType::I32 { dtype } else { run.session.precision.unwrap_or(dtype) };
        let largest = match dtype {
            DType::F32 => largest::<f32>,
            DType::I32 => largest::<i32>,
            _ => largest::<f64>,
        };
        let mut kept = None;
        if let Some(count) = self.keep {
            let device = run.device(
                dtype,
                cost(&layout).work(shape.samples(), 2 * source.description()?.bytes()),
            )?;
            kept = Some(match run
                .session
                .limit
                .is_none()
                .then(|| largest(source, &layout, count, &device))
            {
                None | Some(Err(Error::OutOfMemory(_) | Error::Unsupported(_))) => {
                    largest(source, &layout, count, &run.session.devices.host()?)
                }
                Some(result) => result,
            }?);
        }
        let result = Description::picture(shape, origin).with_dtype(dtype);
        let build = &|| layout.inverse_program(dtype);
        let recipe = Recipe { key: layout.clone(), build, dtype, cost: cost(&layout) };
        run.transfer(recipe, kept.as_deref().unwrap_or(source), (&result, 0), sink).map(drop)
    }
}
