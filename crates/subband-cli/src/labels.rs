//! What the commands that label pixels have in common.

use subband::backend::partition::zeros;
use subband::io::{self, Channels, Origin, Picture, SampleType};
use subband::ndarray::{ArrayD, ArrayView2};
use subband::{Real, Result, Shape};

use crate::args::Labels;
use crate::batch::{Batch, listed};
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, say};

/// The colour of a preview's pixel, from the picture's colour there, in 0 to 255.
pub type Painter = fn([f32; 3], &ArrayView2<'_, i32>, [usize; 2]) -> [f32; 3];

/// Runs `label` on each picture, and writes what it returns.
pub fn run(
    args: &Labels,
    paint: Painter,
    mut label: impl FnMut(&mut Session, Picture, &Origin) -> Result<ArrayD<i32>>,
) -> Result<(), Failure> {
    let mut batch = Batch::new(&args.inputs.paths, pictures::KIND, &args.inputs.shared)?;
    args.output
        .iter()
        .try_for_each(|output| batch.prepare(output, |path| io::check_labels_path(path)))?;
    args.preview
        .iter()
        .try_for_each(|preview| batch.prepare(preview, |path| io::check_picture_path(path)))?;
    let mut session = Session::new(&args.inputs.shared, batch.len());
    batch.run(|item| {
        let output = batch.optional_target(item, &args.output, "tif")?;
        let preview = batch.optional_target(item, &args.preview, "png")?;
        if batch.is_done(item, output.iter().chain(&preview)) {
            return Ok(());
        }
        let picture = pictures::read(&item.input, args.inputs.gray)?;
        let (shape, origin) =
            (Shape::from_dims(picture.shape())?, args.inputs.shared.ranged(picture.origin())?);
        let backdrop = preview.as_ref().map(|_| picture.try_clone()).transpose()?;
        let labels = label(&mut session, picture, &origin)?;
        output.iter().try_for_each(|path| io::write_labels(path, &labels))?;
        if let Some((path, backdrop)) = preview.as_ref().zip(backdrop) {
            let painted = in_precision!(
                origin.sample_type().precision(),
                painted(backdrop, &origin, &labels, paint)
            )?;
            pictures::write(path, &painted, &Origin::new(SampleType::Uint8, Channels::Rgb))?;
        }
        let count = labels.iter().max().map_or(0, |most| most + 1);
        say(format_args!(
            "{} ({shape}) -> {}: {count} labels {}",
            item.input.display(),
            listed([&output, &preview]),
            session.place
        ));
        Ok(())
    })
}

/// Of a stack, the first page.
fn painted<T: Real>(
    picture: Picture,
    origin: &Origin,
    labels: &ArrayD<i32>,
    paint: Painter,
) -> Result<ArrayD<f32>> {
    let picture = picture.into_array::<T>()?;
    let (planes, labels) = (
        Vec::from_iter(pictures::planes(&picture)),
        pictures::planes(labels).next().expect("a picture has a plane"),
    );
    let [black, white] = pictures::range(origin, &picture).unwrap_or([0.0, 255.0]);
    let mut preview = zeros((3, labels.nrows(), labels.ncols()).into())?;
    for ((r, c), _) in labels.indexed_iter() {
        let level = |channel: usize| -> f64 {
            planes[if origin.channels().is_colour() { channel } else { 0 }][[r, c]].into()
        };
        let colour = [0, 1, 2].map(|channel| {
            (255.0 * (level(channel) - black) / (white - black)).clamp(0.0, 255.0) as f32
        });
        (0..3)
            .zip(paint(colour, &labels, [r, c]))
            .for_each(|(channel, level)| preview[[channel, r, c]] = level);
    }
    Ok(preview)
}
