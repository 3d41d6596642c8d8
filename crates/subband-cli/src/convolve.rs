//! The command that convolves.

use std::path::Path;

use subband::io::{self, Origin, Picture};
use subband::{Convolution, Operator, Real, Result, Shape};

use crate::args::ConvolveArgs;
use crate::batch::Batch;
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, say};

pub fn run(args: &ConvolveArgs) -> Result<(), Failure> {
    let (convolution, shared) = (args.operator(), &args.inputs.shared);
    convolution.output_size(1, 1).map_err(Failure::usage)?;
    let batch = Batch::new(&args.inputs.paths, pictures::KIND)?.sparing(Some(&args.kernel.0));
    batch.prepare(&args.output, |path| io::check_picture_path(path))?;
    let mut session = Session::new(shared, batch.len());
    let (height, width) = args.kernel.1.dim();
    batch.run(|item| {
        let picture = pictures::read(&item.input, args.inputs.gray)?;
        let (shape, origin) =
            (Shape::from_dims(picture.shape())?, shared.ranged(picture.origin())?);
        let output = batch.target(item, &args.output, pictures::extension(&origin))?;
        if batch.is_done(item, [&output]) {
            return Ok(());
        }
        in_precision!(
            shared.precision.unwrap_or(origin.sample_type().precision()),
            convolve(&mut session, &convolution, picture, &output, &origin)
        )?;
        say(format_args!(
            "{} ({shape}) -> {}: a {height}x{width} kernel {}",
            item.input.display(),
            output.display(),
            session.place
        ));
        Ok(())
    })
}

fn convolve<T: Real>(
    session: &mut Session,
    convolution: &Convolution,
    picture: Picture,
    output: &Path,
    origin: &Origin,
) -> Result<()> {
    pictures::write(output, &session.apply(convolution, &picture.into_array::<T>()?)?, origin)
}
