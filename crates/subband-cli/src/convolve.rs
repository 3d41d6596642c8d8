//! The command that convolves.

use std::path::Path;

use subband::io::{self, Origin, Picture, SampleType};
use subband::{Convolution, Operator, Real, Result, Shape};

use crate::args::ConvolveArgs;
use crate::batch::Batch;
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, say};

pub fn run(args: &ConvolveArgs) -> Result<(), Failure> {
    let (convolution, shared) = (args.operator(), &args.inputs.shared);
    convolution.output_size(1, 1).map_err(Failure::usage)?;
    let batch = Batch::new(&args.inputs.paths, pictures::KIND, &args.inputs.shared)?
        .sparing(Some(&args.kernel.0));
    batch.prepare(&args.output, |path| io::check_picture_path(path))?;
    let mut session = Session::new(shared, batch.len());
    let (height, width) = args.kernel.1.dim();
    batch.run(|item| {
        let picture = pictures::read(&item.input, args.inputs.gray)?;
        let (shape, stored) = (Shape::from_dims(picture.shape())?, picture.origin());
        // The input's depth and range would clip a derivative or a sum.
        let floats = Origin::new(SampleType::Float32, stored.channels());
        let keeps = convolution.keeps_scale() || shared.range.is_some();
        let origin = shared.ranged(if keeps { stored.clone() } else { floats })?;
        let output = batch.target(item, &args.output, pictures::extension(&origin))?;
        if batch.is_done(item, [&output]) {
            return Ok(());
        }
        in_precision!(
            shared.precision.unwrap_or(stored.sample_type().precision()),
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
    let picture = picture.into_array::<T>()?;
    let convolution = convolution.clone().with_method(convolution.method_for(&picture));
    pictures::write(output, &session.apply(&convolution, &picture)?, origin)
}
