//! The command that turns coefficients into pictures.

use std::cell::RefCell;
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
    file: CoefficientFile,
    input: &Path,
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
    pictures::write(output, &picture, &args.shared.ranged(origin)?)?;
    say(format_args!(
        "{} -> {} ({}) {}",
        input.display(),
        output.display(),
        layout.shape(),
        session.place
    ));
    Ok(())
}
