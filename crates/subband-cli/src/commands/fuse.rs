//! The command that fuses images.

use std::path::PathBuf;
use std::sync::LazyLock;

use clap::Args;
use subband::io::PictureFile;
use subband::{Error, Fuse, Fusion, FusionMethod, FusionRule, FusionScale, InMemory, Sink, Source};

use crate::args::Inputs;
use crate::batch::Batch;
use crate::context::Context;
use crate::files;
use crate::report::Failure;

/// As they are typed. Given a list, clap's help shows spaces between them.
static DEPTHS: LazyLock<String> =
    LazyLock::new(|| Vec::from_iter(Fusion::DEPTHS.iter().map(usize::to_string)).join(","));

#[derive(Args)]
pub struct FuseArgs {
    /// The image (.png, .jpg, .tif, .nii, .nii.gz, .dcm or .npy)
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// nsct, contourlet (the fastest, but it rings at edges) or swt
    #[arg(long, value_name = "METHOD", default_value_t)]
    method: FusionMethod,
    /// The depth of each scale, finest first. swt takes as many levels
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = DEPTHS.as_str(), action = clap::ArgAction::Set)]
    depths: Vec<usize>,
    /// activity (local energy, with a consistency check), max or mean
    #[arg(long, value_name = "RULE", default_value_t = Fusion::DETAILS)]
    details: FusionRule,
    /// The same choices, for the lowpass
    #[arg(long, value_name = "RULE", default_value_t = Fusion::LOWPASS)]
    lowpass: FusionRule,
    /// Bring images to the first one's range: auto (if of another modality), keep or normalise
    #[arg(long, value_name = "WHEN", default_value_t)]
    scale: FusionScale,
    /// Print entropy, mutual information, Q^AB/F and SSIM
    #[arg(long)]
    pub scores: bool,
    #[command(flatten)]
    pub inputs: Inputs,
}

pub fn run(context: &Context<'_>, args: &FuseArgs) -> Result<(), Failure> {
    let fusion = Fusion::named(args.method, &args.depths).map_err(Failure::usage)?;
    let fusion =
        fusion.with_details(args.details).with_lowpass(args.lowpass).with_scale(args.scale);
    let (mut batch, paths) =
        Batch::new(context, &args.inputs.paths, files::PICTURES, &args.inputs.shared)?
            .joined(&args.inputs.paths);
    batch.prepare(Some(&args.output), files::check_picture_path)?;
    let size = |picture: &PictureFile| [picture.shape().rows(), picture.shape().cols()];
    batch.run(&|task| {
        let mut pictures = Vec::new();
        for path in &paths {
            let picture = task.open(path, &args.inputs)?;
            if let Some(first) = pictures.first().map(size).filter(|first| *first != size(&picture))
            {
                let why =
                    format!("its size is {:?}, but the first image's is {first:?}", size(&picture));
                return Err(Error::file(path, why));
            }
            pictures.push(picture);
        }
        let output = task.target(&args.output, task.extension(&pictures[0].origin()))?;
        let sources = Vec::from_iter(pictures.iter().map(|picture| picture as &dyn Source));
        let mut fused = InMemory::default();
        let also = args.scores.then_some(&mut fused as &mut dyn Sink);
        let summary = task.run_to(
            &Fuse { fusion: &fusion, others: &sources[1..] },
            sources[0],
            &output,
            also,
        )?;
        let inputs = match &paths[..] {
            [stack] => format!("{} ({})", stack.display(), pictures[0].shape()),
            _ => format!("{} images", pictures.len()),
        };
        let shape = summary.shape.map(|shape| shape.to_string()).unwrap_or_default();
        task.say(format!("{inputs} -> {} ({shape}) {}", output.display(), task.place));
        if args.scores {
            let scores = fusion.scores_of(&sources, &fused)?;
            task.answer(format_args!(
                "entropy {:.4} bits\nmutual information {:.4} bits\nQ^AB/F {:.4}\nSSIM {:.4}",
                scores.entropy, scores.mutual_information, scores.edges, scores.ssim
            ));
        }
        Ok(())
    })
}
