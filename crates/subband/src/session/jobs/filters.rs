//! Operators that turn one image into another.

use subband_backend::survey;

use crate::session::cost::Cost;
use crate::session::input::Squares;
use crate::session::run::Needs;
use crate::{
    Channels, Convolution, Description, EdgeLocator, Edges, Gabor, GaborFilter, HostThreads,
    InMemory, Job, Operator, Origin, Phase, Result, Rows, Run, SampleType, Samples, SamplesMut,
    Sink, Source,
};

/// The job of any operator, in the precision that holds the image. Equal operators share a plan.
#[derive(Debug, Clone, PartialEq)]
pub struct Apply<O>(pub O);

fn apply<O: Operator + PartialEq + Clone + 'static>(
    (job, operator, squares, cost): (&dyn Job, &O, Squares, Cost),
    run: &mut Run<'_>,
    source: &dyn Source,
    sink: &mut dyn Sink,
) -> Result<()> {
    let input = run.open(source, 1)?;
    let stored_as = |origin: &Origin| job.stored_as(origin);
    run.operate((operator, Needs { squares, cost, first: None }), input, (&stored_as, 0), sink)
        .map(drop)
}

impl<O: Operator + PartialEq + Clone + 'static> Job for Apply<O> {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        apply((self, &self.0, Squares::None, Cost::EDGES), run, source, sink)
    }
}

/// The origin of so many measurements of each plane, which are bands if the image says where it lies.
pub(super) fn features(picture: &Origin, mut count: usize) -> Origin {
    if !picture.metadata().is_placed() {
        return Origin::new(SampleType::Float32, Channels::Stack);
    }
    let origin = picture.measured(SampleType::Float32, Channels::Stack);
    let mut metadata = origin.metadata().clone();
    count *= if picture.channels().is_colour() { 3 } else { 1 };
    while let Some((_, bands)) = metadata.axes.pop_if(|axis| axis.0.is_band()) {
        count = count.saturating_mul(bands);
    }
    metadata.push_bands(count);
    (metadata.bands, metadata.samples, metadata.labels, metadata.dicom) = Default::default();
    origin.with_metadata(metadata)
}

/// Makes jobs of operators whose results are planes of measurements, and no image.
macro_rules! measurements {
    ($($operator:ty: $squares:ident $cost:ident,)+) => {$(
        impl Job for $operator {
            fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
                apply((self, self, Squares::$squares, Cost::$cost), run, source, sink)
            }

            fn stored_as(&self, picture: &Origin) -> Origin {
                features(picture, self.planes().1)
            }
        }
    )+};
}

measurements!(Gabor: All GABOR, GaborFilter: None EDGES, EdgeLocator: Inliers EDGES,);

impl Job for Edges {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let mut counter = Counter { sink, marks: 0 };
        apply((self, self, Squares::Inliers, Cost::EDGES), run, source, &mut counter)?;
        run.summary.marks = counter.marks;
        Ok(())
    }

    fn stored_as(&self, picture: &Origin) -> Origin {
        picture.measured(SampleType::Uint8, picture.channels())
    }
}

/// Counts the samples above 0 on their way to a sink.
struct Counter<'a> {
    sink: &'a mut dyn Sink,
    marks: usize,
}

impl Sink for Counter<'_> {
    fn use_threads(&mut self, threads: &HostThreads) {
        self.sink.use_threads(threads);
    }

    fn begin(&mut self, description: &Description) -> Result<()> {
        self.sink.begin(description)
    }

    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()> {
        self.marks += subband_backend::with_samples!(samples, |all| all
            .iter()
            .filter(|&&mark| mark > Default::default())
            .count());
        self.sink.write(rows, samples)
    }

    fn finish(&mut self) -> Result<()> {
        self.sink.finish()
    }

    fn pending_bytes(&self) -> usize {
        self.sink.pending_bytes()
    }
}

impl Job for Convolution {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let mut input = run.open(source, 1)?;
        if sink.needs_extent() {
            run.measure(&mut input)?;
        }
        let watch = run.session.monitor.watch(Phase::Measuring);
        let mut origin = self.stored_as(input.origin());
        // The kernel spreads an outlier over many samples, so an image's own range comes from a run without it.
        if let Some(ends) =
            input.origin().inliers().filter(|&ends| Some(ends) != input.origin().extent())
            && origin.range().is_none()
            && sink.needs_extent()
        {
            let mut plain = InMemory::default();
            Apply(self.clone()).run(run, &Clipped(&input, ends), &mut plain)?;
            let [black, white] = survey::tails(&plain, &watch)?.extent();
            origin = origin.clone().with_range(black, white).unwrap_or(origin);
        }
        let dtype = run.precision(&mut input, Squares::None)?;
        let convolution = self.clone().with_method(self.method_for_source(&input, dtype, &watch)?);
        let shape = input.description.shape;
        let first = Some(self.first_sample((shape.rows(), shape.cols())));
        let needs = Needs { squares: Squares::None, cost: Cost::TRANSFORM, first };
        run.operate((&convolution, needs), input, (&|_| origin.clone(), 0), sink).map(drop)
    }

    /// The image's depth and range would clip a derivative or a sum, so those are floats unless a range was chosen.
    fn stored_as(&self, picture: &Origin) -> Origin {
        let origin = match self.keeps_scale() || picture.chosen_range().is_some() {
            true => picture.clone(),
            false => picture.measured(SampleType::Float32, picture.channels()),
        };
        // A DICOM header is for frames of one size.
        let (side, mut metadata) = (1 << 20, origin.metadata().clone());
        metadata.dicom.take_if(|_| self.output_size(side, side).ok() != Some((side, side)));
        origin.with_metadata(metadata)
    }
}

struct Clipped<'a>(&'a dyn Source, [f64; 2]);

impl Source for Clipped<'_> {
    fn description(&self) -> Result<Description> {
        // Its holes are filled already.
        let own = self.0.description()?;
        let origin = own.origin.clone().with_holes(None).with_nodata(None);
        Ok(Description::picture(own.shape, origin))
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let mut exact = vec![0.0; samples.as_samples().len()];
        self.0.read(rows, SamplesMut::F64(&mut exact))?;
        samples.fill_with(|at| exact[at].clamp(self.1[0], self.1[1]));
        Ok(())
    }
}
