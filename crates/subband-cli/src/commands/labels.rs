//! What the commands that label pixels have in common.

use std::path::PathBuf;

use clap::Args;
use subband::io::{self, PictureFile};
use subband::ndarray::{ArrayD, ArrayView2};
use subband::signal::robust;
use subband::{Channels, InMemory, Job, Origin, Result, Rows, SampleType, Shape, Source, zeros};

use crate::args::Inputs;
use crate::batch::Batch;
use crate::context::Context;
use crate::files;
use crate::report::Failure;

/// What a command that labels pixels reads and writes.
#[derive(Args)]
pub struct Labels {
    /// The labels, from 0 (.png, .tif, .nii, .nii.gz or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH", required_unless_present = "preview")]
    pub output: Option<PathBuf>,
    /// Also draw them on the image; a folder for a batch
    #[arg(long, value_name = "PNG")]
    pub preview: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

/// The colour of a preview's pixel, from the image's colour there, in 0 to 255.
pub type Painter = fn([f32; 3], &ArrayView2<'_, i32>, [usize; 2]) -> [f32; 3];

/// Runs `job` on each image. `note` may have something to say about its shape.
pub fn run(
    context: &Context<'_>,
    args: &Labels,
    (job, paint): (&dyn Job, Painter),
    note: &(dyn Fn(Shape) -> Option<String> + Sync),
) -> Result<(), Failure> {
    let mut batch = Batch::new(context, &args.inputs.paths, files::PICTURES, &args.inputs.shared)?;
    batch.prepare(args.output.as_deref(), |path| io::check_labels_path(path))?;
    batch.prepare(args.preview.as_deref(), files::check_picture_path)?;
    batch.run(&|task| {
        let picture = task.open(task.input(), &args.inputs)?;
        let output =
            task.optional_target(&args.output, task.extension(&job.stored_as(&picture.origin())))?;
        let preview = task.optional_target(&args.preview, "png")?;
        if task.is_done(output.iter().chain(&preview)) {
            return Ok(());
        }
        if let Some(note) = note(picture.shape()) {
            task.say(note);
        }
        let mut labels = InMemory::default();
        task.run(job, &picture, &mut labels)?;
        let (origin, labels) = (labels.description()?.origin, labels.into_array::<i32>()?);
        if let Some(path) = &output {
            task.store(path, task.typed(io::create_labels(path)?)?, &labels, &origin)?;
        }
        if let Some(path) = &preview {
            let colours = Origin::new(SampleType::Uint8, Channels::Rgb);
            task.store(path, io::create(path)?, &painted(&picture, &labels, paint)?, &colours)?;
        }
        let count = labels.iter().max().map_or(0, |most| most + 1);
        task.summarise(
            &picture,
            files::listed([&output, &preview]),
            format_args!(": {count} labels"),
        );
        Ok(())
    })
}

/// The first page, with its labels drawn on it.
fn painted(picture: &PictureFile, labels: &ArrayD<i32>, paint: Painter) -> Result<ArrayD<f32>> {
    const ORDERED: &str = "it is in row-major order";
    let (origin, size @ (rows, cols)) =
        (picture.origin(), (picture.shape().rows(), picture.shape().cols()));
    let labels = ArrayView2::from_shape(size, labels.as_slice().expect(ORDERED)).expect(ORDERED);
    let planes = if origin.channels().is_colour() { 3 } else { 1 };
    let mut page = zeros::<f64>((planes, rows, cols).into())?;
    let levels = page.as_slice_mut().expect(ORDERED);
    for (plane, samples) in levels.chunks_mut(rows * cols).enumerate() {
        picture.read(&Rows::new(None, plane, 0..rows), samples.into())?;
    }
    let is_hole = origin.hole_test();
    let range = origin.fixed_range().unwrap_or_else(|| {
        robust::extent(&Vec::from_iter(levels.iter().copied().filter(|&level| !is_hole(level))))
    });
    let [black, white] = if range[0] < range[1] { range } else { [0.0, 255.0] };
    let mut preview = zeros((3, rows, cols).into())?;
    // Holes stay black.
    for ((row, col), _) in labels.indexed_iter().filter(|pixel| *pixel.1 >= 0) {
        let colour = [0, 1, 2].map(|channel| {
            let level = levels[(channel % planes * rows + row) * cols + col];
            let level = if is_hole(level) { black } else { level };
            (255.0 * (level - black) / (white - black)).clamp(0.0, 255.0) as f32
        });
        for (channel, level) in paint(colour, &labels, [row, col]).into_iter().enumerate() {
            preview[[channel, row, col]] = level;
        }
    }
    Ok(preview)
}
