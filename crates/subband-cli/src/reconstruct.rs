//! The command that turns coefficients into pictures.

use std::path::Path;

use subband::io::{self, Channels, CoefficientFile, SampleType};
use subband::{Real, Result};

use crate::args::ReconstructArgs;
use crate::batch::Batch;
use crate::session::{Session, in_precision};
use crate::{Failure, say};

pub fn run(args: &ReconstructArgs) -> Result<(), Failure> {
    let batch = Batch::new(&args.inputs, &["npz"])?;
    batch.prepare(&args.output, |path| io::check_picture_path(path))?;
    let mut session = Session::new(&args.shared, batch.len());
    batch.run(|item| {
        let file = CoefficientFile::open(&item.input)?;
        let origin = file.origin();
        let fits_png = origin.channels() != Channels::Stack
            && matches!(origin.sample_type(), SampleType::Uint8 | SampleType::Uint16);
        let output = batch.target(item, &args.output, if fits_png { "png" } else { "tif" })?;
        in_precision!(
            args.shared.precision.unwrap_or(file.precision()),
            reconstruct(&mut session, args, file, &item.input, &output)
        )
    })
}

fn reconstruct<T: Real>(
    session: &mut Session,
    args: &ReconstructArgs,
    mut file: CoefficientFile,
    input: &Path,
    output: &Path,
) -> Result<()> {
    let plan = session.plan::<T>(file.layout())?;
    let mut coefficients = file.load::<T>(plan.device())?;
    args.keep.map_or(Ok(()), |count| coefficients.keep_largest(count))?;
    let picture = plan.inverse(&coefficients)?.to_ndarray()?;
    if let Some([black, white]) =
        io::write(output, &picture, &args.shared.ranged(file.origin())?)?.rescaled
    {
        say(format_args!(
            "note: {} shows {black:?} as black and {white:?} as white; .tif and .npy keep the values",
            output.display()
        ));
    }
    say(format_args!(
        "{} -> {} ({}) in {} on {}",
        input.display(),
        output.display(),
        file.layout().shape(),
        T::DTYPE,
        plan.device().info()
    ));
    Ok(())
}
