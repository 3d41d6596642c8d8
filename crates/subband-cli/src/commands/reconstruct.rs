//! The command that turns coefficients into images.

use std::path::PathBuf;

use clap::Args;
use subband::io::CoefficientFile;
use subband::{Band, Inverse};

use crate::args::Shared;
use crate::batch::Batch;
use crate::context::Context;
use crate::files;
use crate::report::Failure;

#[derive(Args)]
pub struct ReconstructArgs {
    /// Coefficient files (.npz or .mat), or folders of them
    #[arg(value_name = "COEFFICIENTS", required = true)]
    pub inputs: Vec<PathBuf>,
    /// The image (.png, .jpg, .tif, .nii, .nii.gz or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// Keep only the N largest coefficients of each plane or volume
    #[arg(long, value_name = "N")]
    pub keep: Option<usize>,
    /// The pyramid filter of a .mat file that does not name it [default: 9-7, or maxflat for an NSCT]
    #[arg(long, value_name = "FILTER")]
    pub pyramid: Option<String>,
    /// Its directional filter [default: pkva, or dmaxflat7 for an NSCT]
    #[arg(long, value_name = "FILTER")]
    pub directional: Option<String>,
    #[command(flatten)]
    pub shared: Shared,
}

pub fn run(context: &Context<'_>, args: &ReconstructArgs) -> Result<(), Failure> {
    let mut batch = Batch::new(context, &args.inputs, files::COEFFICIENTS, &args.shared)?;
    batch.prepare(Some(&args.output), files::check_picture_path)?;
    let inverse = args.keep.map_or(Inverse::new(), Inverse::keeping);
    batch.run(&|task| {
        let (pyramid, directional) = (args.pyramid.as_deref(), args.directional.as_deref());
        let input = task.input().display();
        let mut file = CoefficientFile::open_with_filters(task.input(), pyramid, directional)?;
        if let Some(assumption) = file.assumption() {
            task.say(format_args!(
                "note: {input}: {assumption}; --pyramid and --directional name other filters"
            ));
        }
        task.meet(task.input(), &file.origin());
        let output = task.target(&args.output, task.extension(&file.origin()))?;
        if task.is_done([&output]) {
            return Ok(());
        }
        if let Some([black, white]) = args.shared.range {
            file = file.with_range(black, white)?;
        }
        task.run_to(&inverse, &file, &output, None)?;
        let lowpass = file
            .layout()
            .band_shape(Band::Lowpass)
            .map_or(0, |shape| shape.samples() / file.layout().batch());
        if let Some(count) = args.keep.filter(|&count| count < lowpass) {
            task.say(format_args!(
                "note: the lowpass alone has {lowpass} coefficients, so --keep {count} drops some"
            ));
        }
        task.say(format!(
            "{input} -> {} ({}) {}",
            output.display(),
            file.layout().shape(),
            task.place
        ));
        Ok(())
    })
}
