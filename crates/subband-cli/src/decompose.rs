//! The commands that turn pictures into coefficients.

use std::path::{Path, PathBuf};

use subband::io::{self, Channels, Origin, Picture};
use subband::{Error, Layout, Real, Result, Shape, Transform};

use crate::args::Pictures;
use crate::batch::Batch;
use crate::session::{Session, in_precision};
use crate::{Failure, say};

const PICTURES: &[&str] = &["png", "jpg", "jpeg", "tif", "tiff", "npy"];

struct Job<'a> {
    input: &'a Path,
    output: Option<PathBuf>,
    preview: Option<PathBuf>,
    layout: Layout,
    origin: Origin,
}

pub fn run(transform: &(impl Transform + Clone), args: &Pictures) -> Result<(), Failure> {
    // Every valid transform admits this size, so what fails here is an option.
    transform.band_sizes(1 << 22, 1 << 22).map_err(|error| Failure::Usage(error.to_string()))?;
    let batch = Batch::new(&args.inputs, PICTURES)?;
    args.output.iter().try_for_each(|output| batch.prepare(output, check_coefficient_path))?;
    args.preview
        .iter()
        .try_for_each(|preview| batch.prepare(preview, |path| io::check_picture_path(path)))?;
    let mut session = Session::new(&args.shared, batch.len());
    batch.run(|item| {
        let target = |path: &Option<PathBuf>, extension| {
            path.as_ref().map(|path| batch.target(item, path, extension)).transpose()
        };
        let (output, preview) = (target(&args.output, "npz")?, target(&args.preview, "png")?);
        let picture = io::read(&item.input)
            .map(|picture| if args.gray { picture.into_gray() } else { picture })?;
        if let [pages, rows, cols @ (1 | 2 | 4)] = *picture.shape() && picture.origin().channels() == Channels::Stack {
            say(format_args!("note: {} is read as {pages} pages of {rows}x{cols}; a colour array has exactly 3 channels", item.input.display()));
        }
        let layout = Layout::new(transform.clone(), Shape::from_dims(picture.shape())?)?;
        let job = Job {
            input: &item.input,
            output,
            preview,
            layout,
            origin: args.shared.ranged(picture.origin())?,
        };
        in_precision!(
            args.shared.precision.unwrap_or(job.origin.sample_type().precision()),
            decompose(&mut session, &job, picture)
        )
    })
}

fn check_coefficient_path(path: &Path) -> Result<()> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz")) {
        return Ok(());
    }
    Err(Error::File(
        path.to_owned(),
        "a coefficient file's name must end in .npz; --preview draws a picture".into(),
    ))
}

fn decompose<T: Real>(session: &mut Session, job: &Job<'_>, picture: Picture) -> Result<()> {
    let coefficients = session.plan::<T>(&job.layout)?.forward(&picture.into_array::<T>())?;
    job.output
        .iter()
        .try_for_each(|path| io::write_coefficients(path, &coefficients, &job.origin))?;
    job.preview.iter().try_for_each(|path| io::write_mosaic(path, &coefficients, &job.origin))?;
    let written: Vec<String> =
        job.output.iter().chain(&job.preview).map(|path| path.display().to_string()).collect();
    say(format_args!(
        "{} ({}) -> {}: {} bands in {} on {}",
        job.input.display(),
        job.layout.shape(),
        written.join(", "),
        job.layout.bands().count(),
        T::DTYPE,
        coefficients.device().info()
    ));
    Ok(())
}
