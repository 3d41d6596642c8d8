//! The command that computes texture features.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use subband::io::{self, Channels, Origin, Picture, SampleType};
use subband::ndarray::{Array2, ArrayD, Axis};
use subband::{Error, Operator, Real, Result, Shape};

use crate::args::GaborArgs;
use crate::batch::{Batch, check_table_path, has_extension, listed};
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, say};

pub const COLUMNS: [&str; 6] = ["plane", "region", "scale", "orientation", "mean", "deviation"];

struct Job<'a> {
    input: &'a Path,
    output: Option<PathBuf>,
    descriptor: Option<PathBuf>,
    labels: Option<&'a Labels>,
}

/// A file's labels may lie far apart, as a mask's 0 and 255 do.
struct Labels {
    /// Those that a pixel has, in order.
    names: Vec<i32>,
    /// Each pixel's place among them, or -1.
    places: Array2<i32>,
}

pub fn run(args: &GaborArgs) -> Result<(), Failure> {
    args.options.operator().output_size(1, 1).map_err(Failure::usage)?;
    let mut batch = Batch::new(&args.inputs.paths, pictures::KIND, &args.inputs.shared)?
        .sparing(args.labels.as_deref());
    args.output.iter().try_for_each(|output| batch.prepare(output, check_features_path))?;
    args.descriptor.iter().try_for_each(|table| batch.prepare(table, check_table_path))?;
    let labels = args.labels.as_deref().map(read_labels).transpose()?;
    let mut session = Session::new(&args.inputs.shared, batch.len());
    batch.run(|item| {
        let job = Job {
            input: &item.input,
            output: batch.optional_target(item, &args.output, "npy")?,
            descriptor: batch.optional_target(item, &args.descriptor, "csv")?,
            labels: labels.as_ref(),
        };
        if batch.is_done(item, job.output.iter().chain(&job.descriptor)) {
            return Ok(());
        }
        let picture = pictures::read(&item.input, args.inputs.gray)?;
        in_precision!(
            pictures::precision_for_all_squares(args.inputs.shared.precision, &picture.origin())?,
            extract(&mut session, args, &job, picture)
        )
    })
}

fn check_features_path(path: &Path) -> Result<()> {
    if has_extension(path, &["npy", "tif", "tiff"]) {
        return Ok(());
    }
    Err(Error::file(path, "features have many planes, so their name must end in .npy or .tif"))
}

fn read_labels(path: &Path) -> Result<Labels> {
    let fault = |why: String| Error::file(path, why);
    let labels = io::read(path)?.into_integers().map_err(|error| fault(error.to_string()))?;
    let mut places: Array2<i32> = labels
        .into_dimensionality()
        .map_err(|_| fault("labels must be one gray picture, with no colours or palette".into()))?;
    let mut names = BTreeSet::new();
    names.extend(places.iter().copied().filter(|&label| label >= 0));
    let names = Vec::from_iter(names);
    places.mapv_inplace(|label| names.binary_search(&label).map_or(-1, |place| place as i32));
    Ok(Labels { names, places })
}

fn extract<T: Real>(
    session: &mut Session,
    args: &GaborArgs,
    job: &Job<'_>,
    picture: Picture,
) -> Result<()> {
    let (shape, picture) = (Shape::from_dims(picture.shape())?, picture.into_array::<T>()?);
    let rows =
        job.descriptor.is_some().then(|| describe(session, args, job, &picture)).transpose()?;
    if let Some(path) = &job.output {
        let features = session.apply(&args.options.operator(), &picture)?;
        pictures::write(path, &features, &Origin::new(SampleType::Float32, Channels::Stack))?;
    }
    if let Some((path, rows)) = job.descriptor.as_ref().zip(rows) {
        io::write_table(path, COLUMNS, rows)?;
    }
    say(format_args!(
        "{} ({shape}) -> {} {}",
        job.input.display(),
        listed([&job.output, &job.descriptor]),
        session.place
    ));
    Ok(())
}

fn describe<T: Real>(
    session: &mut Session,
    args: &GaborArgs,
    job: &Job<'_>,
    picture: &ArrayD<T>,
) -> Result<Vec<[f64; 6]>> {
    let (shape, gabor, mut rows) =
        (Shape::from_dims(picture.shape())?, args.options.operator(), Vec::new());
    let strips = session.strips(T::DTYPE, shape)?;
    for (number, plane) in pictures::planes(picture).enumerate() {
        let regions = match job.labels {
            Some(labels) => gabor.describe_regions(strips, &plane, &labels.places)?,
            None => gabor.describe(strips, &plane)?.insert_axis(Axis(0)),
        };
        for ((region, at), &mean) in regions.indexed_iter().filter(|((_, at), _)| at % 2 == 0) {
            let [scale, orientation] =
                [at / 2 / args.options.orientations, at / 2 % args.options.orientations];
            rows.push([
                number as f64,
                job.labels.map_or(0.0, |labels| labels.names[region].into()),
                scale as f64,
                orientation as f64,
                mean,
                regions[[region, at + 1]],
            ]);
        }
    }
    Ok(rows)
}
