//! The applications that label pixels. Each page must fit in memory.

use ndarray::{Array2, Axis, Zip};
use subband_apps::Spectra;
use subband_backend::{AxisKind, Holes, WithValidity};

use super::plane;
use crate::session::cost::Cost;
use crate::session::input::{Input, Squares};
use crate::session::run::Recipe;
use crate::{
    Channels, DType, Description, Device, InMemory, Job, Origin, Phase, Real, Result, Rows, Run,
    SampleType, Segmentation, SegmentationPlan, Shape, Sink, Slic, Source, zeros,
};

/// Whether the bands of such an image are labelled together.
fn has_bands(picture: &Origin) -> bool {
    let axes = &picture.metadata().axes;
    !picture.channels().is_colour() && axes.iter().any(|axis| axis.0.is_band() && axis.1 > 1)
}

fn labels(picture: &Origin) -> Origin {
    let merged = |kind: AxisKind| has_bands(picture) && kind.is_band();
    let origin = picture.measured(SampleType::Int32, Channels::Gray);
    let mut metadata = origin.metadata().clone().without_axes(merged);
    metadata.bands.clear();
    let pages = picture.channels().is_stack() && !(has_bands(picture) && metadata.fits(1));
    origin.alike(if pages { Channels::Stack } else { Channels::Gray }).with_metadata(metadata)
}

/// The planes that each page of labels is made from, and what those pages are. A pixel is a hole if it lacks them all.
fn pages(input: &Input<'_>, colour: bool) -> (Vec<Vec<usize>>, Description) {
    let (shape, picture) = (input.description.shape, input.origin());
    let groups = match has_bands(picture) {
        true => picture.metadata().groups(shape.batch(), AxisKind::is_band),
        false => input.in_groups_of(if colour { 3 } else { 1 }),
    };
    let origin = labels(picture).with_holes(input.holes(&groups, true));
    let made: Shape = match groups.len() > 1 || origin.channels().is_stack() {
        true => (groups.len(), shape.rows(), shape.cols()).into(),
        false => (shape.rows(), shape.cols()).into(),
    };
    (groups, Description::picture(made, origin).with_dtype(DType::I32))
}

/// It takes the colours or the bands and, unless it has its own, the fixed range from the image.
impl Job for Slic {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let mut input = run.open(source, 1)?;
        let dtype = run.precision(&mut input, Squares::Inliers)?;
        let mut slic = self.suited_to(input.origin());
        let (_, mut shape) = slic.program(dtype, input.description.shape)?;
        let (groups, result) = pages(&input, shape.batch() < input.description.shape.batch());
        let (mut spectra, mut source) = (None, &input as &dyn Source);
        if has_bands(input.origin()) {
            source = spectra.insert(Spectra::folded(&input, &groups, 3)?);
            (slic, shape) = (slic.for_spectra(), result.shape);
        }
        let holes = result.origin.holes();
        let program = slic.program_with(dtype, source.description()?.shape, holes.is_some())?.0;
        let build = &|| Ok(program.clone());
        let recipe = Recipe { key: (slic, holes.is_some()), build, dtype, cost: Cost::SLIC };
        let plain = Description::picture(shape, result.origin.clone()).with_dtype(DType::I32);
        let Some(holes) = holes else {
            return run.transfer(recipe, source, (&plain, 0), sink).map(drop);
        };
        let (mut whole, mut filled) = (InMemory::default(), plain.clone());
        filled.origin = filled.origin.with_holes(None);
        run.transfer(recipe, &WithValidity::new(source, holes, 2)?, (&filled, 0), &mut whole)?;
        let mut labels = whole.into_array::<i32>()?.into_raw_vec_and_offset().0;
        sink.begin(&plain)?;
        for (page, labels) in labels.chunks_mut(shape.rows() * shape.cols()).enumerate() {
            self.part_at_holes(labels, holes, page)?;
            sink.write(&Rows::new(None, page, 0..shape.rows()), labels.as_ref().into())?;
        }
        sink.finish()
    }

    fn stored_as(&self, picture: &Origin) -> Origin {
        labels(picture)
    }
}

/// It turns colour into gray, and takes the textures of all bands.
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

/// The one plane, or the brightness of the three.
fn gray<T: Real>(picture: &dyn Source, planes: &[usize]) -> Result<Array2<T>> {
    let mut gray = plane::<T>(picture, planes[0])?;
    if let [_, green, blue] = *planes {
        let (green, blue) = (plane::<T>(picture, green)?, plane::<T>(picture, blue)?);
        Zip::from(&mut gray).and(&green).and(&blue).for_each(|red, &green, &blue| {
            *red = T::from_f64(Channels::luma([*red, green, blue].map(Into::into)));
        });
    }
    Ok(gray)
}

fn segment_bands<T: Real>(
    (settings, device): (&Segmentation, &Device),
    input: &Input<'_>,
    planes: &Vec<usize>,
    holes: Option<&Holes>,
) -> Result<Array2<i32>> {
    let spectra = Spectra::at_most(input, std::slice::from_ref(planes), Segmentation::BANDS)?;
    let mut bands = zeros::<T>(spectra.description()?.shape)?;
    for (number, mut band) in bands.outer_iter_mut().enumerate() {
        band.assign(&plane::<T>(&spectra, number)?);
    }
    settings.run_bands(device, &bands.into_dimensionality().expect("it has three axes"), holes)
}

fn segment<T: Real>(
    run: &mut Run<'_>,
    settings: Segmentation,
    input: &Input<'_>,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (groups, result) = pages(input, input.origin().channels().is_colour());
    let (size, cancellation) =
        ((result.shape.rows(), result.shape.cols()), run.session.cancellation());
    let device = run
        .device(T::DTYPE, Cost::SEGMENTATION.work(result.shape.samples(), 0))?
        .watched(move || cancellation.check());
    let (key, mut kept) = ((settings, size), None::<SegmentationPlan<T>>);
    let watch = run.session.monitor.watch(Phase::Computing);
    run.summary.shape = Some(result.shape);
    sink.begin(&result)?;
    for (page, planes) in groups.iter().enumerate() {
        watch(page as f64 / groups.len() as f64)?;
        let holes = input.holes(std::slice::from_ref(planes), true);
        let labels = if has_bands(input.origin()) {
            run.check_share(key.0.host_bytes::<T>(planes.len(), size))?;
            segment_bands::<T>((&key.0, &device), input, planes, holes.as_ref())?
        } else if holes.is_some() {
            run.check_share(key.0.host_bytes::<T>(1, size))?;
            let gray = gray::<T>(input, planes)?.insert_axis(Axis(0));
            key.0.run_bands(&device, &gray, holes.as_ref())?
        } else {
            let plan = match &mut kept {
                Some(plan) => plan,
                none => none.insert(run.kept_or(&key, |_| true, || key.0.plan(&device, size))?),
            };
            run.check_share(plan.scratch_bytes())?;
            plan.run(&gray::<T>(input, planes)?)?
        };
        let labels = labels.as_slice().expect("it is in row-major order");
        sink.write(&Rows::new(None, page, 0..size.0), labels.into())?;
    }
    if let Some(plan) = kept {
        run.keep(key, plan.scratch_bytes(), plan);
    }
    sink.finish()
}
