//! The command that convolves.

use std::path::Path;

use subband::backend::partition::mapped;
use subband::io::{self, Origin, Picture, SampleType};
use subband::signal::robust;
use subband::{Convolution, Operator, Real, Result, Shape};

use crate::args::ConvolveArgs;
use crate::batch::{Batch, has_extension};
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, say};

pub fn run(args: &ConvolveArgs) -> Result<(), Failure> {
    let (convolution, shared) = (args.operator(), &args.inputs.shared);
    convolution.output_size(1, 1).map_err(Failure::usage)?;
    let mut batch = Batch::new(&args.inputs.paths, pictures::KIND, &args.inputs.shared)?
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
            convolve(&mut session, &convolution, picture, &output, origin)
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
    mut origin: Origin,
) -> Result<()> {
    let (stored, picture) = (picture.origin(), picture.into_array::<T>()?);
    // The kernel spreads an outlier over many samples, so a picture's own range comes from a run without it.
    if let Some([low, high]) = stored.inliers().filter(|&ends| Some(ends) != stored.extent())
        && origin.range().is_none()
        && has_extension(output, &["png", "jpg", "jpeg"])
    {
        let clipped = mapped(&picture, |sample| T::from_f64(sample.into().clamp(low, high)))?;
        let [black, white] =
            robust::extent(session.apply(convolution, &clipped)?.as_slice().unwrap_or_default());
        origin = origin.clone().with_range(black, white).unwrap_or(origin);
    }
    let convolution = convolution.clone().with_method(convolution.method_for(&picture));
    pictures::write(output, &session.apply(&convolution, &picture)?, &origin)
}
