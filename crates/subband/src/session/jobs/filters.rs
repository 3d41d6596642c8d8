//! Operators that turn one picture into another.

use subband_backend::survey;

use crate::session::cost::Cost;
use crate::session::input::Squares;
use crate::session::run::Needs;
use crate::{
    Channels, Convolution, Description, EdgeLocator, Edges, Gabor, GaborFilter, HostThreads,
    InMemory, Job, NoiseLevel, Operator, Origin, Phase, Result, Rows, Run, SampleType, Samples,
    SamplesMut, Sink, Source,
};

/// The job of any operator, in the precision that holds the picture. Equal operators share a plan.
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
    run.operate((operator, Needs { squares, cost }), input, (&stored_as, 0), sink).map(drop)
}

impl<O: Operator + PartialEq + Clone + 'static> Job for Apply<O> {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        apply((self, &self.0, Squares::None, Cost::EDGES), run, source, sink)
    }
}

/// Makes jobs of operators whose results are planes of measurements, and no picture.
macro_rules! measurements {
    ($($operator:ty: $squares:ident $cost:ident,)+) => {$(
        impl Job for $operator {
            fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
                apply((self, self, Squares::$squares, Cost::$cost), run, source, sink)
            }

            fn stored_as(&self, _: &Origin) -> Origin {
                Origin::new(SampleType::Float32, Channels::Stack)
            }
        }
    )+};
}

measurements!(Gabor: All GABOR, GaborFilter: None EDGES, NoiseLevel: None TRANSFORM, EdgeLocator: Inliers EDGES,);

impl Job for Edges {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let mut counter = Counter { sink, marks: 0 };
        apply((self, self, Squares::Inliers, Cost::EDGES), run, source, &mut counter)?;
        run.summary.marks = counter.marks;
        Ok(())
    }

    fn stored_as(&self, picture: &Origin) -> Origin {
        Origin::new(SampleType::Uint8, picture.channels())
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
        // The kernel spreads an outlier over many samples, so a picture's own range comes from a run without it.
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
        let needs = Needs { squares: Squares::None, cost: Cost::TRANSFORM };
        run.operate((&convolution, needs), input, (&|_| origin.clone(), 0), sink).map(drop)
    }

    /// The picture's depth and range would clip a derivative or a sum, so those are floats unless a range was chosen.
    fn stored_as(&self, picture: &Origin) -> Origin {
        if self.keeps_scale() || picture.chosen_range().is_some() {
            return picture.clone();
        }
        Origin::new(SampleType::Float32, picture.channels())
    }
}

struct Clipped<'a>(&'a dyn Source, [f64; 2]);

impl Source for Clipped<'_> {
    fn description(&self) -> Result<Description> {
        self.0.description()
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let mut exact = vec![0.0; samples.as_samples().len()];
        self.0.read(rows, SamplesMut::F64(&mut exact))?;
        samples.fill_with(|at| exact[at].clamp(self.1[0], self.1[1]));
        Ok(())
    }
}
