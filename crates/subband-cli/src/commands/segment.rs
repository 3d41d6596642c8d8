//! The command that segments by texture.

use clap::Args;
use subband::Segmentation;
use subband::ndarray::ArrayView2;

use super::gabor::GaborOptions;
use super::labels::{self, Labels};
use crate::context::Context;
use crate::report::Failure;

#[derive(Args)]
pub struct SegmentArgs {
    /// The number of regions [1 to 1024]
    #[arg(long, value_name = "K", default_value_t = 5)]
    regions: usize,
    /// Where k-means starts
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    options: GaborOptions,
    #[command(flatten)]
    pub labels: Labels,
}

pub fn run(context: &Context<'_>, args: &SegmentArgs) -> Result<(), Failure> {
    let segmentation =
        Segmentation::new(args.regions).with_features(args.options.operator()).with_seed(args.seed);
    segmentation.check((1024, 1024)).map_err(Failure::usage)?;
    labels::run(context, &args.labels, (&segmentation, tint), &|_| None)
}

/// Hues go round by the golden angle, which keeps any number of them apart.
fn tint(colour: [f32; 3], labels: &ArrayView2<'_, i32>, at: [usize; 2]) -> [f32; 3] {
    let (gray, hue) = (colour.iter().sum::<f32>() / 3.0, 2.399_963 * labels[at] as f32);
    [0.0, 1.0, 2.0]
        .map(|third| 0.5 * gray + 64.0 + 63.0 * (hue - third * std::f32::consts::TAU / 3.0).cos())
}
