//! The command that removes noise.

pub mod options;
mod psnr;
mod summary;

use std::path::PathBuf;

use clap::Args;
use subband::io::{self, FileSink};
use subband::{DenoiseMethod, Job, Oracle, Residual, Sink, Tee};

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
    /// 2 takes each page alone, and 3 filters a volume as one, by the method collaborative or atrous
    #[arg(long, value_name = "N", default_value_t = 2)]
    pub dims: usize,
    /// The image (.png, .jpg, .tif, .nii, .nii.gz, .dcm or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// Also write what was removed, to check that no structure went with the noise; a folder for a batch
    #[arg(long, value_name = "PATH")]
    pub residual: Option<PathBuf>,
    /// Print the PSNR against this image
    #[arg(long, value_name = "FILE")]
    pub clean: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

pub fn run(context: &Context<'_>, args: &DenoiseArgs) -> Result<(), Failure> {
    let mut denoiser = args.options.denoiser(Method::Collaborative, args.clean.is_some())?;
    denoiser.dims = Some(args.dims);
    denoiser.check().map_err(Failure::usage)?;
    let (denoiser, inputs) = (&denoiser, &args.inputs);
    let mut batch = Batch::new(context, &inputs.paths, files::PICTURES, &inputs.shared)?
        .in_dims(args.dims, &inputs.paths)
        .sparing(args.clean.as_deref());
    batch.prepare(Some(&args.output), files::check_picture_path)?;
    batch.prepare(args.residual.as_deref(), files::check_picture_path)?;
    let clean = args.clean.as_deref().map(|path| Reference::open(path, inputs)).transpose()?;
    let oracle = clean.as_ref().map(|clean| Oracle { denoiser, clean: &clean.picture });
    let job: &dyn Job = match &oracle {
        Some(oracle) if denoiser.method == DenoiseMethod::LfadOracle => oracle,
        _ => denoiser,
    };
    batch.run(&|task| {
        let picture = task.open(task.input(), inputs)?;
        let is_series = task.gives_series(&args.output);
        let output = match (is_series, inputs.paths.len()) {
            (true, 1) => args.output.clone(),
            (true, _) => args.output.join(task.stem()),
            _ => task.target(&args.output, task.extension(&picture.origin()))?,
        };
        let extension = io::extension(&Residual::stored_as(&picture.origin()), None);
        let residual = task.optional_target(&args.residual, extension)?;
        if !is_series && task.is_done(residual.iter().chain([&output])) {
            return Ok(());
        }
        let before = clean.as_ref().map(|clean| clean.psnr_of(&picture)).transpose()?;
        let mut after = clean.as_ref().map(Reference::clipping);
        let mut removed = residual.as_ref().map(io::create).transpose()?.map(FileSink::uncommitted);
        let mut subtracting = removed.as_mut().map(|file| Residual::new(&picture, file));
        let mut run = |also: Option<&mut dyn Sink>| match is_series {
            true => task.run_to_series(job, &picture, &output, also),
            false => task.run_to(job, &picture, &output, also),
        };
        let summary = match (&mut after, &mut subtracting) {
            (Some(first), Some(second)) => run(Some(&mut Tee(first, second))),
            (Some(only), None) => run(Some(only)),
            (None, only) => run(only.as_mut().map(|only| only as &mut dyn Sink)),
        }?;
        if let Some((path, file)) = residual.as_ref().zip(removed) {
            task.keep(path, file);
        }
        if !denoiser.noise.is_additive() && summary.extent.is_some_and(|[least, _]| least < 0.0) {
            let (input, noise) = (task.input().display(), denoiser.noise);
            task.say(format_args!(
                "note: {input} has negative samples, which count as 0 under {noise} noise"
            ));
        }
        task.place += &summary::of(&summary.noise_models);
        task.place += summary::of_dims(args.dims, &picture);
        task.summarise(
            &picture,
            files::listed([&Some(output), &residual]),
            format_args!(" by {}", denoiser.method),
        );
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
