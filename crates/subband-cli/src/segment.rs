//! The command that segments by texture.

use subband::backend::partition::zeros;
use subband::io::Picture;
use subband::ndarray::{ArrayD, ArrayView2, Axis};
use subband::{Real, Result, Segmentation, Shape};

use crate::args::SegmentArgs;
use crate::session::{Session, in_precision};
use crate::{Failure, labels, pictures};

pub fn run(args: &SegmentArgs) -> Result<(), Failure> {
    let segmentation = args.segmentation();
    segmentation.check((1024, 1024)).map_err(Failure::usage)?;
    labels::run(&args.labels, tint, |session, picture, origin| {
        in_precision!(
            pictures::precision_for_squares(args.labels.inputs.shared.precision, origin)?,
            segment(session, &segmentation, picture.into_gray())
        )
    })
}

fn segment<T: Real>(
    session: &mut Session,
    segmentation: &Segmentation,
    picture: Picture,
) -> Result<ArrayD<i32>> {
    let (shape, picture) = (Shape::from_dims(picture.shape())?, picture.into_array::<T>()?);
    let (device, size) = (session.device(T::DTYPE, shape)?, (shape.rows(), shape.cols()));
    let segmenter = session.keep(size, || segmentation.plan::<T>(&device, size))?;
    let mut labels = zeros((shape.batch(), size.0, size.1).into())?;
    for (mut labels, page) in labels.outer_iter_mut().zip(pictures::planes(&picture)) {
        labels.assign(&segmenter.run(&page)?);
    }
    Ok(if picture.ndim() == 2 { labels.remove_axis(Axis(0)) } else { labels })
}

/// Hues go round by the golden angle, which keeps any number of them apart.
fn tint(colour: [f32; 3], labels: &ArrayView2<'_, i32>, at: [usize; 2]) -> [f32; 3] {
    let (gray, hue) = (colour.iter().sum::<f32>() / 3.0, 2.399_963 * labels[at] as f32);
    [0.0, 1.0, 2.0]
        .map(|third| 0.5 * gray + 64.0 + 63.0 * (hue - third * std::f32::consts::TAU / 3.0).cos())
}
