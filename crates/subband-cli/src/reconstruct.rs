//! The command that turns coefficients into pictures.

use std::cell::RefCell;
use std::path::Path;

use subband::backend::op::Direction;
use subband::io::{self, CoefficientFile, RowReader, Spool};
use subband::{DType, Element, Result};

use crate::args::ReconstructArgs;
use crate::batch::{Batch, has_extension};
use crate::crew::Follower;
use crate::listing::Kind;
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, say};

pub const KIND: Kind =
    Kind { name: "coefficient file", admits: |path| has_extension(path, &["npz", "mat"]) };

pub fn run(args: &ReconstructArgs) -> Result<(), Failure> {
    let mut batch = Batch::new(&args.inputs, KIND, &args.shared)?;
    batch.prepare(&args.output, |path| io::check_picture_path(path))?;
    let mut session = Session::new(&args.shared, batch.len());
    session.crew = batch.together();
    let follower = Follower { direction: Direction::Merge, layout: &Ok, open: &RowReader::bands };
    batch.run_with(
        Some(&|crew, session, input| follower.follow(crew, session, input)),
        &mut session,
        |session, item| {
            let (pyramid, directional) = (args.pyramid.as_deref(), args.directional.as_deref());
            let file = CoefficientFile::open_with_filters(&item.input, pyramid, directional)?;
            if let Some(assumption) = file.assumption() {
                let input = item.input.display();
                say(format_args!(
                    "note: {input}: {assumption}; --pyramid and --directional name other filters"
                ));
            }
            let output = batch.target(item, &args.output, pictures::extension(&file.origin()))?;
            if batch.is_done(item, [&output]) {
                return Ok(());
            }
            let (shape, dtype) = match file.precision() {
                DType::I32 => (file.layout().shape(), DType::I32),
                stored => (file.layout().shape(), args.shared.precision.unwrap_or(stored)),
            };
            let by_rows =
                session.crew.is_some() && args.keep.is_none() && has_extension(&output, &["npy"]);
            match by_rows.then(|| RowReader::bands(&item.input)).flatten() {
                Some(reader) => reconstruct_rows(session, file, &reader, dtype, &output),
                None if dtype == DType::I32 => reconstruct::<i32>(session, args, file, &output),
                None => in_precision!(dtype, reconstruct(session, args, file, &output)),
            }?;
            say(format_args!(
                "{} -> {} ({shape}) {}",
                item.input.display(),
                output.display(),
                session.place
            ));
            Ok(())
        },
    )
}

fn reconstruct_rows(
    session: &mut Session,
    mut file: CoefficientFile,
    reader: &RowReader,
    dtype: DType,
    output: &Path,
) -> Result<()> {
    file.verify()?;
    let spool = Spool::of_picture(output, file.layout().shape(), dtype)?;
    let share = session.share(file.layout(), Direction::Merge, dtype)?;
    session.lead(io::between(share, Some(reader), Some(&spool)))?;
    spool.finish_picture(&file.origin())
}

fn reconstruct<T: Element>(
    session: &mut Session,
    args: &ReconstructArgs,
    file: CoefficientFile,
    output: &Path,
) -> Result<()> {
    let (layout, origin, file) = (file.layout().clone(), file.origin(), RefCell::new(file));
    let picture = session.inverse(&layout, |device| {
        let mut coefficients = file.borrow_mut().load::<T>(device)?;
        args.keep.map_or(Ok(()), |count| coefficients.keep_largest(count)).map(|()| coefficients)
    })?;
    let lowpass = layout.sizes().lowpass.map_or(0, |(rows, cols)| rows * cols);
    if let Some(count) = args.keep.filter(|&count| count < lowpass) {
        say(format_args!(
            "note: the lowpass alone has {lowpass} coefficients, so --keep {count} drops some"
        ));
    }
    pictures::write(output, &picture, &args.shared.ranged(origin)?)
}
