//! The command that finds edges.

use std::path::{Path, PathBuf};

use subband::io::{self, Origin, Picture, SampleType};
use subband::{EdgePoint, Edges, Operator, Real, Result, Shape};

use crate::args::EdgesArgs;
use crate::batch::{Batch, check_table_path, listed};
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, say};

pub const COLUMNS: [&str; 4] = ["plane", "row", "column", "strength"];

struct Job<'a> {
    input: &'a Path,
    output: Option<PathBuf>,
    points: Option<PathBuf>,
    /// How the marks are stored.
    origin: Origin,
}

pub fn run(args: &EdgesArgs) -> Result<(), Failure> {
    let edges = args.options.operator(255.0);
    edges.output_size(1, 1).map_err(Failure::usage)?;
    let mut batch = Batch::new(&args.inputs.paths, pictures::KIND, &args.inputs.shared)?;
    args.output
        .iter()
        .try_for_each(|output| batch.prepare(output, |path| io::check_picture_path(path)))?;
    args.points.iter().try_for_each(|points| batch.prepare(points, check_table_path))?;
    let mut session = Session::new(&args.inputs.shared, batch.len());
    batch.run(|item| {
        let picture = pictures::read(&item.input, args.inputs.gray)?;
        let origin = Origin::new(SampleType::Uint8, picture.origin().channels());
        let output = batch.optional_target(item, &args.output, pictures::extension(&origin))?;
        let job = Job {
            input: &item.input,
            output,
            points: batch.optional_target(item, &args.points, "csv")?,
            origin,
        };
        if batch.is_done(item, job.output.iter().chain(&job.points)) {
            return Ok(());
        }
        in_precision!(
            pictures::precision_for_squares(args.inputs.shared.precision, &picture.origin())?,
            find(&mut session, &edges, &job, picture)
        )
    })
}

fn find<T: Real>(
    session: &mut Session,
    edges: &Edges,
    job: &Job<'_>,
    picture: Picture,
) -> Result<()> {
    let shape = Shape::from_dims(picture.shape())?;
    let picture = picture.into_array::<T>()?;
    let mut count = 0;
    if let Some(path) = &job.output {
        let marks = session.apply(edges, &picture)?;
        count = marks.iter().filter(|&&mark| mark > T::default()).count();
        pictures::write(path, &marks, &job.origin)?;
    }
    if let Some(path) = &job.points {
        let points = edges.points(&session.device(T::DTYPE, shape)?, &picture)?;
        count = points.len();
        let row = |point: EdgePoint| {
            [point.plane as f64, point.position[0], point.position[1], point.strength]
        };
        io::write_table(path, COLUMNS, points.into_iter().map(row))?;
    }
    say(format_args!(
        "{} ({shape}) -> {}: {count} marks {}",
        job.input.display(),
        listed([&job.output, &job.points]),
        session.place
    ));
    Ok(())
}
