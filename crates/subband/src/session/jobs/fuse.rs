//! Fusion.

use subband_backend::program_of;

use crate::session::cost::Cost;
use crate::session::input::Squares;
use crate::session::run::Recipe;
use crate::{
    Channels, DType, Description, Fusion, Job, Operator, Origin, Phase, Result, Run, Sink, Source,
};

/// The job that fuses its source with other pictures. Of a stack, it takes the first page.
#[derive(Clone, Copy)]
pub struct Fuse<'a> {
    /// Its settings.
    pub fusion: &'a Fusion,
    /// The pictures after the first.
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
        let (operator, shape) = (self.fusion.operator(&planes), planes.description()?.shape);
        let (colour, first) = (operator.planes().1 == 3, inputs[0].origin());
        let mut origin = Origin::new(first.sample_type(), Channels::of(colour, 1));
        if let Some([black, white]) = first.chosen_range() {
            origin = origin.with_range(black, white)?;
        }
        let (rows, cols) = (shape.rows(), shape.cols());
        let made = if colour { (3, rows, cols).into() } else { (rows, cols).into() };
        let result = Description::picture(made, origin).with_dtype(dtype);
        let build = &|| Ok(program_of(&operator, dtype, shape)?.0);
        let recipe = Recipe { key: operator.clone(), build, dtype, cost: Cost::FUSION };
        run.transfer(recipe, &planes, (&result, 0), sink).map(drop)
    }
}
