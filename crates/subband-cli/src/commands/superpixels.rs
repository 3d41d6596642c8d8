//! The command that cuts images into superpixels.

use clap::Args;
use subband::Slic;
use subband::ndarray::ArrayView2;

use super::labels::{self, Labels};
use crate::context::Context;
use crate::report::Failure;

#[derive(Args)]
pub struct SuperpixelsArgs {
    /// About this many superpixels
    #[arg(long, value_name = "K", default_value_t = 400, conflicts_with = "step")]
    pub count: usize,
    /// One for each square with this side, in place of --count [2 to 256]
    #[arg(long, value_name = "S")]
    pub step: Option<usize>,
    /// How much place counts against colour [1 to 100]
    #[arg(long, value_name = "M", default_value_t = 10.0, allow_negative_numbers = true)]
    compactness: f64,
    /// The number of iterations [1 to 1000]
    #[arg(long, value_name = "N", default_value_t = 10)]
    iterations: usize,
    /// Smooth the colours over 3x3 pixels first, which helps under noise
    #[arg(long)]
    smooth: bool,
    #[command(flatten)]
    pub labels: Labels,
}

pub fn run(context: &Context<'_>, args: &SuperpixelsArgs) -> Result<(), Failure> {
    let slic = args.step.map_or(Slic::count(args.count), Slic::step);
    let slic = slic
        .with_compactness(args.compactness)
        .with_iterations(args.iterations)
        .with_smoothing(args.smooth);
    slic.step_for((1, 1)).map_err(Failure::usage)?;
    labels::run(context, &args.labels, (&slic, outline), &|shape| {
        let step = slic.step_for((shape.rows(), shape.cols())).ok()?;
        (args.step.is_none() && shape.rows() * shape.cols() / (step * step) > 2 * args.count).then(
            || {
                format!(
                    "note: the step is at most {step}, so there are more than {} superpixels",
                    args.count
                )
            },
        )
    })
}

fn outline(colour: [f32; 3], labels: &ArrayView2<'_, i32>, [row, col]: [usize; 2]) -> [f32; 3] {
    let differs = |at| labels.get(at).is_some_and(|other| *other != labels[[row, col]]);
    if differs([row + 1, col]) || differs([row, col + 1]) { [255.0, 255.0, 0.0] } else { colour }
}
