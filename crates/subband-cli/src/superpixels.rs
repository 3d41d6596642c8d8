//! The command that cuts pictures into superpixels.

use subband::io::Picture;
use subband::ndarray::{ArrayD, ArrayView2};
use subband::{Real, Result, Shape, Slic};

use crate::args::SuperpixelsArgs;
use crate::session::{Session, in_precision};
use crate::{Failure, labels, pictures, say};

/// The work on a sample, against a transform's.
const EFFORT: usize = 2;

pub fn run(args: &SuperpixelsArgs) -> Result<(), Failure> {
    args.slic().step_for((1, 1)).map_err(Failure::usage)?;
    labels::run(&args.labels, outline, |session, picture, origin| {
        let (shape, slic) = (
            Shape::from_dims(picture.shape())?,
            args.slic().with_colour(origin.channels().is_colour()),
        );
        let (pixels, step) =
            (shape.rows() * shape.cols(), slic.step_for((shape.rows(), shape.cols()))?);
        if args.step.is_none() && pixels / (step * step) > 2 * args.count {
            say(format_args!(
                "note: the step is at most {step}, so there are more than {} superpixels",
                args.count
            ));
        }
        let slic = origin
            .fixed_range()
            .into_iter()
            .fold(slic, |slic, [black, white]| slic.with_range(black, white));
        session.effort = EFFORT;
        in_precision!(
            pictures::precision_for_squares(args.labels.inputs.shared.precision, origin)?,
            cut(session, &slic, picture)
        )
    })
}

fn cut<T: Real>(session: &mut Session, slic: &Slic, picture: Picture) -> Result<ArrayD<i32>> {
    let shape = Shape::from_dims(picture.shape())?;
    let device = session.device(T::DTYPE, shape)?;
    let plan = session.keep((slic.clone(), shape), || slic.plan::<T>(&device, shape))?;
    plan.run(&picture.into_array::<T>()?)?.to_ndarray()
}

fn outline(colour: [f32; 3], labels: &ArrayView2<'_, i32>, [row, col]: [usize; 2]) -> [f32; 3] {
    let differs = |at| labels.get(at).is_some_and(|other| *other != labels[[row, col]]);
    if differs([row + 1, col]) || differs([row, col + 1]) { [255.0, 255.0, 0.0] } else { colour }
}
