//! The command that turns coefficients into pictures.

use std::path::Path;

use subband::io::{self, CoefficientFile};
use subband::{DType, Element, Result};

use crate::args::ReconstructArgs;
use crate::batch::Batch;
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, say};

pub fn run(args: &ReconstructArgs) -> Result<(), Failure> {
    let batch = Batch::new(&args.inputs, &["npz"])?;
    batch.prepare(&args.output, |path| io::check_picture_path(path))?;
    let mut session = Session::new(&args.shared, batch.len());
    batch.run(|item| {
        let file = CoefficientFile::open(&item.input)?;
        let output = batch.target(item, &args.output, pictures::extension(&file.origin()))?;
        if file.precision() == DType::I32 {
            return reconstruct::<i32>(&mut session, args, file, &item.input, &output);
        }
        in_precision!(
            args.shared.precision.unwrap_or(file.precision()),
            reconstruct(&mut session, args, file, &item.input, &output)
        )
    })
}

fn reconstruct<T: Element>(
    session: &mut Session,
    args: &ReconstructArgs,
    mut file: CoefficientFile,
    input: &Path,
    output: &Path,
) -> Result<()> {
    let plan = session.plan::<T>(file.layout())?;
    let mut coefficients = file.load::<T>(plan.device())?;
    if let Some(count) = args.keep {
        coefficients.keep_largest(count)?;
        if let Some((rows, cols)) =
            file.layout().sizes().lowpass.filter(|(rows, cols)| rows * cols > count)
        {
            say(format_args!(
                "note: the lowpass alone has {} coefficients, so --keep {count} drops some",
                rows * cols
            ));
        }
    }
    let picture = plan.inverse(&coefficients)?.to_ndarray()?;
    pictures::write(output, &picture, &args.shared.ranged(file.origin())?)?;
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
