//! The commands that turn pictures into coefficients.

use std::any::Any;
use std::path::{Path, PathBuf};

use subband::io::{self, Origin, Picture};
use subband::ndarray::ArrayD;
use subband::{Element, Error, Layout, Real, Result, ReversibleDwt, Shape, Transform};

use crate::args::Pictures;
use crate::batch::{Batch, has_extension, listed};
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, say};

struct Job<'a> {
    input: &'a Path,
    output: Option<PathBuf>,
    preview: Option<PathBuf>,
    layout: Layout,
    origin: Origin,
}

pub fn run(transform: &(impl Transform + Clone), args: &Pictures) -> Result<(), Failure> {
    // Every valid transform admits this size, so what fails here is an option.
    transform.band_sizes(1 << 22, 1 << 22).map_err(Failure::usage)?;
    let batch = Batch::new(&args.inputs.paths, pictures::EXTENSIONS)?;
    args.output.iter().try_for_each(|output| batch.prepare(output, check_coefficient_path))?;
    args.preview
        .iter()
        .try_for_each(|preview| batch.prepare(preview, |path| io::check_picture_path(path)))?;
    let mut session = Session::new(&args.inputs.shared, batch.len());
    batch.run(|item| {
        let output = batch.optional_target(item, &args.output, "npz")?;
        let preview = batch.optional_target(item, &args.preview, "png")?;
        let picture = pictures::read(&item.input, args.inputs.gray)?;
        let layout = Layout::new(transform.clone(), Shape::from_dims(picture.shape())?)?;
        let job = Job {
            input: &item.input,
            output,
            preview,
            layout,
            origin: args.inputs.shared.ranged(picture.origin())?,
        };
        if (transform as &dyn Any).is::<ReversibleDwt>() {
            return decompose(&mut session, &job, &picture.into_integers()?);
        }
        in_precision!(
            args.inputs.shared.precision.unwrap_or(job.origin.sample_type().precision()),
            decompose_reals(&mut session, &job, picture)
        )
    })
}

fn check_coefficient_path(path: &Path) -> Result<()> {
    if has_extension(path, &["npz"]) {
        return Ok(());
    }
    Err(Error::File(
        path.to_owned(),
        "a coefficient file's name must end in .npz; --preview draws a picture".into(),
    ))
}

fn decompose_reals<T: Real>(session: &mut Session, job: &Job<'_>, picture: Picture) -> Result<()> {
    decompose(session, job, &picture.into_array::<T>())
}

fn decompose<T: Element>(session: &mut Session, job: &Job<'_>, picture: &ArrayD<T>) -> Result<()> {
    let coefficients = session.forward(&job.layout, picture)?;
    job.output
        .iter()
        .try_for_each(|path| io::write_coefficients(path, &coefficients, &job.origin))?;
    job.preview.iter().try_for_each(|path| io::write_mosaic(path, &coefficients, &job.origin))?;
    say(format_args!(
        "{} ({}) -> {}: {} bands {}",
        job.input.display(),
        job.layout.shape(),
        listed([&job.output, &job.preview]),
        job.layout.bands().count(),
        session.place
    ));
    Ok(())
}
