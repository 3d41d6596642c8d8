//! The applications that label pixels. Each page must fit in memory.

use ndarray::Zip;

use super::plane;
use crate::session::cost::Cost;
use crate::session::input::Squares;
use crate::session::run::Recipe;
use crate::{
    Channels, DType, Description, Job, Origin, Phase, Real, Result, Rows, Run, SampleType,
    Segmentation, SegmentationPlan, Shape, Sink, Slic, Source,
};

fn labels(picture: &Origin) -> Origin {
    Origin::new(
        SampleType::Int32,
        if picture.channels().is_stack() { Channels::Stack } else { Channels::Gray },
    )
}

/// It takes the colours and, unless it has its own, the fixed range from the picture.
impl Job for Slic {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let mut input = run.open(source, 1)?;
        let dtype = run.precision(&mut input, Squares::Inliers)?;
        let slic = self.suited_to(input.origin());
        let (program, shape) = slic.program(dtype, input.description.shape)?;
        let result = Description::picture(shape, labels(input.origin())).with_dtype(DType::I32);
        let recipe = Recipe { key: slic, build: &|| Ok(program.clone()), dtype, cost: Cost::SLIC };
        run.transfer(recipe, &input, (&result, 0), sink).map(drop)
    }

    fn stored_as(&self, picture: &Origin) -> Origin {
        labels(picture)
    }
}

/// It turns colour into gray.
impl Job for Segmentation {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let mut input = run.open(source, 1)?;
        let dtype = run.precision(&mut input, Squares::Inliers)?;
        let settings = match run.session.limit {
            Some(limit) => self.clone().with_limit(limit),
            None => self.clone(),
        };
        let segment = if dtype == DType::F32 { segment::<f32> } else { segment::<f64> };
        segment(run, settings, &input, sink)
    }

    fn stored_as(&self, picture: &Origin) -> Origin {
        labels(picture)
    }
}

fn segment<T: Real>(
    run: &mut Run<'_>,
    settings: Segmentation,
    picture: &dyn Source,
    sink: &mut dyn Sink,
) -> Result<()> {
    let Description { shape, origin, .. } = picture.description()?;
    let (colour, size) = (origin.channels().is_colour(), (shape.rows(), shape.cols()));
    let pages = shape.batch() / if colour { 3 } else { 1 };
    let cancellation = run.session.cancellation();
    let device = run
        .device(T::DTYPE, Cost::SEGMENTATION.work(pages * size.0 * size.1, 0))?
        .watched(move || cancellation.check());
    let key = (settings, size);
    let mut plan: SegmentationPlan<T> =
        run.kept_or(&key, |_| true, || key.0.plan(&device, size))?;
    run.check_share(plan.scratch_bytes())?;
    let watch = run.session.monitor.watch(Phase::Computing);
    let made: Shape =
        if origin.channels().is_stack() { (pages, size.0, size.1).into() } else { size.into() };
    sink.begin(&Description::picture(made, labels(&origin)).with_dtype(DType::I32))?;
    for page in 0..pages {
        watch(page as f64 / pages as f64)?;
        let mut gray = plane::<T>(picture, if colour { 3 * page } else { page })?;
        if colour {
            let (green, blue) =
                (plane::<T>(picture, 3 * page + 1)?, plane::<T>(picture, 3 * page + 2)?);
            Zip::from(&mut gray).and(&green).and(&blue).for_each(|red, &green, &blue| {
                *red = T::from_f64(Channels::luma([*red, green, blue].map(Into::into)));
            });
        }
        let labels = plan.run(&gray)?;
        sink.write(
            &Rows::new(None, page, 0..size.0),
            labels.as_slice().expect("it is in row-major order").into(),
        )?;
    }
    run.keep(key, plan.scratch_bytes(), plan);
    sink.finish()
}
