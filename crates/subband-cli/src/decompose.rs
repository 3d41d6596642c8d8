//! The commands that turn pictures into coefficients.

use std::any::Any;
use std::path::{Path, PathBuf};

use subband::backend::op::Direction;
use subband::io::{self, Origin, Picture, RowReader, Spool};
use subband::ndarray::ArrayD;
use subband::{DType, Element, Error, Layout, Nsct, Real, Result, ReversibleDwt, Shape, Transform};

use crate::args::Pictures;
use crate::batch::{Batch, has_extension, listed};
use crate::crew::Follower;
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, reconstruct, say};

struct Job<'a> {
    input: &'a Path,
    output: Option<PathBuf>,
    preview: Option<PathBuf>,
    layout: Layout,
    origin: Origin,
    dtype: DType,
}

pub fn run(transform: &(impl Transform + Clone), args: &Pictures) -> Result<(), Failure> {
    // Every valid transform admits this size, so what fails here is an option.
    transform.band_sizes(1 << 22, 1 << 22).map_err(Failure::usage)?;
    let mut batch = Batch::new(&args.inputs.paths, pictures::KIND, &args.inputs.shared)?;
    args.output.iter().try_for_each(|output| batch.prepare(output, check_coefficient_path))?;
    args.preview
        .iter()
        .try_for_each(|preview| batch.prepare(preview, |path| io::check_picture_path(path)))?;
    let mut session = Session::new(&args.inputs.shared, batch.len());
    if (transform as &dyn Any).is::<Nsct>() {
        session.effort = 20;
    }
    session.crew = batch.together();
    let (gray, integers) = (args.inputs.gray, (transform as &dyn Any).is::<ReversibleDwt>());
    let layout = |shape: Shape| Layout::new(transform.clone(), shape);
    let follower = Follower {
        direction: Direction::Split,
        layout: &|stored| layout(stored.shape()),
        open: &|path| RowReader::picture(path, gray).map(|opened| opened.0),
    };
    batch.run_with(
        Some(&|crew, session, input| follower.follow(crew, session, input)),
        &mut session,
        |session, item| {
            let output = batch.optional_target(item, &args.output, "npz")?;
            let preview = batch.optional_target(item, &args.preview, "png")?;
            if batch.is_done(item, output.iter().chain(&preview)) {
                return Ok(());
            }
            let by_rows = session.crew.is_some()
                && preview.is_none()
                && output.iter().all(|path| has_extension(path, &["npz"]));
            let job = |shape, origin| -> Result<_> {
                let (layout, origin) = (layout(shape)?, args.inputs.shared.ranged(origin)?);
                let dtype = if integers {
                    DType::I32
                } else {
                    args.inputs.shared.precision.unwrap_or(origin.sample_type().precision())
                };
                Ok(Job { input: &item.input, output, preview, layout, origin, dtype })
            };
            if let Some((reader, shape, origin)) =
                by_rows.then(|| RowReader::picture(&item.input, gray)).flatten()
            {
                return decompose_rows(session, &job(shape, origin)?, &reader);
            }
            let picture = pictures::read(&item.input, gray)?;
            let job = job(Shape::from_dims(picture.shape())?, picture.origin())?;
            if integers {
                return decompose(session, &job, &picture.into_integers()?);
            }
            in_precision!(job.dtype, decompose_reals(session, &job, picture))
        },
    )
}

fn check_coefficient_path(path: &Path) -> Result<()> {
    if (reconstruct::KIND.admits)(path) {
        return Ok(());
    }
    Err(Error::file(
        path,
        "a coefficient file's name must end in .npz or .mat; --preview draws a picture",
    ))
}

fn decompose_reals<T: Real>(session: &mut Session, job: &Job<'_>, picture: Picture) -> Result<()> {
    decompose(session, job, &picture.into_array::<T>()?)
}

fn decompose<T: Element>(session: &mut Session, job: &Job<'_>, picture: &ArrayD<T>) -> Result<()> {
    let coefficients = session.forward(&job.layout, picture)?;
    job.output
        .iter()
        .try_for_each(|path| io::write_coefficients(path, &coefficients, &job.origin))?;
    job.preview.iter().try_for_each(|path| io::write_mosaic(path, &coefficients, &job.origin))?;
    session.spare = Box::new(coefficients);
    summarise(session, job);
    Ok(())
}

fn decompose_rows(session: &mut Session, job: &Job<'_>, reader: &RowReader) -> Result<()> {
    let spool = job
        .output
        .as_ref()
        .map(|path| Spool::of_bands(path, &job.layout, job.dtype))
        .transpose()?;
    let share = session.share(&job.layout, Direction::Split, job.dtype)?;
    let extent = session.lead(io::between(share, Some(reader), spool.as_ref()))?;
    spool.map_or(Ok(()), |spool| spool.finish_bands(&job.layout, job.origin.clone(), extent))?;
    summarise(session, job);
    Ok(())
}

fn summarise(session: &Session, job: &Job<'_>) {
    say(format_args!(
        "{} ({}) -> {}: {} bands {}",
        job.input.display(),
        job.layout.shape(),
        listed([&job.output, &job.preview]),
        job.layout.bands().count(),
        session.place
    ));
}
