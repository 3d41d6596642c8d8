//! The commands that turn images into coefficients.

pub mod contourlets;
pub mod wavelets;

use std::path::Path;

use subband::io::{self, FileSink};
use subband::{Description, Error, Layout, Result, Sink, Source, Transform};

use crate::args::Pictures;
use crate::batch::Batch;
use crate::context::Context;
use crate::files;
use crate::report::Failure;

pub fn run(
    context: &Context<'_>,
    transform: impl Transform + Clone,
    args: &Pictures,
) -> Result<(), Failure> {
    if args.inputs.shared.output_type.is_some() {
        return Err(Failure::Usage(
            "--type is for images: the type of coefficients follows --precision".into(),
        ));
    }
    // Every valid transform admits this size, so what fails here is an option.
    transform.band_sizes(1 << 22, 1 << 22).map_err(Failure::usage)?;
    run_batch(context, &|picture| Layout::of(transform.clone(), picture), transform.dims(), args)
}

fn run_batch(
    context: &Context<'_>,
    layout: &(dyn Fn(&Description) -> Result<Layout> + Sync),
    dims: usize,
    args: &Pictures,
) -> Result<(), Failure> {
    let mut batch = Batch::new(context, &args.inputs.paths, files::PICTURES, &args.inputs.shared)?
        .in_dims(dims, &args.inputs.paths);
    batch.prepare(args.output.as_deref(), check_coefficient_path)?;
    batch.prepare(args.preview.as_deref(), files::check_picture_path)?;
    batch.run(&|task| {
        let output = task.optional_target(&args.output, "npz")?;
        let preview = task.optional_target(&args.preview, "png")?;
        if task.is_done(output.iter().chain(&preview)) {
            return Ok(());
        }
        let picture = task.open(task.input(), &args.inputs)?;
        let layout = layout(&picture.description()?)?;
        let sinks = [
            output.as_ref().map(io::create).transpose()?,
            preview.as_ref().map(io::create_mosaic).transpose()?,
        ];
        let mut sinks = sinks.map(|sink| sink.map(FileSink::uncommitted));
        let [bands, mosaic] =
            sinks.each_mut().map(|sink| sink.as_mut().map(|sink| sink as &mut dyn Sink));
        task.run_to_both(&layout, &picture, bands, mosaic)?;
        for (path, sink) in output.iter().chain(&preview).zip(sinks.into_iter().flatten()) {
            task.keep(path, sink);
        }
        task.summarise(
            &picture,
            files::listed([&output, &preview]),
            format_args!(": {} bands", layout.bands().count()),
        );
        Ok(())
    })
}

fn check_coefficient_path(path: &Path) -> Result<()> {
    if (files::COEFFICIENTS.admits)(path) {
        return Ok(());
    }
    Err(Error::file(
        path,
        "a coefficient file's name must end in .npz or .mat; --preview draws an image",
    ))
}
