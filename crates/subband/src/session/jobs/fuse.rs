//! Fusion.

use std::collections::BTreeSet;

use crate::session::cost::Cost;
use crate::session::input::Squares;
use crate::{
    Channels, DType, Description, Fusion, Job, Operator, Phase, Result, Run, Shape, Sink, Source,
};

/// The job that fuses its source with other images. With no others, it fuses the source's pages.
///
/// Bands and pages go with those of the same number. A pixel that any image lacks is a hole in the result.
#[derive(Clone, Copy)]
pub struct Fuse<'a> {
    /// Its settings.
    pub fusion: &'a Fusion,
    /// The images after the first.
    pub others: &'a [&'a dyn Source],
}

impl Job for Fuse<'_> {
    fn run(&self, run: &mut Run<'_>, source: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        let (mut inputs, mut dtype) = (Vec::new(), DType::F32);
        for &picture in [source].iter().chain(self.others) {
            let mut input = run.open(picture, 1 + self.others.len())?;
            if run.precision(&mut input, Squares::Inliers)? == DType::F64 {
                dtype = DType::F64;
            }
            inputs.push(input);
        }
        let pictures = Vec::from_iter(inputs.iter().map(|input| input as &dyn Source));
        let planes =
            self.fusion.planes(&pictures, dtype, &run.session.monitor.watch(Phase::Measuring))?;
        if planes.drops_pages() {
            let remark = "the stacks differ in length, so only their first pages are fused";
            run.summary.remarks.push(remark.into());
        }
        let mut metadata = planes.metadata().clone();
        let all = Vec::from_iter(inputs.iter().map(|input| input.origin().metadata()));
        if all.iter().any(|own| own.lies_apart_from(all[0])) {
            let remark = "the images say that they lie in different places, and are fused as if they were aligned";
            run.summary.remarks.push(remark.into());
        }
        let patients = all.iter().filter_map(|own| Some(&own.dicom.as_ref()?.patient));
        if BTreeSet::from_iter(patients).len() > 1 {
            // One patient's image must not go under another's name.
            metadata.dicom = None;
            run.summary.remarks.push("the images are of different patients".into());
        }
        let (operator, shape) = (self.fusion.operator(&planes), planes.description()?.shape);
        let (pages, channels, holes) = (planes.pages(), operator.planes().1, planes.holes()?);
        let pages_of_planes = Vec::from_iter((0..pages * channels).map(|at| vec![at / channels]));
        let origin = inputs[0].origin().alike(Channels::of(channels == 3, pages));
        let origin = origin
            .with_alpha(inputs[0].origin().alpha().filter(|_| pages == 1).cloned())
            .with_metadata(metadata)
            .with_holes(holes.as_ref().and_then(|holes| holes.merged(&pages_of_planes, false)));
        let dims = [pages * channels, shape.rows(), shape.cols()];
        let made = Shape::from_dims(&dims[usize::from(dims[0] == 1)..])?;
        let result = Description::picture(made, origin).with_dtype(dtype);
        run.apply((&operator, Cost::FUSION), (&planes, holes.as_ref()), (&result, 0), sink)
            .map(drop)
    }
}
