//! The command that removes noise.

pub mod options;
mod psnr;

use std::path::PathBuf;

use clap::Args;
use subband::{DenoiseMethod, Job, Noise, Oracle, Sink};

use self::options::{DenoiseOptions, Method};
use self::psnr::Reference;
use crate::args::Inputs;
use crate::batch::Batch;
use crate::context::Context;
use crate::files;
use crate::report::Failure;

#[derive(Args)]
pub struct DenoiseArgs {
    #[command(flatten)]
    pub options: DenoiseOptions,
    /// The picture (.png, .jpg, .tif, .nii, .nii.gz, .dcm or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// Print the PSNR against this picture
    #[arg(long, value_name = "FILE")]
    pub clean: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

pub fn run(context: &Context<'_>, args: &DenoiseArgs) -> Result<(), Failure> {
    let (denoiser, inputs) =
        (&args.options.denoiser(Method::Lfad, args.clean.is_some())?, &args.inputs);
    let mut batch = Batch::new(context, &inputs.paths, files::PICTURES, &inputs.shared)?
        .sparing(args.clean.as_deref());
    batch.prepare(Some(&args.output), files::check_picture_path)?;
    let clean = args.clean.as_deref().map(|path| Reference::open(path, inputs)).transpose()?;
    let oracle = clean.as_ref().map(|clean| Oracle { denoiser, clean: &clean.picture });
    let job: &dyn Job = match &oracle {
        Some(oracle) if denoiser.method == DenoiseMethod::LfadOracle => oracle,
        _ => denoiser,
    };
    batch.run(&|task| {
        let picture = task.open(task.input(), inputs)?;
        let output = task.target(&args.output, task.extension(&picture.origin()))?;
        if task.is_done([&output]) {
            return Ok(());
        }
        let before = clean.as_ref().map(|clean| clean.psnr_of(&picture)).transpose()?;
        let mut after = clean.as_ref().map(Reference::clipping);
        let summary =
            task.run_to(job, &picture, &output, after.as_mut().map(|sink| sink as &mut dyn Sink))?;
        if denoiser.noise != Noise::Gaussian && summary.extent.is_some_and(|[least, _]| least < 0.0)
        {
            let (input, noise) = (task.input().display(), denoiser.noise);
            task.say(format_args!(
                "note: {input} has negative samples, which count as 0 under {noise} noise"
            ));
        }
        if !summary.noise_levels.is_empty() {
            task.place += &format!(", estimated sigma {}", span(&summary.noise_levels));
        }
        task.summarise(&picture, output.display(), "");
        if let Some((after, before)) = after.zip(before) {
            task.answer(format_args!(
                "PSNR {:.2} dB (input {before:.2} dB, peak {})",
                after.decibels(),
                after.peak()
            ));
        }
        Ok(())
    })
}

/// The least and the greatest of some numbers, to four digits.
fn span(numbers: &[f64]) -> String {
    let end = |pick: fn(f64, f64) -> f64| {
        let end = numbers.iter().copied().reduce(pick).unwrap_or_default();
        format!("{:?}", format!("{end:.3e}").parse().unwrap_or(end))
    };
    let mut ends = vec![end(f64::min), end(f64::max)];
    ends.dedup();
    ends.join(" to ")
}
