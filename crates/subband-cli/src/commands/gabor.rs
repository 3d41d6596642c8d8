//! The command that computes texture features.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use subband::ndarray::Array2;
use subband::{Error, Gabor, GaborMethod, GaborPreset, Job, Moments, Operator, Result, io};

use crate::args::{Inputs, given, numbers};
use crate::batch::Batch;
use crate::context::Context;
use crate::files::{self, has_extension};
use crate::report::Failure;

#[derive(Args)]
#[command(group(ArgGroup::new("results").args(["output", "descriptor"]).required(true).multiple(true)))]
pub struct GaborArgs {
    #[command(flatten)]
    pub options: GaborOptions,
    /// The features, as planes of means and standard deviations (.npy, .tif, .nii or .nii.gz), or a folder for a batch
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Also list the means and standard deviations over the whole image; a folder for a batch
    #[arg(long, value_name = "CSV")]
    pub descriptor: Option<PathBuf>,
    /// Describe each region of this gray image of labels. Negative ones are left out
    #[arg(long, value_name = "FILE", requires = "descriptor")]
    pub labels: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct GaborOptions {
    /// The number of scales [2 to 16]
    #[arg(long, value_name = "N", default_value_t = 4)]
    scales: usize,
    /// The number of orientations [2 to 32]
    #[arg(long, value_name = "N", default_value_t = 6)]
    pub orientations: usize,
    /// The coarsest and the finest scale, in cycles a pixel
    #[arg(long, value_name = "LO,HI", default_value = "0.05,0.4", value_parser = numbers::pair)]
    frequencies: [f64; 2],
    /// The side of the window around each pixel [1 to 128]
    #[arg(long, value_name = "N", default_value_t = 32)]
    window: usize,
    /// separable, or direct or fft for the exact filters
    #[arg(long, value_name = "METHOD", default_value_t)]
    method: GaborMethod,
    /// separable: fine (within about 0.1% of exact) or fast (0.8%) [default: fine]
    #[arg(long, value_name = "PRESET")]
    preset: Option<GaborPreset>,
    /// The separable terms of each filter [default: the preset's]
    #[arg(long, value_name = "R")]
    rank: Option<usize>,
    /// Cut the filters to this size, such as 16, 32 or 64
    #[arg(long, value_name = "N")]
    kernel_size: Option<usize>,
}

impl GaborOptions {
    pub fn operator(&self) -> Gabor {
        let gabor = Gabor::new()
            .with_scales(self.scales)
            .with_orientations(self.orientations)
            .with_frequencies(self.frequencies[0], self.frequencies[1])
            .with_window(self.window)
            .with_method(self.method);
        let gabor = given(gabor, self.preset, Gabor::with_preset);
        let gabor = given(gabor, self.rank, Gabor::with_rank);
        given(gabor, self.kernel_size, Gabor::with_kernel_size)
    }
}

/// A file's labels may lie far apart, as a mask's 0 and 255 do.
struct Labels {
    /// Those that a pixel has, in order.
    names: Vec<i32>,
    /// Each pixel's place among them, or -1.
    places: Array2<i32>,
}

pub fn run(context: &Context<'_>, args: &GaborArgs) -> Result<(), Failure> {
    let (gabor, inputs) = (args.options.operator(), &args.inputs);
    gabor.output_size(1, 1).map_err(Failure::usage)?;
    let mut batch = Batch::new(context, &inputs.paths, files::PICTURES, &inputs.shared)?
        .sparing(args.labels.as_deref());
    batch.prepare(args.output.as_deref(), check_features_path)?;
    batch.prepare(args.descriptor.as_deref(), files::check_table_path)?;
    let labels = args.labels.as_deref().map(read_labels).transpose()?;
    batch.run(&|task| {
        let picture = task.open(task.input(), inputs)?;
        let features = gabor.stored_as(&picture.origin());
        let extension =
            if features.metadata().is_placed() { task.extension(&features) } else { "npy" };
        let output = task.optional_target(&args.output, extension)?;
        let table = task.optional_target(&args.descriptor, "csv")?;
        if task.is_done(output.iter().chain(&table)) {
            return Ok(());
        }
        if let Some(path) = &table {
            let mut moments = Moments::new(labels.as_ref().map(|labels| labels.places.view()));
            task.run(&gabor.clone().magnitudes(), &picture, &mut moments)?;
            let features = moments.features(picture.shape().batch());
            let means = features.indexed_iter().filter(|((.., at), _)| at % 2 == 0);
            let rows = means.map(|((plane, region, at), &mean)| {
                let name = labels.as_ref().map_or(0, |labels| labels.names[region]);
                let [scale, orientation] =
                    [at / 2 / args.options.orientations, at / 2 % args.options.orientations];
                [
                    plane as f64,
                    name.into(),
                    scale as f64,
                    orientation as f64,
                    mean,
                    features[[plane, region, at + 1]],
                ]
            });
            task.keep_table(files::table(path, files::DESCRIPTOR_COLUMNS, rows)?);
        }
        if let Some(path) = &output {
            task.run_to(&gabor, &picture, path, None)?;
        }
        task.summarise(&picture, files::listed([&output, &table]), "");
        Ok(())
    })
}

fn check_features_path(path: &Path) -> Result<()> {
    if !has_extension(path, &["png"]) && io::check_labels_path(path).is_ok() {
        return Ok(());
    }
    Err(Error::file(
        path,
        "features have many planes, so their name must end in .npy, .tif, .nii or .nii.gz",
    ))
}

fn read_labels(path: &Path) -> Result<Labels> {
    let fault = |why: String| Error::file(path, why);
    let picture = io::read(path)?;
    let is_hole = picture.origin().hole_test();
    let labels = picture.into_integers().map_err(|error| fault(error.to_string()))?;
    let mut places: Array2<i32> = labels
        .into_dimensionality()
        .map_err(|_| fault("labels must be one gray image, with no colours or palette".into()))?;
    places.mapv_inplace(|label| if is_hole(label.into()) { -1 } else { label });
    let mut names = BTreeSet::new();
    names.extend(places.iter().copied().filter(|&label| label >= 0));
    let names = Vec::from_iter(names);
    places.mapv_inplace(|label| names.binary_search(&label).map_or(-1, |place| place as i32));
    Ok(Labels { names, places })
}
