//! The command that convolves.

use std::path::PathBuf;

use clap::Args;
use subband::ndarray::Array2;
use subband::{Convolution, ConvolutionMethod, ConvolutionMode, Extension, Job, Operator};

use crate::args::{Inputs, numbers};
use crate::batch::Batch;
use crate::context::Context;
use crate::files;
use crate::report::Failure;

#[derive(Args)]
pub struct ConvolveArgs {
    /// The taps: .npy, a gray image, or text with a row on each line
    #[arg(long, value_name = "FILE", value_parser = |path: &str| numbers::matrix(path).map(|taps| (PathBuf::from(path), taps)))]
    pub kernel: (PathBuf, Array2<f64>),
    /// same, full or valid
    #[arg(long, value_name = "MODE", default_value_t)]
    mode: ConvolutionMode,
    /// zero, constant, symmetric, reflect, antisymmetric or periodic
    #[arg(long, value_name = "RULE", default_value_t = Extension::Zero, value_parser = Convolution::boundary_named)]
    boundary: Extension,
    /// direct, fft, or auto for the faster of the two
    #[arg(long, value_name = "METHOD", default_value_t)]
    method: ConvolutionMethod,
    /// The image (.png, .jpg, .tif, .nii, .nii.gz, .dcm or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    #[command(flatten)]
    pub inputs: Inputs,
}

impl ConvolveArgs {
    pub fn operator(&self) -> Convolution {
        Convolution::new(&self.kernel.1)
            .with_mode(self.mode)
            .with_boundary(self.boundary)
            .with_method(self.method)
    }
}

pub fn run(context: &Context<'_>, args: &ConvolveArgs) -> Result<(), Failure> {
    let (convolution, inputs) = (args.operator(), &args.inputs);
    convolution.output_size(1, 1).map_err(Failure::usage)?;
    let mut batch = Batch::new(context, &inputs.paths, files::PICTURES, &inputs.shared)?
        .sparing(Some(&args.kernel.0));
    batch.prepare(Some(&args.output), files::check_picture_path)?;
    let (height, width) = args.kernel.1.dim();
    batch.run(&|task| {
        let picture = task.open(task.input(), inputs)?;
        let output =
            task.target(&args.output, task.extension(&convolution.stored_as(&picture.origin())))?;
        if !task.is_done([&output]) {
            task.run_to(&convolution, &picture, &output, None)?;
            task.summarise(&picture, output.display(), format_args!(": a {height}x{width} kernel"));
        }
        Ok(())
    })
}
